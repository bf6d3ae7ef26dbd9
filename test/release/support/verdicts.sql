-- The streams that history.sql made, against exact SQL. Needs test/oracle.sql.
CREATE TEMP VIEW verdicts AS
SELECT 'everything' AS question, oracle.audit('speeds', 'truth', 1) AS verdict
UNION ALL
SELECT format('%s, %s windows', question, state), oracle.judge(sketch, readings)
FROM (VALUES ('coarsened', oracle.hours(0, 1)), ('sealed', oracle.hours(1.5, 2)),
             ('open', oracle.hours(2, 4))) periods(state, during),
     ST_MakeEnvelope(0, 25, 49.999999, 99.999999) cells,
     LATERAL (VALUES
         ('some cells', sqm_cells_sketch('speeds', ARRAY(SELECT cell FROM sqm_cover(cells, 25)), during),
          oracle.exact('truth', cells, during)),
         ('trams', sqm_region_sketch('speeds', NULL, during, label => 'tram'),
          oracle.exact('truth', NULL, during, 'tram')),
         ('the monitor park', sqm_monitor_sketch('park', during),
          oracle.exact('truth', (SELECT region FROM sqm_monitors WHERE name = 'park'), during)),
         ('the monitor buses', sqm_monitor_sketch('buses', during),
          oracle.exact('truth', NULL, during, 'bus'))) questions(question, sketch, readings)
UNION ALL
SELECT 'ingested', oracle.judge(sqm_region_sketch('sensors', ST_MakeEnvelope(-20, -10, 10, 20), '(,)'),
                                ARRAY(SELECT generate_series(1, 6000)::float8));
