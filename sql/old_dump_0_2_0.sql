-- A dump made by version 0.2.0 restores, gives true answers and takes new writes. It holds what that of
-- 0.1.0 does, and the states of test/release/support/grouped_history.sql.
\set ECHO none
\o /dev/null
\i test/vectors/dump-0.2.0.sql
\o
RESET ALL;
\i test/oracle.sql
\i test/release/support/grouped_verdicts.sql

SELECT name, cell_size, measures, dimensions, detail_bytes > 0 AS has_detail,
       (SELECT count(*) FROM _sqm_shapes JOIN _sqm_streams ON id = stream WHERE name = s.name) AS former_shapes
FROM sqm_streams s ORDER BY name;
SELECT stream, task FROM sqm_progress;
SELECT stream, problem, readings FROM sqm_health WHERE problem = 'rows_skipped' ORDER BY stream;
TABLE grouped_verdicts;
SELECT count(*) AS scores, count(DISTINCT kept.score) AS different, bool_and(abs(now.score - kept.score) < 1e-9) AS same
FROM tuned, tuned_scores kept, sqm_allocation_score(0.5, 0.5, relevance, load, 10, model) now;

-- This maintains every stream.
\i test/release/support/answers.sql

INSERT INTO trips SELECT id, ts, geom, value, id % 7, label::mode, id % 2 FROM oracle.readings(301, 400);
DELETE FROM trips WHERE id % 10 = 3 AND ts >= '2024-01-01 02:00Z';
INSERT INTO gauges SELECT * FROM gauge_readings(6031, 6100);
CALL sqm_maintain();
TABLE grouped_verdicts;
SELECT name, (SELECT count(*) FROM sqm_verify(name)) AS differences FROM sqm_streams WHERE source IS NOT NULL ORDER BY name;
