-- Judge the database that history.sql made against exact SQL, as it is and after more writes.
-- A wrong answer says "WRONG". Needs test/oracle.sql.
SET timezone = UTC;
SET datestyle = ISO;
SET intervalstyle = postgres;

SELECT name, source, filter, expired_before, coarsened_before, sealed_before
FROM sqm_streams ORDER BY name;
SELECT name, skipped, pending > 0 AS pending, dirty > 0 AS dirty
FROM sqm_streams WHERE name <> 'city' ORDER BY name;
SELECT name, stream, span, phis, bound, label, view FROM sqm_monitors ORDER BY name;
SELECT name, monitor, phi, below, hold, clear_at, state FROM sqm_alerts;

\ir verdicts.sql
SELECT * FROM verdicts ORDER BY question COLLATE "C";
SELECT phi, readings FROM buses;
SELECT readings, sqm_count(sqm_region_sketch('city', NULL, '(,)')) + lost AS accounted_for
FROM sqm_sim_windows;

SELECT oracle.judge(sketch, ARRAY(SELECT generate_series(1, 1000)::float8)) AS sketch,
       sqm_latency_predict(latency, 500) AS latency_of_500,
       (sqm_allocation_score(0.5, 3, 0.5, 0.1, 2, allocation)).score >
       (sqm_allocation_score(0.5, 3, 0.5, 0.9, 2, allocation)).score AS prefers_idle_nodes
FROM kept;

-- The stream goes on: late and new rows, changes, and maintenance of the old pending rows and marks.
INSERT INTO readings SELECT * FROM oracle.readings(1001, 1200);
UPDATE readings SET value = value / 2 WHERE id % 10 = 3 AND ts >= '2024-01-01 02:00Z';
CALL sqm_maintain();
SELECT name, pending, dirty FROM sqm_streams ORDER BY name;
SELECT * FROM verdicts ORDER BY question COLLATE "C";
