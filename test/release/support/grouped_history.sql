-- The stored states that 0.2.0 added to those of history.sql: detail, places, several measures and
-- dimensions, groups and former shapes. grouped_verdicts.sql judges them. Needs test/oracle.sql.

-- Detail that outlives its rows, under a monitor group.
CREATE TYPE mode AS ENUM ('bus', 'tram');
CREATE TABLE trips AS
SELECT id, ts, geom, value AS speed, nullif(id % 7, 0)::float8 AS load, label::mode AS mode, id % 2 AS route
FROM oracle.readings(1, 240);
CREATE TABLE districts (id text, geom geometry);
INSERT INTO districts VALUES ('park', oracle.park()), ('east', ST_MakeEnvelope(60, 0, 100, 100));

SELECT sqm_create_stream('trips', 25, '30 minutes', 'trips', measures => '{speed, load}',
                         dimensions => '{mode, route}', detail_for => '100 years');
SELECT sqm_create_monitor_group('loads', 'trips', 'districts', '1 hour', measure => 'load',
                                group_by => '{mode}', matching => '{"route": 1}');
SELECT sqm_create_alert('crowded', 'loads', 0.5, above => 5);
SELECT sqm_seal('trips', '2024-01-01 02:00Z');
CREATE TABLE purged_trips AS SELECT * FROM trips WHERE ts < '2024-01-01 02:00Z';
DELETE FROM trips WHERE ts < '2024-01-01 02:00Z';

-- Six stations in two cells, with too many readings for exact sketches. Only the last hours keep their rows.
CREATE FUNCTION gauge_readings(first int, last int)
RETURNS TABLE (id int, ts timestamptz, geom geometry, level float8, flow float8, river text) LANGUAGE sql STABLE AS $$
    SELECT id, timestamptz '2024-01-01 00:00Z' + CASE WHEN id <= 6000 THEN id ELSE 4800 + id END * interval '1 second',
           public.ST_Point(3 + 8 * (id % 6), 12), id * 7919 % 10007 + 1000 * (id % 6), id % 11,
           CASE WHEN id % 6 < 4 THEN 'ebro' ELSE 'tajo' END
    FROM generate_series(first, last) id
$$;
CREATE TABLE gauges AS SELECT * FROM gauge_readings(1, 6030);

SELECT sqm_create_stream('gauges', 25, '1 hour', 'gauges', measures => '{level}', dimensions => '{river}');
SELECT sqm_create_stream('detached', 25, '1 hour', 'gauges', measures => '{level, flow}', filter => 'id <= 50');
SELECT sqm_set_source('detached', NULL);
SELECT sqm_create_monitor('upstream', 'gauges', ST_MakeEnvelope(0, 0, 15, 20), '1 hour');
SELECT sqm_seal('gauges', '2024-01-01 02:00Z');
DELETE FROM gauges WHERE id <= 6000;
CALL sqm_maintain('gauges');

-- With neither detail nor rows, the sealed windows stay in the former shape.
CALL sqm_reshape_stream('gauges', 10, '30 minutes', measures => '{level, flow}');

-- Work that is left: pending rows of sealed and open windows, invalidations, a skipped row and a backfill.
CALL sqm_maintain('trips');
INSERT INTO trips SELECT id, ts, geom, value, id % 7, label::mode, id % 2 FROM oracle.readings(241, 270);
INSERT INTO trips VALUES (0, '2024-01-01 03:00Z', NULL, 1, 1, 'bus', 0);
UPDATE trips SET load = load + 10 WHERE id % 20 = 1 AND ts >= '2024-01-01 02:00Z';
SELECT sqm_create_stream('unfilled', 25, '1 hour', 'gauges', measures => '{flow}', backfill => false);

-- A tuned model, with the scores that the version which wrote it gave.
CREATE TABLE tuned AS
SELECT sqm_allocation_tune(1, i / 45.0, i % 7 / 7.0, 0.1 + i % 5 / 5.0, i % 11 / 5.0,
                           ARRAY[i % 13 / 13.0, i % 3 / 3.0, i % 17 / 17.0], '{20, 10, 5}',
                           '{"queue_length": 10, "min_relevance": 0.4, "rounds": 3}') AS model
FROM generate_series(1, 200) i;
CREATE TABLE tuned_scores AS
SELECT relevance, load, score
FROM tuned, unnest('{0.3,0.6,0.9}'::float8[]) relevance, unnest('{0.1,0.8}'::float8[]) load,
     sqm_allocation_score(0.5, 0.5, relevance, load, 10, model);
