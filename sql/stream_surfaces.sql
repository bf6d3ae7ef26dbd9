-- A polyhedral surface is a region wherever one is taken. PostGIS cannot test it, so its faces judge.
\i test/stream_setup.sql
CREATE TABLE readings AS SELECT id, ts, ST_SetSRID(geom, 3857) AS geom, value FROM oracle.readings(1, 3000);
CREATE TABLE surfaces (id int, geom geometry);
INSERT INTO surfaces VALUES (1, 'SRID=3857;POLYHEDRALSURFACE(((5 5, 62 6, 25 61, 5 5)), ((62 6, 85 70, 25 61, 62 6)))');
INSERT INTO surfaces SELECT 2, ST_Transform(geom, 4326) FROM surfaces;
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', srid => 3857);
SELECT count(sqm_create_monitor('m' || id, 'speeds', geom, '1 day')) FROM surfaces;
SELECT sqm_create_monitor_group('all', 'speeds', 'surfaces', '1 day');

CREATE VIEW counts AS
SELECT id,
       (SELECT count(*) FROM readings r
        WHERE EXISTS (SELECT FROM ST_Dump(s.geom) face WHERE ST_Intersects(face.geom, ST_Transform(r.geom, ST_SRID(s.geom))))) AS exact,
       sqm_count(sqm_region_sketch('speeds', geom, '(,)')) AS query,
       sqm_count(sqm_monitor_sketch('m' || id, '(,)')) AS monitor,
       (SELECT sqm_count(sketch) FROM sqm_monitor_group_sketches('all', '(,)') WHERE region = id::text) AS in_group
FROM surfaces s ORDER BY id;
TABLE counts;
SELECT sqm_set_detail('speeds', '0');
CALL sqm_maintain();
TABLE counts;
SELECT sqm_drop_stream('speeds', cascade => true);
