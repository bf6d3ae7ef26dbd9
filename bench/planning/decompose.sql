CREATE TABLE policies AS
SELECT * FROM unnest('{least_error, paper, include_all, exclude_all}'::text[])
    WITH ORDINALITY AS p(policy, position);
CREATE TABLE grids AS
SELECT size, array_agg(sqm_cell(x, y, 1)) AS cells,
       array_agg(floor(size * size * (0.2 + 1.8 * pg_temp.noise(x, y)))) AS volumes
FROM unnest('{1000, 250, 50}'::int[]) size,
     generate_series(0, 5000 / size - 1) x, generate_series(0, 5000 / size - 1) y
GROUP BY size;
CREATE TABLE boxes AS
SELECT ST_Envelope(ST_Collect(ST_Point(5000 * pg_temp.noise(n, corner), 5000 * pg_temp.noise(n, -corner)))) AS box
FROM generate_series(1, 2 * :trials) n, generate_series(1, 2) corner GROUP BY n;

-- A strip three cells high, whose outer rows are border.
CREATE TABLE strip AS
SELECT ST_MakeEnvelope(-1, 0.5, :border_cells, 2.5) AS region, array_agg(sqm_cell(x, y, 1)) AS cells,
       array_agg(floor(10 ^ (5 * pg_temp.noise(x, y)))) AS volumes
FROM generate_series(0, :border_cells / 2 - 1) x, generate_series(0, 2) y;
SELECT array_agg(ARRAY[policy, format(
           'SELECT count(*) FROM strip, sqm_decompose(region, 1, cells, volumes, policy => %L)', policy)])
       AS contestants
FROM policies \gset
CALL bench.race(:'contestants');

\echo 'Median proved error of random boxes in 5 km, by cell size; time for' :border_cells 'border cells'
SELECT policy, max(median) FILTER (WHERE size = 1000) AS "1 km",
       max(median) FILTER (WHERE size = 250) AS "250 m", max(median) FILTER (WHERE size = 50) AS "50 m",
       fixed(bench.ms(policy), 1) AS planning_ms
FROM (SELECT position, policy, size, fixed(percentile_cont(0.5) WITHIN GROUP (ORDER BY error), 3) AS median
      FROM policies, grids, boxes,
           LATERAL (SELECT error FROM sqm_decompose(box, size, cells, volumes, 0.01, policy) LIMIT 1) d
      GROUP BY position, policy, size) medians
GROUP BY position, policy ORDER BY position;
