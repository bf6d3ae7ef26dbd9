# Detail is filled in, and monitors are made, beside open writers. No step waits.
# Values are powers of two, so a count and a sum tell which readings a sketch holds.

setup
{
	CREATE TABLE readings (ts timestamptz DEFAULT '2024-01-01Z', geom geometry(Point), value float8);
	INSERT INTO readings (geom, value) VALUES ('POINT(1 1)', 1), ('POINT(9 9)', 64);
	INSERT INTO readings (geom, value) SELECT ST_Point(9, i / 4.0), 256 FROM generate_series(1, 20) i;
	CREATE FUNCTION held(sketch sqm_sketch) RETURNS text
	RETURN concat(sqm_count(sketch), ' of sum ', round(sqm_count(sketch) * sqm_mean(sketch)),
				  ', error ', round(sqm_error(sketch)::numeric, 2));
	DO $$ BEGIN PERFORM sqm_create_stream('speeds', 10, '1 hour', 'readings'), sqm_set_detail('speeds', '0'); END $$;
}

teardown
{
	SET client_min_messages = warning;
	DO $$ BEGIN PERFORM sqm_drop_stream('speeds', true); END $$;
	DROP TABLE readings;
	DROP FUNCTION held;
}

session writer
step w_begin	{ BEGIN; INSERT INTO readings (geom, value) VALUES ('POINT(2 2)', 2), ('POINT(8 8)', 128); }
step w_commit	{ INSERT INTO readings (geom, value) VALUES ('POINT(3 3)', 4); COMMIT; }

session definer
step d_detail	{ DO $$ BEGIN PERFORM sqm_set_detail('speeds', '1000 years'); END $$; }
step d_monitor	{ DO $$ BEGIN PERFORM sqm_create_monitor('corner', 'speeds', ST_MakeEnvelope(0, 0, 5, 5), '1 hour'); END $$; }
step d_purge	{ DO $$ BEGIN PERFORM sqm_seal('speeds', '2025-01-01Z'); END $$; DELETE FROM readings; }
step d_query	{ SELECT held(sqm_region_sketch('speeds', ST_MakeEnvelope(0, 0, 5, 5), '(,)')); }
step d_watch	{ SELECT held(sqm_monitor_sketch('corner', '(,)')); }

# The open writer does not know that detail is now kept.
permutation w_begin d_detail w_commit d_query d_purge d_query

permutation d_detail w_begin d_monitor d_watch w_commit d_watch d_purge d_watch

# Nor of the monitor.
permutation w_begin d_detail d_monitor w_commit d_watch d_purge d_watch
