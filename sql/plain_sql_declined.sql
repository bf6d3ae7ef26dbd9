-- Plain SQL that a stream must leave to the table, and the sentence that says why.
\i test/stream_setup.sql
\i test/plain_sql.sql
CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point, 4326), value float8, raw numeric, big bigint, label text);
INSERT INTO readings SELECT id, ts, ST_Point(-97.8 + ST_X(geom) / 1000, 30.2 + ST_Y(geom) / 1000, 4326), value, value, id + 2::numeric ^ 60, label
FROM oracle.readings(1, 3000);
CREATE TABLE districts AS SELECT 'west' AS name, ST_MakeEnvelope(-97.8, 30.2, -97.75, 30.3, 4326) AS geom;
CREATE PROCEDURE why(query text) LANGUAGE plpgsql SET sqm.report_declined = on AS $$
BEGIN
    IF oracle.way(query) LIKE 'stream%' THEN
        RAISE NOTICE 'answered';
    END IF;
END $$;
CALL why('SELECT sqm_quantile(value, 0.5) FROM readings');
SELECT sqm_create_stream('speeds', 1000, '10 minutes', 'readings', '{value,raw,big}'::name[], '{label}', srid => 32614);
CALL why('SELECT sqm_quantile(value, 0.5) FROM readings');

SELECT oracle.way('SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY value) FROM readings'), oracle.way('SELECT count(*) FROM readings');
SELECT format('CALL why(%L)', 'SELECT ' || query) FROM unnest(ARRAY[
    'sqm_quantile(value, 0.5), percentile_disc(0.5) WITHIN GROUP (ORDER BY value) FROM readings',
    'sqm_quantile(value, 0.5), avg(value) FROM readings', 'sqm_quantile(value, 0.5), max(ts) FROM readings',
    'sqm_quantile(value, 0.5), max(raw) FROM readings', 'sqm_quantile(value, 0.5), max(big) FROM readings',
    'sqm_quantile(value * 2, 0.5) FROM readings', 'sqm_quantile(value, 0.5, 0.001) FROM readings',
    'sqm_quantile(value, 0.5, (SELECT 0.001)) FROM readings', 'sqm_agg(value, 0.01, 2) FROM readings',
    'sqm_agg(DISTINCT value) FROM readings', 'sqm_agg(value) FILTER (WHERE id > 5) FROM readings',
    'sqm_agg(value) FROM readings WHERE id > 5', 'sqm_agg(value) FROM readings WHERE value > 5 OR label = ''bus''',
    'sqm_agg(value) FROM readings WHERE raw > 5', 'sqm_agg(value) FROM readings WHERE big > 1152921504606847000',
    'sqm_agg(value) FROM readings WHERE value > random()', 'sqm_agg(value) FROM readings WHERE ST_Disjoint(geom, ST_Point(0, 0, 4326))',
    'sqm_agg(value) FROM readings GROUP BY id', 'sqm_agg(value) FROM readings GROUP BY extract(hour FROM ts)',
    'sqm_agg(value) FROM readings GROUP BY date_trunc(''second'', ts)', 'sqm_agg(value) FROM readings GROUP BY ROLLUP (label)',
    'sqm_agg(value) FROM readings TABLESAMPLE SYSTEM (50)', 'sqm_agg(value) FROM (TABLE readings LIMIT 5) few',
    'sqm_agg(value) FROM districts d LEFT JOIN readings r ON ST_Intersects(d.geom, r.geom)',
    'sqm_agg(value) FROM districts, readings', 'sqm_agg(value) FROM readings GROUP BY generate_series(1, 2)',
    'sqm_agg(value) FROM readings GROUP BY date_trunc(unnest(ARRAY[''hour'', ''day'']), ts)']) query \gexec
BEGIN ISOLATION LEVEL SERIALIZABLE;
CALL why('SELECT sqm_agg(value) FROM readings');
COMMIT;

-- What fails without the stream fails with it, and what does not, does not.
SELECT oracle.refusal('SELECT sqm_quantile(value, 2) FROM readings');
SELECT sqm_quantile(value, 2) FROM readings WHERE label = 'none';
SELECT oracle.refusal('SELECT sqm_agg(value) FROM readings WHERE ST_Intersects(geom, ST_MakeEnvelope(0, 0, 1, 1, 3857))') ~ 'mixed SRID';
SELECT oracle.judge($$readings WHERE ST_Intersects(geom, 'SRID=4326;POLYGON EMPTY')$$);
SELECT oracle.judge($$readings WHERE (SELECT name ~ '^[0-9]+$' FROM districts) AND value > (SELECT name::int FROM districts)$$);

-- Predicates mean the column's SRID, whatever the grid's.
SELECT oracle.judge('readings WHERE ' || condition) FROM unnest(ARRAY[
    'ST_Intersects(geom, (SELECT geom FROM districts))', 'ST_DWithin(geom, ST_Point(-97.75, 30.25, 4326), 0.03)',
    'ST_DWithin(geom::geography, ST_Point(-97.75, 30.25, 4326)::geography, 3000)',
    'ST_DWithin(geom::geography, ST_Point(-97.75, 30.25, 4326)::geography, 3000, false)',
    'ST_Covers((SELECT geom FROM districts)::geography, geom::geography)']) condition;

-- Rows that the stream skips: before the commit, after it, after a rebuild, and once they are gone.
CREATE FUNCTION ways() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(concat(left(way, 1), fault), '' ORDER BY n)
    FROM unnest(ARRAY['true', 'ts >= ''2024-01-01 02:00''', 'ts <@ oracle.hours(2, 4)',
                      'geom && ST_MakeEnvelope(-98, 30, -97, 31) AND ts <@ oracle.hours(0, 4)']) WITH ORDINALITY conditions(condition, n),
         oracle.judge('readings WHERE ' || condition)
$$;
CREATE PROCEDURE try_row(moment timestamptz, place geometry, name text DEFAULT 'bus') LANGUAGE plpgsql AS $$
DECLARE
    seen text[];
BEGIN
    INSERT INTO readings (id, ts, geom, value, label)
    VALUES (0, '2024-01-01', ST_Point(-97.75, 30.25, 4326), 1, 'bus'), (0, moment, ST_SetSRID(place, 4326), 1, name);
    seen := ARRAY[ways()];
    COMMIT;
    seen := seen || ways();
    PERFORM sqm_rebuild('speeds');
    seen := seen || ways();
    DELETE FROM readings WHERE id = 0;
    PERFORM sqm_rebuild('speeds');
    RAISE NOTICE '%', seen || ways();
END $$;
-- "s" is the stream, and "d" is declined.
CALL try_row(NULL, 'POINT(-97.75 30.25)');
CALL try_row('infinity', 'POINT(-97.75 30.25)');
CALL try_row('2024-01-01 01:00', NULL);
CALL try_row('2024-01-01 01:00', 'POINT(-97.75 95)');
CALL try_row('2024-01-01 01:00', 'POINT(262.25 30.25)');
CALL try_row('2024-01-01 03:00', 'POINT(-97.75 30.25)', repeat('x', 100000));
CALL try_row('294276-12-30', 'POINT(-97.75 30.25)');
-- A skipped row's gap follows it in time.
BEGIN;
INSERT INTO readings (id, ts, value) VALUES (0, '2024-01-01 01:00', 1), (-1, NULL, 1);
UPDATE readings SET ts = 'infinity' WHERE id = -1;
SELECT ways();
UPDATE readings SET ts = '2024-01-01 03:00' WHERE id = 0;
SELECT ways();
ROLLBACK;
-- With sealed windows, a row without a time is found in the table.
SELECT sqm_seal('speeds', '2024-01-01 00:30');
CALL try_row(NULL, 'POINT(-97.75 30.25)');
TABLE oracle.health;
CALL why($$SELECT sqm_agg(value) FROM readings WHERE ts < '2024-01-01 00:20'$$);
SET work_mem = 64;
SELECT sqm_seal('speeds', '2024-01-01 03:00');
CALL why('SELECT sqm_agg(value) FROM readings');
RESET work_mem;
SELECT sqm_set_detail('speeds', '0');
CALL why('SELECT sqm_agg(value) FROM readings');
SELECT sqm_drop_stream('speeds');

-- A stream's filter must follow from the query, which then need not be tested for it.
SELECT sqm_create_stream('even', 0.01, '10 minutes', 'readings', '{value}'::name[], filter => 'id % 2 = 0 AND value > 10');
CALL why('SELECT sqm_agg(value) FROM readings WHERE value > 20');
SELECT oracle.judge('readings WHERE id % 2 = 0 AND value > 20');
SELECT sqm_create_stream('speeds', 0.01, '10 minutes', 'readings', '{value}'::name[], '{label}');
SELECT oracle.judge('readings WHERE value > 20');

-- An index that finds few rows wins, also when parameters hide that from the planner.
CREATE INDEX ON readings (ts);
ANALYZE readings;
CALL why('SELECT sqm_agg(value) FROM readings WHERE ts BETWEEN ''2024-01-01 01:00'' AND ''2024-01-01 01:01''');
CREATE INDEX by_place ON readings USING gist (geom);
CALL why('SELECT sqm_agg(value) FROM readings WHERE ST_Contains(ST_MakeEnvelope(-97.8, 30.2, -97.75, 30.3, 4326), geom)');
DROP INDEX by_place;
SET plan_cache_mode = force_generic_plan;
PREPARE span(timestamptz, timestamptz) AS SELECT sqm_agg(value) FROM readings WHERE ts BETWEEN $1 AND $2;
SELECT oracle.way($$EXECUTE span('2024-01-01 01:00', '2024-01-01 01:00:05')$$), oracle.way($$EXECUTE span('2024-01-01', '2024-01-02')$$);
PREPARE lasting(timestamptz, interval) AS SELECT sqm_agg(value) FROM readings WHERE ts BETWEEN $1 AND $1 + $2;
SELECT oracle.way($$EXECUTE lasting('2024-01-01 01:00', '5 seconds')$$), oracle.way($$EXECUTE lasting('2024-01-01', '1 day')$$);

-- Rights and row security, under a plan that is kept.
CREATE ROLE regress_analyst;
GRANT USAGE ON SCHEMA oracle TO regress_analyst;
GRANT SELECT (value) ON readings TO regress_analyst;
PREPARE everything AS SELECT count(*), sqm_quantile(value, 0) IS NOT NULL FROM readings;
SET ROLE regress_analyst;
SELECT oracle.way('EXECUTE everything');
EXECUTE everything;
SELECT oracle.refusal('SELECT sqm_agg(value) FROM readings GROUP BY label');
RESET ROLE;
CREATE POLICY some_rows ON readings USING (id <= 100);
ALTER TABLE readings ENABLE ROW LEVEL SECURITY;
SET ROLE regress_analyst;
EXECUTE everything;
CALL why('SELECT sqm_agg(value) FROM readings');
RESET ROLE;
ALTER TABLE readings DISABLE ROW LEVEL SECURITY;
REVOKE SELECT (value) ON readings FROM regress_analyst;
SET ROLE regress_analyst;
SELECT oracle.refusal('EXECUTE everything');
RESET ROLE;

-- The query's own functions run as its user, though the table is read as the stream's owner.
CREATE FUNCTION name_for_user() RETURNS text LANGUAGE plpgsql STABLE
AS $$BEGIN RETURN CASE current_user WHEN 'regress_analyst' THEN 'bus' ELSE 'tram' END; END$$;
GRANT SELECT ON readings TO regress_analyst;
UPDATE readings SET value = value + 1 WHERE id < 50;
SET ROLE regress_analyst;
SELECT oracle.judge('readings WHERE label = name_for_user()', 'label');
RESET ROLE;
DROP OWNED BY regress_analyst;
DROP ROLE regress_analyst;

-- Children and partitions.
CREATE TABLE child () INHERITS (readings);
INSERT INTO child SELECT * FROM readings WHERE id < 500;
SELECT oracle.judge('readings'), oracle.judge('ONLY readings'), oracle.judge('child');
CREATE TABLE parted (LIKE readings) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM ('2024-01-01') TO ('2024-01-01 02:00');
CREATE TABLE late PARTITION OF parted DEFAULT;
INSERT INTO parted TABLE readings;
SELECT sqm_create_stream('parted', 0.01, '10 minutes', 'parted', '{value}'::name[], '{label}');
SET enable_partitionwise_aggregate = on;
SELECT oracle.judge('parted', 'label'), oracle.judge('parted WHERE ts <@ oracle.hours(0, 1)');
ALTER TABLE parted DETACH PARTITION early;
SELECT oracle.judge('parted', 'label');
CALL sqm_maintain('parted');
CREATE TABLE parked (LIKE readings);
INSERT INTO parked (ts, geom, value) VALUES ('infinity', ST_Point(-97.75, 30.25, 4326), 1);
ALTER TABLE parted ATTACH PARTITION parked FOR VALUES FROM ('infinity') TO (MAXVALUE);
SELECT oracle.judge('parted');
CALL sqm_maintain('parted');
SELECT oracle.judge('parted'), oracle.judge('parted WHERE ts < ''2025-01-01''');

-- NOT NULL does not bind a child table, nor older rows while it is NOT VALID.
CREATE TABLE timed (ts timestamptz, geom geometry(Point, 4326), value float8);
CREATE TABLE untimed () INHERITS (timed);
CREATE TABLE unchecked AS SELECT ts, geom, value FROM ONLY readings WHERE id < 100 UNION ALL SELECT NULL, geom, value FROM parked;
INSERT INTO untimed TABLE unchecked;
DO $$BEGIN
    IF current_setting('server_version_num')::int >= 180000 THEN
        EXECUTE 'ALTER TABLE unchecked ADD NOT NULL ts NOT VALID; ALTER TABLE timed ADD NOT NULL ts NO INHERIT';
    ELSE
        ALTER TABLE ONLY timed ALTER ts SET NOT NULL;
    END IF;
END$$;
SELECT sqm_create_stream(name, 0.01, '10 minutes', name::regclass), sqm_seal(name, '2024-01-01 00:30'), oracle.judge(name)
FROM unnest('{timed,unchecked}'::text[]) name;
-- From PostgreSQL 17 the planner drops a condition that a constraint implies, and the filter has it too.
CREATE TABLE placed AS SELECT ts, geom, value FROM ONLY readings WHERE id < 100;
SELECT sqm_create_stream('placed', 0.01, '10 minutes', 'placed', filter => 'geom IS NOT NULL AND value > 10');
ALTER TABLE placed ALTER geom SET NOT NULL;
SELECT oracle.judge('placed WHERE geom IS NOT NULL AND value > 10'), oracle.judge('placed WHERE geom IS NOT NULL');

-- A column that declares no SRID, coordinates in two columns, and a geography.
CREATE TABLE other AS SELECT ts, geom::geometry AS geom, ST_X(geom) AS lon, ST_Y(geom)::numeric AS lat, geom::geography(Point) AS geog, value FROM ONLY readings;
ALTER TABLE other ALTER geom TYPE geometry;
SELECT sqm_create_stream('other', 0.01, '1 hour', 'other', srid => 4326);
CALL why('SELECT sqm_agg(value) FROM other WHERE ST_Intersects(geom, (SELECT geom FROM districts))');
SELECT sqm_create_stream('plane', 0.01, '1 hour', 'other', srid => 0),
       sqm_create_stream('xy', 1000, '1 hour', 'other', x_column => 'lon', y_column => 'lat', srid => 32614),
       sqm_create_stream('globe', 0.01, '1 hour', 'other', geom_column => 'geog');
SELECT oracle.judge('other WHERE ' || condition) FROM unnest(ARRAY[
    'ST_Within(geom, (SELECT geom FROM districts))', 'ST_Within(ST_SetSRID(ST_MakePoint(lon, lat), 4326), (SELECT geom FROM districts))',
    'ST_Within(ST_Point(lat, lon, 4326), (SELECT geom FROM districts))', 'ST_DWithin(geog, ''POINT(-97.75 30.25)'', 2500)',
    'ST_Intersects(geog, (SELECT geom FROM districts)::geography)']) condition;

-- A grid without an SRID cannot place a transformed point, and an oid is no number.
CREATE TABLE bare AS SELECT ts, geom, value::int - 50 AS value FROM ONLY readings;
SELECT sqm_create_stream('bare', 0.01, '1 hour', 'bare', srid => 0);
SELECT oracle.judge('bare WHERE ST_Within(geom, (SELECT geom FROM districts))'),
       oracle.judge('bare WHERE ST_Within(ST_Transform(geom, 3857), (SELECT ST_Transform(geom, 3857) FROM districts))'),
       oracle.judge('bare', others => 'min(value::oid)');

-- Changes of the clocks. In St John's they once went back a minute after midnight.
CREATE TABLE clocks AS
SELECT ts, ts AT TIME ZONE 'UTC' AS wall, geom::geometry(Point), value
FROM unnest('{2024-03-09, 2024-11-02, 2006-10-28}'::timestamptz[]) start, oracle.readings(1, 3000, start, '3 days');
INSERT INTO clocks SELECT '2006-10-29 02:30:30Z', '2006-10-29', 'POINT(1 1)', 1;
SELECT sqm_create_stream('instants', 50, '1 hour', 'clocks'),
       sqm_create_stream('walls', 50, '1 hour', 'clocks', time_column => 'wall', timezone => 'America/Chicago');
SET timezone = 'America/Chicago';
SELECT keys, since, oracle.judge(format('clocks WHERE %s >= %L', substring(keys FROM 'ts|wall'), since), keys)
FROM unnest(ARRAY[$$date_trunc('hour', ts)$$, $$date_trunc('day', ts)$$, $$date_trunc('day', ts, 'America/St_Johns')$$,
                  $$date_trunc('hour', ts, 'Australia/Lord_Howe')$$, $$date_bin('20 minutes', ts::timestamp, '2000-01-01')$$,
                  $$date_trunc('day', wall)$$, $$date_trunc('hour', wall)$$]) keys, unnest('{2000-01-01, 2024-06-01}'::text[]) since;
SELECT oracle.judge('clocks WHERE ' || condition) FROM unnest(ARRAY[
    $$wall < '2024-03-10 02:30'$$, $$wall < '2024-03-10 04:00'$$, $$wall >= timestamptz '2024-11-03 01:30 CDT'$$,
    $$wall >= timestamptz '2024-03-10 03:30'$$]) condition;

-- A stream keeps no Z, and a transform may use it.
CREATE TABLE aloft AS SELECT ts, ST_Force3D(geom, 900)::geometry(PointZ, 4326) AS geom,
       ST_Transform(ST_Force3D(geom), 4978)::geometry(PointZ, 4978) AS geocentric, value FROM ONLY readings;
SELECT sqm_create_stream('aloft', 1000, '1 hour', 'aloft', srid => 32614);
SELECT oracle.judge('aloft WHERE ST_Intersects(geom, (SELECT geom FROM districts))');
CALL why('SELECT sqm_agg(value) FROM aloft WHERE ST_Intersects(ST_Transform(geom, 32614), ST_MakeEnvelope(0, 0, 1e6, 4e6, 32614))');
SELECT sqm_drop_stream('aloft'), sqm_create_stream('geocentric', 1000, '1 hour', 'aloft', geom_column => 'geocentric', srid => 32614);
CALL why('SELECT sqm_agg(value) FROM aloft WHERE ST_Intersects(geocentric, ST_MakeEnvelope(-1e6, -6e6, 0, 0, 4978))');
