-- A reading is in a region when ST_Intersects says so in the region's own SRID, whatever the grid's.
\i test/stream_setup.sql

CREATE FUNCTION moved(point geometry, srid int) RETURNS geometry LANGUAGE plpgsql AS $$
BEGIN
    RETURN ST_Transform(point, srid);
EXCEPTION WHEN internal_error THEN
    RETURN NULL;
END $$;

-- Readings all over a box of degrees, with longitudes from -180 to 180.
CREATE FUNCTION scattered(n int, west float8, south float8, east float8, north float8)
RETURNS TABLE (id int, ts timestamptz, geom geometry, value float8) LANGUAGE sql AS $$
    SELECT id, ts, ST_Point(x - 360 * round(x / 360), south + (north - south) * ST_Y(geom) / 100, 4326), value
    FROM oracle.readings(1, n), LATERAL (SELECT west + (east - west) * ST_X(geom) / 100) longitude(x)
$$;

CREATE TABLE regions (place text, name text, region geometry);

-- For each of a place's regions, the readings in it and the faults of a stream over "points".
-- Half of the rows are backfilled and half are captured. Once sealed, monitors must stay exact
-- and queries true, and "doubt" is the share of all readings that a query then cannot place.
CREATE FUNCTION trial(place text, points text, column_type text, cell_size float8, srid int)
RETURNS TABLE (region text, readings int, doubt numeric, faults text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE source (id int, ts timestamptz, geom %s, value float8)', column_type);
    EXECUTE format('CREATE TABLE points AS %s', points);
    INSERT INTO source SELECT * FROM points WHERE id % 2 = 0;
    PERFORM sqm_create_stream('s', cell_size, '4 hours', 'source', srid => srid);
    PERFORM sqm_create_monitor(r.name, 's', r.region, '4 hours') FROM regions r WHERE r.place = trial.place;
    INSERT INTO source SELECT * FROM points WHERE id % 2 = 1;
    UPDATE source SET value = value + 1 WHERE id % 50 = 0;

    CREATE TABLE truth AS
    SELECT r.name, r.region AS shape, inside.*, NULL::text AS fault
    FROM regions r,
         LATERAL (SELECT coalesce(array_agg(value ORDER BY value), '{}') AS exact,
                         coalesce(array_agg(DISTINCT sqm_cell(ST_Transform(geom::geometry, srid), cell_size)), '{}') AS cells
                  FROM source WHERE ST_Intersects(r.region, moved(geom::geometry, ST_SRID(r.region)))) inside
    WHERE r.place = trial.place;
    UPDATE truth SET fault = concat(
        'query: ' || nullif(sqm_count(sqm_region_sketch('s', shape, '(,)')), cardinality(exact)),
        'query: ' || oracle.fault(sqm_region_sketch('s', shape, '(,)'), exact, 0.01),
        'monitor: ' || oracle.fault(sqm_monitor_sketch(name, '(,)'), exact, 0.01),
        CASE WHEN NOT cells <@ ARRAY(SELECT cell FROM sqm_heatmap('s', '(,)', 0.5, shape)) THEN 'heat map' END);

    PERFORM sqm_seal('s', '2024-01-02');
    RETURN QUERY
    SELECT name, cardinality(exact),
           round(coalesce((sqm_inspect(sketch) ->> 'extra')::numeric + (sqm_inspect(sketch) ->> 'missing')::numeric, 0)
                 / (SELECT count(*) FROM source), 1),
           coalesce(nullif(concat(fault, 'sealed query: ' || oracle.fault(sketch, exact),
               'sealed monitor: ' || oracle.fault(sqm_monitor_sketch(name, '(,)'), exact, 0.01)), ''), 'none')
    FROM truth, sqm_region_sketch('s', shape, '(,)') sketch ORDER BY name COLLATE "C";
    PERFORM sqm_drop_monitor(name) FROM truth;
    PERFORM sqm_drop_stream('s');
    DROP TABLE source, points, truth;
END $$;

-- Across 180 degrees.
INSERT INTO regions VALUES
    ('fiji', 'square', ST_Expand(ST_Transform(ST_Point(180, -17, 4326), 3460), 30000)),
    ('fiji', 'split', 'SRID=4326;MULTIPOLYGON(((179.5 -17.5, 180 -17.5, 180 -16.6, 179.5 -17.5)),
                                              ((-180 -17.5, -179.4 -17, -180 -16.6, -180 -17.5)))'),
    ('fiji', 'past 180', ST_MakeEnvelope(179.5, -17.5, 180.5, -16.5, 4326)),
    ('fiji', 'world', ST_MakeEnvelope(-180, -90, 180, 90, 4326)),
    ('fiji', 'last tile', ST_TileEnvelope(9, 511, 280));
SELECT * FROM trial('fiji', 'SELECT * FROM scattered(600, 179, -18, 181, -16) UNION ALL
                             SELECT * FROM scattered(200, -180, -17.2, 180, -16.8)', 'geometry(Point, 4326)', 0.05, 4326);
SELECT * FROM trial('fiji', 'SELECT * FROM scattered(600, 179, -18, 181, -16)', 'geography', 5000, 3460);

-- Longitudes from 0 to 360, on a grid that keeps them and on one that does not.
\set shifted 'SELECT id, ts, ST_ShiftLongitude(geom) AS geom, value FROM scattered(600, 179, -18, 181, -16)'
SELECT * FROM trial('fiji', :'shifted', 'geometry(Point, 4326)', 0.05, 4326);
DELETE FROM regions WHERE name IN ('split', 'world');
SELECT * FROM trial('fiji', :'shifted', 'geometry(Point, 4326)', 5000, 3460);

-- As large as the world, beyond a projection's area of use, and with long edges that curve in the grid.
INSERT INTO regions VALUES
    ('texas', 'world', ST_MakeEnvelope(-180, -90, 180, 90, 4326)),
    ('texas', 'tile 0', ST_TileEnvelope(0, 0, 0)),
    ('texas', 'north', ST_MakeEnvelope(-180, 30.3, 180, 90, 4326)),
    ('texas', 'wedge', 'SRID=4326;POLYGON((-140 0, -56 60, 100 -40, -140 0))'),
    ('texas', 'asia', ST_MakeEnvelope(60, 0, 120, 60, 4326)),
    ('texas', 'other datum', ST_Buffer(ST_Transform(ST_Point(-98, 30, 4326), 4267), 0.5)),
    ('texas', 'other zone', ST_MakeEnvelope(0, 0, 1e6, 9e6, 32645));
SELECT * FROM trial('texas', 'SELECT * FROM scattered(600, -99, 29, -97, 31)', 'geometry(Point, 4326)', 2000, 32614);
SELECT * FROM trial('texas', 'SELECT id, ts, ST_Transform(geom, (ARRAY[4326, 3857, 32614])[1 + id % 3]) AS geom, value
                              FROM scattered(600, -99, 29, -97, 31)', 'geometry', 10, 32614);

-- Between two systems in degrees, where no coordinate is too large to transform.
INSERT INTO regions VALUES ('pacific', 'box', ST_MakeEnvelope(-173.5, -46.5, -172.6, -45.2, 4269));
SELECT cell_size, faults, readings
FROM unnest('{0.0013,0.02,0.036,0.11,0.3}'::float8[]) cell_size,
     trial('pacific', 'SELECT * FROM scattered(100, -174, -47, -172, -45)', 'geometry(Point, 4326)', cell_size, 4326);

-- At a pole.
INSERT INTO regions VALUES
    ('pole', 'cap', ST_MakeEnvelope(-180, -90, 180, -89, 4326)),
    ('pole', 'sector', ST_MakeEnvelope(100, -90, 180, -80, 4326)),
    ('pole', 'square', ST_MakeEnvelope(-50000, -80000, 120000, 60000, 3031));
\set polar 'SELECT * FROM scattered(600, -180, -90, 180, -88) UNION ALL SELECT 1, ''2024-01-01'', ST_Point(0, -90, 4326), 5'
SELECT * FROM trial('pole', :'polar', 'geometry(Point, 4326)', 0.1, 4326);
SELECT * FROM trial('pole', :'polar', 'geometry(Point, 4326)', 7000, 3031);

-- Readings all over the world. Many cannot be transformed to a UTM zone, and so are outside.
INSERT INTO regions VALUES
    ('earth', 'zone', ST_MakeEnvelope(-1e6, 0, 2e6, 6e6, 32614)),
    ('earth', 'beyond the zone', ST_MakeEnvelope(-1e8, -1e8, 1e8, 1e6, 32614)),
    ('earth', 'tile 0', ST_TileEnvelope(0, 0, 0)),
    ('earth', 'arctic', ST_Buffer(ST_Point(0, 0, 3413), 4e6)),
    ('earth', 'one point', ST_Transform((SELECT geom FROM scattered(1, -180, -89, 180, 89)), 3857));
SELECT * FROM trial('earth', 'SELECT * FROM scattered(600, -180, -89, 180, 89)', 'geometry(Point, 4326)', 1, 4326);
SELECT * FROM trial('earth', 'SELECT * FROM scattered(600, -180, -89, 180, 89)', 'geometry(Point, 4326)', 30, 4326);

-- A point on the edge is judged where it was, not where the grid would put it back.
CREATE TABLE edge AS
SELECT id, ts, ST_Point(ST_X(geom), 30.1, 4326)::geometry(Point, 4326) AS geom, value
FROM scattered(200, -99, 29, -97, 31);
SELECT sqm_create_stream('edge', 250, '1 hour', 'edge', srid => 32614);
SELECT sqm_count(sqm_region_sketch('edge', region, '(,)'))
FROM unnest(ARRAY[ST_MakeEnvelope(-100, 30.1, -96, 31, 4326), ST_MakeEnvelope(-100, 29, -96, 30.1, 4326),
                  'SRID=4326;LINESTRING(-100 30.1, -96 30.1)']) region;

-- A projected grid cannot tell 263 degrees from -97. A region that does not reach 263 holds both.
UPDATE edge SET geom = ST_ShiftLongitude(geom) WHERE id <= 50;
SELECT west, sqm_count(sqm_region_sketch('edge', ST_MakeEnvelope(west, south, west + 4, 31, 4326), '(,)'))
FROM unnest('{-100,260}'::int[]) west, unnest('{29,30.1}'::float8[]) south ORDER BY west;
UPDATE edge SET geom = ST_Translate(geom, -360, 0) WHERE id <= 50;

-- A region without an SRID is in the grid's.
SELECT readings FROM sqm_query('edge', ST_MakeEnvelope(-100, 29, -96, 31), '(,)', '{0.5}');
SELECT readings FROM sqm_query('edge', ST_MakeEnvelope(0, 3e6, 1e6, 4e6), '(,)', '{0.5}');
SELECT sqm_create_stream('degrees', 0.1, '1 hour', 'edge');
SELECT readings FROM sqm_query('degrees', ST_MakeEnvelope(-100, 29, -96, 31), '(,)', '{0.5}');
SELECT readings FROM sqm_query('degrees', ST_MakeEnvelope(0, 3e6, 1e6, 4e6), '(,)', '{0.5}');

-- Ingested readings are in the grid's SRID.
SELECT sqm_create_stream('fed', 1000, '1 hour', srid => 32614);
SELECT sqm_create_monitor('fed_north', 'fed', region, '1 hour') FROM regions WHERE name = 'north';
CREATE TABLE fed AS SELECT ts, ST_Transform(geom, 32614) AS geom, value FROM scattered(2000, -99, 30.2, -97, 30.4);
SELECT sqm_ingest('fed', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value)) FROM fed;
SELECT oracle.judge(sqm_monitor_sketch('fed_north', '(,)'), exact),
       oracle.judge(sqm_region_sketch('fed', region, '(,)'), exact, 0.1)
FROM regions, LATERAL (SELECT array_agg(value ORDER BY value) AS exact FROM fed
                       WHERE ST_Intersects(region, ST_Transform(geom, 4326))) inside
WHERE name = 'north';
SELECT oracle.refusal($$ SELECT sqm_create_monitor('lost', 'fed', ST_Point(1, 1, 99999), '1 hour') $$) ~
       '^42704 cannot transform from SRID 32614 to SRID 99999';

-- A stream made on an empty column with no SRID takes coordinates as they are.
CREATE TABLE untyped (id int, ts timestamptz, geom geometry, value float8);
SELECT sqm_create_stream('untyped', 0.1, '1 hour', 'untyped');
SELECT sqm_create_monitor('too_soon', 'untyped', ST_TileEnvelope(1, 0, 0), '1 hour');
INSERT INTO untyped TABLE edge;
SELECT readings FROM sqm_query('untyped', ST_MakeEnvelope(-100, 29, -96, 31, 4326), '(,)', '{0.5}');
SELECT DISTINCT oracle.refusal(statement) FROM unnest(ARRAY[
    $$ SELECT sqm_query('untyped', ST_TileEnvelope(1, 0, 0), '(,)') $$,
    $$ SELECT sqm_heatmap('untyped', '(,)', 0.5, ST_TileEnvelope(1, 0, 0)) $$,
    $$ SELECT sqm_create_monitor('later', 'untyped', ST_TileEnvelope(1, 0, 0), '1 hour') $$,
    $$ SELECT sqm_monitor_sketch('too_soon', '(,)') $$]) statement;
SELECT sqm_seal('untyped', '2024-01-02');
TRUNCATE untyped;
SELECT readings FROM sqm_query('untyped', ST_TileEnvelope(1, 0, 0), '(,)', '{0.5}');

-- While a monitor's projection is gone, writes go on and reads are refused. Then nothing is lost.
INSERT INTO spatial_ref_sys (srid, proj4text) SELECT 990001, proj4text FROM spatial_ref_sys WHERE srid = 32614;
SELECT sqm_create_monitor('own', 'degrees', ST_MakeEnvelope(0, 3e6, 6e5, 4e6, 990001), '1 hour');
SELECT sqm_seal('degrees', '2024-01-01 01:00');
DELETE FROM spatial_ref_sys WHERE srid = 990001;
\c
\set VERBOSITY sqlstate
INSERT INTO edge SELECT id, ts, geom, value + 1 FROM edge WHERE ts >= '2024-01-01 01:00Z';
INSERT INTO edge VALUES (0, '2024-01-01 00:30Z', ST_Point(-98.5, 30.1, 4326), 1);
SELECT sqm_monitor_sketch('own', '(,)');
CALL sqm_maintain('degrees');
INSERT INTO spatial_ref_sys (srid, proj4text) SELECT 990001, proj4text FROM spatial_ref_sys WHERE srid = 32614;
CALL sqm_maintain('degrees');
SELECT oracle.judge(sketch, ARRAY(SELECT value FROM edge WHERE ts <@ during AND ST_Intersects(region, ST_Transform(geom, 990001))
                                  ORDER BY value), 1), sqm_inspect(sketch) ->> 'missing'
FROM sqm_monitors, unnest(ARRAY[oracle.hours(0, 1), oracle.hours(1, 4)]) during, sqm_monitor_sketch(name, during) sketch
WHERE name = 'own';

-- From ITRF to a datum that drifts with its plate, PostGIS puts a line's vertex 120 m from where it
-- puts a point. However a row comes in, it must be in the point's cell, where a delete looks for it.
CREATE TABLE drifting (id int, ts timestamptz, geom geometry(Point, 9000), value float8);
CREATE VIEW melbourne AS SELECT id, ts, ST_SetSRID(geom, 9000), value FROM scattered(300, 144.9, -37.9, 145, -37.8);
INSERT INTO drifting SELECT * FROM melbourne WHERE id <= 100;
SELECT sqm_create_stream('drifting', 100, '4 hours', 'drifting', srid => 7855);
INSERT INTO drifting SELECT * FROM melbourne WHERE id > 100;
DELETE FROM drifting WHERE id % 10 = 0;
CREATE VIEW misplaced AS
SELECT count(*) AS cells, count(*) FILTER (WHERE readings IS DISTINCT FROM exact) AS misplaced
FROM sqm_heatmap('drifting', '(,)', 0.5)
FULL JOIN (SELECT sqm_cell(ST_Transform(geom, 7855), 100) AS cell, count(*) AS exact FROM drifting GROUP BY 1) e USING (cell);
SELECT cells > 200, misplaced FROM misplaced;
CALL sqm_maintain('drifting');
SELECT cells > 200, misplaced FROM misplaced;

-- A geocentric point names no place without its Z.
CREATE TABLE orbit (id int, ts timestamptz, geom geometry(PointZ, 4978), value float8);
CREATE VIEW fixes AS SELECT id, ts, ST_Transform(ST_Force3D(geom, 800), 4978), value FROM scattered(300, 9, 48, 10, 49);
INSERT INTO orbit SELECT * FROM fixes WHERE id <= 100;
SELECT sqm_create_stream('orbit', 5000, '4 hours', 'orbit', srid => 32632);
INSERT INTO orbit SELECT * FROM fixes WHERE id > 100;
DELETE FROM orbit WHERE id % 10 = 0;
CREATE VIEW in_orbit AS
SELECT oracle.judge(sqm_region_sketch('orbit', region, '(,)'),
                    ARRAY(SELECT value FROM orbit WHERE ST_Intersects(region, ST_Transform(geom, ST_SRID(region))) ORDER BY value))
FROM unnest(ARRAY[ST_Buffer(ST_Point(9.5, 48.5, 4326), 0.3), ST_Buffer(ST_Point(530000, 5370000, 32632), 30000)]) region;
TABLE in_orbit;
CALL sqm_maintain('orbit');
TABLE in_orbit;

-- At 49.79 degrees PROJ changes its way to the British grid, and both sides land on each other.
INSERT INTO regions
SELECT 'seam', 'north of ' || y, ST_MakeEnvelope(-6.852, y, -6.848, 49.8, 4326) FROM generate_series(49.7885, 49.7915, 0.0005) y;
SELECT region, readings, faults FROM trial('seam', 'SELECT * FROM scattered(2000, -6.853, 49.787, -6.847, 49.793)', 'geometry(Point, 4326)', 20, 27700);

-- The same once the table has gone, and with it the SRID that its points had.
CREATE TABLE seam_truth AS SELECT * FROM scattered(2000, -6.853, 49.787, -6.847, 49.793);
CREATE TABLE seam AS SELECT ts, geom::geometry(Point, 4326), value FROM seam_truth;
SELECT sqm_create_stream('seam', 20, '4 hours', 'seam', srid => 27700), sqm_set_detail('seam', '1000 years');
SELECT sqm_seal('seam', '2024-01-02');
SET client_min_messages = error;
DROP TABLE seam CASCADE;
RESET client_min_messages;
SELECT oracle.judge(sqm_region_sketch('seam_detached', region, '(,)'),
                    ARRAY(SELECT value FROM seam_truth WHERE ST_Intersects(region, geom) ORDER BY value))
FROM regions WHERE place = 'seam' ORDER BY name;
SELECT count(*) FILTER (WHERE sketched <> exact) AS wrong, min(exact) > 100
FROM generate_series(49.786, 49.794, 0.001) y,
     LATERAL (SELECT ST_Point(-6.85, y)::geography, 150 + abs(y - 49.79) * 111000) circle(near, distance),
     LATERAL (SELECT sqm_count(sketch) FROM sqm_sketches('seam_detached', near => near, distance => distance)) s(sketched),
     LATERAL (SELECT count(*) FROM seam_truth WHERE ST_DWithin(geom::geography, near, distance)) e(exact);
