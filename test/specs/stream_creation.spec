# A reading counts once, however its transaction overlaps the creation of a stream or a monitor.
# Values are powers of two, so a count and a sum tell which readings a sketch holds.

setup
{
	CREATE TABLE readings (ts timestamptz, geom geometry(Point), value float8) PARTITION BY RANGE (ts);
	CREATE TABLE early PARTITION OF readings FOR VALUES FROM ('2024-01-01Z') TO ('2024-01-02Z');
	CREATE TABLE late (LIKE readings);
	INSERT INTO readings VALUES ('2024-01-01Z', 'POINT(1 1)', 1);
	INSERT INTO late VALUES ('2024-01-02Z', 'POINT(1 1)', 64);
	CREATE FUNCTION held(sketch sqm_sketch) RETURNS text
	RETURN concat(sqm_count(sketch), ' of sum ', round(sqm_count(sketch) * sqm_mean(sketch)),
				  ', error ', round(sqm_error(sketch)::numeric, 2));
	CREATE VIEW exact AS SELECT held(sqm_agg(value)) AS exact FROM readings;
}

teardown
{
	SET client_min_messages = warning;
	DO $$ BEGIN PERFORM sqm_drop_stream(name, true) FROM sqm_streams; END $$;
	DROP TABLE early, late, readings CASCADE;
	DROP FUNCTION held;
}

session writer
step w_begin	{ BEGIN; }
step w_snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM FROM pg_am; END $$; }
step w_insert	{ INSERT INTO readings VALUES ('2024-01-01Z', 'POINT(2 2)', 2); }
step w_direct	{ INSERT INTO early VALUES ('2024-01-01Z', 'POINT(3 3)', 4); }
step w_late		{ INSERT INTO late VALUES ('2024-01-02Z', 'POINT(3 3)', 8); }
step w_delete	{ DELETE FROM early WHERE value = 1; }
step w_ingest	{ SELECT sqm_ingest('speeds', ARRAY[timestamptz '2024-01-01Z'], ARRAY[1], ARRAY[1], ARRAY[16]); }
step w_read		{ SELECT held(sqm_region_sketch('speeds', ST_MakeEnvelope(0, 0, 5, 5), '(,)')), exact FROM exact; }
step w_attach	{ ALTER TABLE readings ATTACH PARTITION late FOR VALUES FROM ('2024-01-02Z') TO ('2024-01-03Z'); }
step w_list		{ SELECT name, value_column FROM sqm_streams; }
step w_commit	{ COMMIT; }

session definer
step d_begin	{ BEGIN; }
step d_stream	{ DO $$ BEGIN PERFORM sqm_create_stream('speeds', 10, '1 hour', 'readings'); END $$; }
step d_fed		{ DO $$ BEGIN PERFORM sqm_create_stream('speeds', 10, '1 hour'); END $$; }
step d_monitor	{ DO $$ BEGIN PERFORM sqm_create_monitor('corner', 'speeds', ST_MakeEnvelope(0, 0, 5, 5), '1 hour'); END $$; }
step d_move		{ DO $$ BEGIN PERFORM sqm_alter_monitor('corner', ST_MakeEnvelope(0, 0, 6, 6)); END $$; }
step d_attach	{ ALTER TABLE readings ATTACH PARTITION late FOR VALUES FROM ('2024-01-02Z') TO ('2024-01-03Z'); }
step d_detach	{ ALTER TABLE readings DETACH PARTITION early CONCURRENTLY; }
step d_drop		{ DO $$ BEGIN PERFORM sqm_drop_stream('speeds', true); END $$; }
step d_commit	{ COMMIT; }

session judge
step stream		{ SELECT held(sqm_region_sketch('speeds', NULL, '(,)')), exact FROM exact; }
step monitor	{ SELECT held(sqm_monitor_sketch('corner', '(,)')), exact FROM exact; }
step fed		{ SELECT held(sqm_monitor_sketch('corner', '(,)')); }
step maintain	{ CALL sqm_maintain(); }
step rival		{ DO $$ BEGIN PERFORM sqm_create_monitor('rival', 'speeds', ST_MakeEnvelope(6, 6, 9, 9), '1 hour'); END $$; }
step leftovers	{ SELECT (SELECT count(*) FROM _sqm_pending) + (SELECT count(*) FROM _sqm_blocks) AS leftovers; }

# A stream's creation waits for writers, also those of one partition. A monitor's waits for none.
permutation w_begin w_insert d_stream w_commit stream
permutation w_begin w_direct d_stream w_commit stream
permutation d_stream w_begin w_direct d_monitor w_commit monitor
permutation d_stream d_monitor w_begin w_direct w_delete d_move w_commit monitor
permutation d_fed w_begin w_ingest d_monitor w_commit fed

# Writers wait for a stream's creation, and then see it. They count for a monitor that they cannot see.
permutation d_begin d_stream w_direct d_commit stream
permutation d_stream w_insert d_begin d_monitor w_direct d_commit monitor maintain monitor
permutation d_fed d_begin d_monitor w_ingest d_commit fed

# They see it even if their snapshot is older.
permutation w_snapshot d_stream w_insert w_delete w_commit stream
permutation d_stream w_insert w_snapshot d_monitor w_direct w_commit monitor maintain monitor
permutation d_stream d_monitor w_snapshot d_move w_direct w_commit monitor maintain monitor
permutation d_fed w_snapshot d_monitor w_ingest w_commit fed

# A writer that a creation waits for can go on writing.
permutation d_stream w_begin w_direct d_monitor w_insert w_commit monitor

# Two monitors at once do not share a layer.
permutation d_stream d_begin d_monitor rival d_commit w_insert monitor

# Partitions that come and go meanwhile.
permutation w_begin w_attach d_stream w_commit w_late stream
permutation d_stream w_begin w_attach d_monitor w_commit monitor
permutation d_stream w_begin w_late d_attach w_commit stream
permutation d_stream w_snapshot d_monitor w_attach w_commit monitor
permutation d_stream d_attach w_begin w_insert d_detach w_direct w_commit stream

# A stream that is dropped under a writer leaves nothing behind.
permutation d_stream w_begin w_insert d_drop w_commit leftovers
permutation d_fed w_begin w_ingest d_drop w_commit leftovers
permutation d_fed d_begin d_drop w_ingest d_commit leftovers
permutation d_stream d_begin d_drop w_list d_commit w_list
permutation d_stream w_snapshot d_drop w_insert w_commit leftovers

# An old snapshot gets the answer of its own time.
permutation d_stream w_snapshot d_monitor maintain w_insert w_read w_commit
