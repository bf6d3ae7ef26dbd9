CALL bench.target('bytes to the coordinator, ten times the rows', pg_size_bytes(:'large')::float8 / pg_size_bytes(:'small'), '<=', 1.5);

SELECT label, round(bench.ms(label)::numeric, 2) AS ms FROM bench.timings GROUP BY 1 ORDER BY 1;
SELECT :'small' AS "received, a tenth of the rows", :'large' AS "received, all rows";
SELECT workers, shards, round(coordinator_ms::numeric, 2) AS "coordinator, ms", worker_ms AS "each worker, ms"
FROM processor_times ORDER BY position;
TABLE bench.report;
