-- The samplers' bias, the tightness of the stated error, and the cost of a dropped reading.
-- The values are 1 to 20,000 in rising order, so a value is its own rank.

CREATE TABLE rising AS SELECT i::float8 AS value FROM generate_series(1, 20000) i;

CREATE TABLE sampled AS
SELECT keep, sqm_quantile(sketch, 0.5) / 20000 - 0.5 AS error, sqm_error(sketch, 0.5, 0.99) AS stated
FROM unnest('{10000,2000,200}'::bigint[]) keep, generate_series(1, :trials) seed,
     LATERAL (SELECT sqm_sample_agg(value, keep, 0.001, seed) AS sketch FROM rising) s;

\echo Mean signed rank error of the median, keeping 2,000 of 20,000
SELECT 'reservoir' AS sampler, round(avg(error)::numeric, 4) AS bias FROM sampled WHERE keep = 2000
UNION ALL
SELECT format('quota, expecting %s', expected), round(avg(median / 20000.0 - 0.5), 4)
FROM unnest('{20000,14000}'::bigint[]) expected, generate_series(1, 100) seed,
     LATERAL (SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY position) AS median
              FROM sqm_quota_sample(20000, 2000, expected, seed) position) q
GROUP BY expected;

CREATE VIEW tightness AS
SELECT keep, avg(stated) AS stated, avg((abs(error) > stated)::int) AS exceeded,
       percentile_disc(0.99) WITHIN GROUP (ORDER BY abs(error)) AS observed_p99
FROM sampled GROUP BY keep;

SELECT keep, round(stated::numeric, 4) AS stated, round(observed_p99::numeric, 4) AS observed_p99,
       round(exceeded, 4) AS exceeded
FROM tightness ORDER BY keep DESC;

SELECT max(exceeded) AS exceeded, max(stated / observed_p99) AS slack FROM tightness \gset
CALL bench.target('share of trials beyond the stated error', :exceeded, '<=', 0.01);
CALL bench.target('stated error / observed 99th percentile', :slack, '<=', 3);

CREATE UNLOGGED TABLE readings AS SELECT -ln(1 - random()) AS value FROM generate_series(1, :rows);
VACUUM readings;
CALL bench.race(ARRAY[
    ['sum', 'SELECT sum(value) FROM readings'],
    ['sqm_agg', 'SELECT sqm_agg(value) FROM readings'],
    ['sqm_agg, epsilon 0.0001', 'SELECT sqm_agg(value, 0.0001) FROM readings'],
    ['keep 1,000', 'SELECT sqm_sample_agg(value, 1000) FROM readings'],
    ['keep 10,000, epsilon 0.0001', 'SELECT sqm_sample_agg(value, 10000, 0.0001) FROM readings'],
    ['keep half', format('SELECT sqm_sample_agg(value, %s) FROM readings', :rows / 2)]]);

SELECT label, round((bench.ms(label) * 1e6 / :rows)::numeric, 1) AS ns_per_row,
       round((bench.ms(label) / bench.ms('sum'))::numeric, 2) AS times_sum
FROM bench.timings GROUP BY label ORDER BY 2;
