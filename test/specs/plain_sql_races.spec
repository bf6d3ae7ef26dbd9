# Plain SQL beside other transactions.

setup
{
	CREATE TYPE mode AS ENUM ('tram', 'bus');
	CREATE TABLE readings (ts timestamptz DEFAULT '2024-01-01Z', geom geometry(Point) DEFAULT 'POINT(1 1)', value float8, mode mode);
	INSERT INTO readings (value, mode) VALUES (1, 'tram'), (2, 'bus'), (4, 'bus');
	CREATE TABLE fleets AS SELECT 'bus'::mode AS mode, 0 AS vehicles, NULL::float8 AS top;
	CREATE INDEX by_mode ON fleets (mode);
	CREATE FUNCTION plus(float8, float8) RETURNS float8 LANGUAGE sql STRICT PARALLEL SAFE RETURN $1 + $2;
	CREATE AGGREGATE total(float8) (sfunc = plus, stype = float8, parallel = safe);
	DO $$ BEGIN PERFORM sqm_create_stream('speeds', 10, '1 hour', 'readings', ARRAY['value']::name[], ARRAY['mode']); END $$;
}

teardown
{
	SET client_min_messages = warning;
	DO $$ BEGIN PERFORM sqm_drop_stream('speeds'); END $$;
	DROP TABLE readings, fleets;
	DROP TYPE mode;
	DROP FUNCTION plus CASCADE;
}

session other
step o_update	{ BEGIN; UPDATE fleets SET vehicles = 8; }
step o_commit	{ COMMIT; }
step o_drop		{ BEGIN; REINDEX INDEX by_mode; DROP AGGREGATE total(float8); }
step o_swap
{
	ALTER TYPE mode RENAME VALUE 'bus' TO 'spare';
	ALTER TYPE mode RENAME VALUE 'tram' TO 'bus';
	ALTER TYPE mode RENAME VALUE 'spare' TO 'tram';
}

session reader
setup			{ SET statement_timeout = '30s'; }
step r_update	{ UPDATE fleets f SET top = (SELECT sqm_quantile(value, 1) FROM readings r WHERE r.mode = f.mode) RETURNING *; }
step r_begin	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM fleets; }
step r_plain	{ SELECT mode, count(*), sqm_quantile(value, 1) FROM readings GROUP BY 1 ORDER BY 2; }
step r_ask		{ SELECT key, sqm_count(sketch) FROM sqm_sketches('speeds', group_by => ARRAY['mode']) ORDER BY 2; }
step r_end		{ ROLLBACK; }
step r_total
{
	DO $$ BEGIN PERFORM total(top) FROM fleets; EXCEPTION WHEN internal_error THEN RAISE NOTICE 'it is gone'; END $$;
}

# An update that has waited runs its subquery again.
permutation o_update r_update o_commit

# An older snapshot shows the stream's labels as they were, and the table's as they are.
permutation r_begin o_swap r_plain r_ask r_end r_plain r_ask

# An aggregate is dropped while the planner waits for an index. sqm looks at every aggregate of any table.
permutation r_ask o_drop r_total o_commit
