-- sqm_sample_agg.
\set ECHO none
\i test/helpers.sql
\set ECHO all
\set VERBOSITY terse

CREATE TABLE readings AS
SELECT i, i / 1000.0 + pg_temp.noise(i) AS value FROM generate_series(1, 20000) i;

-- With nothing shed, the sketch is the unsampled one.
SELECT sqm_sample_agg(value, 20000)::text = sqm_agg(value)::text AS just_enough,
       sqm_sample_agg(value, 9223372036854775807, 0.001, 7)::text = sqm_agg(value, 0.001)::text AS ample
FROM readings;

-- 3,000 of 20,000: 2,000 weigh 7 and 1,000 weigh 6, so the variance is 134,000.
CREATE TABLE sampled AS SELECT sqm_sample_agg(value, 3000, 0.001, 1) AS sketch FROM readings;
SELECT sqm_count(sketch), (sqm_inspect(sketch) ->> 'variance')::float8 AS variance,
       sqm_error(sketch, 0.5) - sqrt(ln(200) * 134000 / 2) / 20000 BETWEEN 0 AND 0.0011 AS hoeffding,
       sqm_error(sketch, 0.5, 0.9) < sqm_error(sketch, 0.5, 0.999) AS confidence_counts
FROM sampled;

-- The extremes may have been shed, so the sample does not bound them.
SELECT (sqm_quantile_bounds(sketch, 0)).low, (sqm_quantile_bounds(sketch, 1)).high FROM sampled;

-- It merges with a sketch that was not sampled.
SELECT sqm_count(merged), (sqm_inspect(merged) ->> 'variance')::float8 AS variance
FROM (SELECT sketch || sqm_from_array('{1,2,3}') AS merged FROM sampled) m;

-- A seed repeats. Without one, each sample is fresh.
SELECT seed, (SELECT sqm_sample_agg(value, 3000, 0.001, seed)::text FROM readings) = sketch::text AS same
FROM sampled, generate_series(1, 2) seed;
SELECT count(DISTINCT sketch::text)
FROM (SELECT sqm_sample_agg(value, 20) AS sketch FROM readings, generate_series(1, 5) copy GROUP BY copy) s;

-- Groups that share a seed must not keep the same positions, or merging would not help:
-- 200 groups of one reading each would all give the same answer.
SELECT pg_temp.rank_error(ARRAY(SELECT value FROM readings), phi, sqm_quantile(merged, phi))
       <= sqm_error(merged, phi) AS holds
FROM (SELECT sqm_merge(sketch) AS merged
      FROM (SELECT sqm_sample_agg(value, 1, 0.001, 1 ORDER BY i) AS sketch
            FROM readings GROUP BY i % 200) groups) m,
     unnest('{0.1,0.5,0.9}'::float8[]) phi;

-- Groups that begin alike need seeds of their own, or none. A tenth of these readings are zero.
SELECT count(*) FILTER (WHERE abs(sqm_rank(own, 0) - 0.1) > sqm_error(own, 0.5, 1 - 1e-12)) AS own_seeds_miss,
       count(*) FILTER (WHERE abs(sqm_rank(fresh, 0) - 0.1) > sqm_error(fresh, 0.5, 1 - 1e-12)) AS no_seed_misses
FROM (SELECT sqm_merge(own) AS own, sqm_merge(fresh) AS fresh
      FROM (SELECT trial, sqm_sample_agg(v, 1, 0.01, 100 * trial + part ORDER BY v) AS own,
                   sqm_sample_agg(v, 1 ORDER BY v) AS fresh
            FROM generate_series(1, 50) trial, generate_series(1, 100) part, generate_series(0, 9) v
            GROUP BY trial, part) parts
      GROUP BY trial) trials;

-- NULLs are neither counted nor kept, and odd values are values.
SELECT sqm_count(sqm_sample_agg(v, 2)) AS counted, sqm_quantiles(sqm_sample_agg(v, 3), '{0,0.5,1}')
FROM unnest('{NULL,NaN,-Infinity,NULL,1}'::float8[]) v;
SELECT sqm_sample_agg(NULL, 5) IS NULL AS only_nulls, (SELECT sqm_sample_agg(1, 5) WHERE false) IS NULL AS no_rows;

-- As a window function it goes on after each answer.
SELECT array_agg(n) FROM (SELECT sqm_count(sqm_sample_agg(i, 2) OVER (ORDER BY i)) AS n
                          FROM generate_series(1, 6) i) running;

-- In parallel it is still one sample of 3,000, also where workers see nothing.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT sqm_sample_agg(value, 3000) FROM readings;
SELECT sqm_count(sketch), (sqm_inspect(sketch) ->> 'variance')::float8 AS variance,
       abs(sqm_quantile(sketch, 0.5) - 10.5) < 2 AS near_median
FROM (SELECT sqm_sample_agg(value, 3000) AS sketch FROM readings) s;
SELECT sqm_quantiles(sqm_sample_agg(i, 10), '{0,0.5,1}') FROM readings WHERE i IN (1, 9000, 20000);
SELECT sqm_sample_agg(value, 10) IS NULL AS no_rows FROM readings WHERE i < 0;
RESET ALL;

-- Bad arguments.
SELECT sqm_sample_agg(1, 0);
SELECT sqm_sample_agg(1, NULL);
SELECT sqm_sample_agg(1, 5, 0.6);
SELECT sqm_sample_agg(1, 5, 0.01, NULL);
SELECT sqm_sample_agg(1, i) FROM generate_series(1, 2) i;
SELECT sqm_sample_agg(1, 5, i / 10.0) FROM generate_series(1, 2) i;
SELECT sqm_sample_agg(1, 5, 0.01, i) FROM generate_series(1, 2) i;
