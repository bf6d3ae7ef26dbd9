-- Sketches with doubtful readings, and bounds on the count.
\set ECHO none
\i test/helpers.sql
\set ECHO all

-- Version 2 of the stored form, for fewer than 128 doubtful readings.
CREATE FUNCTION pg_temp.doubting(sure float8[], doubtful float8[]) RETURNS sqm_sketch LANGUAGE sql AS $$
    SELECT concat('02', lpad(to_hex(cardinality(doubtful)), 2, '0'),
                  coalesce(sqm_from_array(sure)::text, '010000'), sqm_from_array(doubtful))::sqm_sketch
$$;
CREATE TABLE border AS
SELECT sure, doubtful, pg_temp.doubting(sure, doubtful) AS sketch
FROM (SELECT array(SELECT generate_series(1, 20)::float8), '{-5, 3, 10.5, 18, 40}'::float8[]) v (sure, doubtful);

-- Against each of the 32 sets of readings that it may stand for, the bounds and the error are reached.
WITH truths AS (
    SELECT sure || array(SELECT doubtful[i] FROM generate_series(1, 5) i WHERE subset >> (i - 1) & 1 = 1) AS readings
    FROM border, generate_series(0, 31) subset
)
SELECT phi, value, bounds, (min(exact), max(exact)) AS reached, round(error::numeric, 4) AS error,
       error = max(pg_temp.rank_error(readings, phi, value)) AS is_worst
FROM border, unnest('{0, 0.1, 0.5, 0.9, 1}'::float8[]) phi,
     LATERAL (SELECT sqm_quantile(sketch, phi), sqm_error(sketch, phi), sqm_quantile_bounds(sketch, phi)::text)
         a (value, error, bounds),
     truths, LATERAL (SELECT percentile_disc(phi) WITHIN GROUP (ORDER BY v) FROM unnest(readings) v) e (exact)
GROUP BY phi, value, bounds, error ORDER BY phi;

-- At 10 the shares are 10/23 and 12/22. The rest describes all 25 readings.
SELECT sqm_rank_bounds(sketch, 10), sqm_rank(sketch, 10), sqm_count(sketch), sqm_count_bounds(sketch),
       sqm_min(sketch), sqm_max(sketch), sqm_mean(sketch), sqm_inspect(sketch)
FROM border \gx
SELECT low, high, readings FROM border, sqm_histogram(sketch, 3);

-- With no sure reading the error is 1, and the bounds are still readings.
SELECT sqm_quantile(s, 0.5), sqm_error(s, 0.5), sqm_error(s), sqm_quantile_bounds(s, 0.5), sqm_count_bounds(s)
FROM pg_temp.doubting('{}', '{1, 2, 3}') s;

-- Doubt adds under a merge, also when the states travel from parallel workers.
SELECT sqm_count_bounds(sketch || sqm_from_array('{7}')) AS plain_second,
       sqm_count_bounds(sqm_from_array('{7}') || sketch) AS plain_first,
       sqm_count_bounds(sqm_compact(sketch || sketch, 0.5)) AS compacted
FROM border;
CREATE TABLE borders WITH (parallel_workers = 2) AS SELECT sketch FROM border, generate_series(1, 1000);
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
EXPLAIN (COSTS OFF) SELECT sqm_merge(sketch) FROM borders;
SELECT sqm_inspect(sqm_merge(sketch)) FROM borders;
RESET ALL;

-- The count of a sketch without doubt.
SELECT loss, b.*
FROM (VALUES ('none', '01000154'),
             ('5 missing', '0180010005000000000000000054'),
             ('more extra than held', '0180010300000000000000000054'),
             ('a missing node', '01800101808080808020000000000000000054'),
             ('no sketch', NULL)) v (loss, stored),
     sqm_count_bounds(stored::sqm_sketch) b;

DROP TABLE border, borders;
