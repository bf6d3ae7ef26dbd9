-- The worst rank error over p1 to p99, beside what sqm says that it is at most.
CREATE UNLOGGED TABLE shapes AS
SELECT shape, x
FROM (SELECT bench.normal() AS normal, random() AS uniform FROM generate_series(1, :rows / 20)) draws,
     LATERAL (VALUES ('lognormal', exp(normal)),
                     ('20 distinct values', floor(uniform * 20)),
                     ('two far clusters', normal + CASE WHEN uniform < 0.5 THEN 1e9 ELSE 0 END),
                     ('90% zeros', CASE WHEN uniform < 0.9 THEN 0 ELSE exp(normal) END),
                     ('200 orders of magnitude', sign(normal) * 10 ^ (200 * uniform - 100))) s (shape, x);

-- width_bucket counts the sorted readings at or below a value, and the negated ones those at or above.
CREATE FUNCTION worst_error(rising float8[], negated float8[], phis float8[], answers float8[])
RETURNS numeric LANGUAGE sql
RETURN (SELECT round(100 * max(greatest(0, n - width_bucket(-answer, negated) + 1 - ceil(phi * n),
                                        ceil(phi * n) - width_bucket(answer, rising)) / n)::numeric, 2)
        FROM unnest(phis, answers) a (phi, answer), cardinality(rising) n);

SELECT array_agg(n / 100.0::float8) AS phis FROM generate_series(1, 99) n \gset
WITH built AS MATERIALIZED (
    SELECT shape, built.*
    FROM (SELECT DISTINCT shape FROM shapes) names,
         LATERAL (SELECT sqm_agg(x) AS sketch,
                         tdigest_percentile(x, 100, :'phis'::float8[]) AS digest_100,
                         tdigest_percentile(x, 200, :'phis'::float8[]) AS digest_200,
                         array_agg(x ORDER BY x) AS rising, array_agg(-x ORDER BY -x) AS negated
                  FROM shapes WHERE shape = names.shape) built)
SELECT shape, worst_error(rising, negated, :'phis', sqm_quantiles(sketch, :'phis')) AS "sqm, %",
       round(100 * sqm_error(sketch)::numeric, 2) AS "sqm_error, %",
       worst_error(rising, negated, :'phis', digest_100) AS "tdigest 100, %",
       worst_error(rising, negated, :'phis', digest_200) AS "tdigest 200, %"
FROM built ORDER BY shape;
