CREATE TABLE splits AS
SELECT errors, unit_latencies, 0.01 + 0.04 * pg_temp.noise(n) AS bound,
       ARRAY(SELECT pg_temp.noise(s, -n) FROM generate_series(1, 8) s) AS received, n AS seed
FROM generate_series(1, 200 * :trials) n, pg_temp.stations(8, n);
CREATE TABLE dfe_methods AS
SELECT * FROM unnest('{optimal, paper, none, error_first, latency_first, stochastic, best_one}'::text[])
    WITH ORDINALITY AS m(method, position);

SELECT array_agg(ARRAY['dfe ' || method, format(
           'SELECT count(sqm_dfe(errors, unit_latencies, bound, 5e6, %L, received, seed)) FROM splits',
           method)]) AS contestants
FROM dfe_methods \gset
CALL bench.race(:'contestants');

\echo 'One query of 5 million readings on 8 stations'
SELECT method, fixed(1000 * avg(latency), 0) AS mean_latency_ms, fixed(avg(error), 4) AS mean_error,
       fixed(max(error / bound), 2) AS worst_error_by_bound,
       fixed(100 * avg((NOT within_bound)::int), 1) AS percent_over_bound,
       fixed(1000 * bench.ms('dfe ' || method) / count(*), 2) AS planning_us
FROM dfe_methods, splits, sqm_dfe(errors, unit_latencies, bound, 5e6, method, received, seed)
GROUP BY position, method ORDER BY position;
