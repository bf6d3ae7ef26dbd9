-- Tuning an allocation model on a log of queries, judged by a closed loop in plain SQL.
\set ECHO none
\i test/helpers.sql
\set ECHO all
\set VERBOSITY terse

CREATE TABLE query_log AS
SELECT run, i / 45.0::float8 AS arrival, pg_temp.noise(n, 1) AS complexity, 0.1 + pg_temp.noise(n, 2) AS deadline,
       2 * pg_temp.noise(n, 3) AS work, '{40, 20, 10, 5, 3, 2}'::float8[] AS speeds,
       ARRAY(SELECT pg_temp.noise(n, 10 + node) FROM generate_series(1, 6) node) AS relevances
FROM generate_series(1, 4) run, generate_series(1, 500) i, LATERAL (SELECT 1000 * run + i) numbered (n);

-- The failures of run 4, with queues of 10.
CREATE FUNCTION failures(model sqm_allocation_model) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    query query_log;
    nodes int[] = '{}';
    finishes float8[] = '{}';
    chosen record;
    failed int = 0;
BEGIN
    FOR query IN SELECT * FROM query_log WHERE run = 4 ORDER BY arrival LOOP
        WITH queues AS (
            SELECT node, relevance, speed, count(finish) / 10.0 AS load,
                   coalesce(max(finish), query.arrival) + query.work / speed AS finish
            FROM unnest(query.relevances, query.speeds) WITH ORDINALITY candidates (relevance, speed, node)
            LEFT JOIN unnest(nodes, finishes) queued (at, finish) ON at = node AND finish > query.arrival
            GROUP BY 1, 2, 3)
        SELECT * INTO chosen FROM queues
        WHERE node::text = (SELECT node FROM sqm_allocate(query.complexity, query.deadline,
            ARRAY(SELECT (node, relevance, load, speed)::sqm_edge_node FROM queues), 1, model));
        IF chosen.load < 1 THEN
            nodes = nodes || chosen.node::int;
            finishes = finishes || chosen.finish;
        END IF;
        failed = failed + (chosen.load = 1 OR chosen.relevance <= 0.4
                           OR chosen.finish - query.arrival > query.deadline)::int;
    END LOOP;
    RETURN failed;
END $$;

\set options '{"queue_length": 10, "min_relevance": 0.4, "rounds": 10}'
CREATE TABLE tuned AS
SELECT sqm_allocation_tune(run, arrival, complexity, deadline, work, relevances, speeds, :'options') AS model
FROM query_log WHERE run < 4;
SELECT failures(model) < 0.8 * failures(NULL) AS fewer_than_built_in FROM tuned;

-- It is a model like any other. Its relevance sets begin at the limit.
SELECT model::text::sqm_allocation_model::text = model::text AS stored,
       (SELECT count(*) FROM sqm_allocation_rules(model)) AS rules,
       (SELECT min(centre) FROM sqm_allocation_sets(model) WHERE variable = 'relevance') AS lowest_relevance
FROM tuned;

-- Neither the order nor rows with a NULL matter. The seed does.
SELECT sqm_allocation_tune(run, arrival, complexity, deadline, work, relevances, speeds, :'options'
                           ORDER BY work)::text = (SELECT model::text FROM tuned) AS same,
       sqm_allocation_tune(run, arrival, complexity, deadline, work, relevances, speeds,
                           :'options'::jsonb || '{"seed": 1}')::text = (SELECT model::text FROM tuned) AS same_by_seed
FROM (SELECT * FROM query_log WHERE run < 4 UNION ALL SELECT 1, 1, 1, 1, 1, NULL, '{1}') given;
SELECT sqm_allocation_tune(1, 1, 1, 1, NULL, '{1}', '{1}') IS NULL AS of_no_rows;

-- Extremes give a valid model.
SELECT (sqm_allocation_score(0, 1, 1, 0, 1, model::text::sqm_allocation_model)).score BETWEEN 0 AND 1 AS valid
FROM (SELECT sqm_allocation_tune(1, (n - 6) * 1e307, 1, deadline, work, '{0, 1}', ARRAY[speed, speed]) AS model
      FROM generate_series(1, 12) n,
           (VALUES (1e-300, 1e308, 1e-300), (1e308, 0, 1e308), (1, 1, 0)) extremes (deadline, work, speed)
      GROUP BY speed) models;

-- Refusals.
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{1}');
SELECT sqm_allocation_tune(1, 'NaN', 1, 1, 1, '{1}', '{1}');
SELECT sqm_allocation_tune(1, 1, 2, 1, 1, '{1}', '{1}');
SELECT sqm_allocation_tune(1, 1, 1, 0, 1, '{1}', '{1}');
SELECT sqm_allocation_tune(1, 1, 1, 1, -1, '{1}', '{1}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{2}', '{1}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{Infinity}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{NULL}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{1, 1}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{}', '{}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, ones, ones) FROM array_fill(1::float8, '{1001}') ones;
SELECT sqm_allocation_tune(1, n, 1, 1, 1, ones, ones) FROM array_fill(1::float8, '{1000}') ones, generate_series(1, 10001) n;
SELECT sqm_allocation_tune(7, n, 1, 1, 1, ones, ones) FROM generate_series(1, 10) n, array_fill(1::float8, ARRAY[1 + n / 10]) ones;
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{1}', '{"queue_length": 4294967297}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{1}', '{"rounds": 0}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{1}', '{"min_relevance": 1}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{1}', '{"kernel": "linear"}');
SELECT sqm_allocation_tune(1, 1, 1, 1, 1, '{1}', '{1}', jsonb_build_object('seed', n)) FROM generate_series(1, 2) n;

DROP FUNCTION failures;
DROP TABLE query_log, tuned;
