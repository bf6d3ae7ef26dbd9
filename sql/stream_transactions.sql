-- A transaction sees its own writes, and what is rolled back leaves no trace.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns, PRIMARY KEY (id));
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
CREATE PROCEDURE add(first_id int, last_id int) LANGUAGE sql
AS 'INSERT INTO readings SELECT * FROM oracle.readings(first_id, last_id)';
CALL add(1, 100);

BEGIN;
CALL add(101, 150);
DELETE FROM readings WHERE id <= 10;
SELECT oracle.audit('speeds');
ROLLBACK;
:audit;

BEGIN;
CALL add(101, 110);
SAVEPOINT outer_level;
CALL add(111, 120);
SAVEPOINT inner_level;
CALL add(121, 130);
UPDATE readings SET value = 0;
SELECT oracle.audit('speeds');
ROLLBACK TO inner_level;
SELECT oracle.audit('speeds');
CALL add(131, 135);
RELEASE inner_level;
TRUNCATE readings;
SELECT oracle.audit('speeds');
ROLLBACK TO outer_level;
SELECT oracle.audit('speeds');
SAVEPOINT never_released;
CALL add(111, 120);
COMMIT;
:audit;

-- A savepoint that fills memory must not take its parent's readings with it.
SET maintenance_work_mem = '1MB';
BEGIN;
CALL add(121, 130);
SAVEPOINT large;
INSERT INTO readings SELECT * FROM oracle.readings(1001, 21000, span => '10 days');
ROLLBACK TO large;
COMMIT;
RESET maintenance_work_mem;
:audit;

-- A statement that fails halfway, and exception blocks.
INSERT INTO readings SELECT * FROM oracle.readings(131, 140) UNION ALL SELECT * FROM oracle.readings(1, 1);
DO $$
BEGIN
    FOR id IN 121..160 LOOP
        BEGIN
            CALL add(id, id);
            PERFORM 1 / (id % 3);
        EXCEPTION WHEN unique_violation OR division_by_zero THEN
        END;
    END LOOP;
END $$;
:audit;

-- An exception block inside a trigger, while the outer statement's triggers are firing.
CREATE FUNCTION try_echo() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CALL add(-NEW.id, -NEW.id);
    PERFORM 1 / (NEW.id % 2);
    RETURN NULL;
EXCEPTION WHEN division_by_zero THEN
    RETURN NULL;
END $$;
CREATE TRIGGER echo AFTER INSERT ON readings FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION try_echo();
CALL add(161, 170);
DROP TRIGGER echo ON readings;
:audit;

-- A procedure that commits and rolls back.
DO $$
BEGIN
    FOR id IN 171..180 LOOP
        CALL add(id, id);
        IF id % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
    END LOOP;
END $$;
:audit;

-- A cursor that is held past the commit reads the stream as the transaction ends.
BEGIN;
CALL add(181, 185);
DECLARE held CURSOR WITH HOLD FOR SELECT oracle.audit('speeds');
COMMIT;
FETCH held;
CLOSE held;

-- The writer's readings are in its own memory, where parallel workers cannot see them.
BEGIN;
CALL add(186, 190);
SELECT count(set_config(name, 'on', true)) FROM pg_settings
WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT readings, (SELECT count(*) FROM readings) FROM sqm_query('speeds', NULL, '(,)', '{0.5}');
SELECT oracle.audit('speeds');
COMMIT;

-- Whatever reads the source anew must not count this transaction's readings twice.
BEGIN;
CALL add(191, 200);
SELECT sqm_rebuild('speeds');
CALL add(201, 210);
SELECT sqm_create_monitor('west', 'speeds', ST_MakeEnvelope(0, 0, 45, 100), '1 hour');
CALL add(211, 220);
SELECT sqm_alter_monitor('west', region => ST_MakeEnvelope(0, 0, 35, 100));
CALL add(221, 230);
SELECT sqm_create_stream('second', 10, '1 hour', 'readings');
CALL add(231, 240);
SELECT sqm_seal('second', '2024-01-01 01:00');
CALL add(241, 250);
SELECT oracle.audit('speeds'), oracle.audit('second', bound => 1);
COMMIT;
:audit;
SELECT oracle.audit('second', bound => 1);
SELECT sqm_drop_stream('second');

-- That cannot be done for an outer level's readings, so it is refused.
BEGIN;
CALL add(251, 260);
SELECT oracle.refusal($$SELECT sqm_rebuild('speeds')$$);
SELECT oracle.refusal($$SELECT sqm_seal('speeds', '2024-01-01 01:00')$$);
SELECT oracle.refusal($$SELECT sqm_create_monitor('east', 'speeds', oracle.park(), '1 hour')$$);
COMMIT;
:audit;

-- Nor while a statement has written rows whose triggers are still to fire.
SELECT oracle.refusal($$
    WITH added AS (INSERT INTO readings SELECT * FROM oracle.readings(261, 270) RETURNING id)
    SELECT sqm_rebuild('speeds') FROM (SELECT count(*) FROM added) all_added$$);
SELECT oracle.refusal($$
    WITH added AS (INSERT INTO readings SELECT * FROM oracle.readings(271, 280) RETURNING id)
    SELECT sqm_create_monitor('east', 'speeds', oracle.park(), '1 hour')
    FROM (SELECT count(*) FROM added) all_added$$);
:audit;

-- Definitions roll back too.
BEGIN;
SAVEPOINT defining;
SELECT sqm_create_monitor('east', 'speeds', ST_MakeEnvelope(55, 0, 100, 100), '1 hour');
CALL add(301, 310);
ROLLBACK TO defining;
CALL add(311, 320);
SAVEPOINT dropping;
SELECT sqm_drop_stream('speeds', cascade => true);
ROLLBACK TO dropping;
CALL add(321, 330);
COMMIT;
SELECT sqm_create_monitor('east', 'speeds', ST_MakeEnvelope(0, 55, 100, 100), '1 hour');
:audit;

-- Above READ COMMITTED, writes and reads work, and a backfill is refused.
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT oracle.refusal($$SELECT sqm_create_stream('second', 10, '1 hour', 'readings')$$);
SELECT oracle.refusal($$SELECT sqm_create_monitor('north', 'speeds', oracle.park(), '1 hour')$$);
SELECT oracle.refusal($$SELECT sqm_rebuild('speeds')$$);
CALL add(331, 340);
SELECT oracle.audit('speeds');
COMMIT;
BEGIN ISOLATION LEVEL SERIALIZABLE;
DELETE FROM readings WHERE id > 335;
COMMIT;
BEGIN READ ONLY;
SELECT oracle.audit('speeds'), (SELECT count(*) FROM park),
       (SELECT sum(readings) FROM sqm_heatmap('speeds', '(,)'));
COMMIT;

-- A transaction may turn read-only after it has written.
BEGIN;
CALL add(341, 350);
SET TRANSACTION READ ONLY;
COMMIT;
:audit;

-- Readings in memory go with their stream.
BEGIN;
CALL add(351, 360);
SELECT sqm_drop_stream('speeds', cascade => true);
CALL add(361, 370);
COMMIT;
SELECT oracle.traces();
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings');
BEGIN;
CALL add(371, 380);
SAVEPOINT dropping;
SELECT sqm_drop_stream('speeds');
COMMIT;
SELECT oracle.traces();
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings');
SET client_min_messages = warning;
BEGIN;
CALL add(381, 390);
DROP EXTENSION sqm CASCADE;
CALL add(391, 400);
COMMIT;
SELECT count(*) FROM readings WHERE id > 380;
