-- Where triggers did not fire, or have yet to, readers take the rows from the source.
\i test/stream_setup.sql
\set VERBOSITY terse
CREATE TABLE readings (LIKE reading_columns) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM ('2024-01-01 00:00') TO ('2024-01-01 02:00');
CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-01 02:00') TO ('2024-01-01 04:00');
INSERT INTO readings SELECT * FROM oracle.readings(1, 100);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label'),
       sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT tgname AS capture, substr(tgname, 14) AS id FROM pg_trigger WHERE tgname ~ '^_sqm_capture' LIMIT 1 \gset
-- sqm_verify lists what the sketches lack, even while readers do not rely on them.
CREATE VIEW verdict AS
SELECT oracle.judge(sqm_region_sketch('speeds', NULL, '(,)'), oracle.exact('readings', NULL, '(,)')),
       oracle.judge(sqm_monitor_sketch('park', '(,)'), oracle.exact('readings', oracle.park(), '(,)')) ~ '^true',
       ARRAY(SELECT problem FROM oracle.health);
TABLE verdict;

ALTER TABLE early DISABLE TRIGGER ALL;
INSERT INTO readings SELECT * FROM oracle.readings(101, 200);
TABLE verdict;
TABLE oracle.health;
CALL sqm_maintain();
UPDATE readings SET value = value + 100 WHERE id % 2 = 0;
TABLE verdict;
-- Sealing by age waits for them.
SELECT sqm_alter_stream('speeds', seal_after => '1 day');
CALL sqm_maintain();
SELECT sqm_alter_stream('speeds', reset => '{seal_after}'), sealed_before FROM sqm_streams;
CALL oracle.cure();
:audit;
TABLE verdict;

-- All within one transaction, and for replicas only.
BEGIN;
ALTER TABLE late ENABLE ALWAYS TRIGGER :capture;
CALL sqm_maintain();
ALTER TABLE late ENABLE REPLICA TRIGGER :capture;
INSERT INTO readings SELECT * FROM oracle.readings(201, 300);
ALTER TABLE late ENABLE ALWAYS TRIGGER :capture;
COMMIT;
:audit;

-- Through the catalog, where no event trigger sees it.
UPDATE pg_trigger SET tgenabled = 'D' WHERE tgname = :'capture';
UPDATE pg_class SET relhastriggers = true WHERE relname IN ('early', 'late');
INSERT INTO readings SELECT * FROM oracle.readings(301, 400);
UPDATE pg_trigger SET tgenabled = 'A' WHERE tgname = :'capture';
UPDATE pg_class SET relhastriggers = true WHERE relname IN ('early', 'late');
TABLE verdict;
TABLE oracle.health;
CALL oracle.cure();
:audit;

-- A trigger that is renamed, copied or given a condition.
ALTER TRIGGER :capture ON early RENAME TO renamed;
CREATE TRIGGER copied AFTER INSERT ON late FOR EACH ROW EXECUTE FUNCTION _sqm_capture(:'id');
INSERT INTO readings SELECT * FROM oracle.readings(401, 500);
TABLE verdict;
TABLE oracle.health;
CALL oracle.cure();
CREATE OR REPLACE TRIGGER :capture AFTER INSERT OR UPDATE OR DELETE ON late
FOR EACH ROW WHEN (random() < 0) EXECUTE FUNCTION _sqm_capture(:'id');
ALTER TABLE late ENABLE ALWAYS TRIGGER :capture;
INSERT INTO readings SELECT * FROM oracle.readings(501, 600);
TABLE verdict;
CALL oracle.cure();
:audit;

-- Partitions that come and go while the event triggers are off.
ALTER EVENT TRIGGER _sqm_after_ddl DISABLE;
CREATE TABLE later PARTITION OF readings DEFAULT;
INSERT INTO readings SELECT * FROM oracle.readings(601, 700, span => '8 hours');
TABLE verdict;
CALL oracle.cure();
:audit;
ALTER EVENT TRIGGER _sqm_after_ddl DISABLE;
ALTER TABLE readings DETACH PARTITION later;
TABLE verdict;
CALL oracle.cure();
:audit;
TABLE verdict;

-- A read amid a write sees what plain SQL sees there.
CREATE VIEW compared AS
SELECT sqm_max(sqm_region_sketch('speeds', NULL, '(,)')) = max(value) AS stream,
       sqm_count(sqm_monitor_sketch('park', '(,)')) = count(*) FILTER (WHERE ST_Intersects(geom, oracle.park())) AS monitor,
       max(value)::int / 1000 AS thousands
FROM readings;
WITH raised AS (UPDATE readings SET value = value + 1000 RETURNING 1)
SELECT (SELECT compared FROM compared WHERE n > 0) FROM (SELECT count(*) AS n FROM raised) done;
WITH raised AS (UPDATE readings SET value = value + 1000) TABLE compared;
CREATE FUNCTION raise() RETURNS int LANGUAGE sql AS 'UPDATE readings SET value = value + 1000; SELECT 1';
SELECT (SELECT compared FROM compared WHERE n > 0) FROM raise() n;
BEGIN;
DECLARE earlier CURSOR FOR TABLE compared;
UPDATE readings SET value = value + 1000;
FETCH earlier;
TABLE compared;
COMMIT;
CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% %', TG_WHEN, (SELECT compared FROM compared);
    RETURN NEW;
END $$;
CREATE TRIGGER "A look" AFTER INSERT ON readings FOR EACH ROW EXECUTE FUNCTION look();
CREATE TRIGGER "before" BEFORE INSERT ON readings FOR EACH ROW EXECUTE FUNCTION look();
CREATE TRIGGER "last" AFTER INSERT ON readings FOR EACH STATEMENT EXECUTE FUNCTION look();
INSERT INTO readings VALUES (1, '2024-01-01 01:00', 'POINT(10 10)', 5000), (2, '2024-01-01 03:00', 'POINT(10 10)', 6000);

-- Sealed windows have no source to fall back on.
SELECT sqm_seal('speeds', '2024-01-01 02:00');
SELECT oracle.refusal($$INSERT INTO readings VALUES (1, '2024-01-01 01:00', 'POINT(10 10)', 7000)$$);
DROP FUNCTION look CASCADE;

-- Someone else's deferred trigger is no reason to refuse.
CREATE FUNCTION idle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE CONSTRAINT TRIGGER deferred AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION idle();
BEGIN;
INSERT INTO readings VALUES (1, '2024-01-01 03:00', 'POINT(10 10)', 8000);
SELECT sqm_max(sqm_region_sketch('speeds', NULL, '(,)'));
COMMIT;
