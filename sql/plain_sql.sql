-- Plain SQL that a stream answers. Each line shows the way taken, the number of groups, and any fault.
\i test/stream_setup.sql
\i test/plain_sql.sql
CREATE TYPE mode AS ENUM ('tram', 'bus');
CREATE DOMAIN route_number AS int CHECK (VALUE > 0);
CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point, 3857), value float8, riders int, fare numeric(6, 2),
                       load float4, odometer bigint, raw numeric, label text, route route_number, mode mode, code char(3), is_full bool);
-- Many points lie on whole numbers, and so on the edges and corners of the regions below.
INSERT INTO readings
SELECT id, ts, ST_SetSRID(CASE WHEN id % 2 = 0 THEN ST_SnapToGrid(geom, 1) ELSE geom END, 3857), CASE WHEN id % 11 > 0 THEN value END,
       nullif(id % 40, 7), id % 1000 / 100.0, id % 100 / 10.0, id * 1000000::bigint, id / 3.0, label, nullif(id % 5, 0),
       CASE WHEN id % 4 > 0 THEN 'bus'::mode ELSE 'tram' END, (ARRAY['a', 'ab ', 'abc'])[1 + id % 7 % 3], id % 13 = 0
FROM oracle.readings(1, 12000);
INSERT INTO readings (ts, geom, value, label) VALUES ('2024-01-01 01:00', 'SRID=3857;POINT(50 20)', NULL, 'ferry'),
    ('2024-01-01 01:00', 'SRID=3857;POINT(50 20)', 'NaN', 'odd'), ('2024-01-01 02:00', 'SRID=3857;POINT(50 20)', '-infinity', 'odd');
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', '{value,riders,fare,load,odometer,raw}'::name[],
                         '{label,route,mode,code,is_full}');
CREATE TABLE districts (id int PRIMARY KEY, name text, geom geometry, since timestamptz);
INSERT INTO districts VALUES (1, 'park', ST_SetSRID(oracle.park(), 3857), '2024-01-01 01:05'),
    (2, 'north', ST_MakeEnvelope(0, 60, 50, 100, 3857), '2024-01-01'), (3, 'north', ST_MakeEnvelope(40, 50, 100, 100, 3857), '2024-01-01 02:00'),
    (4, 'sea', ST_MakeEnvelope(200, 0, 300, 100, 3857), '2024-01-01'), (5, NULL, ST_MakeEnvelope(10, 10, 20, 20, 3857), '2024-01-01'),
    (6, 'nowhere', NULL, NULL);
ANALYZE readings, districts;

-- The first query of a connection finds the stream.
\c
EXPLAIN (COSTS OFF) SELECT sqm_quantile(value, 0.95) FROM readings;
SET timezone = 'UTC';
SELECT oracle.way('SELECT sqm_quantile(value, 0.95) FROM readings');

-- Aggregates. A group whose measure is always NULL is still a group.
SELECT oracle.judge('readings', 'label', 'count(*), count(1), count(value), min(value), max(value), count(riders), min(riders), max(riders)');
SELECT oracle.judge('readings', NULL, 'min(fare), max(fare), min(load), max(load), min(odometer), max(odometer), max(raw::float8)', measure)
FROM unnest('{riders,fare,load,raw}'::text[]) measure;
SELECT oracle.judge('readings', 'route', epsilon => 0.05, tail => 'HAVING count(*) > 2400 OR min(riders) = 1 ORDER BY route DESC LIMIT 2');
SELECT oracle.judge('readings WHERE ts > now()'), oracle.judge('readings WHERE ts > now()', 'label');

-- Time.
SELECT condition, oracle.judge('readings WHERE ' || condition) FROM unnest(ARRAY[
    $$ts >= '2024-01-01 01:00' AND ts < '2024-01-01 02:00'$$, $$ts > '2024-01-01 01:00' AND ts <= '2024-01-01 02:00'$$,
    $$ts = '2024-01-01 01:00'$$, $$ts BETWEEN timestamp '2024-01-01 00:33:10' AND date '2024-01-02'$$,
    $$now() - oracle.age_of(2) < ts$$, $$ts <@ oracle.hours(0.7, 3.1)$$, $$tstzrange('2024-01-01 01:00', NULL, '()') @> ts$$,
    $$ts <@ tstzmultirange(oracle.hours(0.2, 0.3), oracle.hours(1, 2.5)) AND ts <@ tstzmultirange(oracle.hours(0, 1.5), oracle.hours(2, 9))$$,
    $$ts >= (SELECT max(since) FROM districts)$$, $$ts >= (SELECT since FROM districts WHERE id = 6)$$,
    $$ts < 'infinity' AND now() > '2000-01-01'$$, $$now() < '2000-01-01'$$]) condition;

-- Places. Each predicate has its own count, since they differ on the edge.
SELECT predicate, shape, oracle.judge('readings WHERE ' || format(predicate, format('ST_SetSRID(%L::geometry, 3857)', region)))
FROM unnest(ARRAY['ST_Intersects(geom, %s)', 'ST_Within(geom, %s)', 'ST_Contains(%s, geom)', 'ST_Covers(%s, geom)',
                  'ST_CoveredBy(geom, %s)', 'ST_Contains(geom, %s)', 'ST_DWithin(geom, %s, 5)', 'geom && %s']) predicate,
     (VALUES ('park', oracle.park()), ('box', ST_MakeEnvelope(10, 20, 60, 70)), ('line', 'LINESTRING(10 10, 60 60, 60 20)'),
             ('point', 'POINT(50 20)')) shapes(shape, region);
SELECT count(*) FILTER (WHERE ST_Intersects(geom, box)) - count(*) FILTER (WHERE ST_Within(geom, box)) AS on_the_edge
FROM readings, ST_MakeEnvelope(10, 20, 60, 70, 3857) box;
-- Boxes are rounded to float4, so this takes in the points at 60.
SELECT oracle.judge('readings WHERE geom && ST_MakeEnvelope(10, 20, 59.9999999, 70)');
SELECT oracle.judge('readings WHERE ST_Within(ST_Transform(geom, 4326), ST_MakeEnvelope(0.0001, 0.0002, 0.0007, 0.0005, 4326))');
SELECT oracle.judge('readings WHERE ST_Intersects(geom, (SELECT geom FROM districts WHERE id = 1)) AND geom && (SELECT geom FROM districts WHERE id = 2)');
SELECT oracle.judge($$readings WHERE ST_Intersects(geom, (SELECT geom FROM districts WHERE name = 'Dwontown'))$$);

-- Labels and measures.
SELECT condition, oracle.judge('readings WHERE ' || condition, 'mode') FROM unnest(ARRAY[
    $$label = 'bus'$$, $$label IN ('bus', 'ferry', NULL)$$, 'label IS NULL', $$label <> 'bus' OR label IS NULL$$, $$label LIKE 't%'$$,
    'route = 2::bigint', 'route = ANY (ARRAY(SELECT id FROM districts WHERE id > 2))', $$mode = 'tram'$$, $$code = 'ab'$$, 'is_full', 'NOT is_full',
    'route IN (SELECT id FROM districts WHERE id > 2)', 'label IN (SELECT unnest FROM unnest(ARRAY[''bus'', ''bus'', NULL]))',
    'EXISTS (SELECT FROM districts WHERE id / 2 = route)',
    'value > 50', 'value <= 50 AND riders >= 20', $$value >= 'NaN'$$, 'value IS NOT NULL', 'riders = 8', '2.5 > riders', 'fare BETWEEN 1.1 AND 2.2',
    'load = 0.1::float4', 'load <= 0.1', 'odometer < 5000000000', 'raw::float8 < 100']) condition;

-- Groups.
SELECT keys, oracle.judge($$readings WHERE ts >= '2024-01-01 00:07'$$, keys) FROM unnest(ARRAY[
    'label, route, mode, code, is_full', $$date_trunc('hour', ts)$$, $$route, date_trunc('minute', ts)$$, $$date_trunc('month', ts, 'America/Chicago')$$,
    $$date_bin('25 minutes', ts, '2000-01-01 00:01')$$, 'ts::date', $$date_trunc('hour', ts AT TIME ZONE 'Asia/Kathmandu')$$]) keys;
SET timezone = 'Asia/Kolkata';
SELECT oracle.judge('readings', $$date_trunc('hour', ts), label$$);
SET timezone = 'UTC';

-- Regions from a table: joined, lateral, and in a view.
SELECT keys, oracle.judge('districts d JOIN readings r ON ST_Intersects(d.geom, r.geom) AND ts >= since', keys)
FROM unnest(ARRAY[NULL, 'd.id', 'd.name', $$upper(name), label, date_trunc('hour', ts)$$]) keys;
SELECT oracle.judge('districts d, readings r WHERE ST_DWithin(r.geom, d.geom, d.id) AND route = d.id', 'd.id', 'd.name, count(*)');
CREATE VIEW by_district AS
SELECT d.id, n, top FROM districts d, LATERAL (SELECT count(*), sqm_quantile(value, 1) FROM readings r WHERE ST_Contains(d.geom, r.geom)) s(n, top);
SELECT oracle.way('TABLE by_district');
TABLE by_district EXCEPT SELECT d.id, count(r.*) FILTER (WHERE r.ts IS NOT NULL), max(value) FROM districts d LEFT JOIN readings r ON ST_Contains(d.geom, r.geom) GROUP BY 1;

-- Maintenance makes summaries, and what is dirty or sealed comes from the table.
CREATE TABLE dense AS SELECT id, ts, ST_SetSRID(geom, 3857)::geometry(Point, 3857) AS geom, CASE WHEN id % 9 > 0 THEN value END AS value, label
FROM oracle.readings(1, 20000);
SELECT sqm_create_stream('dense', 25, '10 minutes', 'dense', '{value}'::name[], '{label}', epsilon => 0.05);
PREPARE kept(timestamptz) AS SELECT count(*), min(value), sqm_quantile(value, 1, 0.05) FROM dense WHERE ts >= $1;
SET plan_cache_mode = force_generic_plan;
\set check 'SELECT oracle.judge(''dense'', ''label'', ''count(*), min(value), max(value)'', epsilon => 0.05), oracle.way($$EXECUTE kept(''2020-01-01'')$$); EXECUTE kept(''2020-01-01''); SELECT count(*), min(value), max(value) FROM dense'
:check;
BEGIN;
DELETE FROM dense WHERE id % 1000 = 0;
INSERT INTO dense VALUES (0, '2024-01-01 03:00', 'SRID=3857;POINT(1 1)', 1000, 'ferry');
:check;
COMMIT;
SELECT sqm_seal('dense', '2024-01-01 00:30');
:check;
-- The table is the truth: purged rows are gone, though the stream has them.
DELETE FROM dense WHERE ts < '2024-01-01 00:30';
:check;
SELECT sqm_drop_stream('dense');
:check;
SELECT sqm_create_stream('again', 25, '10 minutes', 'dense', '{value}'::name[], '{label}', epsilon => 0.05);
:check;
RESET plan_cache_mode;

-- Every column may be of a domain.
CREATE DOMAIN moment AS timestamptz;
CREATE DOMAIN place AS geometry(Point, 3857);
CREATE DOMAIN amount AS numeric(6, 2);
CREATE TABLE domains AS SELECT ts::moment, geom::place, fare::amount AS value, route FROM readings WHERE id < 500;
SELECT sqm_create_stream('domains', 25, '1 hour', 'domains', '{value}'::name[], '{route}');
SELECT oracle.judge($$domains WHERE ts > '2024-01-01 00:10' AND ST_Within(geom, ST_MakeEnvelope(10, 20, 60, 70, 3857))
                      AND value > 1 AND value::float8 < 4.5$$, 'route, ts::date', 'count(*), min(value)');

-- A cursor keeps its snapshot.
BEGIN;
DECLARE early CURSOR FOR SELECT count(*), sqm_quantile(value, 1, 0.05) FROM dense;
INSERT INTO dense VALUES (0, '2024-01-01 03:00', 'SRID=3857;POINT(1 1)', 2000, 'ferry');
FETCH early;
ROLLBACK;

-- A parallel plan underneath does not keep the scan from the stream.
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 1;
EXPLAIN (COSTS OFF) SELECT sqm_quantile(value, 0.5) FROM readings;
SELECT oracle.judge('readings', 'label'), oracle.judge($$readings WHERE ST_Intersects(geom, 'SRID=3857;POLYGON((0 0, 50 50, 50 0, 0 50, 0 0))')$$);
-- Each may be run again: the scan of a joined table, and the parallel plan that runs when the stream declines.
CREATE FUNCTION row_of(query text, OUT groups bigint, OUT readings numeric) LANGUAGE plpgsql
AS $$BEGIN EXECUTE query INTO groups, readings; END$$;
SET parallel_tuple_cost = 0;
SET enable_material = off;
SELECT oracle.way(query), row_of(query)
FROM unnest(ARRAY['0.01', '0.001']) epsilon, format($$
    SELECT count(*), sum(n) FROM generate_series(1, 3) turn LEFT JOIN (
        SELECT count(*), sqm_quantile(value, 1, (SELECT %s)) FROM districts d JOIN readings r ON ST_Intersects(d.geom, r.geom)
        WHERE ST_Area(ST_Buffer(d.geom, 1)) < 200 GROUP BY label) s(n, top) ON n > turn AND top > 0$$, epsilon) query;
SELECT 3 * count(DISTINCT ROW(label)), 3 * count(*) FROM readings WHERE ST_Intersects(geom, ST_MakeEnvelope(10, 10, 20, 20, 3857));
