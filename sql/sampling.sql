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

-- That holds for groups that begin alike, or are alike, however the query forms them.
-- A tenth of these readings are zero, and each trial merges 100 samples of one.
CREATE TABLE alike (trial int, part int, v int) PARTITION BY LIST (part);
DO $$ BEGIN
    FOR part IN 1..100 LOOP EXECUTE format('CREATE TABLE alike_%s PARTITION OF alike FOR VALUES IN (%1$s)', part); END LOOP;
END $$;
INSERT INTO alike SELECT * FROM generate_series(1, 30) trial, generate_series(1, 100) part, generate_series(0, 9) v;
CREATE FUNCTION pg_temp.misses(parts text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    merged sqm_sketch;
    misses bigint := 0;
BEGIN
    FOR trial IN 1..30 LOOP
        EXECUTE format('SELECT sqm_merge(s) FROM (%s) parts(s)', parts) INTO merged USING trial;
        misses := misses + (abs(sqm_rank(merged, 0) - 0.1) > sqm_error(merged, 0.5, 1 - 1e-12))::int;
    END LOOP;
    RETURN misses;
END $$;
\set by_part 'FROM alike WHERE trial = $1 GROUP BY part'
SELECT way, pg_temp.misses(parts) FROM (VALUES
    ('no seed', 'SELECT sqm_sample_agg(v, 1) ' || :'by_part'),
    ('own seeds', 'SELECT sqm_sample_agg(v, 1, 0.01, 100 * $1 + part) ' || :'by_part'),
    ('one seed', 'SELECT sqm_sample_agg(v, 1, 0.01, $1) ' || :'by_part'),
    ('one seed, sorted', 'SELECT sqm_sample_agg(v, 1, 0.01, $1 ORDER BY v) ' || :'by_part'),
    ('lateral', 'SELECT (SELECT sqm_sample_agg(v + 0 * part, 1, 0.01, $1) FROM generate_series(0, 9) v)
                 FROM generate_series(1, 100) part'),
    ('window', 'SELECT sqm_sample_agg(v, 1, 0.01, $1) OVER (PARTITION BY part) FROM alike WHERE trial = $1
                ORDER BY v LIMIT 100')) ways(way, parts);
SET enable_partitionwise_aggregate = on;
SELECT pg_temp.misses('SELECT sqm_sample_agg(v, 1, 0.01, $1) ' || :'by_part') AS by_partition;
RESET enable_partitionwise_aggregate;

-- Such a query still repeats. A group that begins as no other does is sampled as it would be alone.
\set shared 'SELECT part, sqm_sample_agg(v, 3, 0.01, 1 ORDER BY v)::text FROM alike WHERE trial = 1 GROUP BY part'
SELECT count(*) AS differences FROM (:shared EXCEPT :shared) d;
CREATE FUNCTION pg_temp.alone(g int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN RETURN (SELECT sqm_sample_agg(value, 30, 0.01, 1 ORDER BY i)::text FROM readings WHERE i % 5 = g); END $$;
SELECT bool_and(together = pg_temp.alone(g)) AS as_alone
FROM (SELECT i % 5, sqm_sample_agg(value, 30, 0.01, 1 ORDER BY i)::text FROM readings GROUP BY 1) groups(g, together);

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
SELECT sqm_count(sketch), (sqm_inspect(sketch) ->> 'variance')::float8 AS variance,
       pg_temp.rank_error(ARRAY(SELECT value FROM readings), 0.5, sqm_quantile(sketch, 0.5)) <= 0.01 AS within_epsilon
FROM (SELECT sqm_sample_agg(value, 10000001) AS sketch FROM readings) s;
SELECT sqm_sample_agg(nullif(value, value), 10000001) IS NULL AS only_nulls FROM readings;
RESET ALL;

-- Bad arguments.
SELECT sqm_sample_agg(1, 0);
SELECT sqm_sample_agg(1, NULL);
SELECT sqm_sample_agg(1, 5, 0.6);
SELECT sqm_sample_agg(1, 5, 0.01, NULL);
SELECT sqm_sample_agg(1, i) FROM generate_series(1, 2) i;
SELECT sqm_sample_agg(1, 5, i / 10.0) FROM generate_series(1, 2) i;
SELECT sqm_sample_agg(1, 5, 0.01, i) FROM generate_series(1, 2) i;
