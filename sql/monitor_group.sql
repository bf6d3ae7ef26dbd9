-- Monitor groups: the view, its table's changes, bad regions and rights. grouped_workload has the random ones.
\i test/stream_setup.sql
CREATE TABLE readings AS SELECT * FROM oracle.readings(1, 3000, now() - interval '3 hours', '2 hours');
CREATE TABLE districts AS
SELECT $$d'$$ || i AS name, ST_Buffer(ST_Point(10 + i % 5 * 20, 10 + i / 5 * 20), 13) AS shape FROM generate_series(0, 24) i;
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
SELECT sqm_create_monitor_group('by_district', 'speeds', 'districts', '1 day', 'name', 'shape', '{0.5,0.9}');
SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'by_district'::regclass;

CREATE TABLE truth AS TABLE readings;
CREATE VIEW verdict AS
SELECT count(*), count(*) FILTER (WHERE within_bound AND readings = cardinality(exact)) AS exact,
       min(CASE WHEN readings > 0 THEN oracle.answer_fault(exact, phi, value, low, high, error) END) AS fault
FROM by_district JOIN districts ON name = region,
     LATERAL (SELECT CASE WHEN readings > 0 THEN oracle.exact('truth', shape, '(,)') ELSE '{}' END) judged(exact);
TABLE verdict;

-- Changes to the table show at once, and maintenance then rolls them up.
UPDATE districts SET shape = ST_Translate(shape, 3, 3) WHERE name = 'd''3';
UPDATE districts SET name = 'renamed' WHERE name = 'd''4';
DELETE FROM districts WHERE name = 'd''5';
INSERT INTO districts VALUES ('park', oracle.park()), ('same park', oracle.park()), ('sea', ST_MakeEnvelope(500, 500, 600, 600));
TABLE verdict;
CALL sqm_maintain();
SELECT count(*) FROM _sqm_regions;
ALTER TABLE districts RENAME shape TO outline;
SELECT oracle.refusal('ALTER TABLE districts DROP outline') LIKE '2BP01%';

-- It stays exact without detail or rows. A region that comes later has a doubtful border.
SELECT sqm_seal('speeds', date_trunc('hour', now()));
TRUNCATE readings;
TABLE verdict;
INSERT INTO districts VALUES ('late', ST_Buffer(ST_Point(50, 50), 33));
CALL sqm_maintain();
TABLE verdict;

-- A condition on the region reads no other.
INSERT INTO districts VALUES ('bow tie', 'POLYGON((0 0, 9 9, 9 0, 0 9, 0 0))'), ('nowhere', NULL), (NULL, oracle.park()), ('park', 'POINT(1 1)');
CREATE FUNCTION regions_read(condition text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM by_district WHERE ' || condition INTO plan;
    RETURN jsonb_path_query_first(plan, 'strict $.** ? (@."Node Type" == "Function Scan")."Actual Loops"');
END $$;
SELECT regions_read($$region IN ('renamed', 'sea')$$), regions_read($$region LIKE '%park'$$), regions_read('true');
SELECT region, count(*) FROM by_district WHERE region IN ('renamed', 'sea', 'unknown') GROUP BY 1 ORDER BY 1;
SELECT DISTINCT region FROM sqm_monitor_group_sketches('by_district', regions => '{renamed,sea,unknown}');

-- A bad region stops nothing, and says that it is not known.
INSERT INTO readings SELECT * FROM oracle.readings(1, 10, now(), '1 second');
INSERT INTO truth TABLE readings;
CALL sqm_maintain();
SELECT region, key, value, readings, error, within_bound FROM by_district WHERE phi = 0.5 AND error = 1 ORDER BY 1;
TABLE verdict;
SELECT problem, remedy FROM sqm_health ORDER BY 2;
CALL oracle.cure();
DELETE FROM districts WHERE name IS NULL OR outline IS NULL OR ST_Dimension(outline) = 0;
SELECT count(*) FROM sqm_health;
SELECT region, within_bound FROM by_district WHERE region = 'park';

-- SELECT on the view is enough. A table that its owner may no longer read stops only the group.
CREATE ROLE regress_viewer;
GRANT USAGE ON SCHEMA oracle TO regress_viewer;
SET ROLE regress_viewer;
SELECT oracle.refusal($$SELECT _sqm_group_answers('by_district', 'park')$$);
RESET ROLE;
GRANT SELECT ON by_district TO regress_viewer;
SET ROLE regress_viewer;
SELECT count(*), (SELECT count(DISTINCT region) FROM sqm_monitor_group_sketches('by_district')) FROM by_district;
RESET ROLE;
ALTER VIEW by_district OWNER TO regress_viewer;
INSERT INTO readings SELECT * FROM oracle.readings(11, 20, now(), '1 second');
INSERT INTO truth SELECT * FROM readings WHERE id > 10;
CALL sqm_maintain();
SELECT problem, remedy FROM sqm_health;
ALTER VIEW by_district OWNER TO CURRENT_USER;
TABLE verdict;
DROP OWNED BY regress_viewer;
DROP ROLE regress_viewer;

SELECT sqm_alter_monitor('by_district', phis => '{0.5}');
SELECT count(*) FROM by_district;
SELECT sqm_create_monitor('plain', 'speeds', NULL, '1 hour');
CREATE TABLE twice AS SELECT 1 AS id, oracle.park() AS geom, now() AS at FROM generate_series(1, 2);
CREATE TABLE crossed AS SELECT 1 AS id, 'POLYGON((0 0, 9 9, 9 0, 0 9, 0 0))'::geometry AS geom;
SELECT oracle.refusal(statement) FROM unnest(ARRAY[
    $$SELECT sqm_create_monitor_group('g', 'speeds', 'twice', '1 hour')$$,
    $$SELECT sqm_create_monitor_group('g', 'speeds', 'crossed', '1 hour')$$,
    $$SELECT sqm_create_monitor_group('g', 'speeds', 'districts', '1 hour')$$,
    $$SELECT sqm_create_monitor_group('g', 'speeds', 'twice', '1 hour', key_column => 'at')$$,
    $$SELECT sqm_create_monitor_group('g', 'speeds', 'twice', '1 hour', geom_column => 'id')$$,
    $$SELECT sqm_create_monitor_group('plain', 'speeds', 'twice', '1 hour')$$,
    $$SELECT sqm_alter_monitor('by_district', oracle.park())$$,
    $$SELECT sqm_monitor_sketch('by_district')$$,
    $$SELECT sqm_monitor_group_sketches('plain')$$]) statement;

-- It goes with its table, or as a monitor does. A stream without a source has exact groups too.
SET client_min_messages = warning;
SELECT sqm_create_stream('fed', 10, '10 minutes');
SELECT sqm_create_monitor_group('fed_group', 'fed', 'districts', '1 day', 'name', 'outline');
SELECT sqm_ingest('fed', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value)) FROM truth;
CALL sqm_maintain();
SELECT oracle.judge(sketch, oracle.exact('truth', oracle.park(), '(,)')) FROM sqm_monitor_group_sketches('fed_group', regions => '{park}');
SELECT sqm_drop_monitor('fed_group'), sqm_drop_monitor('plain');
DROP TABLE districts CASCADE;
SELECT count(*), (SELECT count(*) FROM _sqm_regions), (SELECT count(*) FROM _sqm_blocks WHERE layer BETWEEN 1 AND 9) FROM sqm_monitors;
