-- Data fraction estimation, against the paper's examples, an LP solver's answers and plain SQL.
\set ECHO none
\i test/helpers.sql
\set vectors `cat test/vectors/dfe.json`
\set ECHO all

CREATE FUNCTION rounded(numbers float8[]) RETURNS numeric[] LANGUAGE sql
RETURN ARRAY(SELECT round(n::numeric, 2) FROM unnest(numbers) n);
CREATE TABLE methods AS
SELECT * FROM unnest('{optimal, paper, none, error_first, latency_first, stochastic, best_one}'::text[])
    WITH ORDINALITY AS m(method, position);
\set stations '\'{0.08, 0.02, 0.05, 0.1}\', \'{6e-6, 18e-6, 8e-6, 4e-6}\''

-- Example 2: a station that receives everything keeps its cap, of 0.33, 1, 0.67 and 0.25.
SELECT station, (rounded(fractions))[station] AS cap
FROM generate_series(1, 4) station,
     sqm_dfe(:stations, 0.04, method => 'error_first',
             received => ARRAY(SELECT (n = station)::int::float8 FROM generate_series(1, 4) n));

-- Example 4: with no bound in the way, the fractions are 0.28, 0.1 (0.093), 0.21 and 0.42.
SELECT method, rounded(fractions), round(latency::numeric, 2) AS seconds
FROM methods, sqm_dfe(:stations, 1, 1e7, method) WHERE position <= 2 ORDER BY position;

-- Example 5: the paper's 0.33, 0.13, 0.29 and 0.25 make an error of 0.069, against a bound of 0.04.
SELECT method, rounded(fractions), round(error::numeric, 4) AS error,
       round(latency::numeric, 2) AS seconds, within_bound
FROM methods, sqm_dfe(:stations, 0.04, 1e7, method) ORDER BY position;

-- The baselines differ in who takes the 0.45 that the last station receives above its cap.
SELECT method, rounded(fractions)
FROM methods, sqm_dfe(:stations, 0.04, method => method, received => '{10, 10, 10, 70}')
WHERE method IN ('none', 'error_first', 'latency_first') ORDER BY position;

-- By seed it goes to the second, to the third, or to the first and on to one of those.
SELECT DISTINCT rounded(fractions)
FROM generate_series(1, 100) seed,
     sqm_dfe(:stations, 0.04, 1, 'stochastic', '{10, 10, 10, 70}', seed) ORDER BY 1;

-- The reference vectors.
CREATE TABLE cases (errors float8[], unit_latencies float8[], bound float8, volume float8,
                    optimal_latency float8);
\set ECHO none
INSERT INTO cases SELECT * FROM json_populate_recordset(NULL::cases, :'vectors');
\set ECHO all
SELECT count(*) AS feasible, count(*) FILTER (WHERE abs(latency / optimal_latency - 1) < 1e-9) AS optimal
FROM cases, sqm_dfe(errors, unit_latencies, bound, volume) WHERE optimal_latency IS NOT NULL;

CREATE FUNCTION least_bound_named(c cases) RETURNS float8 LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqm_dfe(c.errors, c.unit_latencies, c.bound, c.volume);
    RETURN NULL;
EXCEPTION WHEN invalid_parameter_value THEN
    RETURN substring(SQLERRM FROM 'that can is (.*)');
END $$;
SELECT count(*) AS infeasible,
       count(*) FILTER (WHERE least_bound_named(cases) = (SELECT min(e) FROM unnest(errors) e)) AS refused
FROM cases WHERE optimal_latency IS NULL;

-- Seeded cases join them, with tied errors, bounds at a station's error, and speeds far apart.
INSERT INTO cases
SELECT errors, unit_latencies, errors[1] + n % 2 * 0.02 * pg_temp.noise(n), 1e6 * pg_temp.noise(n, 99)
FROM generate_series(1, 1000) n,
     LATERAL (SELECT array_agg(round(0.05 * pg_temp.noise(n, s)::numeric, 2 + n % 3)::float8) AS errors,
                     array_agg(10 ^ (n % 7 * pg_temp.noise(n, -s))) AS unit_latencies
              FROM generate_series(1, 1 + n % 11) s) stations;
DELETE FROM cases WHERE bound < ALL (errors);

SELECT method,
       bool_and(0 <= ALL (plan.fractions) AND abs(total - 1) < 1e-14) AS is_split,
       bool_and(abs(plan.error - real_error) < 1e-14
                AND abs(plan.latency / real_latency - 1) < 1e-14) AS reports_truly,
       bool_and(plan.within_bound = (real_error <= bound * (1 + 1e-14))) AS flags_truly,
       bool_and(plan.within_bound) AS sound,
       bool_and(NOT plan.within_bound OR plan.latency >= best.latency * (1 - 1e-9)) AS no_faster,
       bool_and(looser.latency <= best.latency * (1 + 1e-14)) AS looser_is_no_slower
FROM cases, methods,
     sqm_dfe(errors, unit_latencies, bound, volume, method) plan,
     sqm_dfe(errors, unit_latencies, bound, volume) best,
     sqm_dfe(errors, unit_latencies, bound + 10 ^ -position, volume) looser,
     LATERAL (SELECT sum(f) AS total, sum(f * e) AS real_error, max(f * l * volume) AS real_latency
              FROM unnest(plan.fractions, errors, unit_latencies) s(f, e, l)) real
GROUP BY position, method ORDER BY position;

-- Edges.
SELECT * FROM sqm_dfe('{0.01}', '{2}', 0.01, 5);
SELECT * FROM sqm_dfe('{0, 0.5}', '{1, 1}', 0.125, 0);
SELECT * FROM sqm_dfe('{0, 1}', '{1e30, 1e-30}', 0, 1e30);
SELECT method, cardinality(fractions), within_bound
FROM methods, sqm_dfe(array_fill(0.01, '{10000}'), array_fill(1, '{10000}'), 0.01, 1, method)
ORDER BY position;

-- Bad input.
SELECT sqm_dfe(:stations, 0.019);
SELECT sqm_dfe('{0.01, 0.02}', '{1}', 0.05);
SELECT sqm_dfe('{}', '{}', 0.05);
SELECT sqm_dfe(NULL, '{1}', 0.05);
SELECT sqm_dfe('{0.01, NULL}', '{1, 1}', 0.05);
SELECT sqm_dfe('{{0.01}}', '{1}', 0.05);
SELECT sqm_dfe('{-0.01}', '{1}', 0.05);
SELECT sqm_dfe('{NaN}', '{1}', 0.05);
SELECT sqm_dfe('{1e-300}', '{1}', 0.05);
SELECT sqm_dfe('{0.01}', '{0}', 0.05);
SELECT sqm_dfe('{0.01}', '{Infinity}', 0.05);
SELECT sqm_dfe(:stations, 'NaN');
SELECT sqm_dfe(:stations, 5);
SELECT sqm_dfe(:stations, 0.05, -1);
SELECT sqm_dfe(:stations, 0.05, method => 'fastest');
SELECT sqm_dfe(:stations, 0.05, received => '{1}');
SELECT sqm_dfe(:stations, 0.05, received => '{0, 0, 0, 0}');
SELECT sqm_dfe(:stations, 0.05, received => '{1, 1, 1, -1}');
SELECT sqm_dfe(array_fill(0.01, '{10001}'), array_fill(1, '{10001}'), 0.05);

DROP FUNCTION rounded, least_bound_named;
DROP TABLE cases, methods;
