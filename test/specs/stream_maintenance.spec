# Maintenance against writers, readers, rewrites, sealing and itself.
# Values are powers of two, so a count and a sum tell which readings a sketch holds.
#
# The stream starts with a dirty key and a pending reading. While the gate is shut, its filter
# halts the maintainer at the first source row: after its locks and its snapshot.

setup
{
	CREATE TABLE readings (ts timestamptz, geom geometry(Point), value float8) PARTITION BY RANGE (ts);
	CREATE TABLE early PARTITION OF readings FOR VALUES FROM ('2024-01-01Z') TO ('2024-01-02Z');
	CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-02Z') TO ('2024-01-03Z');
	INSERT INTO readings SELECT '2024-01-01Z', 'POINT(1 1)', unnest(ARRAY[1, 2, 4, 1024]);
	INSERT INTO readings VALUES ('2024-01-02Z', 'POINT(1 1)', 8);
	CREATE FUNCTION gate(value float8) RETURNS bool LANGUAGE sql IMMUTABLE AS $$
		SELECT pg_advisory_xact_lock_shared(1) WHERE current_setting('test.gated', true) = 'on';
		SELECT value IS NOT NULL
	$$;
	CREATE FUNCTION held(sketch sqm_sketch) RETURNS text
	RETURN concat(sqm_count(sketch), ' of sum ', round(sqm_count(sketch) * sqm_mean(sketch)));
	CREATE VIEW compared AS
	SELECT held(sqm_region_sketch('speeds', NULL, '(,)')) AS stream,
		   held(sqm_monitor_sketch('corner', '(,)')) AS monitor, held(sqm_agg(value)) AS source
	FROM readings;
	DO $$ BEGIN
		PERFORM sqm_create_stream('speeds', 10, '1 hour', 'readings', filter => 'gate(value)');
		PERFORM sqm_create_monitor('corner', 'speeds', ST_MakeEnvelope(0, 0, 5, 5), '1 hour');
	END $$;
	DELETE FROM readings WHERE value = 1024;
	INSERT INTO readings VALUES ('2024-01-02Z', 'POINT(1 1)', 16);
}

teardown
{
	SET client_min_messages = warning;
	DO $$ BEGIN PERFORM sqm_drop_stream(name, cascade => true) FROM sqm_streams; END $$;
	DROP TABLE early, readings CASCADE;
	DROP FUNCTION gate, held;
}

session writer
step w_begin	{ BEGIN; }
step w_serial	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step w_insert	{ INSERT INTO readings VALUES ('2024-01-01Z', 'POINT(2 2)', 32); }
step w_delete	{ DELETE FROM readings WHERE value = 1; }
step w_move		{ WITH gone AS (DELETE FROM early RETURNING *) INSERT INTO early TABLE gone; }
step w_rewrite	{ ALTER TABLE readings ADD COLUMN id serial; }
step w_rename	{ ALTER TABLE readings RENAME value TO speed; }
step w_truncate	{ TRUNCATE early; }
step w_detach	{ ALTER TABLE readings DETACH PARTITION early; }
step w_load		{ CREATE TABLE loaded AS SELECT timestamptz '2024-01-03Z' AS ts, geom, value FROM late; }
step w_attach	{ ALTER TABLE readings ATTACH PARTITION loaded DEFAULT; }
step w_forget	{ DO $$ BEGIN PERFORM sqm_set_detail('speeds', '0'); END $$; }
step w_extend	{ CREATE TABLE fresh PARTITION OF readings DEFAULT; }
step w_drop		{ DROP TABLE late; }
step w_unstream	{ SET LOCAL client_min_messages = warning; DO $$ BEGIN PERFORM sqm_drop_stream('speeds', true); END $$; }
step w_commit	{ COMMIT; }

session other
step o_begin	{ BEGIN; }
step o_serial	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step o_snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM FROM pg_am; END $$; }
step o_insert	{ INSERT INTO readings VALUES ('2024-01-01Z', 'POINT(3 3)', 64); }
step o_update	{ UPDATE readings SET value = 128 WHERE value = 2; }
step o_maintain	{ CALL sqm_maintain('speeds'); }
step o_read		{ TABLE compared; }
step o_dirty	{ SELECT held(sqm_monitor_sketch('corner', '[2024-01-01Z,2024-01-02Z)')); }
step o_clean	{ SELECT held(sqm_monitor_sketch('corner', '[2024-01-02Z,2024-01-03Z)')); }
step o_rows		{ SELECT held(sketch) FROM sqm_sketches('speeds', ST_MakeEnvelope(0, 0, 5, 5), above => 0); }
step o_commit	{ COMMIT; }

session maintainer
setup			{ SET test.gated = on; }
step m_begin	{ BEGIN; }
step m_maintain	{ CALL sqm_maintain('speeds'); }
step m_all		{ CALL sqm_maintain(); }
step m_rebuild	{ DO $$ BEGIN PERFORM sqm_rebuild('speeds'); END $$; }
step m_seal		{ DO $$ BEGIN PERFORM sqm_seal('speeds', '2024-01-02Z'); END $$; }
step m_age		{ DO $$ BEGIN PERFORM sqm_alter_stream('speeds', seal_after => '1 day'); END $$; }
step m_read		{ TABLE compared; }
step m_commit	{ COMMIT; }

session judge
step shut		{ DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step open		{ DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }
step purge		{ DELETE FROM early; }
step judge		{ TABLE compared; }
step health		{ SELECT problem FROM sqm_health; }

# Writers of one key wait neither for each other nor for maintenance, and it does not wait for them.
permutation w_begin o_begin w_insert o_insert w_delete o_update m_maintain judge o_commit judge m_maintain w_commit judge m_maintain judge
permutation w_serial o_serial w_insert o_insert w_commit o_commit judge

# What commits after the maintainer's snapshot is left for the next round. Readers do not wait.
permutation shut m_maintain w_insert w_delete o_update o_read open judge m_maintain judge

# Two maintainers.
permutation shut m_maintain w_insert o_maintain open judge

# A stream that is dropped during a round is no failure.
permutation w_begin w_unstream m_all w_commit

# A rewrite would hide the rows from a snapshot that was taken before it.
permutation w_begin w_rewrite m_maintain w_commit judge
permutation shut m_maintain w_rewrite open judge
permutation w_begin w_truncate w_insert m_maintain w_commit judge

# A reader sees one moment, whatever is maintained or rebuilt meanwhile.
permutation shut m_read w_insert w_delete o_maintain open judge
permutation o_snapshot w_insert w_delete m_maintain o_read m_rebuild m_seal o_read o_commit

# A reader whose snapshot has lost the rows of a dirty key is told so. Others get their answers.
permutation w_begin w_rewrite o_dirty w_commit o_dirty
permutation o_snapshot w_truncate o_clean o_dirty o_commit
permutation o_snapshot w_detach o_dirty o_commit
permutation o_snapshot w_drop o_dirty o_clean o_commit

# So is one that would find rows attached since its snapshot. A new, empty partition does no harm.
permutation w_load w_forget o_snapshot w_attach o_rows o_commit o_rows
permutation w_forget o_snapshot w_extend o_rows o_commit

# A reader that waits for a rename uses the new name.
permutation w_begin w_rename o_dirty w_commit

# A rebuild neither loses nor repeats what is written around it, and blocks no writer.
permutation w_begin w_insert w_delete m_rebuild w_commit judge
permutation m_begin m_rebuild w_insert m_commit judge

# Sealing waits for a change in flight, and counts it. The purge after it changes nothing.
permutation w_begin w_delete m_seal w_commit judge purge m_maintain judge

# A purge that commits after the seal is ignored, even if its snapshot is from before.
permutation o_snapshot m_seal o_update o_commit purge w_insert m_maintain judge
permutation m_begin m_seal purge m_commit m_maintain judge

# Sealing by age neither waits for a writer nor passes over its change.
permutation m_age w_begin w_delete m_maintain w_commit m_maintain judge purge m_maintain judge

# A move that the seal overtakes still counts once. What became of it is not known, so it is reported.
permutation m_age shut m_maintain w_move open judge m_maintain judge health
