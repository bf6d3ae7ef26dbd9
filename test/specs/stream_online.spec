# Changing a stream beside its writers and readers. No writer's step may wait, unless a comment says why.
# Values are powers of two, so a count and a sum tell which readings a sketch holds.

setup
{
	CREATE TABLE readings (ts timestamptz, geom geometry(Point), value float8, load float8 DEFAULT 1)
	PARTITION BY RANGE (ts);
	CREATE TABLE early PARTITION OF readings FOR VALUES FROM ('2024-01-01Z') TO ('2024-01-02Z');
	CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-02Z') TO ('2024-01-03Z');
	CREATE TABLE annex (LIKE readings);
	INSERT INTO readings VALUES ('2024-01-01Z', 'POINT(1 1)', 1), ('2024-01-02Z', 'POINT(1 1)', 2);
	INSERT INTO annex VALUES ('2024-01-03Z', 'POINT(1 1)', 64, 1);
	CREATE FUNCTION held(sketch sqm_sketch) RETURNS text
	RETURN concat(sqm_count(sketch), ' of sum ', round(sqm_count(sketch) * sqm_mean(sketch)));
	CREATE FUNCTION judge(during tstzrange DEFAULT '(,)') RETURNS TABLE (stream text, exact text) LANGUAGE sql STABLE AS $$
		SELECT held(sqm_region_sketch('speeds', NULL, during)), concat(count(*), ' of sum ', sum(value))
		FROM readings WHERE ts <@ during $$;
	CREATE PROCEDURE run(call text) LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SELECT ' || call; END $$;
	CREATE PROCEDURE watch(monitor text, stream text) LANGUAGE sql
	AS $$ SELECT sqm_create_monitor(monitor, stream, ST_MakeEnvelope(0, 0, 5, 5), '1 day') $$;
}

teardown
{
	SET client_min_messages = warning;
	DO $$ BEGIN PERFORM sqm_drop_stream(name, true) FROM sqm_streams; END $$;
	DROP TABLE IF EXISTS readings, annex CASCADE;
	DROP ROUTINE judge, held, run, watch;
}

session slow
step s_begin	{ BEGIN; }
step s_snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM FROM pg_am; END $$; }
step s_insert	{ INSERT INTO readings VALUES ('2024-01-02Z', 'POINT(2 2)', 4); }
step s_sealed	{ INSERT INTO readings VALUES ('2024-01-01Z', 'POINT(2 2)', 32); }
step s_direct	{ INSERT INTO late VALUES ('2024-01-02Z', 'POINT(2 2)', 4); }
step s_annex	{ INSERT INTO annex VALUES ('2024-01-03Z', 'POINT(2 2)', 128); }
step s_delete	{ DELETE FROM readings WHERE value = 2; }
step s_ingest	{ CALL run($$sqm_ingest('fed', ARRAY[timestamptz '2024-01-01Z'], ARRAY[1], ARRAY[1], ARRAY[1])$$); }
step s_attach	{ ALTER TABLE readings ATTACH PARTITION annex FOR VALUES FROM ('2024-01-03Z') TO ('2024-01-04Z'); }
step s_watch	{ CALL watch('own', 'speeds'); }
step s_judge	{ SELECT * FROM judge(); }
step s_recent	{ SELECT * FROM judge('[2024-01-02Z,)'); }
step s_sketch	{ SELECT held(sketch) FROM sqm_sketches('speeds'); }
step s_shape	{ SELECT cell_size, measures FROM sqm_streams; }
step s_rebuild	{ CALL run($$sqm_rebuild('speeds')$$); }
step s_unwatch	{ DROP VIEW first; }
step s_rename	{ ALTER TABLE readings RENAME TO renamed; ALTER TABLE renamed RENAME TO readings; }
step s_commit	{ COMMIT; }

session definer
step d_begin	{ BEGIN; }
step d_stream	{ CALL run($$sqm_create_stream('speeds', 10, '1 hour', 'readings')$$); }
step d_other	{ CALL run($$sqm_create_stream('other', 10, '1 hour', 'readings')$$); }
step d_annex	{ CALL run($$sqm_create_stream('annexed', 10, '1 hour', 'annex')$$); }
step d_fed		{ CALL run($$sqm_create_stream('fed', 10, '1 hour')$$); }
step d_online	{ CALL run($$sqm_create_stream('speeds', 10, '1 hour', 'readings', measures => ARRAY['value'], backfill => false)$$); }
step d_watch	{ CALL watch('first', 'speeds'); }
step d_watch_2	{ CALL watch('second', 'other'); }
step d_watch_3	{ CALL watch('third', 'fed'); }
step d_seal		{ CALL run($$sqm_seal('speeds', '2024-01-02Z')$$); }
step d_reload	{ CALL run($$sqm_reload('speeds', '(,)'), sqm_set_detail('speeds', '100 years')$$); }
step d_reshape	{ CALL sqm_reshape_stream('speeds', 5, '10 minutes'); }
step d_widen	{ CALL sqm_reshape_stream('speeds', measures => ARRAY['value', 'load']); }
step d_move		{ CALL run($$sqm_set_source('speeds', 'readings')$$); }
step d_leave	{ CALL run($$sqm_set_source('speeds', 'annex')$$); }
step d_detach	{ CALL run($$sqm_set_source('speeds', NULL)$$); }
step d_drop		{ CALL run($$sqm_drop_stream('speeds', true)$$); }
step d_count	{ SELECT count(*) FROM readings; }
step d_hurry	{ SET lock_timeout = '50ms'; }
step d_relax	{ RESET lock_timeout; }
step d_commit	{ COMMIT; }

session quick
step insert		{ INSERT INTO readings VALUES ('2024-01-02Z', 'POINT(3 3)', 8); }
step ingest		{ CALL run($$sqm_ingest('fed', ARRAY[timestamptz '2024-01-01Z'], ARRAY[1], ARRAY[1], ARRAY[16])$$); }
step judge		{ SELECT * FROM judge(); }
step loads		{ SELECT held(sketch) FROM sqm_sketches('speeds', measure => 'load'); }
step fed		{ SELECT held(sketch), sqm_error(sketch) FROM sqm_monitor_sketch('third', '(,)') sketch; }
step progress	{ SELECT task, phase, pid IS NOT NULL AS is_running FROM sqm_progress; }
step maintain	{ CALL sqm_maintain('speeds'); }
step rival		{ CALL sqm_reshape_stream('speeds', 20); }
step watch		{ CALL watch('rival', 'speeds'); }
step drop		{ CALL run($$sqm_drop_stream('speeds', true)$$); }
step leftovers	{ SELECT count(*) AS views, (SELECT count(*) FROM _sqm_detail) AS chunks FROM pg_views WHERE viewname ~ '^_sqm_stream_'; }
step monitors	{ SELECT count(*) FROM sqm_monitors; }
step unannex	{ DROP TABLE annex; }

# Without a backfill, creation returns though a writer stays open. The triggers come when they can.
permutation s_begin s_insert d_online(*) d_relax insert judge progress d_seal s_commit judge maintain progress s_insert judge
permutation s_begin s_insert d_begin d_online d_watch insert s_commit d_commit s_delete judge maintain insert judge

# Whoever must shut writers out waits for the open ones outside the queue.
permutation s_begin s_direct d_stream insert s_commit judge
permutation d_stream s_begin s_insert d_drop insert s_commit leftovers
permutation d_stream s_begin s_direct d_move insert s_insert s_commit judge
permutation d_stream s_begin s_insert d_hurry d_reshape(*) d_relax s_commit s_shape judge

# A writer does wait for an uncommitted stream with a backfill. If that makes a deadlock, the writer goes on.
permutation s_begin s_direct d_begin d_annex s_annex(d_stream) d_stream(*) d_commit s_commit

# Monitors, seals and reloads keep no writer waiting, alone or behind a rebuild, and so cannot deadlock one.
permutation d_stream d_other d_begin d_watch_2 s_begin s_insert d_watch insert s_commit d_commit judge
permutation d_stream s_begin s_rebuild d_watch insert s_commit judge
permutation d_fed d_begin d_watch_3 s_begin s_ingest d_commit ingest s_ingest s_commit fed
permutation d_stream d_begin d_seal d_reload insert s_sealed d_commit judge maintain judge
permutation d_stream s_begin s_delete d_seal insert s_commit judge

# A reshape waits for open writers, keeps their rows, and refuses a second.
permutation d_stream d_seal s_begin s_insert s_sealed s_delete d_widen insert progress rival judge s_commit judge loads progress
permutation d_stream s_begin s_insert d_reshape s_watch(*) s_commit judge

# A partition that is attached meanwhile is known by the new windows.
permutation d_stream s_begin s_attach d_reshape s_commit judge unannex judge
permutation d_stream d_begin d_reshape s_attach d_commit judge unannex judge

# In a transaction block it shuts writers out until the commit. They then write in the new shape.
permutation d_stream d_begin d_widen insert d_commit judge loads
permutation d_stream d_begin d_widen watch d_commit
permutation d_stream d_watch d_begin d_widen drop d_commit leftovers

# An old snapshot reads the old shape. Once it has written to the new, sealed windows are refused.
permutation d_stream d_seal s_snapshot insert d_widen d_reshape s_shape s_judge s_insert s_recent s_judge s_commit judge

# One from before the source was set, or the stream dropped, is told to try again once it needs the columns.
permutation d_stream s_snapshot d_move s_judge s_sketch s_commit s_sketch
permutation d_stream s_snapshot d_leave s_judge s_sketch s_commit s_sketch
permutation d_stream s_snapshot d_detach s_judge s_sketch s_commit s_sketch
permutation d_stream s_snapshot d_drop s_judge s_sketch s_commit
permutation d_stream s_snapshot d_leave d_reshape s_sketch s_commit s_sketch

# A monitor goes with its view, though the snapshot is older than both.
permutation d_stream s_snapshot d_watch s_unwatch s_commit monitors

# A table that waits to be renamed holds nothing that its stream's maintenance needs.
permutation d_stream d_begin d_count s_rename d_seal d_commit judge
