-- The limits that only a gigabyte of data reaches, in a backend that may use two.
SELECT format('prlimit --pid %s --data=%s', pg_backend_pid(), 2::bigint << 30) AS cap \gset
COPY (SELECT WHERE false) TO PROGRAM :'cap';

CALL watch('limit: sqm_sample_agg',
           'SELECT sqm_sample_agg(n, 9e18::bigint) FROM (SELECT generate_series(1, millions(101)) n) endless', 10);

SELECT sqm_ingest('fed', array_fill(now(), ARRAY[millions(6)]), v, v, v)
FROM (SELECT many[:millions(6)] FROM numbers OFFSET 0) part(v) \g /dev/null
CALL watch('limit: sqm_heatmap', $$SELECT sqm_heatmap('fed', '(,)') LIMIT 1$$, 10);
