-- A stream outlives its table: sqm_set_source, and what a cascade leaves.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns);
INSERT INTO readings SELECT * FROM oracle.readings(1, 1000);
CREATE SCHEMA rules;
CREATE FUNCTION rules.plausible(speed float8) RETURNS bool IMMUTABLE RETURN speed < 120;
CREATE TABLE truth AS SELECT * FROM readings WHERE value < 120;
CREATE PROCEDURE start() LANGUAGE sql AS $$
    SELECT sqm_create_stream('speeds', 25, '10 minutes', 'readings', label_column => 'label',
                             filter => 'rules.plausible(value) AND ts > ''2020-02-01''');
    SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
    SELECT sqm_seal('speeds', '2024-01-01 02:00');
$$;
CALL start();
CREATE ROLE regress_dashboard;
GRANT SELECT ON park TO regress_dashboard;
ALTER VIEW park SET (security_barrier);
CREATE VIEW on_park AS SELECT phi FROM park;
SELECT sqm_create_alert('slow', 'park', 0.5, below => 20);
CREATE VIEW verdict AS
SELECT oracle.audit('speeds', 'truth', bound => 1),
       oracle.judge(sqm_monitor_sketch('park', '(,)'), oracle.exact('truth', oracle.park(), '(,)')) ~ '^true',
       ARRAY(SELECT problem FROM oracle.health);
DELETE FROM readings WHERE ts < '2024-01-01 02:00';

-- Detached, it keeps what it holds, even what was dirty, and follows nothing.
DELETE FROM readings WHERE id % 10 = 0;
DELETE FROM truth WHERE id % 10 = 0 AND ts >= '2024-01-01 02:00';
SELECT sqm_set_source('speeds', NULL);
SELECT source, (SELECT count(*) FROM pg_trigger WHERE tgrelid = 'readings'::regclass) FROM sqm_streams;
INSERT INTO readings SELECT * FROM oracle.readings(1001, 1100, '2024-01-01 02:00');
TABLE verdict;
SELECT oracle.refusal($$SELECT sqm_ingest('speeds', '{2024-01-01}', '{1}', '{1}', '{1}')$$);
SELECT oracle.refusal($$SELECT sqm_reload('speeds', '(,)')$$);
SELECT sqm_alter_stream('speeds', seal_after => '1 day');
CALL sqm_maintain();
SELECT sealed_before, sqm_alter_stream('speeds', reset => '{seal_after}') FROM sqm_streams;

-- So its columns can be retyped.
ALTER TABLE readings ALTER value TYPE numeric, ALTER label TYPE varchar(20);
SET datestyle = 'SQL, DMY';
SELECT sqm_set_source('speeds', 'readings');
SET datestyle = ISO;
INSERT INTO readings SELECT * FROM oracle.readings(1101, 1200);
INSERT INTO truth SELECT * FROM readings WHERE id > 1000 AND value < 120;
TABLE verdict;
SELECT source, value_column, label_column, filter FROM sqm_streams;
SELECT has_table_privilege('regress_dashboard', 'park', 'SELECT'), (SELECT count(*) FROM on_park),
       (SELECT reloptions FROM pg_class WHERE relname = 'park'), (SELECT name FROM sqm_alerts);

-- Bad input changes nothing.
CREATE TABLE unlabelled (ts timestamptz, geom geometry, value float8);
CREATE TABLE wordy (ts timestamptz, geom geometry, value text, label text);
CREATE TABLE zoneless (ts timestamp, geom geometry, value float8, label text);
SELECT sqm_create_stream('fed', 10, '1 hour');
SELECT oracle.refusal(format('SELECT sqm_set_source(%L, %L)', stream, source))
FROM (VALUES ('speeds', 'unlabelled'), ('speeds', 'wordy'), ('speeds', 'zoneless'), ('speeds', 'on_park'),
             ('fed', 'readings'), ('nothing', NULL), (NULL, NULL)) bad(stream, source);
SELECT sqm_drop_stream('fed');
ALTER TABLE unlabelled OWNER TO regress_dashboard;
SET ROLE regress_dashboard;
SELECT oracle.refusal($$SELECT sqm_set_source('speeds', 'unlabelled')$$);
RESET ROLE;
TABLE verdict;

-- Swapping tables: the stream goes with the old one, and says so.
ALTER TABLE readings RENAME TO readings_old;
CREATE TABLE readings (LIKE readings_old) PARTITION BY RANGE (ts);
ALTER TABLE readings ATTACH PARTITION readings_old FOR VALUES FROM (MINVALUE) TO ('2024-01-02');
CREATE TABLE readings_new PARTITION OF readings DEFAULT;
TABLE oracle.health;
CALL oracle.cure();
INSERT INTO readings SELECT * FROM oracle.readings(1201, 1300, '2024-01-01 20:00', '8 hours');
INSERT INTO truth SELECT * FROM readings WHERE id > 1200 AND value < 120;
TABLE verdict;

-- Sealed windows stay, whatever the new table has there.
CREATE TABLE other (LIKE reading_columns);
INSERT INTO other SELECT * FROM oracle.readings(2001, 2100);
ALTER TABLE other OWNER TO regress_dashboard;
GRANT USAGE ON SCHEMA rules TO regress_dashboard;
SELECT sqm_set_source('speeds', 'other');
DELETE FROM truth WHERE ts >= '2024-01-01 02:00';
INSERT INTO truth SELECT * FROM other WHERE ts >= '2024-01-01 02:00' AND value < 120;
TABLE verdict;
SELECT owner FROM sqm_streams;
DROP TABLE readings;
SELECT sqm_dismiss('speeds', 'sealed_rows_uncounted');

-- A cascade leaves the history under another name, with this transaction's rows.
\c
SET timezone = UTC;
SET datestyle = ISO;
SET client_min_messages = warning;
BEGIN;
INSERT INTO other SELECT * FROM oracle.readings(2101, 2150);
INSERT INTO truth SELECT * FROM other WHERE id > 2100 AND value < 120;
UPDATE other SET value = 1 WHERE id % 10 = 0 AND value < 120 AND ts >= '2024-01-01 02:00';
UPDATE truth SET value = 1 WHERE id % 10 = 0 AND id > 2000 AND ts >= '2024-01-01 02:00';
DROP TABLE other CASCADE;
COMMIT;
SELECT name, source, owner, (SELECT count(*) FROM sqm_monitors), oracle.audit(name, 'truth', 1) FROM sqm_streams;
CREATE TABLE readings AS SELECT * FROM oracle.readings(1, 1000);
CALL start();

-- Any side effect will do. What was dirty then cannot be read again.
DELETE FROM readings WHERE ts <@ oracle.hours(3, 3.5);
\c
SET timezone = UTC;
SET datestyle = ISO;
SET client_min_messages = warning;
DROP SCHEMA rules CASCADE;
CREATE VIEW kept AS SELECT * FROM readings WHERE value < 120;
TABLE oracle.health;
SELECT oracle.audit('speeds_detached_2', 'kept', 1), (SELECT count(*) FROM pg_trigger WHERE tgrelid = 'readings'::regclass);
SELECT oracle.refusal($$SELECT sqm_set_source('speeds_detached_2', 'readings')$$);
CREATE SCHEMA rules;
CREATE FUNCTION rules.plausible(speed float8) RETURNS bool IMMUTABLE RETURN speed < 120;
SELECT sqm_set_source('speeds_detached_2', 'readings');
TABLE oracle.health;
SELECT oracle.audit('speeds_detached_2', 'kept', 1);

-- A table that is filled after it became the source may bring the sealed rows again.
CREATE TABLE filled_later (LIKE readings);
SELECT oracle.refusal($$INSERT INTO filled_later SELECT r.* FROM readings r,
                            (SELECT sqm_set_source('speeds_detached_2', 'filled_later') OFFSET 0) moved$$);
SELECT sqm_set_source('speeds_detached_2', 'filled_later');
INSERT INTO filled_later TABLE readings;
CALL oracle.cure();
SELECT oracle.audit('speeds_detached_2', 'kept', 1), sqm_set_source('speeds_detached_2', 'readings');

-- With no sealed history it goes. DROP OWNED and sqm_drop_stream take that too.
SELECT sqm_create_stream('young', 25, '10 minutes', 'truth');
DROP TABLE truth CASCADE;
SELECT array_agg(name ORDER BY name) FROM sqm_streams;
SELECT sqm_drop_stream('speeds_detached');
ALTER TABLE readings OWNER TO regress_dashboard;
DROP OWNED BY regress_dashboard CASCADE;
DROP ROLE regress_dashboard;
SELECT oracle.traces();
