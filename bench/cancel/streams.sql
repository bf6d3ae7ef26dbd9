-- Streams at their worst: nearly every reading has a cell to itself, and all share one window.
CREATE TABLE readings AS
SELECT timestamptz '2024-01-01 00:00Z' + noise(n) * interval '1 hour' AS ts, 1000 * noise(n, 1) AS x,
       1000 * noise(n, 2) AS y, noise(n, 3) AS value
FROM generate_series(1, millions(2)) n;
\set create 'SELECT sqm_create_stream(''sparse'', 0.2, ''1 hour'', ''readings'', x_column => ''x'', y_column => ''y'', srid => 0)'
CALL watch('sqm_create_stream', :'create', 2);
:create \g /dev/null
SELECT sqm_create_monitor('all_of_it', 'sparse', NULL, '1 hour'), sqm_create_stream('fed', 1e-7, '1 ms') \g /dev/null

CALL watch('sqm_query: part of a window',
           $$SELECT sqm_query('sparse', NULL, '[2024-01-01 00:10Z, 2024-01-01 00:50Z)', bound => 0.3)$$, 2);
CALL watch('sqm_query: star', $$SELECT sqm_query('sparse', star, '(,)') FROM regions$$);
CALL watch('sqm_query: phis', $$SELECT sqm_query('fed', NULL, '(,)', many) FROM numbers LIMIT 1$$, 0.3);
CALL watch('sqm_cells_sketch', $$SELECT sqm_cells_sketch('sparse', many_ids, '(,)') FROM numbers$$);
CALL watch('sqm_heatmap', $$SELECT sqm_heatmap('sparse', '(,)') LIMIT 1$$);
CALL watch('sqm_monitor_series',
           $$SELECT sqm_monitor_series('all_of_it', '[2025-01-01, 2025-01-02)', '1 s') LIMIT 1$$, 0.3);
CALL watch('sqm_create_monitor', $$SELECT sqm_create_monitor('m', 'sparse', disc, '1 hour') FROM regions$$, 2);
CALL watch('sqm_verify', $$SELECT sqm_verify('sparse')$$);
CALL watch('sqm_rebuild', $$SELECT sqm_rebuild('sparse')$$);
CALL watch('sqm_ingest', $$SELECT sqm_ingest('fed', array_fill(now(), ARRAY[millions(10)]), many, many, many)
                           FROM numbers$$);

-- Leave maintenance much to do.
UPDATE readings SET value = -value WHERE value < 0.25;
CALL watch('sqm_query: dirty', $$SELECT sqm_query('sparse', NULL, '(,)')$$);
CALL watch('sqm_maintain', $$CALL sqm_maintain('sparse')$$, 2);
CALL watch('sqm_seal', $$SELECT sqm_seal('sparse', '2024-01-02Z')$$);
CALL watch('sqm_drop_stream', $$SELECT sqm_drop_stream('sparse', true)$$);

-- A call that only waits uses no processor time, so it is timed by the clock.
SELECT sqm_sim_start('city', readings_per_window => 100) \g /dev/null
SET statement_timeout = '300 ms';
DO $$
BEGIN
    PERFORM sqm_sim_wait('city');
EXCEPTION WHEN query_canceled THEN
    INSERT INTO waits
    SELECT nextval('waits_position_seq'), 'sqm_sim_wait', ms, 'cancelled', ms - 300
    FROM CAST(1000 * extract(epoch FROM clock_timestamp() - statement_timestamp()) AS int) ms;
END $$;
RESET statement_timeout;
SELECT sqm_sim_stop('city') \g /dev/null
