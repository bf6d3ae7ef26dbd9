-- The methods that the studies compare, and how one is run on the workload at hand.

CREATE FUNCTION generate_workload(readings int, seed int) RETURNS void
LANGUAGE c AS 'sqm_bench', 'bench_study_generate';

CREATE FUNCTION load_workload(x float8[], y float8[], value float8[], seed int) RETURNS void
LANGUAGE c STRICT AS 'sqm_bench', 'bench_study_load';

CREATE FUNCTION run_window(stations int, max_error float8, cell_size float8, queries int,
    alpha float8, scheme text, method text, borders text, objective text, lambda float8)
RETURNS TABLE (bound float8, modelled float8, stated float8, measured float8, latency float8, ebd_time float8,
               busiest float8, memory float8, pace float8)
LANGUAGE c AS 'sqm_bench', 'bench_study_run';

CREATE TABLE methods (study text, position serial, label text, scheme text, method text, borders text);
INSERT INTO methods (study, label, scheme, method, borders) VALUES
    ('dfe', 'sqm', 'alone', 'optimal', ''),
    ('dfe', 'DFE', 'alone', 'paper', ''),
    ('dfe', 'NDFE', 'alone', 'none', ''),
    ('dfe', 'EDFE', 'alone', 'error_first', ''),
    ('dfe', 'LDFE', 'alone', 'latency_first', ''),
    ('dfe', 'SDFE', 'alone', 'stochastic', ''),
    ('dfe', 'BTA', 'alone', 'best_one', '');
INSERT INTO methods (study, label, scheme, method, borders)
SELECT study, label, scheme, method, borders
FROM unnest('{min_max, min_avg}'::text[]) study,
     (VALUES (1, 'sqm', 'shared', 'optimal', 'exact'),
             (2, 'CB', 'shared', 'relaxation', 'paper'),
             (3, 'QW', 'alone', 'optimal', ''),
             (4, 'CB-I', 'shared', 'relaxation', 'include_all'),
             (5, 'CB-E', 'shared', 'relaxation', 'exclude_all'),
             (6, 'CB\R', 'shared', 'no_relaxation', 'paper'),
             (7, 'CP', 'central', 'optimal', 'paper')) m (place, label, scheme, method, borders)
ORDER BY study DESC, place;

-- The paper's Table 2. A point varies one factor from the defaults.
CREATE TABLE factors (factor text, points float8[], usual float8, shared_only boolean);
INSERT INTO factors VALUES
    ('speed', '{15, 20, 25}', 25, false),
    ('alpha', '{0.8, 0.9, 1, 1.1, 1.2}', 1, false),
    ('stations', '{16, 24, 32}', 16, false),
    ('queries', '{30, 40, 50, 60}', 50, true),
    ('cell_size', '{250, 500, 1000}', 1000, true),
    ('lambda', '{1.05, 1.1, 1.2}', 1.1, true),
    ('max_error', '{0.01, 0.05}', 0.05, false);

-- Settings that a method ignores stay at their defaults, so that equal runs are made once.
CREATE TABLE points AS
SELECT study, position, label, factor, point,
       settings || CASE WHEN factor = 'lambda' AND method <> 'relaxation' THEN '{}'
                        WHEN factor = 'cell_size' AND scheme = 'alone' THEN '{}'
                        ELSE jsonb_build_object(factor, point) END
                || jsonb_build_object('scheme', scheme, 'method', method, 'borders', borders,
                       'objective', CASE scheme WHEN 'shared' THEN study ELSE 'min_max' END) AS run
FROM methods, factors, unnest(points) point,
     (SELECT jsonb_object_agg(factor, usual) FROM factors) usual (settings)
WHERE study <> 'dfe' OR NOT shared_only;

CREATE TABLE answers (workload text, run jsonb, bound float8, modelled float8, stated float8,
    measured float8, latency float8, ebd_time float8, busiest float8, memory float8, pace float8);

CREATE PROCEDURE run_all(workload text, runs jsonb[]) LANGUAGE sql AS $$
    INSERT INTO answers
    SELECT workload, run, outcome.*
    FROM (SELECT DISTINCT unnest(runs)) distinct_runs (run),
         jsonb_to_record(run) s (stations int, max_error float8, cell_size float8, queries int,
             alpha float8, scheme text, method text, borders text, objective text, lambda float8),
         run_window(stations, max_error, cell_size, queries, alpha, scheme, method, borders,
                    objective, lambda) outcome
$$;

-- A machine's pace drifts by more than methods differ, so times are scaled to its median pace.
CREATE VIEW steadied AS
SELECT answers.*, usual_pace / pace AS correction
FROM answers JOIN (SELECT workload, percentile_disc(0.5) WITHIN GROUP (ORDER BY pace) AS usual_pace
                   FROM answers GROUP BY workload) paces USING (workload);

-- As in the paper, latency includes EBD's time. It is the slowest query's for Min-Max, else the mean.
CREATE VIEW results AS
SELECT workload, study, position, label, factor, point,
       CASE study WHEN 'min_max' THEN max(latency) ELSE avg(latency) END * max(correction)
           + max(ebd_time) AS latency,
       max(ebd_time) AS ebd_time, max(busiest * correction) AS busiest, max(memory) AS memory,
       avg(measured) AS measured, avg(stated) AS stated, avg((measured > bound)::int) AS broken,
       -- Forecasts are a little off, so a plan that spends its bound may pass it by a hair.
       avg((modelled > 1.01 * bound)::int) AS misplanned
FROM points JOIN steadied USING (run)
GROUP BY 1, 2, 3, 4, 5, 6;

CREATE VIEW summary AS
SELECT workload, study, factor, point, position, label AS method,
       round(latency::numeric, 2) AS "latency ms", round(ebd_time::numeric, 2) AS "EBD ms",
       round(busiest::numeric, 1) AS "busiest station ms", round(memory::numeric, 2) AS "MB",
       round(measured::numeric, 4) AS "measured error", round(stated::numeric, 4) AS "stated error",
       round(100 * broken) AS "% past bound", round(100 * misplanned) AS "% by Eq. 3"
FROM results;

-- The columns of the printed tables.
\set figures 'method, "latency ms", "EBD ms", "busiest station ms", "MB", "measured error", "stated error", "% past bound", "% by Eq. 3"'
