-- Grouped questions: keys, calendars, rights, renames and bad input. grouped_workload has the random ones.
\i test/stream_setup.sql
CREATE TYPE vehicle AS ENUM ('bus', 'tram');
CREATE TABLE readings (ts timestamptz, geom geometry(Point, 4326), speed float4, fare numeric, secret int8,
                       name text, code char(4), line int2, badge uuid, is_late bool, kind vehicle);
INSERT INTO readings
SELECT timestamptz '2024-03-01' + i * interval '1 hour', ST_Point(i % 100 / 100.0, i % 7 / 10.0, 4326), i % 50,
       nullif(i % 4, 0) / 2.0, i, (ARRAY['a "b" \', '', NULL, 'ñ'])[1 + i % 4], (ARRAY['x', 'x ', 'y'])[1 + i % 3], i % 2 - 1,
       md5((i % 2)::text)::uuid, i % 5 = 0, (enum_range(NULL::vehicle))[1 + i % 2]
FROM generate_series(0, 6500) i;
SELECT sqm_create_stream('s', 0.25, '1 day', 'readings', '{speed,fare,secret}'::name[], '{name,code,line,badge,is_late,kind}');
SELECT value_column, label_column, measures, dimensions FROM sqm_streams;

-- Keys are typed as to_jsonb types them, and a NULL measure leaves the row's others in.
CREATE FUNCTION wrong_groups(dimension name, measure name) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT format(''%%s of %%s'', count(*) FILTER (WHERE sqm_count(sketch) IS DISTINCT FROM n), count(*))
         FROM sqm_sketches(''s'', measure => %1$L, group_by => ARRAY[%2$L]::name[])
         FULL JOIN (SELECT jsonb_build_object(%2$L, %2$I) AS key, count(*) AS n FROM readings WHERE %1$I IS NOT NULL GROUP BY %2$I) exact
         USING (key)', measure, dimension);
END $$;
SELECT dimension, wrong_groups(dimension, 'speed'), wrong_groups(dimension, 'fare') FROM sqm_streams, unnest(dimensions) dimension;
SELECT matching, (SELECT sqm_count(sketch) FROM sqm_sketches('s', measure => 'speed', matching => matching::jsonb)), exact
FROM (VALUES ('{"code": "x   "}', (SELECT count(*) FROM readings WHERE code = 'x')),
             ('{"line": -1.0, "is_late": true}', (SELECT count(*) FROM readings WHERE line = -1 AND is_late)),
             ('{"badge": "' || upper(md5('1')) || '"}', (SELECT count(*) FROM readings WHERE badge = md5('1')::uuid)),
             ('{"name": [null, ""]}', (SELECT count(*) FROM readings WHERE coalesce(name, '') = '')),
             ('{"name": []}', NULL)) cases(matching, exact);

-- The released functions use the first measure and dimension.
SELECT sqm_count(sqm_region_sketch('s', NULL, '(,)', label => 'ñ')), count(*) FROM readings WHERE name = 'ñ';

-- Months, and days of 23 and 25 hours.
SELECT step, count(*), count(*) FILTER (WHERE sqm_count(sketch) IS DISTINCT FROM n) AS wrong, min(n), max(n)
FROM unnest('{day,month}'::text[]) step, LATERAL (
    SELECT * FROM (SELECT lower(period) AS start, sketch
                   FROM sqm_sketches('s', during => '[2024-03-01 06:00Z, 2024-11-20 06:00Z)', measure => 'speed',
                                     step => ('1 ' || step)::interval, timezone => 'America/Chicago')) answer
    FULL JOIN (SELECT date_trunc(step, ts, 'America/Chicago') AS start, count(*) AS n FROM readings
               WHERE ts >= '2024-03-01 06:00Z' AND ts < '2024-11-20 06:00Z' GROUP BY 1) exact USING (start)) steps
GROUP BY 1 ORDER BY 1;

-- What finds no place gives no rows.
SELECT (SELECT count(*) FROM sqm_sketches('s', NULL, measure => 'speed')),
       (SELECT count(*) FROM sqm_sketches('s', 'POLYGON EMPTY', measure => 'speed')),
       (SELECT count(*) FROM sqm_sketches('s', measure => 'speed', distance => 5)),
       (SELECT count(*) FROM sqm_sketches('s', measure => 'speed', periods => '{}')),
       (SELECT count(*) FROM sqm_sketches('s', measure => 'speed', above => 49)),
       (SELECT count(*) FROM sqm_map('s', 1, NULL, measure => 'speed'));
SELECT * FROM sqm_answers(sqm_from_array('{1,2,3,4}'), '{0,0.5}');
SELECT ST_AsEWKT(geom), sqm_count(sketch) FROM sqm_map('s', 0.3, ST_Point(0.1, 0.1, 4326), measure => 'speed');
SELECT count(*) FROM readings WHERE ST_X(geom) < 0.5 AND ST_Y(geom) < 0.5;

-- Renames are followed, in sealed history too.
CREATE TABLE districts AS SELECT 1 AS id, ST_MakeEnvelope(-1, -1, 0.555, 1, 4326) AS geom;
SELECT sqm_create_monitor_group('trams', 's', 'districts', '1 day', measure => 'speed', group_by => '{kind}', matching => '{"kind": "tram"}');
SELECT sqm_set_detail('s', oracle.age_of(24 * 100)), sqm_seal('s', '2024-06-01');
ALTER TABLE readings RENAME code TO tag;
ALTER TYPE vehicle RENAME VALUE 'tram' TO 'was tram';
ALTER TYPE vehicle RENAME VALUE 'bus' TO 'tram';
SELECT wrong_groups('tag', 'speed'), wrong_groups('kind', 'fare');
CALL sqm_maintain();
SELECT wrong_groups('kind', 'fare');
SELECT key, sqm_count(sketch), (SELECT count(*) FROM readings WHERE kind = 'was tram' AND ST_X(geom) < 0.555)
FROM sqm_monitor_group_sketches('trams', '(,)');

-- A role needs the columns that it asks about, and no others.
CREATE ROLE regress_analyst;
GRANT USAGE ON SCHEMA oracle TO regress_analyst;
GRANT SELECT (ts, geom, fare, line) ON readings TO regress_analyst;
SET ROLE regress_analyst;
SELECT name FROM sqm_streams;
SELECT key FROM sqm_sketches('s', measure => 'fare', group_by => '{line}') ORDER BY 1;
SELECT oracle.refusal(statement) FROM unnest(ARRAY[
    $$SELECT sqm_sketches('s', measure => 'secret')$$,
    $$SELECT sqm_sketches('s', measure => 'fare', group_by => '{name}')$$,
    $$SELECT sqm_map('s', 1, measure => 'fare', matching => '{"is_late": true}')$$,
    $$SELECT sqm_query('s', NULL, '(,)')$$,
    $$SELECT sqm_verify('s')$$]) statement;
RESET ROLE;
DROP OWNED BY regress_analyst;
DROP ROLE regress_analyst;

SELECT oracle.refusal(format('SELECT sqm_sketches(''s'', %s)', arguments)) FROM unnest(ARRAY[
    $$during => '(,)'$$, $$measure => 'sped'$$]) arguments;
SELECT oracle.refusal(format('SELECT sqm_sketches(''s'', measure => ''speed'', %s)', arguments)) FROM unnest(ARRAY[
    $$group_by => '{fare}'$$, $$group_by => '{NULL}'$$, $$matching => '[1]'$$, $$matching => '{"lane": 1}'$$,
    $$matching => '{"line": "1"}'$$, $$matching => '{"line": 1.5}'$$, $$matching => '{"name": 1}'$$,
    $$matching => '{"name": [["a"]]}'$$, $$matching => '{"is_late": {"a": 1}}'$$, $$matching => '{"kind": "ship"}'$$,
    $$matching => NULL$$, $$step => '1 day'$$, $$step => '0', during => '[2024-01-01, 2025-01-01)'$$,
    $$step => '1 s', during => '[2024-01-01, 2025-01-01)'$$,
    $$step => '1 day', during => '[2024-01-01, 2025-01-01)', timezone => 'Mars'$$,
    $$near => 'POINT(0 0)'$$, $$near => 'POINT(0 0)', distance => -1$$, $$bound => 0$$]) arguments;
SELECT oracle.refusal($$SELECT sqm_map('s', 0, measure => 'speed')$$);
SELECT oracle.refusal(format('SELECT sqm_create_stream(''t'', 1, ''1 day'', %s)', arguments)) FROM unnest(ARRAY[
    $$'readings', measures => '{}'$$, $$'readings', measures => '{speed,speed}'$$, $$'readings', measures => '{speed,name}'$$,
    $$'readings', measures => '{speed,sped}'$$, $$'readings', measures => '{speed}', dimensions => '{line,fare}'$$,
    $$'readings', measures => '{speed}', dimensions => '{a,b,c,d,e,f,g,h,i}'$$,
    $$'readings', measures => '{speed}', detail_for => '-1 day'$$, $$NULL, measures => '{speed}'$$]) arguments;

-- Detached, it keeps its names and the types of its keys, and a new source needs them all.
SELECT sqm_set_source('s', NULL);
SELECT key FROM sqm_sketches('s', measure => 'fare', group_by => '{line,is_late}') ORDER BY 1;
SELECT sqm_set_source('s', 'readings');
SELECT wrong_groups('badge', 'secret'), (SELECT count(*) FROM trams);
SELECT sqm_drop_stream('s', cascade => true);

-- Each reading is a group of its own.
CREATE TABLE trips AS
SELECT timestamptz '2024-01-01' + i * interval '1 s' AS ts, ST_Point(i % 10, 0) AS geom, i AS value, md5(i::text) AS trip
FROM generate_series(1, 30000) i;
SELECT sqm_create_stream('trips', 5, '10 minutes', 'trips', '{value}'::name[], '{trip}');
SELECT count(*), count(*) FILTER (WHERE key ->> 'trip' = md5(sqm_quantile(sketch, 0.5)::text)) FROM sqm_sketches('trips', group_by => '{trip}');
SELECT oracle.refusal($$SELECT sqm_sketches('trips', near => 'POINT(0 0)', distance => 1)$$);
SELECT sqm_drop_stream('trips');

-- Around a pole and across 180 degrees, with longitudes in either turn.
CREATE TABLE globe AS
SELECT timestamptz '2024-01-01' AS ts, ST_Point(x, y, 4326) AS geom, x + y AS value
FROM generate_series(-180, 359, 1.7) x, (SELECT generate_series(-20, -14, 0.3) UNION SELECT generate_series(85, 90, 0.5)) rows(y);
SELECT sqm_create_stream('globe', 0.5, '1 hour', 'globe');
SET client_min_messages = warning;
SELECT (SELECT sqm_count(sketch) FROM sqm_sketches('globe', near => near, distance => distance)),
       (SELECT count(*) FROM globe WHERE ST_DWithin(geom::geography, near, distance))
FROM (VALUES ('POINT(179.9 -17)'::geography, 250000), ('POINT(-97 -17)', 200000), ('POINT(10 89)', 300000),
             ('POLYGON((170 -19, -170 -19, -170 -15, 170 -15, 170 -19))', 0), ('LINESTRING(0 86, 120 86)', 40000)) cases(near, distance);
SELECT sqm_drop_stream('globe'), oracle.traces();

-- Each case has 2,601 readings around a place.
CREATE FUNCTION count_near(x float8, y float8, step float8, cell_size float8, grid int, near geography, distance float8,
                           OUT sketched bigint, OUT exact bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE around (ts timestamptz, geom geometry(Point, %s), value float8)', ST_SRID(near));
    INSERT INTO around SELECT '2024-01-01', ST_Point(x + i * step, y + j * step, ST_SRID(near)), i
    FROM generate_series(-25, 25) i, generate_series(-25, 25) j;
    SELECT count(*) INTO exact FROM around WHERE ST_DWithin(geom::geography, near, distance);
    PERFORM sqm_create_stream('around', cell_size, '1 hour', 'around', srid => grid);
    SELECT sqm_count(sketch) INTO sketched FROM sqm_sketches('around', near => near, distance => distance);
    PERFORM sqm_drop_stream('around');
    DROP TABLE around;
END $$;

-- The distance jumps where the other side becomes the nearer on a sphere.
SELECT * FROM count_near(0, 0, 0.0002, 0.0005, 4326, 'LINESTRING(-1 1, 1 1, 1 -1)', 111000);

-- A degree is shorter on the Moon, and longer on Jupiter.
SELECT * FROM count_near(0, 0, 0.08, 0.25, 104903, 'SRID=104903;POINT(0 0)', 40000);
SELECT * FROM count_near(0, 0, 0.08, 0.25, 104908, 'SRID=104908;POINT(0 0)', 1500000);

-- South of Scilly, PROJ may take one way to the British grid and another back.
SELECT sketched = exact AS agrees, exact FROM count_near(-6.85, 49.69, 0.0002, 20, 27700, 'POINT(-6.85 49.69)', 300);

-- North of there it changes ways, and readings from both sides of that line land on each other.
SELECT count(*) FILTER (WHERE sketched <> exact) AS wrong, min(exact) > 100
FROM generate_series(49.786, 49.794, 0.001) y, count_near(-6.85, 49.79, 0.0001, 20, 27700, ST_Point(-6.85, y), 150 + abs(y - 49.79) * 111000);
SELECT oracle.refusal($$SELECT count_near(0, 0, 1, 1, 4326, ST_MakeEnvelope(1, 1, 1, 1, 4326), 1)$$);
DROP FUNCTION count_near;
