-- Sealing, coarsening and retention. "truth" holds the readings that the stream should stand for.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-01 01:00');
CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-01 01:00') TO (MAXVALUE);
CREATE TABLE truth (LIKE reading_columns);
CREATE PROCEDURE add(first_id int, last_id int, start timestamptz, span interval) LANGUAGE sql AS $$
    WITH added AS (INSERT INTO readings SELECT * FROM oracle.readings(first_id, last_id, start, span) RETURNING *)
    INSERT INTO truth TABLE added
$$;
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
-- Queries of sealed windows may miss their bound. A monitor that was there before them may not.
CREATE VIEW verdict AS
SELECT oracle.audit('speeds', 'truth', bound => 1),
       oracle.judge(sqm_monitor_sketch('park', '(,)'), oracle.exact('truth', oracle.park(), '(,)'));
\set audit 'TABLE verdict; CALL sqm_maintain(); TABLE verdict'

-- Seal 100 rows, drop them, and add a late one.
CALL add(1, 100, '2024-01-01', '1 hour');
SELECT sealed_before FROM sqm_streams;
SELECT sqm_seal('speeds', '2024-01-01 01:09');
SELECT sealed_before FROM sqm_streams;
DROP TABLE early;
CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-01 01:00');
CALL add(101, 101, '2024-01-01', '1 hour');
:audit;

-- Changes from before the seal count, even if no maintenance came between.
CALL add(102, 2000, '2024-01-01 01:00', '3 hours');
CALL sqm_maintain();
DELETE FROM readings WHERE id > 1900;
DELETE FROM truth WHERE id > 1900;
SELECT sqm_seal('speeds', '2024-01-01 02:00');
-- A seal does not move back.
SELECT sqm_seal('speeds', '2024-01-01 00:00');
SELECT sealed_before FROM sqm_streams;
SELECT oracle.refusal(format('SELECT sqm_seal(''speeds'', %L)', before)) FROM unnest('{NULL,infinity}'::text[]) before;
:audit;

-- Later ones do not, in sealed windows.
UPDATE readings SET value = 0 WHERE id % 2 = 0;
UPDATE truth SET value = 0 WHERE id % 2 = 0 AND ts >= '2024-01-01 02:00';
DELETE FROM readings WHERE id % 5 = 0;
DELETE FROM truth WHERE id % 5 = 0 AND ts >= '2024-01-01 02:00';
:audit;

-- A row that an update moves into a sealed window is a late row there.
UPDATE readings SET ts = ts - interval '1 hour' WHERE ts <@ oracle.hours(2, 2.2);
UPDATE truth SET ts = ts - interval '1 hour' WHERE ts <@ oracle.hours(2, 2.2);
:audit;

-- Rebuilding, attaching and truncating leave sealed windows alone, and late rows that are still pending.
CALL add(2001, 2010, '2024-01-01', '2 hours');
SELECT sqm_rebuild('speeds');
:audit;
ALTER TABLE readings DETACH PARTITION early;
INSERT INTO early SELECT * FROM oracle.readings(3001, 3010, span => '1 hour');
ALTER TABLE readings ATTACH PARTITION early FOR VALUES FROM (MINVALUE) TO ('2024-01-01 01:00');
:audit;
CALL add(2011, 2020, '2024-01-01', '4 hours');
TRUNCATE readings;
DELETE FROM truth WHERE ts >= '2024-01-01 02:00';
:audit;
CALL add(2021, 3000, '2024-01-01 02:00', '4 hours');

-- The borders of sealed windows go into the error: of a query, a new monitor, and a new region.
SELECT sqm_create_monitor('newer', 'speeds', oracle.park(), '1 hour');
SELECT sqm_create_monitor('moved', 'speeds', ST_MakeEnvelope(15, 15, 64, 88), '1 hour');
SELECT sqm_alter_monitor('moved', region => oracle.park());
SELECT at, (SELECT within_bound FROM sqm_query('speeds', oracle.park(), tstzrange(at - interval '59 minutes', at + '1 minute')) LIMIT 1),
       (SELECT array_agg(within_bound ORDER BY name) FROM sqm_monitors, sqm_monitor_at(name, at) WHERE phi = 0.5)
FROM unnest('{2024-01-01 01:59,2024-01-01 02:59}'::timestamptz[]) at;
:audit;
SELECT sqm_rebuild('speeds');
:audit;

-- seal_after takes effect in maintenance.
SELECT sqm_alter_stream('speeds', seal_after => oracle.age_of(2.5));
SELECT sealed_before FROM sqm_streams;
CALL sqm_maintain();
SELECT sealed_before FROM sqm_streams;
DELETE FROM readings WHERE ts < '2024-01-01 02:30';
:audit;

-- Coarsening saves space. Whole hours stay as good as they were, and parts of one are borders.
SELECT bytes AS fine_bytes FROM sqm_streams \gset
SELECT sqm_alter_stream('speeds', coarsen_after => oracle.age_of(4.5));
:audit;
SELECT bytes < :fine_bytes FROM sqm_streams;
CREATE VIEW coarse_verdicts AS
SELECT oracle.judge(sketch, oracle.exact('truth', NULL, during), 1) AS stream, sqm_error(sketch, 0.5) <= 0.01,
       oracle.judge(sqm_monitor_sketch('park', during), oracle.exact('truth', oracle.park(), during), 1) AS monitor
FROM (VALUES (1, 2), (1, 1.5), (2, 3), (2, 2.5), (2.5, 3), (3, 3.5), (4, 4.5)) hours(first, last),
     oracle.hours(first, last) during, sqm_region_sketch('speeds', NULL, during) sketch;
TABLE coarse_verdicts;

-- Coarse windows take late rows, and follow changes as far as they are not sealed.
CALL add(4001, 4100, '2024-01-01', '6 hours');
DELETE FROM readings WHERE id % 7 = 0;
DELETE FROM truth WHERE id % 7 = 0 AND ts >= (SELECT sealed_before FROM sqm_streams);
:audit;
SELECT sqm_rebuild('speeds');
:audit;
-- A seal within a coarse window.
SELECT sqm_seal('speeds', '2024-01-01 03:30');
SELECT sealed_before FROM sqm_streams;
DELETE FROM readings WHERE id % 11 = 0;
DELETE FROM truth WHERE id % 11 = 0 AND ts >= (SELECT sealed_before FROM sqm_streams);
:audit;

-- Retention removes windows from the stream and its monitors, and shortens the period of answers.
SELECT sqm_alter_stream('speeds', retention => oracle.age_of(1.5));
CALL sqm_maintain();
SELECT period FROM sqm_query('speeds', NULL, '(,)', '{0.5}');
DELETE FROM truth WHERE ts < '2024-01-01 01:00';
:audit;
SELECT sqm_alter_stream('speeds', retention => oracle.age_of(4.5));
CALL sqm_maintain();
DELETE FROM truth WHERE ts < '2024-01-01 04:30';
SELECT period FROM sqm_query('speeds', NULL, oracle.hours(0, 5), '{0.5}');
SELECT period, readings FROM sqm_query('speeds', NULL, oracle.hours(0, 1), '{0.5}');
SELECT period FROM sqm_monitor_at('park', '2024-01-01 04:45') LIMIT 1;
SELECT period, sketch IS NULL, oracle.judge(sketch, oracle.exact('truth', oracle.park(), period))
FROM sqm_monitor_series('park', oracle.hours(3, 6), '1 hour');
:audit;

-- Nothing brings them back: not a late row, a rebuild, a new monitor, or the end of retention.
INSERT INTO readings SELECT * FROM oracle.readings(5001, 5100);
:audit;
SELECT sqm_alter_stream('speeds', reset => '{retention,coarsen_after,seal_after}');
SELECT sqm_rebuild('speeds'), sqm_create_monitor('newest', 'speeds', oracle.park(), '1 hour');
:audit;

SELECT sqm_alter_stream('speeds', retention => '1 day');
CALL sqm_maintain();
SELECT bytes, pending, dirty FROM sqm_streams;

-- A stream that is created with ages takes in the old rows before it seals them.
SELECT sqm_create_stream('aged', 10, '10 minutes', 'readings', seal_after => '1 day', coarsen_after => '2 days');
CALL sqm_maintain();
TRUNCATE truth;
INSERT INTO truth TABLE readings;
TRUNCATE readings;
SELECT oracle.audit('aged', 'truth', bound => 1);

-- A purge that runs ahead of the seal loses readings, so it gets a warning. Other deletes do not.
CREATE TABLE purged (LIKE reading_columns) PARTITION BY RANGE (ts);
CREATE TABLE purged_old PARTITION OF purged FOR VALUES FROM (MINVALUE) TO ('2024-01-01 02:00');
CREATE TABLE purged_due PARTITION OF purged FOR VALUES FROM ('2024-01-01 02:00') TO ('2024-01-01 03:00');
CREATE TABLE purged_new PARTITION OF purged FOR VALUES FROM ('2024-01-01 03:00') TO (MAXVALUE);
SELECT sqm_create_stream('purged', 10, '1 hour', 'purged');
INSERT INTO purged SELECT i, '2024-01-01'::timestamptz + i * interval '1 minute', ST_Point(1, 1), i
FROM generate_series(0, 299) i;
SELECT sqm_alter_stream('purged', seal_after => oracle.age_of(2.5));
BEGIN;
DELETE FROM purged WHERE id < 5;
DELETE FROM purged WHERE id < 10;
COMMIT;
DELETE FROM purged WHERE id >= 290;
CALL sqm_maintain('purged');
DELETE FROM purged WHERE id < 60;
TRUNCATE purged_old;
DROP TABLE purged_old;
-- The window that the age cuts is not sealed.
DELETE FROM purged WHERE id < 130;
SELECT sqm_count(sqm_region_sketch('purged', NULL, '(,)')) = 300 - 3 * 10;
TRUNCATE purged_new;
TRUNCATE purged_due;
DROP TABLE purged_due;

-- Bounds in local time are judged in their zone: the first partition ends at 02:00 UTC.
CREATE TABLE local_purged (ts timestamp, geom geometry(Point), value float8) PARTITION BY RANGE (ts);
CREATE TABLE local_old PARTITION OF local_purged FOR VALUES FROM (MINVALUE) TO ('2024-01-01 11:00');
CREATE TABLE local_due PARTITION OF local_purged FOR VALUES FROM ('2024-01-01 11:00') TO ('2024-01-01 12:00');
CREATE TABLE local_new PARTITION OF local_purged FOR VALUES FROM ('2024-01-01 12:00') TO (MAXVALUE);
SELECT sqm_create_stream('local', 10, '1 hour', 'local_purged', timezone => 'Asia/Tokyo', seal_after => oracle.age_of(2.5));
CALL sqm_maintain('local');
DROP TABLE local_old, local_new;
DROP TABLE local_due;
