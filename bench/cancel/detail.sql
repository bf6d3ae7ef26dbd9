-- A stream of several columns, whose few cells are full of detail. Most vehicles have one reading.
CREATE TABLE trips AS
SELECT timestamptz '2024-01-01 00:00Z' + n * interval '2 hours' / millions(1) AS ts,
       ST_Point(1000 * noise(n, 1), 1000 * noise(n, 2), 3857)::geometry(Point, 3857) AS geom,
       noise(n, 3) AS speed, noise(n, 4) AS delay, n % 100 AS route, n - n % 10 / 9 AS vehicle
FROM generate_series(0, millions(1) - 1) n;
ANALYZE trips;
CREATE VIEW areas AS SELECT ST_SetSRID(disc, 3857) AS disc, ST_SetSRID(star, 3857) AS star,
                            ST_SetSRID(islands, 3857) AS islands FROM regions;
CREATE UNLOGGED TABLE choices (vehicles jsonb, moments tstzmultirange);
ALTER TABLE choices ALTER vehicles SET STORAGE EXTERNAL, ALTER moments SET STORAGE EXTERNAL;
INSERT INTO choices
SELECT format('{"vehicle": [%s]}', string_agg(n::text, ','))::jsonb,
       range_agg(tstzrange(start, start + interval '1 ms'))
FROM generate_series(1, millions(2)) n, CAST(timestamptz '2024-01-01 00:00Z' + n * interval '3 ms' AS timestamptz) start;

CALL watch('sqm_suggest_stream', $$SELECT sqm_suggest_stream('trips', '{speed, delay}', '{route, vehicle}')$$);
SELECT sqm_create_stream('trips', 250, '1 hour', 'trips', '{speed, delay}'::name[], '{route, vehicle}',
                         detail_for => '100 years', backfill => false, srid => 3857) \g /dev/null
CALL watch('backfill: a question', $$SELECT sqm_sketches('trips', measure => 'speed', group_by => '{route}')$$);
CALL watch_and_keep('backfill: maintenance', $$CALL sqm_maintain('trips')$$);

SELECT format('CALL watch(%L, %L, %s)', 'sqm_sketches: ' || name, format(
    $$SELECT count(*) FROM areas, choices, sqm_sketches('trips', measure => 'speed', %s)$$, arguments), patience)
FROM (VALUES ('groups', $$group_by => '{route, vehicle}'$$, 2),
             ('series', $$during => '[2024-01-01 00:00Z, 2024-01-01 02:00Z)', step => '1 hour', group_by => '{vehicle}'$$, 1),
             ('matching', 'matching => vehicles', 1),
             ('periods', 'periods => moments', 1),
             ('disc', 'region => disc', 2),
             ('star', 'region => star', 1),
             ('islands', 'region => islands', 1),
             ('star in degrees', 'region => ST_Transform(star, 4326)', 1),
             ('near', 'near => ST_Transform(star, 4326), distance => 1', 1)) calls(name, arguments, patience) \gexec

CREATE TABLE plots AS
SELECT n AS id, ST_Expand(ST_Point(1000 * noise(n, 5), 1000 * noise(n, 6), 3857), 1) AS geom
FROM generate_series(1, millions(0.05)) n;
ANALYZE plots;

-- With the ordinary plan in its place, a call would only measure PostgreSQL.
CREATE PROCEDURE watch_scan(name text, query text, patience float8 DEFAULT 1) LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    ASSERT plan ~ 'SqmStreamScan', 'no stream answers: ' || query;
    CALL watch('plain SQL: ' || name, format('SELECT count(answer) FROM (%s) answer', query), patience);
END $$;

CALL watch_scan('groups', 'SELECT sqm_quantile(speed, 0.5), max(delay) FROM trips GROUP BY vehicle', 2);
CALL watch_scan('buckets', $$SELECT sqm_quantile(speed, 0.5) FROM trips GROUP BY date_trunc('minute', ts), route$$);
CALL watch_scan('periods', 'SELECT sqm_quantile(speed, 0.5) FROM trips WHERE ts <@ (SELECT moments FROM choices)');
CALL watch_scan('star', 'SELECT sqm_quantile(speed, 0.5) FROM trips WHERE ST_Contains((SELECT star FROM areas), geom)');
CALL watch_scan('join', 'SELECT sqm_quantile(speed, 0.5) FROM trips t JOIN plots p ON ST_Contains(p.geom, t.geom) GROUP BY p.id');
