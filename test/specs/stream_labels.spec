# Renaming an enum's labels beside other transactions. A stream holds labels as text, and the table does not.
# Values are powers of two, so a sum tells which readings a sketch holds.

setup
{
	CREATE TYPE mode AS ENUM ('tram', 'bus');
	CREATE TABLE readings (ts timestamptz DEFAULT '2024-01-01Z', geom geometry(Point), value float8, mode mode);
	INSERT INTO readings (geom, value, mode)
	VALUES ('POINT(1 1)', 1, 'tram'), ('POINT(1 1)', 2, 'bus'), ('POINT(11 1)', 4, 'tram'), ('POINT(11 1)', 8, 'bus');
	CREATE FUNCTION total(sketch sqm_sketch) RETURNS float8 RETURN round(sqm_count(sketch) * sqm_mean(sketch));
	CREATE PROCEDURE run(call text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SELECT ' || call; END $$;
	CREATE FUNCTION outcome(call text) RETURNS text LANGUAGE plpgsql STABLE AS $$
	BEGIN
		EXECUTE 'SELECT count(*) FROM ' || call;
		RETURN 'answered';
	EXCEPTION WHEN serialization_failure THEN
		RETURN 'refused';
	END $$;
}

teardown
{
	SET client_min_messages = warning;
	DO $$ BEGIN PERFORM sqm_drop_stream(name, true) FROM sqm_streams; END $$;
	DROP TABLE readings;
	DROP TYPE mode;
	DROP ROUTINE total, run, outcome;
}

session renamer
step n_begin	{ BEGIN; }
step n_lock		{ LOCK readings; }
step n_swap
{
	ALTER TYPE mode RENAME VALUE 'bus' TO 'spare';
	ALTER TYPE mode RENAME VALUE 'tram' TO 'bus';
	ALTER TYPE mode RENAME VALUE 'spare' TO 'tram';
}
step n_commit	{ COMMIT; }

session definer
step d_begin	{ BEGIN; }
step d_stream	{ CALL run($$sqm_create_stream('speeds', 10, '1 hour', 'readings', label_column => 'mode')$$); }
step d_watch	{ CALL run($$sqm_create_monitor('buses', 'speeds', NULL, '1 hour', label => 'bus')$$); }
step d_dirty	{ UPDATE readings SET value = value * 16 WHERE value = 8; }
step d_drop		{ CALL run($$sqm_drop_stream('speeds')$$); }
step d_commit	{ COMMIT; }

session reader
step r_begin	{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM FROM pg_am; END $$; }
step r_ask		{ SELECT total(sqm_region_sketch('speeds', NULL, '(,)', label => 'bus')); }
step r_exact	{ SELECT sum(value) FROM readings WHERE mode = 'bus'; }
step r_all
{
	SELECT call, outcome(call) FROM unnest(ARRAY[
		$$sqm_query('speeds', NULL, '(,)', label => 'bus')$$,
		$$sqm_region_sketch('speeds', NULL, '(,)', label => 'bus')$$,
		$$sqm_cells_sketch('speeds', ARRAY[0], '(,)', 'bus')$$,
		$$sqm_heatmap('speeds', '(,)', label => 'bus')$$,
		$$sqm_monitor_at('buses', '2024-01-01Z')$$,
		$$sqm_monitor_sketch('buses', '(,)')$$,
		$$sqm_monitor_series('buses', '[2024-01-01Z,2024-01-02Z)', '1 day')$$,
		$$sqm_map('speeds', 10, matching => jsonb_build_object('mode', 'bus'))$$,
		$$sqm_verify('speeds')$$,
		$$sqm_query('speeds', NULL, '(,)')$$]) call;
}
step r_end		{ ROLLBACK; }

# A snapshot from before the renaming is refused, if labels matter to the question.
permutation d_stream d_watch d_dirty r_begin n_swap r_all r_end r_all r_ask r_exact

# So is a read that is under way.
permutation d_stream d_dirty n_begin n_lock r_ask n_swap n_commit r_ask r_exact

# A renaming and the creation of a stream wait for each other.
permutation d_begin d_stream n_swap d_commit r_ask r_exact
permutation n_begin n_swap d_stream n_commit r_ask r_exact

# The stream may be gone by the time that the renaming has its locks.
permutation d_stream d_begin d_drop n_swap d_commit r_exact
