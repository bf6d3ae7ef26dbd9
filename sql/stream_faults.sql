-- A filter or transform that cannot run at all fails no write, and never passes for an empty answer.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns);
INSERT INTO readings SELECT * FROM oracle.readings(1, 100);
CREATE VIEW truth AS SELECT * FROM readings WHERE ST_X(geom) > 50;
CREATE FUNCTION east(geom geometry) RETURNS bool LANGUAGE plpgsql IMMUTABLE
AS 'BEGIN RETURN ST_X(geom) > 50; END';
\set create 'SELECT sqm_create_stream(''speeds'', 10, ''10 minutes'', ''readings'', filter => ''east(geom)'')'
\set count 'SELECT sqm_count(sqm_region_sketch(''speeds'', NULL, ''(,)''))'

-- PostGIS is not on the filter's search path.
:create;
ALTER FUNCTION east SET search_path = public;
:create;
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT oracle.audit('speeds', 'truth'), count(*) FROM truth;

-- Once it breaks, each transaction is warned once. The windows that it wrote cannot be read.
ALTER FUNCTION east RESET search_path;
\set VERBOSITY terse
BEGIN;
INSERT INTO readings SELECT * FROM oracle.readings(101, 120, span => '10 minutes');
INSERT INTO readings SELECT * FROM oracle.readings(121, 140, span => '10 minutes');
SELECT oracle.refusal(:'count') ~ '^42883';
COMMIT;
UPDATE readings SET ts = ts + '1 day' WHERE ts <@ oracle.hours(1, 1.5);
DELETE FROM readings WHERE ts <@ oracle.hours(2, 2.5) AND id % 2 = 0;
:count;
CALL sqm_maintain('speeds');
SELECT sqm_count(sqm_region_sketch('speeds', NULL, oracle.hours(3, 4))), count(*) FROM truth WHERE ts <@ oracle.hours(3, 4);

-- Mending the function is enough.
ALTER FUNCTION east SET search_path = public;
SELECT oracle.audit('speeds', 'truth'), count(*) FROM truth;
CALL sqm_maintain('speeds');
SELECT oracle.audit('speeds', 'truth'), skipped, dirty FROM sqm_streams;

-- A new owner may not call it.
CREATE ROLE regress_newcomer;
REVOKE EXECUTE ON FUNCTION east FROM PUBLIC;
ALTER TABLE readings OWNER TO regress_newcomer;
INSERT INTO readings SELECT * FROM oracle.readings(141, 160);
:count;
GRANT EXECUTE ON FUNCTION east TO regress_newcomer;
SELECT oracle.audit('speeds', 'truth'), count(*) FROM truth;

-- It names a schema that is gone.
CREATE OR REPLACE FUNCTION east(geom geometry) RETURNS bool LANGUAGE plpgsql IMMUTABLE
AS 'BEGIN RETURN gis.ST_X(geom) > 50; END';
SELECT sqm_rebuild('speeds');
SELECT sqm_drop_stream('speeds', true);

-- A type that is not on the path is the filter's fault. A name in a value is that row's.
CREATE OR REPLACE FUNCTION east(geom geometry) RETURNS bool LANGUAGE plpgsql IMMUTABLE
AS 'BEGIN RETURN geom::geography IS NOT NULL; END';
:create;
CREATE TABLE ruled (LIKE reading_columns, rule jsonpath);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'ruled', filter => $$jsonb_path_exists('1', rule)$$);
INSERT INTO ruled VALUES (1, '2024-01-01', 'POINT(1 1)', 1, NULL, '$'), (2, '2024-01-01', 'POINT(1 1)', 1, NULL, '$x');
CALL sqm_maintain('speeds');
:count, skipped FROM sqm_streams;
SELECT sqm_drop_stream('speeds');

-- While it is broken, alerts are in doubt, late rows count as skipped, and a purge still gets its warning.
CREATE OR REPLACE FUNCTION east(geom geometry) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN true; END';
TRUNCATE readings;
INSERT INTO readings VALUES (1, now(), 'POINT(1 1)', 1), (2, '2024-06-01', 'POINT(1 1)', 1);
:create;
SELECT sqm_create_monitor('city', 'speeds', NULL, '1 day'), sqm_create_alert('fast', 'city', 0.5, above => 50),
       sqm_seal('speeds', '2024-02-01');
CALL sqm_maintain();
SELECT sqm_alter_stream('speeds', seal_after => '1 day'), state FROM sqm_alerts;
CREATE OR REPLACE FUNCTION east(geom geometry) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lost(); END';
INSERT INTO readings VALUES (3, now(), 'POINT(1 1)', 99), (4, now(), 'POINT(1 1)', 99), (5, '2024-01-01', 'POINT(1 1)', 1);
DELETE FROM readings WHERE id = 2;
CALL sqm_maintain();
SELECT state FROM sqm_alerts;
CREATE OR REPLACE FUNCTION east(geom geometry) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN true; END';
CALL sqm_maintain();
SELECT state, skipped FROM sqm_alerts, sqm_streams;
SELECT sqm_drop_stream('speeds', true);

-- A syntax error in a value is that row's fault.
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', filter => $$to_tsquery('simple', label) IS NOT NULL$$);
TRUNCATE readings;
CALL sqm_maintain('speeds');
INSERT INTO readings VALUES (1, '2024-01-01', 'POINT(1 1)', 1, 'bus'), (2, '2024-01-01', 'POINT(1 1)', 1, 'bus & &');
SELECT sqm_rebuild('speeds');
:count, skipped FROM sqm_streams;
SELECT sqm_drop_stream('speeds');

-- The owner may not read the projections.
TRUNCATE readings;
SELECT sqm_create_stream('speeds', 1000, '10 minutes', 'readings', x_column => 'id', y_column => 'value', srid => 32631);
REVOKE SELECT ON spatial_ref_sys FROM PUBLIC;
INSERT INTO readings VALUES (3, '2024-01-01', NULL, 45);
:count;
GRANT SELECT ON spatial_ref_sys TO PUBLIC;
:count;

-- The grid's projection is gone. A new connection has not loaded it.
CALL sqm_maintain('speeds');
CREATE TABLE projection AS SELECT * FROM spatial_ref_sys WHERE srid = 32631;
DELETE FROM spatial_ref_sys WHERE srid = 32631;
\c
INSERT INTO readings VALUES (4, '2024-01-01Z', NULL, 46), (5, '2024-01-01Z', NULL, 46);
DELETE FROM readings WHERE id = 3;
:count;
INSERT INTO spatial_ref_sys TABLE projection;
:count, count(*) FROM readings;

SET client_min_messages = warning;
DROP OWNED BY regress_newcomer CASCADE;
DROP ROLE regress_newcomer;
