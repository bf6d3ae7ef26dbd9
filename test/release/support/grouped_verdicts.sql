-- The streams that grouped_history.sql made, against exact SQL. Needs test/oracle.sql.
CREATE TEMP VIEW all_trips AS SELECT * FROM trips WHERE geom IS NOT NULL UNION ALL TABLE purged_trips;
CREATE TEMP VIEW all_gauges AS TABLE gauges UNION ALL SELECT * FROM gauge_readings(1, 6000);

CREATE TEMP VIEW grouped_verdicts AS
WITH periods(state, during) AS (VALUES ('sealed', oracle.hours(0, 2)), ('open', oracle.hours(2, 4))),
answers(question, state, key, sketch) AS (
    SELECT measure || ' in the park', state, key, sketch
    FROM periods, unnest('{speed,load}'::name[]) measure,
         sqm_sketches('trips', oracle.park(), during, measure, group_by => '{mode,route}')
    UNION ALL
    SELECT 'the group in ' || region, state, key, sketch FROM periods, sqm_monitor_group_sketches('loads', during)
    UNION ALL
    SELECT 'levels at three stations', state, key, sketch
    FROM periods, sqm_sketches('gauges', ST_MakeEnvelope(15, 0, 40, 20), during, 'level', group_by => '{river}')
    UNION ALL
    SELECT 'the monitor upstream', state, '{}', sqm_monitor_sketch('upstream', during) FROM periods
    UNION ALL
    SELECT 'flows of ' || stream, state, key, sketch
    FROM periods, unnest('{gauges,detached,unfilled}'::text[]) stream, sqm_sketches(stream, during => during, measure => 'flow')),
truth(question, ts, key, value) AS (
    SELECT measure || ' in the park', ts, jsonb_build_object('mode', mode, 'route', route), value
    FROM all_trips, LATERAL (VALUES ('speed', speed), ('load', load)) measures(measure, value)
    WHERE ST_Intersects(oracle.park(), geom)
    UNION ALL
    SELECT 'the group in ' || d.id, ts, jsonb_build_object('mode', mode), load
    FROM all_trips t JOIN districts d ON ST_Intersects(d.geom, t.geom) WHERE route = 1
    UNION ALL
    SELECT 'levels at three stations', ts, jsonb_build_object('river', river), level
    FROM all_gauges WHERE ST_X(geom) BETWEEN 15 AND 40
    UNION ALL
    SELECT 'the monitor upstream', ts, '{}', level FROM all_gauges WHERE ST_X(geom) <= 15
    UNION ALL
    SELECT 'flows of ' || stream, ts, '{}', flow FROM gauges, unnest('{gauges,unfilled}'::text[]) stream
    UNION ALL
    SELECT 'flows of detached', ts, '{}', flow FROM gauge_readings(1, 50)),
exact AS (
    SELECT question, state, key, array_agg(value ORDER BY value) AS readings
    FROM truth JOIN periods ON ts <@ during WHERE value IS NOT NULL GROUP BY 1, 2, 3)
SELECT question, state, count(*) AS groups,
       coalesce('WRONG: ' || min(oracle.fault(sketch, coalesce(readings, '{}'), 0.01)),
                'true of ' || sum(cardinality(readings))) AS verdict
FROM answers FULL JOIN exact USING (question, state, key)
GROUP BY question, state ORDER BY question COLLATE "C", state;
