-- The aggregates in parallel plans, as window functions, and in hash aggregation that spills.
\set ECHO none
\i test/helpers.sql
\set ECHO all

CREATE FUNCTION pg_temp.plan_has(query text, pattern text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN plan ~ pattern;
END $$;

-- A value is its own rank.
CREATE TABLE readings WITH (parallel_workers = 2) AS
SELECT n::float8 AS x, n % 3000 AS team, sqm_from_array(ARRAY[n]) AS sketch
FROM generate_series(1, 60000) n ORDER BY pg_temp.noise(n);
ANALYZE readings;

-- Running medians, a moving frame, and sketches merged along a window.
SELECT x, sqm_quantile(x, 0.5) OVER running AS median, sqm_quantiles(x, '{0, 1}') OVER moving AS range,
       sqm_mean(sqm_agg(x) OVER running) AS mean,
       sqm_quantile(sqm_merge(sqm_from_array(ARRAY[x])) OVER running, 0.5) AS merged_median,
       sqm_max(sqm_merge(sqm_from_array(ARRAY[x])) OVER moving) AS merged_max
FROM generate_series(5, 1, -1) x
WINDOW running AS (ORDER BY x DESC), moving AS (ORDER BY x DESC ROWS 2 PRECEDING);

-- Reading the state at each row keeps the promise as the summary starts to lose entries.
SELECT count(*), max(greatest(abs(direct - ceil(x / 2)), abs(merged - ceil(x / 2))) - 0.01 * x) <= 1 AS holds
FROM (SELECT x, sqm_quantile(x, 0.5) OVER w AS direct, sqm_quantile(sqm_merge(sketch) OVER w, 0.5) AS merged
      FROM readings WHERE x <= 3000 WINDOW w AS (ORDER BY x)) r;

-- Groups of 20 are exact, so any plan must give these.
CREATE TABLE exact AS
SELECT team, percentile_disc(0.5) WITHIN GROUP (ORDER BY x) AS median FROM readings GROUP BY team;
CREATE VIEW teams AS
SELECT team, sqm_quantile(x, 0.5) AS a, (sqm_quantiles(x, '{0.1, 0.5}'))[2] AS b,
       sqm_quantile(sqm_agg(x), 0.5) AS c, sqm_quantile(sqm_merge(sketch), 0.5) AS d
FROM readings GROUP BY team;
CREATE VIEW agreement AS
SELECT count(*) FILTER (WHERE median = ALL (ARRAY[a, b, c, d])) AS agree FROM teams JOIN exact USING (team);

SET max_parallel_workers_per_gather = 0;
SET enable_sort = off;
SET work_mem = '256kB';
SELECT pg_temp.plan_has('TABLE agreement', '"Disk Usage": [1-9]') AS spills, * FROM agreement;
RESET work_mem;
SELECT count(*) AS sets, sum(sqm_count(built)) AS built, sum(sqm_count(merged)) AS merged
FROM (SELECT sqm_agg(x) AS built, sqm_merge(sketch) AS merged
      FROM readings GROUP BY GROUPING SETS ((team), (team % 2), ())) s;
RESET enable_sort;
SET enable_hashagg = off;
SELECT pg_temp.plan_has('TABLE agreement', '"Sorted"') AS sorts, * FROM agreement;
RESET enable_hashagg;

SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET parallel_leader_participation = off;
SELECT pg_temp.plan_has('TABLE agreement', '"Partial"') AS parallel, * FROM agreement;

CREATE VIEW overall AS
SELECT sqm_quantile(x, 0.5, 0.001) AS median, sqm_quantiles(x, '{0, 0.99, 1}') AS tail,
       sqm_agg(x, 0.01, 3) AS weighted, sqm_merge(sketch) AS merged
FROM readings;
SELECT pg_temp.plan_has('TABLE overall', '"Partial"') AS parallel, abs(median - 30000) <= 61 AS median,
       tail[1] AS min, abs(tail[2] - 59400) <= 120 AS p99, tail[3] AS max,
       sqm_count(weighted) AS weighted, sqm_count(merged) AS merged,
       abs(sqm_quantile(merged, 0.5) - 30000) / 60000 <= sqm_error(merged, 0.5) AS error_holds
FROM overall;

-- All workers but one see no rows, or only NULLs; then all of them do.
SELECT sqm_count(sqm_agg(x)), sqm_quantile(x, 0.5), sqm_count(sqm_merge(sketch)) FROM readings WHERE x = 7;
SELECT sqm_count(sqm_agg(CASE x WHEN 7 THEN x END)), sqm_quantiles(CASE x WHEN 7 THEN x END, '{0.5}'),
       sqm_count(sqm_merge(CASE x WHEN 7 THEN sketch END))
FROM readings;
SELECT (sqm_agg(x), sqm_quantile(x, 0.5), sqm_merge(sketch)) IS NULL AS all_null FROM readings WHERE x < 0;

-- Partial states that each agree with themselves, but not with each other.
SET max_parallel_workers_per_gather = 0;
SET enable_partitionwise_aggregate = on;
CREATE TABLE split (x float8, phi float8) PARTITION BY LIST (phi);
CREATE TABLE split_low PARTITION OF split FOR VALUES IN (0.1);
CREATE TABLE split_high PARTITION OF split FOR VALUES IN (0.2);
INSERT INTO split SELECT n, (1 + n % 2) / 10.0 FROM generate_series(1, 2000) n;
ANALYZE split;
SELECT pg_temp.plan_has('SELECT sqm_quantile(x, 0.5) FROM split', '"Partial"') AS partial;
SELECT sqm_quantile(x, phi) FROM split;
SELECT sqm_quantiles(x, ARRAY[phi]) FROM split;
SELECT sqm_agg(x, phi) FROM split;

DROP VIEW agreement, teams, overall;
DROP TABLE readings, exact, split;
