-- Merging. Each test's readings are 1 to N, so a value is its own rank.
\set ECHO none
\i test/helpers.sql
\set ECHO all

-- At every percentile: true error <= stated error <= the promise, and the bounds hold the truth.
CREATE FUNCTION pg_temp.holds(sketch sqm_sketch, n float8, largest float8, mean float8 DEFAULT 1)
RETURNS bool LANGUAGE sql
RETURN (SELECT sqm_count(sketch) = n AND bool_and(
            abs(sqm_quantile(sketch, phi) - exact) / n <= stated AND exact BETWEEN low AND high AND
            stated <= least(mean, largest * 2 * sqrt(phi * (1 - phi))) + 1 / n)
        FROM (SELECT generate_series(0, 100) / 100::float8) p (phi), greatest(1, ceil(phi * n)) exact,
             sqm_error(sketch, phi) stated, sqm_quantile_bounds(sketch, phi));

-- NULLs are ignored.
SELECT sqm_count(s || NULL) AS left_only, sqm_count(NULL || s) AS right_only, sqm_count(s || s) AS twice,
       NULL::sqm_sketch || NULL::sqm_sketch IS NULL AS neither
FROM sqm_from_array('{1, 2, 3}') s;
SELECT size, sqm_count(sqm_merge(CASE WHEN n % 2 = 0 THEN sqm_from_array(ARRAY[n]) END))
FROM generate_series(1, 4) size, generate_series(1, size) n GROUP BY size ORDER BY size;
SELECT sqm_merge(sqm_from_array('{1}')) IS NULL AS no_rows WHERE false;

-- 1 to 100 dealt into five sketches, merged in all 120 orders.
WITH RECURSIVE hands AS (
    SELECT n % 5 AS hand, sqm_agg(n, 0.1) AS sketch FROM generate_series(1, 100) n GROUP BY 1
), merges AS (
    SELECT ARRAY[hand] AS used, sketch FROM hands
    UNION ALL
    SELECT used || hand, merges.sketch || hands.sketch FROM merges JOIN hands ON hand <> ALL (used))
SELECT count(*), bool_and(pg_temp.holds(sketch, 100, 0.1)) FROM merges WHERE cardinality(used) = 5;

-- 10,000 sketches: at once, as a chain, and as a tree.
CREATE TABLE parts AS
SELECT id, sqm_from_array(ARRAY(SELECT generate_series(id, 1500000, 10000))) AS sketch
FROM generate_series(1, 10000) id ORDER BY pg_temp.noise(id);
CREATE TABLE merged AS SELECT 'at once' AS shape, sqm_merge(sketch) AS sketch FROM parts;
DO $$
DECLARE
    level sqm_sketch[] := ARRAY(SELECT sketch FROM parts);
    part sqm_sketch;
    chain sqm_sketch;
BEGIN
    FOREACH part IN ARRAY level LOOP
        chain := chain || part;
    END LOOP;
    WHILE cardinality(level) > 1 LOOP
        level := ARRAY(SELECT level[n] || level[n + 1] FROM generate_series(1, cardinality(level), 2) n);
    END LOOP;
    INSERT INTO merged VALUES ('chain', chain), ('tree', level[1]);
END $$;
SELECT shape, pg_temp.holds(sketch, 1500000, 0.01), length(sketch::text) / 2 <= 65536 AS small,
       sqm_mean(sketch)
FROM merged;

-- Store, reload and merge, at each count near the size of a buffer.
SELECT count(*), bool_and(pg_temp.holds(odd::text::sqm_sketch || even::text::sqm_sketch, 2 * size, 0.01))
FROM unnest('{13, 101, 1024, 2048}'::int[]) buffer, generate_series(buffer - 2, buffer + 2) size,
     LATERAL (SELECT sqm_agg(2 * n - 1) AS odd, sqm_agg(2 * n) AS even
              FROM (SELECT n FROM generate_series(1, size) n ORDER BY pg_temp.noise(n)) r) s;

-- A loose tenth and a tight rest, both ways round.
WITH sides AS (
    SELECT sqm_agg(n, 0.1) FILTER (WHERE n % 10 = 0) AS loose,
           sqm_agg(n, 0.0001) FILTER (WHERE n % 10 > 0) AS tight
    FROM generate_series(1, 50000) n)
SELECT sqm_epsilon(sketch), pg_temp.holds(sketch, 50000, 0.1, 0.1 * 0.1 + 0.9 * 0.0001)
FROM sides, LATERAL (VALUES (loose || tight), (tight || loose)) m (sketch);

-- An empty sketch, here at an epsilon of 0.5, leaves the other's alone.
SELECT sqm_epsilon(s || empty), sqm_epsilon(empty || s)
FROM sqm_from_array('{1}', 0.001) s, CAST('012000a0c21e' AS sqm_sketch) empty;

-- What Citus needs to compute the aggregate on its workers.
SELECT aggtranstype::regtype, aggcombinefn FROM pg_aggregate WHERE aggfnoid = 'sqm_merge'::regproc;

SELECT s || s FROM (SELECT sqm_agg(1, 0.01, 9223372036854775807)) a (s);
SELECT _sqm_merge_step(s, s) FROM sqm_from_array('{1}') s;

DROP TABLE parts, merged;
