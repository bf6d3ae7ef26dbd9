-- Sources that are partitioned, or have children.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns) PARTITION BY RANGE (ts);
CREATE TABLE hour_0 PARTITION OF readings FOR VALUES FROM ('2024-01-01 00:00') TO ('2024-01-01 01:00');
-- Another order of columns, a dropped column, and a bound in the middle of a window.
CREATE TABLE hour_1 (gone int, label text, value float8, geom geometry(Point), ts timestamptz, id int);
ALTER TABLE hour_1 DROP COLUMN gone;
ALTER TABLE readings ATTACH PARTITION hour_1 FOR VALUES FROM ('2024-01-01 01:00') TO ('2024-01-01 02:05');
CREATE TABLE hour_2 PARTITION OF readings FOR VALUES FROM ('2024-01-01 02:05') TO ('2024-01-01 03:00')
PARTITION BY LIST (label);
CREATE TABLE hour_2_bus PARTITION OF hour_2 FOR VALUES IN ('bus');
CREATE TABLE hour_2_rest PARTITION OF hour_2 DEFAULT;
CREATE TABLE other_hours PARTITION OF readings DEFAULT;
INSERT INTO readings SELECT * FROM oracle.readings(1, 400);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label',
                         filter => 'value < 1000 OR id < 0');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
:audit;

COPY readings FROM STDIN (FORMAT csv);
401,2024-01-01 00:30,POINT(10 10),1,tram
402,2024-01-01 01:30,POINT(11 11),2,tram
403,2024-01-01 02:30,POINT(12 12),3,bus
404,2024-01-01 02:30,POINT(13 13),4,tram
405,2024-01-01 09:30,POINT(14 14),5,tram
\.
:audit;

-- Straight to a partition, at each level.
INSERT INTO hour_1 (id, ts, geom, value, label) SELECT * FROM oracle.readings(406, 420, '2024-01-01 01:00', '1 hour');
INSERT INTO hour_2 SELECT * FROM oracle.readings(421, 440, '2024-01-01 02:10', '30 min');
UPDATE hour_1 SET value = value + 1 WHERE id % 2 = 0;
DELETE FROM hour_2_bus WHERE id % 2 = 0;
:audit;

-- Rows that move between partitions.
UPDATE readings SET ts = ts + '1 hour' WHERE id % 5 = 0;
:audit;
MERGE INTO readings USING generate_series(1, 400, 7) moved ON id = moved
WHEN MATCHED THEN UPDATE SET ts = ts - interval '50 minutes', label = 'bus';
:audit;

TRUNCATE hour_1;
:audit;
TRUNCATE hour_2_bus;
:audit;
TRUNCATE hour_2;
:audit;
TRUNCATE other_hours;
:audit;

-- A new partition is followed, and so is its own TRUNCATE.
CREATE TABLE hour_3 PARTITION OF readings FOR VALUES FROM ('2024-01-01 03:00') TO ('2024-01-01 04:00');
INSERT INTO readings SELECT * FROM oracle.readings(501, 900);
:audit;
TRUNCATE hour_3;
:audit;

-- Attached with its rows, itself partitioned.
CREATE TABLE hour_4 (LIKE reading_columns) PARTITION BY HASH (id);
CREATE TABLE hour_4_a PARTITION OF hour_4 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hour_4_b PARTITION OF hour_4 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO hour_4 SELECT * FROM oracle.readings(901, 1000, '2024-01-01 04:00', '1 hour');
ALTER TABLE readings ATTACH PARTITION hour_4 FOR VALUES FROM ('2024-01-01 04:00') TO ('2024-01-01 05:00');
:audit;
TRUNCATE hour_4_a;
:audit;

-- What is detached is no longer followed, and can come back.
ALTER TABLE readings DETACH PARTITION hour_1;
:audit;
DELETE FROM hour_1 WHERE id % 2 = 0;
INSERT INTO hour_1 (id, ts, geom, value) VALUES (1001, '2024-01-01 01:01', 'POINT(20 20)', 1);
SELECT pending, dirty FROM sqm_streams;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'hour_1'::regclass;
ALTER TABLE readings ATTACH PARTITION hour_1 FOR VALUES FROM ('2024-01-01 01:00') TO ('2024-01-01 02:05');
:audit;
ALTER TABLE hour_2 DETACH PARTITION hour_2_bus;
:audit;
ALTER TABLE hour_2 ATTACH PARTITION hour_2_bus FOR VALUES IN ('bus');
:audit;

-- Detached and attached within a transaction that writes to it throughout.
BEGIN;
INSERT INTO hour_0 SELECT * FROM oracle.readings(1101, 1110, span => '1 hour');
ALTER TABLE readings DETACH PARTITION hour_0;
SELECT oracle.audit('speeds');
INSERT INTO hour_0 SELECT * FROM oracle.readings(1111, 1120, span => '1 hour');
ALTER TABLE readings ATTACH PARTITION hour_0 FOR VALUES FROM ('2023-12-31 23:59') TO ('2024-01-01 01:00');
INSERT INTO hour_0 SELECT * FROM oracle.readings(1121, 1130, span => '1 hour');
COMMIT;
:audit;

BEGIN;
DROP TABLE hour_0;
SELECT oracle.audit('speeds');
ROLLBACK;
:audit;
DROP TABLE hour_4;
:audit;
DROP TABLE hour_2_rest;
:audit;
DROP TABLE other_hours;
ALTER TABLE readings DETACH PARTITION hour_1 CONCURRENTLY;
:audit;
CREATE SCHEMA archive;
ALTER TABLE hour_2_bus SET SCHEMA archive;
DROP SCHEMA archive CASCADE;
:audit;

-- Event triggers, like others, sleep in a replica session unless they are told not to.
SET session_replication_role = replica;
ALTER TABLE readings ATTACH PARTITION hour_1 FOR VALUES FROM ('2024-01-01 01:00') TO ('2024-01-01 02:05');
DROP TABLE hour_0;
RESET session_replication_role;
:audit;

-- A partition can have a stream of its own, which goes with it when it leaves.
SELECT sqm_create_stream('one hour', 10, '10 minutes', 'hour_1');
INSERT INTO readings SELECT * FROM oracle.readings(1201, 1210, '2024-01-01 01:00', '1 hour');
SELECT oracle.audit('speeds'), oracle.audit('one hour');
ALTER TABLE readings DETACH PARTITION hour_1;
DELETE FROM hour_1 WHERE id > 1205;
SELECT oracle.audit('speeds'), oracle.audit('one hour');

-- Writes to a foreign partition cannot be seen.
CREATE FOREIGN DATA WRAPPER nothing;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
CREATE FOREIGN TABLE far PARTITION OF readings FOR VALUES FROM ('2030-01-01') TO ('2031-01-01') SERVER nowhere;

INSERT INTO readings SELECT * FROM oracle.readings(1301, 1310, '2024-01-01 03:00', '1 hour');
:audit;
TRUNCATE readings;
:audit;
SET client_min_messages = warning;
DROP TABLE readings, hour_1 CASCADE;
SELECT oracle.traces();

-- Partitions by another time than the stream's say nothing about their windows.
CREATE TABLE readings (LIKE reading_columns, loaded timestamptz DEFAULT '2030-01-01') PARTITION BY RANGE (loaded);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings');
:audit;
CREATE TABLE load_1 PARTITION OF readings FOR VALUES FROM ('2030-01-01') TO ('2030-01-02');
CREATE TABLE load_2 PARTITION OF readings FOR VALUES FROM ('2030-01-02') TO ('2030-01-03');
INSERT INTO readings SELECT *, timestamptz '2030-01-01' + id % 2 * interval '1 day' FROM oracle.readings(1, 100);
:audit;
DROP TABLE load_1;
:audit;
DROP TABLE readings CASCADE;

-- A range key of two columns holds rows at its upper bound.
CREATE TABLE readings (LIKE reading_columns) PARTITION BY RANGE (ts, id);
CREATE TABLE low_ids PARTITION OF readings FOR VALUES FROM (MINVALUE, MINVALUE) TO ('2024-01-01 01:00', 10);
INSERT INTO readings VALUES (1, '2024-01-01 01:00', 'POINT(1 1)', 1);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings');
DROP TABLE low_ids;
:audit;
DROP TABLE readings CASCADE;

-- Inheritance: a stream follows what SELECT from its source shows.
CREATE TABLE readings (LIKE reading_columns);
CREATE TABLE child (extra int) INHERITS (readings);
INSERT INTO readings SELECT * FROM oracle.readings(1, 50);
INSERT INTO child SELECT * FROM oracle.readings(51, 100);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
:audit;
CREATE TABLE grandchild () INHERITS (child);
INSERT INTO grandchild SELECT * FROM oracle.readings(101, 150);
UPDATE readings SET value = value + 1 WHERE id % 3 = 0;
:audit;
CREATE TABLE adopted (label text, value float8, geom geometry(Point), ts timestamptz, id int);
INSERT INTO adopted (id, ts, geom, value, label) SELECT * FROM oracle.readings(151, 200);
ALTER TABLE adopted INHERIT readings;
DELETE FROM adopted WHERE id > 190;
:audit;
-- Two paths to one table count it once, and it stays while one of them does.
ALTER TABLE grandchild INHERIT adopted;
INSERT INTO grandchild SELECT * FROM oracle.readings(201, 210);
:audit;
ALTER TABLE child NO INHERIT readings;
INSERT INTO child SELECT * FROM oracle.readings(211, 220);
:audit;
TRUNCATE ONLY readings;
:audit;
DROP TABLE grandchild;
:audit;
CREATE TEMPORARY TABLE fleeting () INHERITS (readings);
