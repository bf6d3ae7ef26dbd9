-- Monitors: their views, periods, series and definitions.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns);
INSERT INTO readings SELECT * FROM oracle.readings(1, 3000, span => '6 hours');
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');

SELECT oracle.refusal(format('SELECT sqm_create_monitor(%s)', arguments)) FROM unnest(ARRAY[
    $$NULL, 'speeds', NULL, '1 hour'$$, $$'', 'speeds', NULL, '1 hour'$$, $$repeat('m', 64), 'speeds', NULL, '1 hour'$$,
    $$'readings', 'speeds', NULL, '1 hour'$$, $$'m', 'sppeds', NULL, '1 hour'$$,
    $$'m', 'speeds', 'POLYGON EMPTY', '1 hour'$$, $$'m', 'speeds', 'POLYGON((0 0, 9 9, 9 0, 0 9, 0 0))', '1 hour'$$,
    $$'m', 'speeds', NULL, NULL$$, $$'m', 'speeds', NULL, '0'$$, $$'m', 'speeds', NULL, '25 minutes'$$,
    $$'m', 'speeds', NULL, '1 month'$$, $$'m', 'speeds', NULL, '1 hour', '{}'$$,
    $$'m', 'speeds', NULL, '1 hour', '{2}'$$, $$'m', 'speeds', NULL, '1 hour', '{NULL}'$$,
    $$'m', 'speeds', NULL, '1 hour', bound => 0.001$$]) arguments;
SELECT count(*), to_regclass('m') FROM sqm_monitors;

SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT count(sqm_create_monitor(name, 'speeds', region, '30 minutes', '{0.5}', 0.02, label)) FROM (VALUES
    ('everywhere', NULL, NULL), ('buses', NULL, 'bus'), ('trams', oracle.park(), 'tram'),
    ('on_grid_lines', ST_MakeEnvelope(20, 20, 60, 50), NULL), ('within_a_cell', ST_MakeEnvelope(41, 41, 46, 47), NULL),
    ('street', 'LINESTRING(15 -20, 15 200)', NULL), ('vast', ST_MakeEnvelope(-1e15, -1e15, 1e15, 35), NULL),
    ('far_away', ST_MakeEnvelope(500, 500, 600, 600), NULL)) m(name, region, label);
SELECT name, stream, ST_AsText(region), span, phis, bound, label, owner::text = current_user
FROM sqm_monitors WHERE name IN ('buses', 'on_grid_lines') ORDER BY name;
SELECT span, phis, bound FROM sqm_monitors WHERE name = 'park';
INSERT INTO readings SELECT 0, '2024-01-01 02:00', ST_Point(x, y), x + y, 'bus'
FROM generate_series(-10, 100, 5) x, generate_series(-10, 100, 10) y;
:audit;

-- At any time a monitor covers the newest windows, the one that holds that time included.
CREATE VIEW verdicts AS
SELECT name, count(*) AS answers, max(readings) AS most_readings,
       bool_and(period = expected AND readings = cardinality(exact) AND within_bound AND error <= bound
                AND confidence = 1 AND oracle.answer_fault(exact, phi, value, low, high, error) IS NULL) AS right
FROM sqm_monitors,
     unnest('{2023-12-31 23:59:59.999999,2024-01-01 00:00,2024-01-01 02:00,2024-01-01 02:29:59.999999,
              2024-01-01 04:44,2024-01-01 06:20}'::timestamptz[]) at,
     date_bin('10 minutes', at, '2000-01-01') newest,
     tstzrange(newest + '10 minutes' - span, newest + '10 minutes') expected,
     oracle.exact('readings', region, expected, label) exact, sqm_monitor_at(name, at)
GROUP BY name;
SELECT * FROM verdicts ORDER BY name;
UPDATE readings SET geom = ST_Point(ST_Y(geom), ST_X(geom)) WHERE id % 30 = 0;
SELECT bool_and("right") FROM verdicts;
CALL sqm_maintain();

-- With no key dirty, a monitor reads no source row, not even for what is pending.
INSERT INTO readings SELECT * FROM oracle.readings(3001, 3100);
BEGIN;
CREATE VIEW scans AS SELECT pg_stat_get_xact_numscans('readings'::regclass) AS scans;
TABLE scans \gset
SELECT readings > 0 FROM sqm_monitor_at('park', '2024-01-01 03:00') LIMIT 1;
SELECT scans - :scans FROM scans;
DELETE FROM readings WHERE ts <@ oracle.hours(2.5, 2.6);
TABLE scans \gset
SELECT readings > 0 FROM sqm_monitor_at('park', '2024-01-01 05:00') LIMIT 1;
SELECT scans - :scans FROM scans;
SELECT readings > 0 FROM sqm_monitor_at('park', '2024-01-01 03:00') LIMIT 1;
SELECT scans > :scans FROM scans;
COMMIT;

-- The view is the monitor at the statement's time.
SELECT string_agg(attname || ' ' || format_type(atttypid, NULL), ', ' ORDER BY attnum)
FROM pg_attribute WHERE attrelid = 'park'::regclass;
SELECT phi, value, low, high, readings, error, within_bound FROM park;
INSERT INTO readings SELECT id, now() - interval '20 minutes', 'POINT(20 20)', id FROM generate_series(1, 100) id;
INSERT INTO readings VALUES (0, now() - interval '2 hours', 'POINT(20 20)', -1), (0, now() + '1 hour', 'POINT(20 20)', -1),
                            (0, now(), 'POINT(42 40)', -1);
SELECT phi, value, low, high, readings, error, period @> statement_timestamp() FROM park;
SELECT sqm_count(sqm_monitor_sketch('park'));
SELECT sqm_create_stream('instants', 10, '1 millisecond');
SELECT sqm_create_monitor('this_instant', 'instants', NULL, '1 millisecond', '{0.5}');
BEGIN;
SELECT pg_sleep(0.002);
SELECT period @> statement_timestamp(), lower(period) > now() FROM this_instant;
COMMIT;

-- Periods that cut windows.
SELECT oracle.judge(sqm_monitor_sketch('trams', during), oracle.exact('readings', oracle.park(), during, 'tram'), 0.02)
FROM unnest(ARRAY[oracle.hours(0.1, 3.3), oracle.hours(1.02, 1.12), 'empty']) during;

-- Series: a sketch for each step, NULL where there is nothing.
CREATE FUNCTION series(during tstzrange, step interval, timezone text DEFAULT 'UTC')
RETURNS TABLE (period tstzrange, empty bool, verdict text) LANGUAGE sql AS $$
    SELECT period, sketch IS NULL, oracle.judge(sketch, oracle.exact('readings', oracle.park(), period))
    FROM sqm_monitor_series('park', during, step, timezone)
$$;
SELECT * FROM series(oracle.hours(4, 8), '1 hour');
SELECT * FROM series(oracle.hours(0.25, 1.1), '25 minutes');
SELECT * FROM series('empty', '1 hour');
INSERT INTO readings SELECT * FROM oracle.readings(4001, 5000, '2024-03-29', '5 days');
SET timezone = 'Europe/Berlin';
SELECT * FROM series('[2024-03-30,2024-04-02)', '1 day', 'Europe/Berlin');
SELECT * FROM series('[2024-03-31 00:00,2024-03-31 05:00)', '1 hour', 'Europe/Berlin');
SELECT * FROM series('[2024-10-27 01:00,2024-10-27 04:00)', '1 hour', 'Europe/Berlin');
SELECT * FROM series('[2024-01-01,2024-05-01)', '1 month', 'Europe/Berlin');
SELECT * FROM series('[2024-03-30 00:00+05:45,2024-04-01 00:00+05:45)', '1 day', 'Asia/Kathmandu');
SET timezone = 'UTC';
SELECT * FROM series('[2024-01-31,2024-04-30)', '1 month');

SELECT oracle.refusal('SELECT ' || call) FROM unnest(ARRAY[
    $$sqm_monitor_at('m', now())$$, $$sqm_monitor_at('park', NULL)$$, $$sqm_monitor_at('park', 'infinity')$$,
    $$sqm_monitor_sketch('m')$$, $$sqm_monitor_series('m', oracle.hours(0, 1), '1 hour')$$,
    $$sqm_monitor_series('park', '(,)', '1 hour')$$, $$sqm_monitor_series('park', oracle.hours(0, 1), '0')$$,
    $$sqm_monitor_series('park', oracle.hours(0, 1), '-1 hour')$$,
    $$sqm_monitor_series('park', oracle.hours(0, 1000), '1 month -31 days')$$,
    $$sqm_monitor_series('park', oracle.hours(0, 1000), '1 microsecond')$$,
    $$sqm_monitor_series('park', oracle.hours(0, 1), '1 hour', 'Mars/Olympus')$$,
    $$sqm_alter_monitor('m')$$, $$sqm_alter_monitor('park', span => '25 minutes')$$,
    $$sqm_alter_monitor('park', region => 'POINT EMPTY')$$, $$sqm_alter_monitor('park', phis => '{-1}')$$,
    $$sqm_alter_monitor('park', bound => 0.001)$$, $$sqm_drop_monitor('m')$$]) call;

-- Altering keeps the view, and what was built on it.
CREATE VIEW dashboard AS SELECT phi, value FROM park;
SELECT sqm_alter_monitor('park', span => '3 hours', phis => '{0,1}', bound => 0.1);
SELECT span, phis, bound, ST_Equals(region, oracle.park()) FROM sqm_monitors WHERE name = 'park';
TABLE dashboard;
INSERT INTO readings SELECT * FROM oracle.readings(5001, 5100);
SELECT sqm_alter_monitor('park', region => ST_MakeEnvelope(41, 39, 43, 41));
TABLE dashboard;
:audit;
\set VERBOSITY terse
SELECT sqm_drop_monitor('park');
\set VERBOSITY default
DROP VIEW dashboard;
SELECT sqm_drop_monitor('park');
SELECT to_regclass('park');

-- The view is made in the current schema, and may be moved, renamed and dropped like any other.
CREATE SCHEMA "Control Room";
SET search_path = "Control Room", public;
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
RESET search_path;
SELECT oracle.refusal($$SELECT sqm_create_monitor('park', 'speeds', NULL, '1 hour')$$);
ALTER VIEW "Control Room".park RENAME TO green;
SELECT readings FROM "Control Room".green LIMIT 1;
DROP SCHEMA "Control Room" CASCADE;
DROP VIEW trams, street;
SELECT array_agg(name ORDER BY name) FROM sqm_monitors;
SET search_path = pg_temp, public;
SELECT oracle.refusal($$SELECT sqm_create_monitor('fleeting', 'speeds', NULL, '1 hour')$$);
RESET search_path;
INSERT INTO readings SELECT * FROM oracle.readings(5101, 5200);
:audit;

-- The sketches of dropped monitors go.
SELECT count(sqm_drop_monitor(name)) FROM sqm_monitors;
CALL sqm_maintain();
SELECT count(*) FROM _sqm_blocks WHERE layer <> 0 AND layer < 2 ^ 30;
