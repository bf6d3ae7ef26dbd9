-- PostGIS keeps 128 projections. One that it forgot between two statements is loaded again with the owner's rights.
\i test/stream_setup.sql
CREATE TABLE readings (ts timestamptz, geom geometry(Point, 4326), value float8);
SELECT sqm_create_stream('speeds', 250, '1 minute', 'readings', srid => 3857);
CREATE ROLE regress_forgetful_writer;
GRANT INSERT ON readings TO regress_forgetful_writer;
INSERT INTO readings VALUES ('2024-01-01', ST_Point(3, 50, 4326), 1);
INSERT INTO readings VALUES ('2024-01-01', ST_Point(3, 50, 4326), 2);
INSERT INTO readings VALUES ('2024-01-01', ST_Point(3, 95, 4326), 3);

-- It drops the one that was used least.
BEGIN;
INSERT INTO spatial_ref_sys (srid, proj4text) SELECT 900000 + i, '+proj=eqc +lon_0=' || i FROM generate_series(1, 130) i;
SELECT count(ST_Transform(ST_Point(use, 0, 900001), srid))
FROM generate_series(900002, 900130) srid, LATERAL generate_series(1, 10 + srid * 0) use;
ROLLBACK;

REVOKE SELECT ON spatial_ref_sys FROM PUBLIC;
SET ROLE regress_forgetful_writer;
SELECT ST_Transform(ST_Point(3, 50, 4326), 3857);
INSERT INTO readings VALUES ('2024-01-01', ST_Point(3, 50, 4326), 4);
RESET ROLE;
GRANT SELECT ON spatial_ref_sys TO PUBLIC;
SELECT sqm_count(sketch), sqm_quantile(sketch, 1) FROM sqm_sketches('speeds');

SELECT sqm_drop_stream('speeds');
DROP OWNED BY regress_forgetful_writer;
DROP ROLE regress_forgetful_writer;
