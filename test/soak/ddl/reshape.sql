-- Outside a transaction block, so that a crash can come between its steps. The worker then goes on.
\set choice random(1, 6)
\set cells random(1, 4)
\set windows random(1, 3)
\if :choice = 1
CALL sqm_reshape_stream('shifting', 5 * :cells, :windows * interval '10 minutes',
                        measures => CASE WHEN random() < 0.5 THEN '{value}' ELSE '{value,id}' END::name[]);
\elif :choice = 2
CALL sqm_reshape_stream('ageing', 10 * :cells, interval '1 s' / least(:windows, 2));
\elif :choice = 3
CALL sqm_reshape_stream('fed', 10 * :cells);
\endif
