-- Readings on, beside and level with a region's vertices and edges, against ST_Intersects.
SELECT setseed(0.5);
CREATE TABLE shapes (name text, shape geometry);
INSERT INTO shapes VALUES
    ('holes', 'POLYGON((0.5 0.5, 12.5 0.7, 12.1 12.5, 0.3 12.2, 0.5 0.5),
                       (2.5 2.5, 7.4 2.6, 7.5 7.7, 2.5 2.5), (9.2 9.2, 9.4 9.2, 9.3 9.4, 9.2 9.2))'),
    ('hole at the first vertex', 'POLYGON((0 0, 9 1, 8 9, 1 8, 0 0), (0 0, 3 5, 5 3, 0 0))'),
    ('repeated vertices', 'POLYGON((0 0, 0 0, 9 1, 9 1, 9 1, 4 4, 1 8, 0 0, 0 0))'),
    ('stairs', 'POLYGON((0 0, 8 0, 8 2.5, 6 2.5, 6 4, 4 4, 4 8, 0 8, 0 0))'),
    ('sliver', 'POLYGON((0.1 0.3, 11.7 7.9, 11.7 7.9000001, 0.1 0.3))'),
    ('island in a lake', 'MULTIPOLYGON(((0 0, 12 1, 11 12, 1 11, 0 0), (2 2, 10 3, 9 10, 3 9, 2 2)),
                                       ((4 4, 8 5, 6 8, 4 4)), ((12 1, 13 0, 13 3, 12 1)))'),
    ('many vertices', (SELECT ST_MakePolygon(ST_MakeLine(ST_Point(6 + r * cosd(a), 6 + r * sind(a)) ORDER BY i))
                       FROM generate_series(0, 300) i, LATERAL (SELECT i % 300 * 1.2, 5 + i % 3 * 0.3) polar(a, r))),
    ('arcs', 'CURVEPOLYGON(CIRCULARSTRING(0.3 0.4, 9.6 0.4, 0.3 0.4))'),
    ('closed line', 'LINESTRING(0.5 0.5, 4.5 0.5, 4.5 4.5, 1 8, 0.5 0.5)'),
    ('points', 'MULTIPOINT(0.5 0.5, 3 4, 3 4, 7.5 2)'),
    ('line and empty polygon', 'GEOMETRYCOLLECTION(POLYGON EMPTY, LINESTRING(1 1, 9 2, 5 8, 1 1))'),
    ('one polygon collected', 'GEOMETRYCOLLECTION(POLYGON((0.5 0.5, 6.2 0.6, 2.5 6.1, 0.5 0.5)))'),
    ('overlapping polygons', 'GEOMETRYCOLLECTION(POLYGON((0 0, 8 1, 7 8, 0 0)), POLYGON((3 1, 11 2, 6 9, 3 1)))');

-- Each also as it might be in degrees, where little is exact.
CREATE TABLE placed AS
SELECT name, ST_Affine(shape, scale, 0, 0, scale, x, y) AS region
FROM shapes, (VALUES (1, 0, 0), (0.0025, -97.74, 30.27)) place(scale, x, y);

CREATE TABLE probes AS
WITH vertices AS (
    SELECT geom AS start, coalesce(lead(geom) OVER (PARTITION BY region ORDER BY path), geom) AS stop,
           ST_XMax(region) - ST_XMin(region) AS width
    FROM placed, ST_DumpPoints(ST_CurveToLine(region)))
SELECT timestamptz '2024-01-01' AS ts, random() AS value,
       ST_Point((ST_X(start) + along * (ST_X(stop) - ST_X(start)) + aside * width * (random() - 0.5)) * (1 + nudge),
                ST_Y(start) + along * (ST_Y(stop) - ST_Y(start))) AS geom
FROM vertices, (VALUES (0, 0), (0, 1), (0.5, 0), (0.3, 0), (0.7, 1e-12)) spot(along, aside),
     unnest('{0, -2e-16, 2e-16}'::float8[]) nudge;
SELECT FROM sqm_create_stream('probes', 1, '1 hour', 'probes');

-- GEOS cannot take overlapping polygons together.
SELECT name, min(exact) > 0 AS has_readings, sum(abs(counted - exact)) AS miscounted
FROM (SELECT name, sqm_count(sqm_region_sketch('probes', region, '(,)')) AS counted,
             (SELECT count(*) FROM probes
              WHERE CASE WHEN name = 'overlapping polygons'
                         THEN ST_Intersects(ST_GeometryN(region, 1), ST_ForceCollection(geom))
                              OR ST_Intersects(ST_GeometryN(region, 2), ST_ForceCollection(geom))
                         ELSE ST_Intersects(region, geom) END) AS exact
      FROM placed) counts
GROUP BY name ORDER BY name COLLATE "C";
SELECT FROM sqm_drop_stream('probes');
