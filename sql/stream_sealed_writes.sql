-- Rows that leave, enter and change in sealed windows. Hours 0 to 2 are sealed, and "truth" holds
-- the readings that the stream should stand for.
\i test/stream_setup.sql
\set VERBOSITY terse
CREATE TABLE readings (LIKE reading_columns, shelf int DEFAULT 0) PARTITION BY LIST (shelf);
CREATE TABLE shelf_0 PARTITION OF readings FOR VALUES IN (0);
CREATE TABLE shelf_1 PARTITION OF readings FOR VALUES IN (1);
INSERT INTO readings SELECT * FROM oracle.readings(1, 1000);
CREATE TABLE truth AS TABLE readings;
SELECT sqm_create_stream('speeds', 25, '10 minutes', 'readings', label_column => 'label'),
       sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour'), sqm_seal('speeds', '2024-01-01 02:00');
CREATE VIEW verdict AS
SELECT oracle.audit('speeds', 'truth', bound => 1),
       oracle.judge(sqm_monitor_sketch('park', '(,)'), oracle.exact('truth', oracle.park(), '(,)')) ~ '^true',
       ARRAY(SELECT problem FROM oracle.health);
CREATE PROCEDURE believe_table() LANGUAGE sql AS $$
    CALL oracle.cure();
    DELETE FROM truth;
    INSERT INTO truth TABLE readings;
$$;
SELECT min(id) AS old, count(*) AS sealed FROM readings WHERE ts <@ oracle.hours(0, 2) \gset
TABLE verdict;

-- Moves count once and are quiet: across partitions, in either order, and through savepoints.
UPDATE readings SET shelf = 1 WHERE id % 2 = 0;
TABLE verdict;
BEGIN;
DELETE FROM readings WHERE id % 3 = 0;
INSERT INTO readings SELECT * FROM truth WHERE id % 3 = 0;
TABLE verdict;
SAVEPOINT copied;
INSERT INTO readings SELECT id, ts, geom, value, label, 1 FROM truth WHERE id % 6 = 1;
RELEASE copied;
SAVEPOINT undone;
DELETE FROM readings;
INSERT INTO readings SELECT * FROM oracle.readings(2001, 2050);
ROLLBACK TO undone;
DELETE FROM shelf_0 WHERE id % 6 = 1;
TABLE verdict;
COMMIT;
TABLE verdict;

-- More than memory holds: the log spills to disk, and the deletes are known only by their windows.
BEGIN;
SET LOCAL work_mem = '64kB';
SET LOCAL maintenance_work_mem = '1MB';
CREATE TABLE many AS SELECT i AS id, timestamptz '2020-01-01' + i * interval '1 second' AS ts,
                            ST_Point(1, 1) AS geom, i::float8 AS value FROM generate_series(1, 80000) i;
SELECT sqm_create_stream('many', 10, '1 hour', 'many'), sqm_seal('many', '2021-01-01');
WITH gone AS (DELETE FROM many RETURNING *) INSERT INTO many TABLE gone;
COMMIT;
SELECT sqm_count(sqm_region_sketch('many', NULL, '(,)')), (SELECT count(*) FROM sqm_health);
SELECT sqm_drop_stream('many');

-- New rows beside a move are late rows. An undone delete excuses no insert.
BEGIN;
WITH gone AS (DELETE FROM readings WHERE id % 5 = 0 RETURNING *) INSERT INTO readings TABLE gone;
INSERT INTO readings SELECT * FROM oracle.readings(1001, 1020);
INSERT INTO truth SELECT * FROM oracle.readings(1001, 1020);
SAVEPOINT undone;
DELETE FROM readings WHERE id = :old;
ROLLBACK TO undone;
INSERT INTO readings SELECT * FROM truth WHERE id = :old;
INSERT INTO truth SELECT * FROM truth WHERE id = :old;
PREPARE TRANSACTION 'late';
COMMIT PREPARED 'late';
TABLE verdict;

-- A change is ignored, with one warning, until it is reloaded.
UPDATE readings SET value = 9 WHERE id = :old;
TABLE verdict;
TABLE oracle.health;
CALL believe_table();
TABLE verdict;
UPDATE readings SET shelf = 1 - shelf, ts = ts + '1 second', value = value + 1 WHERE ts <@ oracle.hours(0.5, 1);
TABLE verdict;
CALL believe_table();
BEGIN;
WITH gone AS (DELETE FROM readings WHERE ts <@ oracle.hours(1, 1.5) RETURNING *)
INSERT INTO readings SELECT id, ts, geom, value * 2, label FROM gone;
WITH gone AS (DELETE FROM readings WHERE id = :old RETURNING *)
INSERT INTO readings SELECT id, ts + '1 ms', geom, value, label FROM gone;
COMMIT;
TABLE verdict;
CALL believe_table();
TABLE verdict;

-- A row that leaves sealed time is in both places until then.
UPDATE readings SET ts = '2024-01-01 03:00', shelf = 1 - shelf WHERE id = :old;
INSERT INTO truth SELECT * FROM readings WHERE id = :old;
TABLE verdict;
CALL believe_table();
TABLE verdict;

-- Truncated and loaded in one transaction: the same rows, then other values.
BEGIN;
TRUNCATE readings;
INSERT INTO readings TABLE truth;
COMMIT;
TABLE verdict;
BEGIN;
TRUNCATE readings;
INSERT INTO readings SELECT id, ts, geom, value + (ts < '2024-01-01 02:00')::int, label FROM truth;
COMMIT;
TABLE verdict;
CALL believe_table();
TABLE verdict;

-- In two, only the user knows. They count again, in doubt, so the answer is true of either.
TRUNCATE readings;
INSERT INTO readings TABLE truth;
CREATE VIEW twice AS TABLE truth UNION ALL SELECT * FROM truth WHERE ts < '2024-01-01 02:00';
SELECT truth, oracle.fault(sqm_region_sketch('speeds', NULL, '(,)'), oracle.exact(truth, NULL, '(,)')),
       oracle.fault(sqm_monitor_sketch('park', '(,)'), oracle.exact(truth, oracle.park(), '(,)'))
FROM unnest('{truth,twice}'::regclass[]) truth;
SELECT problem, period, readings = (SELECT count(*) FROM truth WHERE ts <@ period) FROM sqm_health;
SELECT sqm_reload('speeds', '(,)');
TABLE verdict;

-- So it is for a few rows, one at a time or beside new ones.
DELETE FROM readings WHERE id % 100 = 0 AND ts < '2024-01-01 02:00';
INSERT INTO readings SELECT * FROM truth WHERE id % 100 = 0 AND ts < '2024-01-01 02:00' ORDER BY id LIMIT 1;
INSERT INTO readings SELECT * FROM truth WHERE id % 100 = 0 AND ts < '2024-01-01 02:00'
                                           AND id NOT IN (SELECT id FROM readings)
               UNION ALL SELECT *, 0 FROM oracle.readings(2101, 2130, span => '2 hours');
SELECT oracle.fault(sqm_region_sketch('speeds', NULL, '(,)'), oracle.exact('readings', NULL, '(,)'));
CALL believe_table();

-- A copy that comes before the truncation is a move too.
BEGIN;
CREATE TABLE moved AS TABLE shelf_0;
INSERT INTO readings SELECT id, ts, geom, value, label, 1 FROM moved;
TRUNCATE shelf_0;
COMMIT;
SELECT oracle.audit('speeds', 'truth', bound => 1);
CALL believe_table();

-- A purge is quiet, and so are other rows that come late after it.
DELETE FROM readings WHERE ts < '2024-01-01 01:00';
INSERT INTO readings SELECT * FROM oracle.readings(3001, 3030, span => '30 minutes');
INSERT INTO truth SELECT * FROM oracle.readings(3001, 3030, span => '30 minutes');
TABLE verdict;

-- Purged windows are not reloaded by mistake.
SELECT oracle.refusal($$SELECT sqm_reload('speeds', oracle.hours(0, 2))$$);
SELECT oracle.refusal(format('SELECT sqm_reload(%s)', arguments))
FROM unnest(ARRAY[$$'nothing', '(,)'$$, $$'speeds', NULL$$, $$'speeds', '(,)', NULL$$]) arguments;
TABLE verdict;
SELECT sqm_reload('speeds', 'empty'),
       sqm_reload('speeds', oracle.hours(1.05, 1.1)) = count(*) FROM readings
WHERE ts >= '2024-01-01 01:00' AND ts < '2024-01-01 01:10';
SELECT sqm_reload('speeds', oracle.hours(0.5, 1), force => true);
DELETE FROM truth WHERE ts <@ oracle.hours(0.5, 1);
TABLE verdict;

-- Attached rows count where the stream holds nothing. An archive that comes back does not.
CREATE TABLE shelf_2 (LIKE readings);
INSERT INTO shelf_2 SELECT *, 2 FROM oracle.readings(4001, 4900, '2023-12-30', '1 day');
INSERT INTO truth TABLE shelf_2;
BEGIN;
ALTER TABLE readings ATTACH PARTITION shelf_2 FOR VALUES IN (2);
TABLE verdict;
COMMIT;
TABLE verdict;
ALTER TABLE readings DETACH PARTITION shelf_2;
ALTER TABLE readings ATTACH PARTITION shelf_2 FOR VALUES IN (2);
TABLE verdict;

-- The same for rows written while triggers were disabled.
ALTER TABLE shelf_2 DISABLE TRIGGER USER;
INSERT INTO readings SELECT *, 2 FROM oracle.readings(5001, 5100, '2023-12-20', '1 day');
INSERT INTO truth SELECT * FROM readings WHERE id > 5000;
ALTER TABLE shelf_2 ENABLE TRIGGER USER;
TABLE verdict;
ALTER TABLE shelf_2 DISABLE TRIGGER USER;
INSERT INTO readings SELECT *, 2 FROM oracle.readings(6001, 6010, '2024-01-01 01:00', '10 minutes');
ALTER TABLE shelf_2 ENABLE TRIGGER USER;
TABLE verdict;

-- An owner who accepts a difference can say so.
SELECT oracle.refusal($$SELECT sqm_dismiss('speeds', 'old_snapshot')$$);
SELECT sqm_dismiss('speeds', 'sealed_rows_uncounted');
TABLE verdict;

SELECT sqm_alter_stream('speeds', retention => oracle.age_of(1));
CALL sqm_maintain();
SELECT oracle.refusal($$SELECT sqm_reload('speeds', oracle.hours(0, 1))$$);
SET client_min_messages = warning;
SELECT sqm_drop_stream('speeds', cascade => true);
SELECT oracle.traces();
