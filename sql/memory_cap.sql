-- Samples, maps and groups of any size, in a backend that may use only 256 MB.
SET client_min_messages = warning;
SET maintenance_work_mem = '32MB';
SET max_parallel_workers_per_gather = 0;
SELECT format('prlimit --pid %s --data=%s', pg_backend_pid(), 256 << 20) AS cap \gset
COPY (SELECT WHERE false) TO PROGRAM :'cap';
\set VERBOSITY sqlstate
SELECT cardinality(array_fill(0.5::float8, '{34000000}')) AS beyond_the_cap;
\set VERBOSITY terse

SELECT sqm_count(s), abs(sqm_quantile(s, 0.5) - 17e6) <= 34e6 * sqm_error(s, 0.5) AS error_holds, sqm_error(s, 0.5) <= 0.01 AS tight
FROM (SELECT sqm_sample_agg(n, 9e18::bigint) AS s FROM (SELECT generate_series(1, 34000000) n) many) sampled;

-- Cell n has the values n and n + 1, in two windows, which are read far apart.
SELECT FROM sqm_create_stream('sparse', 1, '1 hour');
SELECT sum(taken) FROM (
    SELECT sqm_ingest('sparse', array_agg('2025-01-01Z'::timestamptz + hour * interval '1 hour'),
                      array_agg((n / 1000 - 300)::float8), array_agg((n % 1000 - 500)::float8), array_agg((n + hour)::float8)) AS taken
    FROM generate_series(0, 1) hour, generate_series(0, 599999) n GROUP BY hour) batches;
SELECT count(*) AS cells,
       count(*) FILTER (WHERE readings = 2 AND error = 0 AND value = position
                          AND cell = sqm_cell((position - 1) / 1000 - 300, (position - 1) % 1000 - 500, 1)) AS right_and_in_order
FROM sqm_heatmap('sparse', '(,)', 1) WITH ORDINALITY map(cell, geom, value, readings, error, position);

-- The same for groups, one of which has no label.
CREATE TABLE readings (ts timestamptz, geom geometry(Point), value float8, label text);
SELECT FROM sqm_create_stream('labelled', 1, '1 hour', 'readings', measures => '{value}', dimensions => '{label}');
INSERT INTO readings
SELECT '2025-01-01Z'::timestamptz + hour * interval '1 hour', 'POINT(0 0)', n + hour, nullif(n, 0)
FROM generate_series(0, 1) hour, generate_series(0, 349999) n ORDER BY hour;
SELECT count(*) AS groups,
       count(*) FILTER (WHERE sqm_count(sketch) = 2 AND sqm_quantile(sketch, 0) = coalesce((key ->> 'label')::int, 0)) AS right
FROM sqm_sketches('labelled', group_by => '{label}');

SELECT sqm_drop_stream('sparse'), sqm_drop_stream('labelled');
