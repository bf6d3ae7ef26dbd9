-- The paper's studies on generated readings, with :unit readings for each of its millions.

\o /dev/null
SELECT format('SELECT generate_workload(%s, seed => 1)', speed * :unit),
       format('CALL run_all(%L, %L)', 'generated', array_agg(run))
FROM points, CAST(run->>'speed' AS int) speed
GROUP BY speed ORDER BY speed \gexec
\o

\echo 'At the default settings, with station errors up to 0.05 and up to the paper''s 0.01:'
SELECT study, point AS "max error", :figures FROM summary
WHERE factor = 'max_error' ORDER BY point DESC, position;
