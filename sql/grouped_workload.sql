-- A seeded random history of a stream with several measures and dimensions. After every step, random
-- grouped questions, maps and a monitor group are judged against GROUP BY.
\i test/stream_setup.sql
\set ECHO none
\i test/helpers.sql
\i test/draws.sql
\set ECHO all

CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point, 4326), speed float8, riders int,
                       route int, direction text, is_full bool);
CREATE TABLE truth (LIKE readings);
CREATE TABLE districts (id text, geom geometry);
CREATE TABLE log (step int, kind text, groups int, is_exact bool, fault text);

CREATE FUNCTION any_point() RETURNS geometry LANGUAGE sql AS $$SELECT ST_Point(draw(-97.8, -97.7), draw(30.2, 30.3), 4326)$$;
CREATE FUNCTION any_region() RETURNS geometry LANGUAGE sql
AS $$SELECT ST_Transform(ST_Buffer(any_point(), draw(0.01, 0.08), 2), one_of('{4326,32614}'::int[]))$$;
CREATE FUNCTION any_period() RETURNS tstzrange LANGUAGE sql AS $$
    SELECT tstzrange(least(a, b), greatest(a, b))
    FROM one_of('{10 minutes,1 hour,1 second}'::interval[]) grain,
         date_bin(grain, timestamptz '2024-01-01' + draw(-2, 14) * interval '1 hour', '2000-01-01') a,
         date_bin(grain, timestamptz '2024-01-01' + draw(-2, 14) * interval '1 hour', '2000-01-01') b
$$;
CREATE FUNCTION sealed() RETURNS timestamptz LANGUAGE sql AS $$SELECT coalesce(sealed_before, '-infinity') FROM sqm_streams$$;

-- Readings in the north are at fixed stations. Only a few routes keep the groups large enough to be summarised.
CREATE PROCEDURE add(count int, since timestamptz) LANGUAGE sql AS $$
    WITH added AS (
        INSERT INTO readings
        SELECT id, ts, CASE WHEN y > 30.28 THEN ST_SnapToGrid(ST_Point(x, y, 4326), 0.007) ELSE ST_Point(x, y, 4326) END,
               CASE WHEN id % 11 > 0 THEN round(value) END, CASE WHEN id % 7 > 0 THEN id % 40 END,
               nullif(id % 3, 2), (ARRAY['N', 'N', 'süd', '', NULL])[1 + id % 5], id % 13 = 0
        FROM (SELECT draw(0, 1e8)::int) seed(first), oracle.readings(first, first + count, since, '2024-01-01 12:00' - since),
             LATERAL (VALUES (-97.8 + ST_X(geom) / 1000, 30.2 + ST_Y(geom) / 1000)) place(x, y)
        RETURNING *)
    INSERT INTO truth TABLE added;
$$;

-- A group that has no readings may have a row only if its count may be zero.
CREATE FUNCTION group_fault(sketch sqm_sketch, exact float8[], must_be_exact bool) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN sketch IS NULL THEN 'a group is lost'
                WHEN n NOT BETWEEN low AND high THEN format('%s readings, not %s to %s', n, low, high)
                WHEN must_be_exact AND (low <> high OR n = 0 OR sqm_count(sketch) <> n) THEN 'inexact count'
                WHEN EXISTS (SELECT FROM sqm_answers(sketch) a WHERE a.low = '-infinity' OR a.high = 'infinity') AND low > 0 THEN 'unbounded'
                WHEN n > 0 THEN (SELECT min(oracle.answer_fault(exact, a.phi, a.value, a.low, a.high, a.error))
                                 FROM sqm_answers(sketch, '{0,0.1,0.5,0.95,1}') a)
           END
    FROM coalesce(cardinality(exact), 0) n LEFT JOIN sqm_count_bounds(sketch) ON true
$$;

CREATE PROCEDURE ask(step int) LANGUAGE plpgsql AS $$
DECLARE
    area geometry := CASE WHEN draw() < 0.7 THEN any_region() END;
    stride interval := one_of('{NULL,NULL,3 hours,50 minutes}'::interval[]);
    span tstzrange := CASE WHEN stride IS NOT NULL OR draw() < 0.5 THEN any_period() ELSE '(,)' END;
    chosen name := one_of('{speed,riders}'::name[]);
    grouping name[] := one_of(ARRAY['{}', '{}', '{route}', '{direction}', '{is_full,route,direction}']);
    labels jsonb := one_of(ARRAY['{}', '{}', '{}', '{"route": 1}', '{"direction": ["süd", "", null]}',
                                 '{"route": [0, null], "is_full": false}']);
    times tstzmultirange := CASE WHEN draw() < 0.25 THEN tstzmultirange(any_period(), any_period()) - tstzmultirange(any_period()) END;
    center geography := CASE WHEN draw() < 0.15 THEN one_of(ARRAY[any_point(), ST_Transform(any_region(), 4326)]) END;
    metres float8 := CASE WHEN center IS NOT NULL THEN one_of('{0,900,4000}'::float8[]) END;
    least_value float8 := CASE WHEN draw() < 0.2 THEN floor(draw(0, 60)) END;
    most_value float8 := CASE WHEN draw() < 0.15 THEN floor(draw(20, 120)) END;
    is_owed bool := coalesce(lower(span), '-infinity') >= (SELECT least(detail_since, sealed()) FROM sqm_streams);
    size float8 := one_of('{1000,2000,4000,16000}'::float8[]);
BEGIN
    INSERT INTO log
    WITH answer AS (SELECT * FROM sqm_sketches('buses', coalesce(area, sqm_everywhere()), span, chosen, grouping, labels, stride,
                                               periods => times, near => center, distance => metres,
                                               above => least_value, below => most_value)),
    steps AS (SELECT DISTINCT period FROM answer),
    exact AS (
        SELECT period, (SELECT coalesce(jsonb_object_agg(d, fields -> d), '{}') FROM unnest(grouping::text[]) d) AS key,
               array_agg(value ORDER BY value) AS readings
        FROM truth t LEFT JOIN steps ON ts <@ period,
             jsonb_build_object('route', route, 'direction', direction, 'is_full', is_full) fields,
             LATERAL (SELECT CASE chosen WHEN 'speed' THEN speed ELSE riders END) measured(value)
        WHERE value IS NOT NULL AND (ts <@ span OR period IS NOT NULL) AND coalesce(ts <@ times, true)
          AND coalesce(value > least_value, true) AND coalesce(value < most_value, true)
          AND (area IS NULL OR ST_Intersects(area, ST_Transform(geom, ST_SRID(area))))
          AND (center IS NULL OR ST_DWithin(center, geom::geography, metres))
          AND NOT EXISTS (SELECT FROM jsonb_each(labels) m WHERE NOT m.value @> (fields -> m.key))
        GROUP BY 1, 2)
    SELECT step, 'sketches', count(*), is_owed, min(group_fault(sketch, readings, is_owed))
    FROM answer FULL JOIN exact USING (period, key);

    INSERT INTO log
    SELECT step, 'map', count(*), true, min(group_fault(sketch, readings, true))
    FROM (SELECT ST_XMin(geom) / size AS x, ST_YMin(geom) / size AS y, sketch
          FROM sqm_map('buses', size * 0.9, measure => 'riders', matching => '{"route": 1}')) squares
    FULL JOIN (SELECT floor(ST_X(place) / size) AS x, floor(ST_Y(place) / size) AS y, array_agg(riders::float8 ORDER BY riders) AS readings
               FROM truth, ST_Transform(geom, 32614) place WHERE route = 1 AND riders IS NOT NULL GROUP BY 1, 2) exact USING (x, y)
    WHERE step % 4 = 0 HAVING count(*) > 0;

    -- The first district is never moved, so it must stay exact whatever becomes of the detail.
    span := CASE WHEN draw() < 0.5 THEN '(,)' ELSE span END;
    is_owed := coalesce(lower(span), '-infinity') >= sealed();
    INSERT INTO log
    SELECT step, 'group', count(*), is_owed, min(group_fault(sketch, readings, is_owed OR (region = 'first' AND span = '(,)')))
    FROM sqm_monitor_group_sketches('by_district', span)
    FULL JOIN (SELECT d.id AS region, jsonb_build_object('direction', direction) AS key, array_agg(speed ORDER BY speed) AS readings
               FROM districts d JOIN truth t ON ST_Intersects(d.geom, ST_Transform(t.geom, ST_SRID(d.geom)))
               WHERE speed IS NOT NULL AND NOT is_full AND ts <@ span GROUP BY 1, 2) exact USING (region, key)
    WHERE step % 2 = 0 HAVING count(*) > 0;
END $$;

CREATE PROCEDURE play(seed int, steps int, cell_size float8, ageing bool) LANGUAGE plpgsql AS $$
DECLARE
    hour float8;
    share int;
BEGIN
    PERFORM sqm_drop_stream(name, cascade => true) FROM sqm_streams;
    PERFORM setval('draws', seed * 1000000);
    TRUNCATE readings, truth, districts;
    CALL add(5000, '2024-01-01');
    INSERT INTO districts VALUES ('first', any_region()), ('second', any_region());
    PERFORM sqm_create_stream('buses', cell_size, '10 minutes', 'readings', '{speed,riders}'::name[], '{route,direction,is_full}',
                              backfill => ageing, srid => 32614, epsilon => 0.05);
    PERFORM sqm_create_monitor_group('by_district', 'buses', 'districts', '1 hour', measure => 'speed',
                                     group_by => '{direction}', matching => '{"is_full": false}');
    COMMIT;
    FOR step IN 1..steps LOOP
        hour := floor(draw(0, 12) * step / steps);
        share := one_of('{20,700}'::int[]);
        CASE (CASE WHEN ageing AND step % 15 = 0 THEN 11 ELSE floor(draw(0, CASE WHEN ageing THEN 12 ELSE 8 END)) END)
        WHEN 0, 1, 2 THEN
            CALL sqm_maintain();
        WHEN 3, 4 THEN
            CALL add(one_of('{3,300}'::int[]), CASE WHEN sealed() > '2024-01-01' THEN sealed() ELSE '2024-01-01' END);
        WHEN 5 THEN
            DELETE FROM readings WHERE id % share = step % share AND ts >= (SELECT sealed());
            DELETE FROM truth WHERE id % share = step % share AND ts >= (SELECT sealed());
        WHEN 6 THEN
            UPDATE readings SET speed = riders, riders = NULL, direction = 'süd' WHERE id % share = step % share AND ts >= (SELECT sealed());
            UPDATE truth SET speed = riders, riders = NULL, direction = 'süd' WHERE id % share = step % share AND ts >= (SELECT sealed());
        WHEN 7 THEN
            DELETE FROM districts WHERE id NOT IN ('first', 'second');
            UPDATE districts SET geom = any_region() WHERE id = 'second';
            INSERT INTO districts VALUES ('of step ' || step, any_region());
        WHEN 8, 9 THEN
            PERFORM sqm_seal('buses', lower(oracle.hours(hour, NULL)));
            COMMIT;
            DELETE FROM readings WHERE ts < (SELECT sealed());
        WHEN 10 THEN
            PERFORM sqm_set_detail('buses', one_of(ARRAY[NULL, interval '0', '100 years', oracle.age_of(hour)]));
        ELSE
            PERFORM sqm_alter_stream('buses', coarsen_after => oracle.age_of(step / 5));
            CALL sqm_maintain();
        END CASE;
        CALL ask(step);
        COMMIT;
        CALL ask(step + 1);
    END LOOP;
    INSERT INTO log SELECT steps, 'verify', 0, true, difference::text FROM sqm_verify('buses') difference;
END $$;

SET client_min_messages = error;
CALL play(1, 25, 1000, ageing => false);
CALL sqm_maintain();
-- Wider squares were summarised, with labels and without.
SELECT count(DISTINCT layer % 2) FROM _sqm_blocks WHERE layer > 2 ^ 30 AND retry_after = 0;
CALL play(2, 45, 1000, ageing => true);
SELECT sealed() > '2024-01-01 03:00', coarsened_before > '2024-01-01' FROM sqm_streams;

SELECT * FROM log WHERE fault IS NOT NULL LIMIT 10;
SELECT kind, is_exact, count(*) > 10, sum(groups) > 100 FROM log GROUP BY 1, 2 ORDER BY 1, 2;
