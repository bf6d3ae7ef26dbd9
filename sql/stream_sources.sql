-- Every kind of source column. Each stream is judged by a view that converts in plain SQL.
\i test/stream_setup.sql
CREATE DOMAIN speed AS numeric CHECK (VALUE >= 0);
CREATE DOMAIN place AS geometry(Point);
CREATE DOMAIN instant AS timestamptz;
CREATE TYPE vehicle AS ENUM ('bus', 'tram');
CREATE TABLE wide (
    LIKE reading_columns,
    small smallint, whole int, big bigint, single real, exact numeric, speed speed,
    doubled float8 GENERATED ALWAYS AS (value * 2) STORED,
    place place, untyped geometry, high geometry(PointZM), x numeric, y real, instant instant,
    vehicle vehicle, code varchar(8), symbol name, line int);
CREATE PROCEDURE add(first_id int, last_id int) LANGUAGE sql AS $$
    INSERT INTO wide (id, ts, geom, value, label, small, whole, big, single, exact, speed, place,
                      untyped, high, x, y, instant, vehicle, code, symbol, line)
    SELECT *, value, value * 1000, value * 1e16, value, value, value, geom,
           geom, ST_Force4D(geom), ST_X(geom), ST_Y(geom), ts, label::vehicle, label, label, id % 4
    FROM oracle.readings(first_id, last_id)
$$;
CALL add(1, 100);

CREATE TABLE variants (name text, arguments text, ts text, geom text, value text, label text);
INSERT INTO variants (name, arguments, value)
SELECT name, format('value_column => %L', name), name
FROM unnest('{small,whole,big,single,exact,speed,doubled}'::text[]) name;
INSERT INTO variants (name, arguments)
SELECT name, format('geom_column => %L', name) FROM unnest('{place,untyped,high}'::text[]) name;
INSERT INTO variants (name, arguments)
SELECT name, format('label_column => %L', name) FROM unnest('{vehicle,code,symbol}'::text[]) name;
INSERT INTO variants (name, arguments, geom) VALUES
    ('instant', $$time_column => 'instant'$$, NULL),
    ('x and y', $$x_column => 'x', y_column => 'y', srid => 0$$, 'ST_Point(x, y)'),
    ('x twice', $$x_column => 'x', y_column => 'x', srid => 0$$, 'ST_Point(x, x)');
DO $$
DECLARE
    v variants;
BEGIN
    FOR v IN TABLE variants LOOP
        EXECUTE format('SELECT sqm_create_stream(%L, 10, ''10 minutes'', ''wide'', %s)', v.name, v.arguments);
        EXECUTE format('CREATE VIEW %I AS SELECT ts, %s AS geom, %s::float8 AS value, label FROM wide',
                       v.name || ' truth', coalesce(v.geom, 'geom'), coalesce(v.value, 'value'));
        PERFORM sqm_create_monitor(v.name || ' park', v.name, oracle.park(), '1 hour');
    END LOOP;
END $$;
SELECT sqm_create_stream('lines', 10, '10 minutes', 'wide', label_column => 'line');
CALL add(101, 200);
DELETE FROM wide WHERE id % 20 = 0;
SELECT name, oracle.audit(name, format('%I', name || ' truth')::regclass) FROM variants;
SELECT sqm_count(sqm_region_sketch('lines', NULL, '(,)', label => '3')), count(*) FROM wide WHERE line = 3;
CALL sqm_maintain();
SELECT DISTINCT oracle.audit(name, format('%I', name || ' truth')::regclass) FROM variants;

-- The labels of an enum follow a rename, and so do the monitors of that label.
SELECT sqm_create_monitor('buses', 'vehicle', oracle.park(), '1 hour', label => 'bus'),
       sqm_create_monitor('trams', 'vehicle', oracle.park(), '1 hour', label => 'tram'),
       sqm_create_monitor('coded_buses', 'code', oracle.park(), '1 hour', label => 'bus');
CREATE VIEW bus_counts AS
SELECT sqm_count(sqm_monitor_sketch('buses', '(,)')), count(*) FROM wide
WHERE label = 'bus' AND ST_Intersects(oracle.park(), geom);
ALTER TYPE vehicle RENAME VALUE 'bus' TO 'coach';
SELECT sqm_count(sqm_region_sketch('vehicle', NULL, '(,)', label => 'coach')), count(*) FROM wide WHERE vehicle = 'coach';
SELECT name, label FROM sqm_monitors WHERE label IS NOT NULL ORDER BY name;
TABLE bus_counts;
CALL sqm_maintain('vehicle');
INSERT INTO wide (id, ts, geom, value, label, vehicle)
SELECT id, ts, geom, value, 'bus', 'coach' FROM oracle.readings(201, 300);
TABLE bus_counts;

-- Sealed windows keep the old label, with a warning. A monitor keeps their readings, late ones too.
SELECT sqm_seal('vehicle', '2024-01-01 01:00');
INSERT INTO wide (id, ts, geom, value, label, vehicle)
SELECT id, ts, geom, value, 'bus', 'coach' FROM oracle.readings(301, 330, span => '1 hour');
ALTER TYPE vehicle RENAME VALUE 'coach' TO 'omnibus';
CALL sqm_maintain('vehicle');
TABLE bus_counts;
SELECT sqm_count(sqm_region_sketch('vehicle', NULL, '(,)', label => 'coach')), sqm_count(sqm_region_sketch('vehicle', NULL, '(,)', label => 'omnibus')), count(*),
       count(*) FILTER (WHERE ts < '2024-01-01 01:00') AS sealed
FROM wide WHERE vehicle = 'omnibus';

-- Longitude and latitude, as geography, geometry or numbers, on grids in degrees and in metres.
CREATE TABLE austin (id int, ts timestamptz, value float8, label text,
    geog geography(Point), geom geometry(Point, 4326), mixed geometry, lon float8, lat float8);
CREATE VIEW austin_readings AS
SELECT id, ts, value, label, point::geography AS geog, point,
       CASE id % 2 WHEN 0 THEN point ELSE ST_Transform(point, 3857) END AS mixed, ST_X(point), ST_Y(point)
FROM oracle.readings(1, 600), ST_SetSRID(ST_TransScale(geom, -97800, 30200, 0.001, 0.001), 4326) point;
INSERT INTO austin SELECT * FROM austin_readings WHERE id <= 300;
SELECT sqm_create_stream('geography', 0.01, '1 hour', 'austin', geom_column => 'geog'),
       sqm_create_stream('geometry', 0.01, '1 hour', 'austin'),
       sqm_create_stream('numbers', 0.01, '1 hour', 'austin', x_column => 'lon', y_column => 'lat'),
       sqm_create_stream('geography in metres', 1000, '1 hour', 'austin', geom_column => 'geog', srid => 32614),
       sqm_create_stream('geometry in metres', 1000, '1 hour', 'austin', srid => 32614),
       sqm_create_stream('mixed in metres', 1000, '1 hour', 'austin', geom_column => 'mixed', srid => 32614),
       sqm_create_stream('numbers in metres', 1000, '1 hour', 'austin', x_column => 'lon', y_column => 'lat',
                         srid => 32614);
CREATE TABLE town AS SELECT ST_SetSRID(ST_TransScale(oracle.park(), -97800, 30200, 0.001, 0.001), 4326) AS region;
SELECT count(sqm_create_monitor('town by ' || name, name, region, '1 hour'))
FROM sqm_streams, town WHERE source = 'austin'::regclass;
INSERT INTO austin SELECT * FROM austin_readings WHERE id > 300;
DELETE FROM austin WHERE id % 20 = 0;
CREATE VIEW town_verdicts AS
SELECT name, srid, oracle.judge(sqm_region_sketch(name, region, oracle.hours(0.5, 4)), part) AS query,
       oracle.judge(sqm_monitor_sketch('town by ' || name, '(,)'), whole) AS monitor,
       (SELECT count(*) FROM sqm_verify(name)) AS differences
FROM sqm_streams, town,
     LATERAL (SELECT array_agg(value ORDER BY value) AS whole,
                     array_agg(value ORDER BY value) FILTER (WHERE ts <@ oracle.hours(0.5, 4)) AS part
              FROM austin WHERE ST_Intersects(ST_Transform(region, srid), ST_Transform(geom, srid))) exact
WHERE source = 'austin'::regclass;
SELECT * FROM town_verdicts ORDER BY name;
CALL sqm_maintain();
SELECT DISTINCT query, monitor, differences FROM town_verdicts;
SELECT DISTINCT ST_SRID(geom), ST_Area(geom) FROM sqm_heatmap('numbers in metres', '(,)');

-- A point that cannot be transformed is skipped, and its neighbours are not.
INSERT INTO austin (id, ts, value, geom, mixed, lon, lat) VALUES
    (-1, '2024-01-01', 1, 'SRID=4326;POINT(-97 95)', 'SRID=4326;POINT(0 91)', -97, 95),
    (-2, '2024-01-01', 1, 'SRID=4326;POINT(-97 30)', 'SRID=4326;POINT(-97 30)', -97, 30),
    (-3, '2024-01-01', 1, 'SRID=4326;POINT(1e300 0)', 'SRID=99999;POINT(1 1)', 'NaN', 0);
CREATE VIEW in_metres AS
SELECT name, skipped, sqm_count(sqm_region_sketch(name, NULL, '(,)')), (SELECT count(*) FROM sqm_verify(name))
FROM sqm_streams WHERE name ~ '(try|mixed|numbers) in metres' ORDER BY name;
TABLE in_metres;
SELECT count(sqm_rebuild(name)) FROM sqm_streams WHERE name ~ 'in metres';
TABLE in_metres;
DELETE FROM austin WHERE id < 0;
SELECT DISTINCT query, monitor, differences FROM town_verdicts;

-- Local times, across the night in which Berlin's clocks go back, whatever the session's zone.
CREATE TABLE local_times (id int, ts timestamp, geom geometry(Point), value float8, label text)
PARTITION BY RANGE (ts);
CREATE TABLE local_early PARTITION OF local_times FOR VALUES FROM (MINVALUE) TO ('2025-10-26 02:30');
CREATE TABLE local_late PARTITION OF local_times FOR VALUES FROM ('2025-10-26 02:30') TO (MAXVALUE);
INSERT INTO local_times SELECT * FROM oracle.readings(1, 200, '2025-10-26 00:00', '5 hours');
SELECT sqm_create_stream('berlin', 10, '10 minutes', 'local_times', timezone => 'Europe/Berlin');
CREATE VIEW berlin_truth AS
SELECT ts AT TIME ZONE 'Europe/Berlin' AS ts, geom, value, label FROM local_times;
-- And the night in which they skip an hour, where a later local time can be an earlier instant.
INSERT INTO local_times SELECT * FROM oracle.readings(201, 400, '2025-03-30 00:00', '5 hours');
SET timezone = 'Asia/Kathmandu';
INSERT INTO local_times SELECT id, ts AT TIME ZONE 'UTC', geom, value
FROM oracle.readings(401, 500, '2025-10-26 00:00Z', '5 hours');
DELETE FROM local_times WHERE id % 10 = 0;
CREATE VIEW berlin_faults AS
SELECT count(*) AS periods,
       min(oracle.fault(sqm_region_sketch('berlin', oracle.park(), during),
                        oracle.exact('berlin_truth', oracle.park(), during), 0.01))
FROM unnest('{2025-03-29 22:00Z,2025-10-25 22:00Z}'::timestamptz[]) night,
     generate_series(night, night + '6 hours', '25 minutes') start, tstzrange(start, start + '33 minutes') during;
TABLE berlin_faults;
CALL sqm_maintain('berlin');
TABLE berlin_faults;
TRUNCATE local_early;
SELECT oracle.audit('berlin', 'berlin_truth');

-- With timestamptz, the hour that comes twice is two windows.
SET timezone = 'Europe/Berlin';
CREATE TABLE readings (LIKE reading_columns);
SELECT sqm_create_stream('speeds', 10, '1 hour', 'readings', label_column => 'label');
INSERT INTO readings VALUES (1, '2025-10-26 00:30Z', 'POINT(1 1)', 1), (2, '2025-10-26 01:30Z', 'POINT(1 1)', 2);
SELECT period, value, readings FROM sqm_query('speeds', NULL, '[2025-10-26 00:00Z,2025-10-26 01:00Z)', '{1}')
UNION ALL
SELECT period, value, readings FROM sqm_query('speeds', NULL, '[2025-10-26 01:00Z,2025-10-26 02:00Z)', '{0}');
SET timezone = 'UTC';
TRUNCATE readings;

-- Labels are bytes: empty, long, stored out of line, or alike but for case.
ALTER TABLE readings ALTER label SET STORAGE EXTERNAL;
CREATE TABLE labels AS
SELECT * FROM unnest(ARRAY['', 'bus', 'Bus', 'bus ', 'bü''s;', repeat('long', 5000)]) WITH ORDINALITY l(label, copies);
INSERT INTO readings SELECT copy, '2024-01-01', 'POINT(1 1)', copy, label FROM labels, generate_series(1, copies) copy;
INSERT INTO readings VALUES (0, '2024-01-01', 'POINT(1 1)', 0, NULL);
CREATE VIEW label_counts AS
SELECT array_agg(sqm_count(sqm_region_sketch('speeds', NULL, '(,)', label => label)) ORDER BY copies) FROM labels;
TABLE label_counts;
:audit;
TABLE label_counts;
DELETE FROM readings WHERE id = 2;
TABLE label_counts;

-- Values at the edge of float8 are readings like any other.
TRUNCATE readings;
INSERT INTO readings SELECT 1, '2024-01-01', 'POINT(1 1)', unnest('{NaN,Infinity,-Infinity,-1e308,5e-324}'::float8[]);
CALL sqm_maintain('speeds');
SELECT array_agg(value) FROM sqm_query('speeds', NULL, '(,)', '{0.2,0.4,0.6,0.8,1}')
UNION ALL SELECT percentile_disc('{0.2,0.4,0.6,0.8,1}'::float8[]) WITHIN GROUP (ORDER BY value) FROM readings;

-- Rows that are no readings are skipped and counted, when written and when found.
CREATE TABLE dirt (why text, ts timestamptz, geom geometry, value numeric);
CREATE TABLE dirty_rows (LIKE dirt);
INSERT INTO dirty_rows VALUES
    ('good', '2024-01-01', 'POINT(1 1)', 1),
    ('good, in the first year there is', '4713-01-01 BC', 'POINT(-2e10 2e10)', 2),
    ('good, in the last', '294276-12-31 23:59:59.999999', 'POINT(1 1)', 3),
    ('no value', '2024-01-01', 'POINT(1 1)', NULL),
    ('no time', NULL, 'POINT(1 1)', 1),
    ('no position', '2024-01-01', NULL, 1),
    ('empty', '2024-01-01', 'POINT EMPTY', 1),
    ('no point', '2024-01-01', 'LINESTRING(1 1, 2 2)', 1),
    ('no cell', '2024-01-01', 'POINT(1e30 1)', 1),
    ('no number', '2024-01-01', ST_Point('NaN', 1), 1),
    ('no end', '2024-01-01', ST_Point(1, 'Infinity'), 1),
    ('no window', 'infinity', 'POINT(1 1)', 1),
    ('no window', '-infinity', 'POINT(1 1)', 1);
SELECT sqm_create_stream('written', 10, '1 hour', 'dirt');
INSERT INTO dirt TABLE dirty_rows;
SELECT sqm_create_stream('found', 10, '1 hour', 'dirt');
CREATE VIEW dirt_counts AS
SELECT name, skipped, readings, value, (SELECT count(*) FROM sqm_verify(name))
FROM sqm_streams, sqm_query(name, NULL, '(,)', '{1}') WHERE source = 'dirt'::regclass ORDER BY name;
TABLE dirt_counts;
CALL sqm_maintain();
TABLE dirt_counts;
UPDATE dirt SET value = value + 1 WHERE why ~ 'good';
TABLE dirt_counts;
-- A numeric beyond float8 does not fail the write either.
INSERT INTO dirt VALUES ('huge', '2024-01-01', 'POINT(1 1)', 1e400), ('tiny', '2024-01-01', 'POINT(1 1)', 1e-400);
TABLE dirt_counts;
DELETE FROM dirt;
CALL sqm_maintain();
SELECT name, readings FROM dirt_counts;

-- A filter works as in a partial index: NULL is false, and updates move rows in and out.
CREATE TABLE filtered (LIKE reading_columns, valid bool, divisor int DEFAULT 1);
INSERT INTO filtered SELECT *, nullif(id % 5, 1) > 0 FROM oracle.readings(1, 100);
SELECT sqm_create_stream('valid', 10, '10 minutes', 'filtered', filter => 'valid AND value < 100 -- km/h');
SELECT sqm_create_monitor('valid_park', 'valid', oracle.park(), '1 hour');
CREATE VIEW valid_truth AS SELECT * FROM filtered WHERE valid AND value < 100;
INSERT INTO filtered SELECT *, nullif(id % 5, 1) > 0 FROM oracle.readings(101, 200);
SELECT oracle.audit('valid', 'valid_truth');
UPDATE filtered SET valid = NOT valid WHERE id % 2 = 0;
SELECT oracle.audit('valid', 'valid_truth');
CALL sqm_maintain('valid');
SELECT oracle.audit('valid', 'valid_truth'), skipped, filter FROM sqm_streams WHERE name = 'valid';

-- A filter that fails skips the row. It fails no write, no read and no maintenance.
SELECT sqm_create_stream('fragile', 10, '10 minutes', 'filtered', filter => '100 / divisor > 10');
CREATE VIEW fragile_truth AS SELECT * FROM filtered WHERE divisor BETWEEN 1 AND 9;
INSERT INTO filtered SELECT *, true, id % 20 FROM oracle.readings(201, 300);
SELECT oracle.audit('fragile', 'fragile_truth'), skipped FROM sqm_streams WHERE name = 'fragile';
UPDATE filtered SET divisor = 1 - divisor WHERE id % 3 = 0;
DELETE FROM filtered WHERE id % 7 = 0;
SELECT oracle.audit('fragile', 'fragile_truth');
CALL sqm_maintain('fragile');
SELECT oracle.audit('fragile', 'fragile_truth');
SELECT sqm_rebuild('fragile');
SELECT oracle.audit('fragile', 'fragile_truth');

-- The same for a function that reads a table before it raises.
CREATE FUNCTION picky(id int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    PERFORM 1 / (id % 4) FROM public.labels;
    RETURN true;
END $$;
SELECT sqm_create_stream('picky', 10, '10 minutes', 'filtered', filter => 'picky(id)');
CREATE VIEW picky_truth AS SELECT * FROM filtered WHERE id % 4 <> 0;
INSERT INTO filtered SELECT * FROM oracle.readings(301, 340);
DELETE FROM filtered WHERE id % 10 = 0;
SELECT oracle.audit('picky', 'picky_truth');
