-- Covers, against ST_SquareGrid, ST_Covers and ST_Intersects.
CREATE TABLE regions (name text, region geometry, size float8);
INSERT INTO regions VALUES
    ('box', ST_MakeEnvelope(-2.5, -1.5, 7.25, 4.5), 1),
    ('box on grid lines', ST_MakeEnvelope(0, 0, 1000, 750, 3857), 250),
    ('box on rounded lines', ST_MakeEnvelope(0.3, -0.7, 1.7, 0.6), 0.1),
    ('L on grid lines', 'POLYGON((0 0, 8 0, 8 4, 4 4, 4 8, 0 8, 0 0))', 1),
    ('diagonal through corners', 'POLYGON((-0.7 -0.7, 0.9 -0.7, 0.9 0.9, -0.7 -0.7))', 0.1),
    ('circle', ST_Buffer(ST_Point(-97.74, 30.27, 4326), 0.0311, 16), 0.0025),
    ('holes', 'POLYGON((0.5 0.5, 12.5 0.7, 12.1 12.5, 0.3 12.2, 0.5 0.5),
                       (2.5 2.5, 7.4 2.6, 7.5 7.7, 2.5 2.5), (9.2 9.2, 9.4 9.2, 9.3 9.4, 9.2 9.2))', 1),
    ('islands', 'MULTIPOLYGON(((0.5 0.5, 5.2 0.6, 2.5 6.1, 0.5 0.5)),
                              ((-9.5 -9.5, -3.2 -8.6, -6.5 -2.3, -9.5 -9.5)))', 1),
    ('within a cell', 'POLYGON((0.1 0.1, 0.2 0.1, 0.2 0.3, 0.1 0.1))', 1),
    ('with z', 'POLYGON Z((0.5 0.5 1, 6.2 0.6 2, 2.5 6.1 3, 0.5 0.5 1))', 1),
    ('arcs', 'CURVEPOLYGON(CIRCULARSTRING(0.3 0.4, 9.6 0.4, 0.3 0.4))', 1),
    ('triangles', 'TIN(((0.5 0.5, 6.2 0.6, 2.5 6.1, 0.5 0.5)))', 1),
    ('line', 'LINESTRING(0.5 0.5, 7.3 4.1, 7.3 -3, 2.5 -3)', 1),
    ('closed line', 'LINESTRING(0.5 0.5, 4.5 0.5, 4.5 4.5, 0.5 4.5, 0.5 0.5)', 1),
    ('point on a corner', 'POINT(3 -4)', 1),
    ('points', 'MULTIPOINT(0.5 0.5, 3 4, -7.5 2)', 1),
    ('collection', 'GEOMETRYCOLLECTION(POINT EMPTY, POINT(-3.5 -3.5), LINESTRING(8.5 0.5, 9.5 7.2),
                    GEOMETRYCOLLECTION(POLYGON((0.5 0.5, 6.2 0.6, 2.5 6.1, 0.5 0.5))))', 1);

CREATE TABLE covers AS SELECT name, cell, covered FROM regions, sqm_cover(region, size);
CREATE TABLE squares AS
SELECT name, i, j, geom, sqm_cell(ST_Centroid(geom), size) AS cell
FROM regions, ST_SquareGrid(size, ST_Expand(region, 2 * size));

-- Every square that the region enters is listed, and none that it stays clear of.
-- Every square well within it is covered, and none that sticks out.
SELECT name, count(covered) AS cells, count(*) FILTER (WHERE covered) AS covered,
       count(*) FILTER (WHERE covered IS NULL AND ST_Intersects(region, smaller)) AS left_out,
       count(*) FILTER (WHERE covered IS NOT NULL AND NOT ST_Intersects(region, larger)) AS needless,
       count(*) FILTER (WHERE covered AND NOT ST_Covers(area, smaller)) AS wrongly_covered,
       count(*) FILTER (WHERE NOT covered AND ST_Covers(area, larger)) AS wrongly_border
FROM (SELECT *, ST_CollectionExtract(ST_ForceSFS(region), 3) AS area FROM regions OFFSET 0) r
JOIN squares USING (name) FULL JOIN covers USING (name, cell),
     ST_Expand(geom, -1e-9 * size) smaller, ST_Expand(geom, 1e-9 * size) larger
GROUP BY name ORDER BY name COLLATE "C";

SELECT count(*) - count(DISTINCT (name, cell)) AS repeated FROM covers;

-- Points on grid lines, and within rounding of them, go where ST_Intersects sends them.
WITH points AS MATERIALIZED (
    SELECT name, ST_Intersects(region, point) AS inside, sqm_cell(point, size) AS cell
    FROM regions JOIN squares USING (name),
         unnest('{0, -2e-16, 2e-16}'::float8[]) dx, unnest('{0, -2e-16, 2e-16}'::float8[]) dy,
         ST_Point(i * size * (1 + dx), j * size * (1 + dy), ST_SRID(region)) point)
SELECT count(*) FILTER (WHERE inside) > 5000 AND count(*) FILTER (WHERE NOT inside) > 5000 AS enough,
       count(*) FILTER (WHERE inside AND covered IS NULL) AS inside_but_unlisted,
       count(*) FILTER (WHERE covered AND NOT inside) AS covered_but_outside
FROM points LEFT JOIN covers USING (name, cell);

-- The polygons of a collection may overlap. Cell (4, 4) lies in both.
SELECT covered FROM sqm_cover(ST_ForceCollection(ST_Collect(ST_MakeEnvelope(0, 0, 7, 7),
                                                            ST_MakeEnvelope(2, 2, 9, 9))), 1)
WHERE cell = sqm_cell(4, 4, 1);

-- A polyhedral surface is its faces, alone or in a collection.
\set faces '((0.5 0.5, 6.2 0.6, 2.5 6.1, 0.5 0.5)), ((6.2 0.6, 8.5 7, 2.5 6.1, 6.2 0.6))'
SELECT form, count(*) AS cells, count(*) FILTER (WHERE covered) AS covered, sum(cell) AS ids
FROM unnest('{POLYHEDRALSURFACE(%s), GEOMETRYCOLLECTION(POLYHEDRALSURFACE(%s)), TIN(%s)}'::text[]) form,
     sqm_cover(format(form, :'faces')::geometry, 1)
GROUP BY form ORDER BY form;

-- What PostGIS stores but cannot work with is a bad argument, and no internal error.
CREATE FUNCTION pg_temp.refusal(region geometry) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqm_cover(region, 1);
    RETURN 'ACCEPTED';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || split_part(SQLERRM, ':', 1);
END $$;
SELECT what, pg_temp.refusal(region) FROM (VALUES
    ('an upright face', 'POLYHEDRALSURFACE Z(((0 0 0, 4 0 0, 4 0 1, 0 0 0)))'::geometry),
    ('an empty arc', 'CIRCULARSTRING EMPTY'),
    ('an empty curved polygon', 'MULTISURFACE(CURVEPOLYGON EMPTY)'),
    ('an arc of one point', 'CIRCULARSTRING(0 0, 0 0, 0 0)'),
    ('an open ring', ST_GeomFromGeoJSON('{"type": "Polygon", "coordinates": [[[0,0], [4,0], [4,4], [0,4]]]}')),
    ('a line of one point', ST_GeomFromGeoJSON('{"type": "LineString", "coordinates": [[0,0]]}'))) odd(what, region);

-- The cost follows the cells listed, not the extent.
SELECT ST_AsText(sqm_cell_geometry(cell, 1)), covered
FROM sqm_cover('MULTIPOINT(-2147483647 -2147483647, 2147483647.5 2147483647.5)', 1) ORDER BY cell;

SELECT count(*) FROM sqm_cover(NULL, 1);
SELECT sqm_cover('POINT(0 0)', 0);
SELECT sqm_cover('POINT(0 0)', 'NaN');
SELECT sqm_cover('POLYGON EMPTY', 1);
SELECT sqm_cover('GEOMETRYCOLLECTION(POINT EMPTY)', 1);
SELECT sqm_cover(ST_MakeLine(ST_Point(0, 0), ST_Point('Infinity', 1)), 1);
SELECT sqm_cover(ST_Point('NaN', 1), 1);
SELECT sqm_cover('POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))', 1);
SELECT sqm_cover('POINT(1e300 0)', 1);
SELECT sqm_cover(ST_MakeEnvelope(0, 0, 3999.5, 2500.5), 1);
\echo :LAST_ERROR_SQLSTATE
SELECT sqm_cover(ST_Buffer(ST_Point(0, 0), 1e9, 64), 1);
SELECT sqm_cover('LINESTRING(0 0, 1e9 1e9)', 1);

SET statement_timeout = '20ms';
SELECT count(*) FROM sqm_cover('LINESTRING(0 0, 4000000 4000001)', 1);
