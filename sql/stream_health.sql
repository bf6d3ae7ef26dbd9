-- sqm_health is empty when all is well. Its other rows are in the tests of their causes.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns);
INSERT INTO readings SELECT * FROM oracle.readings(1, 100);
SELECT sqm_create_stream('speeds', 10, '1 minute', 'readings');
INSERT INTO readings VALUES (101, '2024-01-01', 'POINT(1 1)', NULL);
UPDATE readings SET value = value + 1;
TABLE oracle.health;

-- Skipped rows are counted until they are repaired or gone.
INSERT INTO readings VALUES (102, NULL, 'POINT(1 1)', 1), (103, '2024-01-01', NULL, 1);
INSERT INTO readings VALUES (104, '2024-01-01', 'POINT(1e300 1)', 1);
TABLE oracle.health;
UPDATE readings SET geom = 'POINT(1 1)' WHERE id = 103;
CALL sqm_maintain();
TABLE oracle.health;
SELECT sqm_rebuild('speeds');
TABLE oracle.health;
DELETE FROM readings WHERE id IN (102, 104);
TABLE oracle.health;

-- Rows that go after they were dismissed hide no later ones. A rebuild counts afresh.
INSERT INTO readings VALUES (102, NULL, 'POINT(1 1)', 1), (104, NULL, 'POINT(1 1)', 1);
SELECT sqm_dismiss('speeds', 'rows_skipped');
DELETE FROM readings WHERE id IN (102, 104);
INSERT INTO readings VALUES (102, NULL, 'POINT(1 1)', 1);
TABLE oracle.health;
SELECT sqm_rebuild('speeds');
SELECT skipped, (SELECT count(*) FROM readings WHERE ts IS NULL OR value IS NULL) AS exact FROM sqm_streams;
DELETE FROM readings WHERE id = 102;
TABLE oracle.health;

SELECT sqm_create_stream('fed', 10, '1 minute');
SELECT sqm_ingest('fed', '{2024-01-01,2024-01-01,2024-01-01}', '{1,NULL,1}', '{1,1,1}', '{1,1,NULL}');
TABLE oracle.health;
SELECT sqm_dismiss('fed', 'rows_skipped');

-- No maintenance: many pending rows, an old one, or an overdue seal.
INSERT INTO readings SELECT * FROM oracle.readings(201, 3000, span => '2 days');
TABLE oracle.health;
CALL oracle.cure();
INSERT INTO readings SELECT * FROM oracle.readings(3001, 3001);
TABLE oracle.health;
CALL oracle.age_backlog('10 minutes');
UPDATE _sqm_streams SET maintained_at = now() - interval '10 minutes';
SELECT stream, problem FROM oracle.health;
CALL oracle.cure();
SELECT sqm_create_stream('ageing', 10, '1 hour', 'readings', seal_after => '1 day');
SELECT stream, problem FROM oracle.health;
CALL oracle.cure();
TABLE oracle.health;

-- Maintenance that fails. Only those who may read a stream see its rows.
CREATE FUNCTION fine(value float8) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN true; END';
SELECT sqm_create_stream('filtered', 10, '1 hour', 'readings', filter => 'public.fine(value)');
DELETE FROM readings WHERE id = 1;
CREATE OR REPLACE FUNCTION fine(value float8) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lost(); END';
SET client_min_messages = error;
CALL sqm_maintain();
TABLE oracle.health;
CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
SELECT count(*), oracle.refusal($$SELECT sqm_dismiss('speeds', 'rows_skipped')$$) FROM sqm_health;
RESET ROLE;
DROP ROLE regress_stranger;
CREATE OR REPLACE FUNCTION fine(value float8) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN true; END';
CALL oracle.cure();
TABLE oracle.health;
