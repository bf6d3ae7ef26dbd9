-- The table readings, replayed. The simulator fits them into its city and records them, and
-- then each method is run on those, as one window.

CREATE TABLE replayed (ts timestamptz, geom geometry, value float8);
\o /dev/null
SELECT sqm_create_stream('given', 1, '1 day', 'readings');
SELECT sqm_sim_start('replay', readings_per_window => 25000000, windows => 1, replay => 'given',
                     unit_window => '1 minute', record_to => 'replayed');
SELECT sqm_sim_wait('replay');

SELECT load_workload(array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value), seed => 1)
FROM (SELECT * FROM replayed WHERE abs(value) < 'Infinity' ORDER BY ts) finite;
SELECT format('CALL run_all(%L, %L)', 'replayed', array_agg(run))
FROM points WHERE study = 'min_max' AND factor IN ('alpha', 'queries', 'cell_size') \gexec
\o

SELECT readings AS "readings replayed" FROM sqm_sim_windows WHERE name = 'replay';
SELECT :figures FROM summary
WHERE (workload, study, factor, point) = ('replayed', 'min_max', 'alpha', 1) ORDER BY position;
