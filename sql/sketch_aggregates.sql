-- The aggregates over readings, against percentile_disc and exact ranks.
\set ECHO none
\i test/helpers.sql
\set ECHO all

-- Small inputs are exact.
SELECT sqm_quantile(n, 0.1) FROM generate_series(1, 10) n;
SELECT sqm_quantiles(n, '{0.5, 0.9}'), sqm_quantile(n, 0.9, 0.001) FROM generate_series(1, 5) n;
SELECT sqm_quantiles(n, '{1, 0, 0.5, 0.5}', 0.1), sqm_quantiles(n, '{}') FROM generate_series(1, 5) n;

-- The target rank rounds as that of percentile_disc: 0.07 * 100 is just above 7.
SELECT count(*) AS sizes, bool_and(sketched = exact) AS all_equal
FROM generate_series(1, 100) size,
     (SELECT array_agg(n / 100::float8) AS phis FROM generate_series(0, 100) n) p,
     LATERAL (SELECT sqm_quantiles(pg_temp.noise(n), phis) AS sketched,
                     percentile_disc(phis) WITHIN GROUP (ORDER BY pg_temp.noise(n)) AS exact
              FROM generate_series(1, size) n) q;

-- So are 1/epsilon distinct values, however many rows hold them.
SELECT sqm_error(sqm_agg(x)),
       sqm_quantiles(x, '{0.01, 0.33, 0.5, 0.99}') =
       percentile_disc('{0.01, 0.33, 0.5, 0.99}'::float8[]) WITHIN GROUP (ORDER BY x) AS equal
FROM (SELECT floor(100 * pg_temp.noise(n)) FROM generate_series(1, 50000) n) r (x);

-- NULLs are skipped, and no readings give NULL.
SELECT sqm_quantile(x, 0.5), sqm_count(sqm_agg(x)) FROM unnest('{NULL, 3, NULL, 1, 2}'::float8[]) x;
SELECT readings, (SELECT (sqm_quantile(x, 0.5), sqm_quantiles(x, '{0.5}'), sqm_agg(x)) IS NULL
                  FROM unnest(readings) x) AS all_null
FROM (VALUES ('{}'::float8[]), ('{NULL, NULL}')) r (readings);

-- Every phi over 14 values: the answers never fall, and run from the least to the greatest.
SELECT epsilon, answers[1] AS first, answers[101] AS last,
       answers = ARRAY(SELECT unnest(answers) ORDER BY 1) AS never_fall
FROM unnest('{0.01, 0.2, 0.5}'::float8[]) epsilon,
     LATERAL (SELECT sqm_quantiles(n * 5 % 14, ARRAY(SELECT generate_series(0, 100) / 100.0), epsilon)
              FROM generate_series(1, 14) n) a (answers);

-- Special values, in 50 orders.
WITH specials AS (
    SELECT * FROM unnest('{NaN, Infinity, -Infinity, -0, 1e308, -1e308, 5e-324, -5e-324, NaN}'::float8[])
                  WITH ORDINALITY s (x, n))
SELECT DISTINCT sqm_quantiles(x, '{0, .2, .3, .4, .5, .6, .7, .8, 1}' ORDER BY pg_temp.noise(n, seed)),
       percentile_disc('{0, .2, .3, .4, .5, .6, .7, .8, 1}'::float8[]) WITHIN GROUP (ORDER BY x)
FROM specials, generate_series(1, 50) seed GROUP BY seed \gx

-- Shuffled 1 to 100,000, where a value is its own rank. The tails do not collapse.
CREATE TABLE shuffled AS
SELECT n::float8 AS x FROM generate_series(1, 100000) n ORDER BY pg_temp.noise(n);
SELECT phi, abs(answer - phi * 100000) <= 100000 * 0.05 * 2 * sqrt(phi * (1 - phi)) + 1 AS promised,
       answer < 100000 AS below_maximum
FROM unnest('{0.5, 0.9, 0.99}'::float8[]) phi,
     LATERAL (SELECT sqm_quantile(x, phi, 0.05) FROM shuffled) a (answer);

-- The same rows in the same order give the same bytes: twice, from an array, and on every path.
SELECT sqm_agg(x)::text AS expected FROM shuffled \gset
SELECT sqm_agg(x)::text = :'expected' AS again,
       sqm_from_array(array_agg(x))::text = :'expected' AS from_array
FROM shuffled;
CREATE FUNCTION pg_temp.built_with(path text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('sqm.simd', path, true);
    RETURN (SELECT sqm_agg(x) FROM shuffled);
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN NULL; -- This processor lacks the path.
END $$;
SELECT pg_temp.built_with('portable') = :'expected' AS portable,
       pg_temp.built_with('avx2') = :'expected' IS NOT FALSE AS avx2,
       pg_temp.built_with('avx512') = :'expected' IS NOT FALSE AS avx512;
SET sqm.simd = 'sse';

-- A weight counts a value that many times. Zero and NULL leave it out.
SELECT sqm_count(s), sqm_quantiles(s, '{0, 0.5, 0.9, 0.91}'), sqm_mean(s)
FROM (SELECT sqm_agg(x, 0.01, weight) AS s
      FROM (VALUES (1, 5), (2, 4), (7, 1), (-1, 0), (99, NULL), (NULL, 8)) r (x, weight)) a;
SELECT sqm_agg(1, 0.01, 0) IS NULL AS weightless;
SELECT sqm_count(sqm_agg(1, 0.01, 9223372036854775807));

-- Bad arguments.
SELECT sqm_quantile(1, 1.5);
SELECT sqm_quantile(1, 'NaN');
SELECT sqm_quantile(NULL::float8, -0.1);
SELECT sqm_quantile(1, NULL);
SELECT sqm_quantiles(1, '{0.5, 2}');
SELECT sqm_quantiles(1, '{0.5, NULL}');
SELECT sqm_quantiles(1, '{{0.5}}');
SELECT sqm_quantiles(1, NULL);
SELECT sqm_agg(1, 0);
SELECT sqm_agg(1, 0.51);
SELECT sqm_agg(1, 'NaN');
SELECT sqm_agg(1, NULL);
SELECT sqm_agg(1, 0.01, -1);
SELECT sqm_agg(n, 0.01, 9223372036854775807) FROM generate_series(1, 2) n;
SELECT sqm_quantile(n, n / 10.0) FROM generate_series(1, 2) n;
SELECT sqm_quantile(n, 0.5, n / 10.0) FROM generate_series(1, 2) n;
SELECT sqm_quantiles(n, ARRAY[0.5, n / 10.0]) FROM generate_series(1, 2) n;
SELECT sqm_quantiles(n, array_fill(0.5, ARRAY[n])) FROM generate_series(1, 2) n;
SELECT sqm_agg(n, n / 10.0) FROM generate_series(1, 2) n;
\echo :LAST_ERROR_SQLSTATE

DROP TABLE shuffled;
