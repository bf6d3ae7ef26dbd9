-- Exact borders against QW at the paper's load. Each seed has its own stations, queries and readings.

\o /dev/null
SELECT format('SELECT generate_workload(%s, %s)', :readings, seed),
       format('CALL run_all(%L, %L)', 'city ' || seed, array_agg(run))
FROM points, generate_series(1, 4) seed
WHERE (study, factor, point) = ('min_max', 'alpha', 1) AND label IN ('sqm', 'QW')
GROUP BY seed ORDER BY seed \gexec
\o

CREATE VIEW cities AS
SELECT workload AS city, sqm.memory AS "MB", qw.memory AS "QW MB",
       sqm.busiest AS "busiest ms", qw.busiest AS "QW busiest ms"
FROM results sqm JOIN results qw USING (workload, study, factor, point)
WHERE workload LIKE 'city %' AND (study, factor, point) = ('min_max', 'alpha', 1)
  AND (sqm.label, qw.label) = ('sqm', 'QW');

SELECT city, "MB"::numeric(5, 1), "QW MB"::numeric(5, 1), "busiest ms"::int, "QW busiest ms"::int
FROM cities ORDER BY city;
SELECT max("MB" / "QW MB") AS memory, max("busiest ms" / "QW busiest ms") AS busiest FROM cities \gset
CALL bench.target('memory of the sketches in the worst city, x QW''s', :memory, '<=', 1.3);
CALL bench.target('the busiest station''s time in the worst city, x QW''s', :busiest, '<=', 1);
