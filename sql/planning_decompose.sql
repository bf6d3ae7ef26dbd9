-- Decomposition, against PostGIS's areas, the formulas in plain SQL and brute force.
\set ECHO none
\i test/helpers.sql
\set ECHO all

CREATE TABLE grid AS
SELECT sqm_cell(i, j, 1) AS cell, geom, floor(100 + 900 * pg_temp.noise(i, j)) AS volume
FROM ST_SquareGrid(10, ST_MakeEnvelope(-60, -60, 99, 99));
CREATE TABLE regions (name text, region geometry);
INSERT INTO regions VALUES
    ('box', ST_MakeEnvelope(3, 4, 38, 27)),
    ('circle', ST_Buffer(ST_Point(11, 7), 52.5)),
    ('hole that turns like its shell',
     'POLYGON((-45 -43, 88 -31, 81 92, -38 77, -45 -43), (2 3, 47 8, 21 44, 2 3))'),
    ('islands that turn opposite ways',
     'MULTIPOLYGON(((1 2, 57 3, 4 55, 1 2)), ((59 4, 5 58, 62 63, 59 4)))'),
    ('with a line', 'GEOMETRYCOLLECTION(POLYGON((1 2, 57 3, 4 55, 1 2)), LINESTRING(-31 -5, 44 -18))'),
    ('within a cell', ST_MakeEnvelope(1, 1, 3, 3));
CREATE VIEW choices AS
SELECT name, region, policy, d.*, geom, volume
FROM regions, unnest('{least_error, paper, include_all, exclude_all}'::text[]) policy,
     (SELECT array_agg(cell) AS cells, array_agg(volume) AS volumes FROM grid) g,
     sqm_decompose(region, 10, cells, volumes, 0.02, policy) d
JOIN grid USING (cell);

-- The rows are the cells that the region touches, and covered ones are always included.
SELECT name, count(*) AS cells, count(*) FILTER (WHERE covered) AS covered,
       count(*) = (SELECT count(*) FROM grid g WHERE ST_Intersects(region, g.geom)) AS all_found,
       bool_and(covered = ST_CoveredBy(geom, ST_CollectionExtract(region, 3))) AS covered_truly,
       bool_and(included = covered) AS only_covered_included
FROM choices WHERE policy = 'exclude_all' GROUP BY name, region ORDER BY name;

-- Every policy reports the certificate of its choice, and least_error's is least.
SELECT name, policy, round(error::numeric, 4) AS error,
       abs(error - CASE WHEN extra >= held THEN 1
                        ELSE least(1, 0.02 + greatest(extra / held, missing / (held - extra + missing))
                                      + 1 / (held - extra)) END) < 1e-15 AS is_certificate,
       error = min(error) OVER (PARTITION BY name) AS is_least, extra > 0 AS includes, missing > 0 AS excludes
FROM (SELECT name, policy, error, sum(volume * included::int) AS held,
             sum(volume * (included AND NOT covered)::int) AS extra,
             sum(volume * (NOT included)::int) AS missing
      FROM choices GROUP BY name, policy, error) totals
ORDER BY name, policy;

-- No choice among the box's ten border cells is better.
WITH box AS (SELECT * FROM choices WHERE name = 'box' AND policy = 'least_error'),
     border AS (SELECT volume, included, (row_number() OVER ())::int - 1 AS bit FROM box WHERE NOT covered)
SELECT (SELECT greatest(sum(volume * included::int), sum(volume * (NOT included)::int)) FROM border) AS chosen,
       min(doubtful) AS best
FROM (SELECT greatest(sum(volume * (choice >> bit & 1)), sum(volume * (~choice >> bit & 1))) AS doubtful
      FROM generate_series(0, 1023) choice, border GROUP BY choice) all_choices;

-- The paper includes a cell when Eq. 9 is below Eq. 10.
SELECT name, count(*) AS border_cells, count(*) FILTER (WHERE included) AS included,
       bool_and(included = ((0.02 * in_region + volume - relevant) / (in_region + volume - relevant)
                            < (0.02 * (in_region - relevant) + relevant) / in_region)) AS by_the_paper
FROM (SELECT *, sum(relevant) OVER (PARTITION BY name) AS in_region
      FROM choices, LATERAL (SELECT volume * ST_Area(ST_Intersection(region, geom)) / 100 AS relevant) r
      WHERE policy = 'paper') cells
WHERE NOT covered GROUP BY name ORDER BY name;

-- A border with no volume costs nothing, and cells outside have no row.
SELECT * FROM sqm_decompose(ST_MakeEnvelope(-1, -1, 15, 15), 10, '{0, 1, 2}', '{50, 0, 70}');
SELECT * FROM sqm_decompose(ST_MakeEnvelope(-1, -1, 15, 15), 10, '{0, 1}', '{0, 0}', policy => 'paper');
SELECT * FROM sqm_decompose(ST_MakeEnvelope(1, 1, 2, 2), 10,
                            '{-9223372036854775808, 9223372036854775807}', '{1, 1}');

-- Bad input.
\set box 'ST_MakeEnvelope(0, 0, 25, 25)'
SELECT sqm_decompose(NULL, 10, '{0}', '{1}');
SELECT sqm_decompose('POLYGON EMPTY', 10, '{0}', '{1}');
SELECT sqm_decompose(:box, 0, '{0}', '{1}');
SELECT sqm_decompose(:box, 10, '{}', '{}');
SELECT sqm_decompose(:box, 10, '{0, NULL}', '{1, 1}');
SELECT sqm_decompose(:box, 10, '{0, 0}', '{1, 1}');
SELECT sqm_decompose(:box, 10, '{0, 1}', '{1}');
SELECT sqm_decompose(:box, 10, '{0}', '{-1}');
SELECT sqm_decompose(:box, 10, '{0}', '{NaN}');
SELECT sqm_decompose(:box, 10, '{0}', '{1}', 0.6);
SELECT sqm_decompose(:box, 10, '{0}', '{1}', policy => 'some');
SELECT sqm_decompose(:box, 10, array_fill(0, '{1000001}'), '{1}');

DROP VIEW choices;
DROP TABLE grid, regions;
