-- PostGIS and sqm each in a schema of its own, and replaced within one session.
SELECT sqm_cell(ST_Point(3, 4), 1), (SELECT count(*) FROM sqm_cover('POINT(3 4)', 1));

SET client_min_messages = warning;
DROP EXTENSION postgis CASCADE;
CREATE SCHEMA "Geo Tools";
CREATE SCHEMA "Quantile Tools";
SET search_path = '';
CREATE EXTENSION postgis SCHEMA "Geo Tools";
CREATE EXTENSION sqm SCHEMA "Quantile Tools";

-- A function of the same name on the path is not PostGIS's.
CREATE FUNCTION public.st_x("Geo Tools".geometry) RETURNS float8 RETURN 99;
SET search_path = public;
SELECT "Quantile Tools".sqm_cell("Geo Tools".ST_Point(3, 4), 1);
SET search_path = '';

SELECT "Quantile Tools".sqm_cell('POINT(3 4)', 1) AS literal,
       "Quantile Tools".sqm_cell('POINT(3 4)'::"Geo Tools".geography, 1) AS geography;
SELECT "Geo Tools".ST_AsEWKT("Quantile Tools".sqm_cell_geometry(cell, 1, 4326)), covered
FROM "Quantile Tools".sqm_cover('POLYGON((0 0, 1.5 0, 1.7 1.5, 0 1.5, 0 0))', 1) ORDER BY cell;
SELECT "Quantile Tools".sqm_window('2020-01-01 10:07Z', '5 min') = '2020-01-01 10:05Z' AS window;
