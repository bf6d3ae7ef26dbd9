-- A simulated city, watched for :windows seconds. Each statement here is one that a user would run.

\o /dev/null
SELECT sqm_sim_start('city', unit_window => '1 s', cell_size => 200, windows => :windows, seed => 3,
                     paused => true);

SELECT sqm_create_monitor(name, 'city', region, span => '2 s', phis => '{0.5}', bound => bound)
FROM (VALUES ('centre', ST_Buffer('POINT(2500 2600)', 750), 0.01),
             ('harbour', 'POLYGON((3300 250, 4800 250, 4800 1900, 4100 1500, 3300 250))', 0.02),
             ('bypass', ST_Buffer('LINESTRING(450 500, 700 2900, 1700 4300, 4500 4550)', 180), 0.05))
     places (name, region, bound);
SELECT sqm_create_alert('jam', 'centre', phi => 0.5, below => 38);

SELECT station AS victim FROM sqm_sim_stations ORDER BY geom <-> 'POINT(2500 2600)' LIMIT 1 \gset

CREATE FUNCTION pg_temp.report(wanted int) RETURNS text
BEGIN ATOMIC
    SELECT rtrim(format('%4s %s  %s', number,
        (SELECT string_agg(format('%8s ±%6s ', to_char(value, '990.0'), to_char(100 * error, 'FM990.00%')),
                           '' ORDER BY place)
         FROM unnest('{centre, harbour, bypass}'::text[]) WITH ORDINALITY monitors (name, place),
              sqm_monitor_at(monitors.name, lower(period))),
        concat_ws('; ',
            CASE WHEN lost > 0 THEN format('station %s fails: %s readings lost', down[1], lost)
                 WHEN down <> '{}' THEN format('routed around station %s', down[1]) END,
            (SELECT string_agg(format('alert "%s" is %s', alert, state), '; ')
             FROM sqm_alert_log WHERE at <@ period))))
    FROM sqm_sim_windows WHERE number = wanted;
END;

SELECT sqm_sim_resume('city');
\o
\pset format unaligned
\pset tuples_only
SELECT format(E'%s base stations sketch %s speeds a second. Three monitors show the median of the\n'
              'last two seconds, in km/h, with its proved rank error. The alert "jam" is for a median\n'
              'below %s in the centre.\n', stations, to_char(readings_per_window, 'FM9G999G999'), below)
FROM sqm_simulations, sqm_alerts;
SELECT format('%4s %16s %16s %16s', 's', 'centre', 'harbour', 'bypass');

-- A result with no column prints nothing.
SELECT format('SELECT FROM sqm_sim_wait(%L, %s)', 'city', n),
       format('SELECT pg_temp.report(%s)', n),
       CASE WHEN n IN (:windows / 4, :windows / 2) THEN
           format('SELECT FROM sqm_sim_set_station(%L, %s, up => %L)', 'city', :victim, n = :windows / 2) END
FROM generate_series(1, :windows) n \gexec

SELECT format(E'\n%s readings in all. A window took %s ms of one core, and %s MB of sketches.',
              to_char(sum(readings), 'FM999G999G999'), round(1000 * extract(epoch FROM avg(total_time))),
              round(avg(memory) / 1048576, 1))
FROM sqm_sim_windows;
