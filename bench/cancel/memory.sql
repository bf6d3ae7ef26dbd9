-- The calls whose data would fill gigabytes, in a backend that may use 512 MB.
SELECT sqm_ingest('fed', array_fill(now(), ARRAY[millions(6)]), v, v, v)
FROM (SELECT many[:millions(6)] FROM numbers OFFSET 0) part(v) \g /dev/null

SELECT format('prlimit --pid %s --data=%s', pg_backend_pid(), 512 << 20) AS cap \gset
COPY (SELECT WHERE false) TO PROGRAM :'cap';

CALL watch('capped: sqm_sample_agg',
           'SELECT sqm_sample_agg(n, 9e18::bigint) FROM (SELECT generate_series(1, millions(101)) n) endless', 20);
CALL watch('capped: sqm_heatmap', $$SELECT sqm_heatmap('fed', '(,)') LIMIT 1$$, 20);
