-- A monitor of the chosen region, whose view follows new rows.

SET client_min_messages = warning;
SELECT region, upper(during) AS until FROM choices \gset

\echo
\echo 'A monitor of that region over its newest three windows takes one call:'
\set ECHO queries
SELECT sqm_create_monitor('live', 'demo', region, span => 3 * unit_window) FROM choices \gset
\set ECHO none

CREATE TEMP VIEW judged AS
SELECT phi, readings, value, low, high, round(error::numeric, 4) AS error, exact,
       CASE WHEN exact BETWEEN low AND high THEN 'yes' ELSE 'NO' END AS "bounds hold"
FROM live, LATERAL (SELECT percentile_disc(phi) WITHIN GROUP (ORDER BY r.value) AS exact
                    FROM readings r
                    WHERE r.ts >= lower(period) AND r.ts < upper(period)
                      AND ST_Intersects(:'region'::geometry, r.geom)) sorted;

\echo
\echo 'Up to 20,000 of the readings arrive again, stamped now. The view "live" shows:'
INSERT INTO readings SELECT now(), geom, value FROM readings WHERE ts < :'until' LIMIT 20000;
TABLE judged;

\echo 'As many more arrive, each 10 higher, and the view follows with no refresh:'
INSERT INTO readings SELECT now(), geom, value::numeric + 10 FROM readings WHERE ts < :'until' LIMIT 20000;
TABLE judged;
