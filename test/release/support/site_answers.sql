-- What must be the same in every version, about the database that history.sql and site.sql made.
-- A wrong answer says "WRONG". A restore makes windows dirty, so "dirty" is left out, and open windows
-- may be sketched anew, so they show verdicts and not quantiles.
SELECT name, source, cell_size, unit_window, value_column, geom_column, time_column, label_column,
       x_column, y_column, timezone, filter, epsilon, srid, expired_before, coarsened_before, sealed_before
FROM sqm_streams ORDER BY name;
SELECT name, stream, md5(region::text), span, phis, bound, label, view
FROM sqm_monitors WHERE name NOT LIKE '\_sqm\_%' ORDER BY name;
SELECT name, monitor, phi, above, below, hold, clear_at, state FROM sqm_alerts ORDER BY name;
SELECT alert, old_state, state FROM sqm_alert_log ORDER BY alert, at;
SELECT stream, server, remote_stream, shard, mirror_error FROM sqm_nodes;

\ir verdicts.sql
SELECT * FROM verdicts ORDER BY question COLLATE "C";
SELECT stream, oracle.audit(stream, truth::regclass, 1)
FROM (VALUES ('coordinates', 'coordinates_truth'), ('places', 'places_truth'),
             ('ingested', 'ingested_truth'), ('hub', 'coordinates_truth')) streams(stream, truth);
SELECT readings, sqm_count(sqm_region_sketch('city', NULL, '(,)')) + lost FROM sqm_sim_windows;

TABLE kept_answers;
TABLE rollup ORDER BY label;
TABLE every_aggregate;

-- In a parallel plan, whose states are packed and merged.
BEGIN;
CREATE TABLE ranks WITH (parallel_workers = 2) AS SELECT generate_series(1, 20000) AS n;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SELECT CASE WHEN abs(sqm_quantile(n, 0.5) - 10000) <= 201 THEN 'holds' ELSE 'WRONG' END FROM ranks;
ROLLBACK;
SELECT has_function_privilege('public', 'sqm_from_array'::regproc, 'EXECUTE') AS despite_revoke;
SET ROLE analyst;
TABLE dashboard;
RESET ROLE;

\if :sealed_quantiles
    TABLE sealed_answers ORDER BY name, phi;
    TABLE sealed_map ORDER BY 1;
    TABLE sealed_series;
\endif
