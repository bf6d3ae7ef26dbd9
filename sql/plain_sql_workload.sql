-- Seeded random queries between random writes, seals and purges. Each is judged with the stream scan
-- on and off, against exact SQL. Some have a part that must make the planner decline.
\i test/stream_setup.sql
\i test/plain_sql.sql
\set ECHO none
\i test/helpers.sql
\i test/draws.sql
\set ECHO all

CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point, 4326), speed float8, riders int, route int, direction text)
PARTITION BY RANGE (ts);
CREATE TABLE morning PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-01 06:00');
CREATE TABLE rest PARTITION OF readings DEFAULT;
CREATE TABLE log (step int, query text, must_decline bool, way text, groups bigint, fault text);

CREATE PROCEDURE add(count int) LANGUAGE sql AS $$
    INSERT INTO readings
    SELECT id, date_trunc('second', ts), ST_SnapToGrid(ST_Point(-97.8 + ST_X(geom) / 1000, 30.2 + ST_Y(geom) / 1000, 4326), 0.001),
           CASE WHEN id % 11 > 0 THEN round(value) END, CASE WHEN id % 7 > 0 THEN id % 40 END, nullif(id % 3, 2), (ARRAY['N', 'N', 'süd', '', NULL])[1 + id % 5]
    FROM (SELECT draw(0, 1e8)::int) seed(first), oracle.readings(first, first + count, '2024-01-01', '12 hours')
$$;
CREATE FUNCTION any_time() RETURNS text LANGUAGE sql AS $$
    SELECT quote_literal(date_bin(one_of(ARRAY['10 minutes', '1 second'])::interval, timestamptz '2024-01-01Z' + draw(-1, 13) * interval '1 hour', '2000-01-01Z'))
$$;
CREATE FUNCTION any_region() RETURNS text LANGUAGE sql AS $$
    SELECT format(one_of(ARRAY['%L::geometry', '(SELECT %L::geometry)']),
                  ST_SnapToGrid(ST_Buffer(ST_Point(draw(-97.8, -97.7), draw(30.2, 30.3), 4326), draw(0.02, 0.08), one_of(ARRAY['quad_segs=2', 'endcap=square'])), 0.001))
$$;

CREATE PROCEDURE ask(step int) LANGUAGE plpgsql AS $$
DECLARE
    spoiler text := CASE WHEN draw() < 0.2 THEN one_of(ARRAY['id % 2 = 0', 'speed <> riders', '(route = 1 OR speed > 50)', 'ST_X(geom) < -97.75']) END;
    query text := concat_ws(' AND ', 'readings WHERE true', spoiler,
        one_of(ARRAY[NULL, NULL, 'ts >= ' || any_time(), 'ts <= ' || any_time(), format('ts BETWEEN %s AND timestamptz %1$s + ''5 hours''', any_time())]),
        format(one_of(ARRAY[NULL, NULL, 'ST_Intersects(geom, %s)', 'ST_Within(geom, %s)', 'ST_Covers(%s, geom)', 'ST_DWithin(%s, geom, 0.004)', 'geom && %s']), any_region()),
        one_of(ARRAY[NULL, NULL, NULL, 'route = 1', 'route IS NULL', $q$direction IN ('süd', '')$q$]),
        one_of(ARRAY[NULL, NULL, NULL, NULL, 'speed > 60', 'riders BETWEEN 5 AND 20']));
    keys text := nullif(concat_ws(', ', one_of(ARRAY[NULL, NULL, 'route', 'direction, route']),
        one_of(ARRAY[NULL, NULL, $q$date_trunc('hour', ts)$q$, $q$date_trunc('day', ts)$q$, $q$date_bin('95 minutes', ts, '2000-01-01')$q$])), '');
BEGIN
    PERFORM set_config('timezone', one_of(ARRAY['UTC', 'Asia/Kathmandu', 'America/Chicago']), true);
    INSERT INTO log SELECT step, concat_ws(' by ', query, keys), spoiler IS NOT NULL, judged.*
    FROM oracle.judge(query, keys, one_of(ARRAY['count(*)', 'count(*), count(riders), min(speed), max(riders)']), one_of(ARRAY['speed', 'riders']), 0.05) judged;
END $$;

CREATE PROCEDURE play(steps int, cell_size float8, srid int) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqm_drop_stream(name, cascade => true) FROM sqm_streams;
    TRUNCATE readings;
    CALL add(5000);
    PERFORM sqm_create_stream('buses', cell_size, '10 minutes', 'readings', '{speed,riders}'::name[], '{route,direction}', srid => srid, epsilon => 0.05);
    COMMIT;
    FOR step IN 1..steps LOOP
        CASE floor(draw(0, 10))
        WHEN 0, 1, 2, 3 THEN
            CALL sqm_maintain();
        WHEN 4, 5 THEN
            CALL add(one_of(ARRAY['3', '200'])::int);
        WHEN 6 THEN
            DELETE FROM readings WHERE id % 300 = step;
        WHEN 7 THEN
            UPDATE readings SET speed = riders, riders = NULL, direction = 'süd', ts = ts + '1 hour' WHERE id % 300 = step;
        WHEN 8 THEN
            PERFORM sqm_seal('buses', timestamptz '2024-01-01Z' + step * interval '4 hours' / steps);
        ELSE
            DELETE FROM readings WHERE ts < (SELECT sealed_before FROM sqm_streams);
        END CASE;
        CALL ask(step);
        COMMIT;
        CALL ask(step);
    END LOOP;
END $$;

SET client_min_messages = error;
CALL play(40, 2500, 32614);
CALL play(40, 0.02, 4326);

SELECT * FROM log WHERE fault IS NOT NULL OR must_decline <> (way = 'ordinary') LIMIT 10;
SELECT count(*) FILTER (WHERE must_decline) > 8 AS declined, count(*) FILTER (WHERE way LIKE 'stream%') > 80 AS answered,
       count(*) FILTER (WHERE way LIKE '%summaries%') > 5 AS from_summaries, count(*) FILTER (WHERE way LIKE '%source%') > 15 AS from_source,
       sum(groups) > 500 AS groups
FROM log;
SELECT DISTINCT way FROM log WHERE way LIKE 'declined%' ORDER BY 1;
