# Write skew through a stream whose store or definition view is replaced. The first transaction reads the
# stream and writes "notes", and the second does the reverse, so they must not both commit.

setup
{
	CREATE TABLE readings (ts timestamptz, geom geometry(Point), value float8, load float8);
	CREATE TABLE notes (readings bigint);
	CREATE PROCEDURE run(call text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SELECT ' || call; END $$;
	CALL run($$sqm_create_stream('speeds', 10, '1 hour', 'readings')$$);
	CALL run($$sqm_create_monitor('city', 'speeds', NULL, '1 hour')$$);
}

teardown
{
	SET client_min_messages = warning;
	CALL run($$sqm_drop_stream('speeds', true)$$);
	DROP TABLE readings, notes;
	DROP PROCEDURE run;
}

session first
step f_begin	{ BEGIN ISOLATION LEVEL SERIALIZABLE; DO $$ BEGIN PERFORM FROM pg_am; END $$; }
step f_note		{ INSERT INTO notes SELECT sqm_count(sqm_monitor_sketch('city', '(,)')); }
step f_commit	{ COMMIT; }

session second
step s_begin	{ BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM notes; }
step s_insert	{ INSERT INTO readings VALUES ('2024-01-01Z', 'POINT(1 1)', 1, 1); }
step s_commit	{ COMMIT; }

session definer
step widen		{ CALL sqm_reshape_stream('speeds', measures => ARRAY['value', 'load']); }
step regrid		{ CALL sqm_reshape_stream('speeds', 5); }
step move		{ CALL run($$sqm_set_source('speeds', 'readings')$$); }

# The read comes before the change.
permutation f_begin s_begin f_note f_commit widen s_insert s_commit
permutation f_begin s_begin f_note f_commit move s_insert s_commit

# It comes after the change, and after a write to a store that its snapshot does not know.
permutation f_begin widen s_begin s_insert s_commit f_note f_commit
permutation f_begin regrid s_begin s_insert s_commit f_note f_commit
