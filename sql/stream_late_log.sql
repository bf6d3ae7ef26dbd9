-- A transaction's log of rows for sealed windows, across reshapes and failures to write it.
\i test/stream_setup.sql
SET client_min_messages = warning;
CREATE TABLE readings (LIKE reading_columns, load float8, side text);
INSERT INTO readings SELECT * FROM oracle.readings(1, 1000);
SELECT sqm_create_stream('speeds', 25, '10 minutes', 'readings', label_column => 'label'),
       sqm_seal('speeds', '2024-01-01 02:00');
CREATE VIEW verdict AS
SELECT oracle.audit('speeds', bound => 1), low, high, (SELECT count(*) FROM readings)
FROM sqm_sketches('speeds'), sqm_count_bounds(sketch);

-- Rows that were logged before a reshape keep their own columns when it is rolled back.
BEGIN;
INSERT INTO readings SELECT * FROM oracle.readings(2001, 2300, '2023-12-20', '1 day');
SAVEPOINT reshaped;
CALL sqm_reshape_stream('speeds', measures => '{value,load}', dimensions => '{label,side}');
INSERT INTO readings SELECT * FROM oracle.readings(3001, 3010, '2023-12-21', '1 day');
ROLLBACK TO reshaped;
COMMIT;
TABLE verdict;

-- A log that spills survives a savepoint's rollback, but one that failed to spill is never read.
BEGIN;
SET LOCAL work_mem = '64kB';
INSERT INTO readings SELECT * FROM oracle.readings(4001, 4100, '2023-12-22', '1 day');
SAVEPOINT spilled;
INSERT INTO readings SELECT id, ts - interval '30 days', geom, value, label FROM readings;
ROLLBACK TO spilled;
COMMIT;
TABLE verdict;
BEGIN;
SET LOCAL work_mem = '64kB';
INSERT INTO readings SELECT * FROM oracle.readings(5001, 5100, '2023-12-23', '1 day');
SAVEPOINT torn;
SET LOCAL temp_file_limit = '20kB';
DO $$ BEGIN
    INSERT INTO readings SELECT id, ts - interval '30 days', geom, value, label FROM readings;
EXCEPTION WHEN configuration_limit_exceeded THEN
    RAISE WARNING 'no room';
END $$;
ROLLBACK TO torn;
SELECT oracle.refusal($$INSERT INTO readings SELECT * FROM oracle.readings(6001, 6001, '2023-12-24', '1 day')$$);
SELECT oracle.refusal($$SELECT sqm_sketches('speeds')$$);
COMMIT;
TABLE verdict;

-- Rows that replace themselves count once, though the windows were renumbered in between.
CREATE TABLE copied AS TABLE readings;
BEGIN;
TRUNCATE readings;
CALL sqm_reshape_stream('speeds', unit_window => '5 minutes');
INSERT INTO readings TABLE copied;
COMMIT;
TABLE verdict;

-- One row too many, or too few, still shows against the longer windows that hold the readings.
BEGIN;
TRUNCATE readings;
INSERT INTO readings TABLE copied UNION ALL (SELECT * FROM copied WHERE ts >= '2024-01-01' ORDER BY ts LIMIT 1);
COMMIT;
BEGIN;
TRUNCATE readings;
INSERT INTO readings TABLE copied EXCEPT ALL (SELECT * FROM copied WHERE ts >= '2024-01-01' ORDER BY ts LIMIT 1);
COMMIT;

SELECT sqm_drop_stream('speeds');
SELECT oracle.traces();
