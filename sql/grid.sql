-- Cells and windows, against ST_SquareGrid, floor() and date_bin().
\set ECHO none
\i test/helpers.sql
\set ECHO all

-- Each cell is drawn as ST_SquareGrid draws it, and has an id of its own.
SELECT size, count(*) AS cells, count(DISTINCT cell) AS ids,
       bool_and(ST_OrderingEquals(sqm_cell_geometry(cell, size, 3857), geom)) AS same_polygon
FROM unnest('{0.1, 0.0025, 1, 250, 1e7}'::float8[]) size,
     ST_SquareGrid(size, ST_MakeEnvelope(-5.5 * size, -5.5 * size, 5.5 * size, 5.5 * size, 3857)),
     sqm_cell(ST_Centroid(geom), size) cell
GROUP BY size ORDER BY size;

-- The id is column * 2^32 + row, for every kind of argument. Half of the points lie on grid lines.
SELECT count(*) AS points,
       bool_and(sqm_cell(x, y, 0.1) = id) AS xy,
       bool_and(sqm_cell(ST_Point(x, y), 0.1) = id) AS geometry,
       bool_and(sqm_cell(ST_MakePoint(x, y, 7, 8), 0.1) = id) AS with_z_and_m,
       bool_and(sqm_cell(ST_Point(x, y, 4326)::geography, 0.1) = id) AS geography
FROM generate_series(1, 4000) n,
     LATERAL (SELECT round((pg_temp.noise(n, 1) * 360 - 180)::numeric, 1 + n % 2 * 9)::float8,
                     round((pg_temp.noise(n, 2) * 180 - 90)::numeric, 1 + n % 2 * 9)::float8) p(x, y),
     LATERAL (SELECT floor(x / 0.1)::bigint * 4294967296 + floor(y / 0.1)::bigint) expected(id);

-- Cells are half-open, down to the least number, and reach 2^31 - 1 cells from zero.
SELECT x, ST_AsText(sqm_cell_geometry(sqm_cell(x, x, 10), 10))
FROM unnest('{0, -0, -5e-324, 10, -10, 21474836479, -21474836470}'::float8[]) x;

SELECT sqm_cell('POINT(3 4)', 1) AS literal, sqm_cell('POINT EMPTY', 1) IS NULL AS empty,
       sqm_cell(NULL::geometry, 1) IS NULL AS null_point, sqm_cell(1, 1, NULL) IS NULL AS null_size;

SELECT sqm_cell(1, 1, 0);
\echo :LAST_ERROR_SQLSTATE
SELECT sqm_cell(1, 1, -1);
SELECT sqm_cell(ST_Point(1, 1), 'NaN');
SELECT sqm_cell(ST_Point(1, 1)::geography, 'Infinity');
SELECT sqm_cell('NaN', 1, 1);
SELECT sqm_cell(ST_Point(1, '-Infinity'), 1);
SELECT sqm_cell(2147483648, 0, 1);
SELECT sqm_cell(0, -2147483647.5, 1);
SELECT sqm_cell(1e308, 0, 1e-308);
SELECT sqm_cell(ST_MakeLine(ST_Point(0, 0), ST_Point(1, 1)), 1);
SELECT sqm_cell(ST_Multi(ST_Point(0, 0))::geography, 1);
SELECT sqm_cell_geometry(0, 0);
SELECT sqm_cell_geometry(2147483648, 1);
SELECT sqm_cell_geometry(9223372036854775807, 1);
SELECT sqm_cell_geometry(5, 1e308);
SELECT sqm_cell_geometry(0, 1, -5);

-- Windows, on both sides of 2000.
SET datestyle = ISO;
SET intervalstyle = postgres;
SET timezone = 'UTC';
SELECT width, bool_and(sqm_window(ts, width) = date_bin(width, ts, '2000-01-01Z')) AS as_date_bin,
       bool_and(sqm_window(sqm_window(ts, width), width) = sqm_window(ts, width)) AS holds_its_start,
       bool_and(sqm_window(sqm_window(ts, width) - interval '1 us', width) + width
                = sqm_window(ts, width)) AS follows_the_last
FROM unnest('{1 us, 7 s, 5 min, 1 day, 1 week 3 hours}'::interval[]) width,
     generate_series(1, 500) n,
     LATERAL (SELECT timestamptz '1950-01-01Z' + pg_temp.noise(n) * interval '900000 hours') t(ts)
GROUP BY width ORDER BY width;

-- The hour that Berlin's clocks repeat is two windows, and days start at midnight UTC.
SET timezone = 'Europe/Berlin';
SELECT ts, sqm_window(ts, '1 hour') AS hour, sqm_window(ts, '1 day') AS day
FROM unnest('{2025-10-26 00:30Z, 2025-10-26 01:30Z}'::timestamptz[]) ts;
SET timezone = 'UTC';

SELECT sqm_window('2020-01-01Z', '0');
SELECT sqm_window('2020-01-01Z', '-1 hour');
SELECT sqm_window('2020-01-01Z', '1 month');
SELECT sqm_window('2020-01-01Z', '1 year');
SELECT sqm_window('2020-01-01Z', '2000000000 days');
SELECT sqm_window('infinity', '1 hour');
SELECT sqm_window('1999-01-01Z', '100000000 days');
