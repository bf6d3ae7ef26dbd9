-- A read leaves the rest of its query free to be parallel, from PostgreSQL 17 on.
\i test/stream_setup.sql

CREATE TABLE readings (LIKE reading_columns);
INSERT INTO readings SELECT * FROM oracle.readings(1, 2000);
CREATE TABLE zones AS SELECT 1 AS id, oracle.park() AS geom;

-- The filter fails on some rows, so reading dirty keys needs subtransactions.
CREATE FUNCTION plausible(id int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 1 / (id % 10) >= 0; END';
SET client_min_messages = error;
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', filter => 'public.plausible(id)');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '100000 days', '{0.5}');
SELECT sqm_create_monitor_group('zone', 'speeds', 'zones', '100000 days', phis => '{0.5}');
UPDATE readings SET value = value + 1 WHERE id % 3 = 0;

ALTER FUNCTION oracle.park PARALLEL SAFE;
ALTER FUNCTION oracle.hours PARALLEL SAFE;
CREATE TABLE other AS SELECT generate_series(1, 10000) AS n;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;

CREATE TABLE reads (name text, count text, is_of_park bool);
INSERT INTO reads VALUES
    ('view', 'SELECT readings FROM park', true),
    ('group view', 'SELECT readings FROM zone', true),
    ('query', $$SELECT readings FROM sqm_query('speeds', oracle.park(), '(,)', '{0.5}')$$, true),
    ('region', $$SELECT sqm_count(sqm_region_sketch('speeds', oracle.park(), '(,)'))$$, true),
    ('monitor', $$SELECT sqm_count(sqm_monitor_sketch('park'))$$, true),
    ('series', $$SELECT sum(sqm_count(sketch)) FROM sqm_monitor_series('park', oracle.hours(0, 24), '1 hour')$$, true),
    ('group', $$SELECT sqm_count(sketch) FROM sqm_monitor_group_sketches('zone')$$, true),
    ('sketches', $$SELECT sqm_count(sketch) FROM sqm_sketches('speeds')$$, false),
    ('cells', $$SELECT sqm_count(sqm_cells_sketch('speeds', ARRAY(SELECT sqm_cell(geom, 10) FROM readings), '(,)'))$$, false),
    ('heatmap', $$SELECT sum(readings) FROM sqm_heatmap('speeds', '(,)')$$, false),
    ('map', $$SELECT sum(sqm_count(sketch)) FROM sqm_map('speeds', 20)$$, false);

-- The read runs while the workers do. CREATE TABLE AS is the one parallel statement that also writes.
CREATE FUNCTION verdict(read reads) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT max(n + (%s)) - 10000 AS count FROM (SELECT n FROM other OFFSET 0) o', read.count);
    exact bigint := (SELECT count(*) FROM readings WHERE id % 10 <> 0 AND (NOT read.is_of_park OR ST_Intersects(oracle.park(), geom)));
    plan json;
    is_right bool;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    EXECUTE 'CREATE TABLE answer AS ' || query;
    EXECUTE 'SELECT count = $1 FROM answer' INTO is_right USING exact;
    DROP TABLE answer;
    RETURN CASE WHEN is_right IS NOT TRUE THEN 'WRONG count'
                WHEN (plan::text ~ 'Gather') <> (current_setting('server_version_num')::int >= 170000) THEN 'WRONG plan'
                ELSE 'right' END;
END $$;
SELECT name, verdict(reads) FROM reads;

-- With unsaved readings, some of them in sealed windows.
SELECT sqm_set_detail('speeds', '100 years'), sqm_seal('speeds', upper(oracle.hours(0, 1)));
BEGIN;
INSERT INTO readings SELECT * FROM oracle.readings(2001, 2500);
DELETE FROM readings WHERE id <= 100 AND ts >= upper(oracle.hours(0, 1));
SELECT DISTINCT verdict(reads) FROM reads;
COMMIT;
