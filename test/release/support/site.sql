-- What history.sql lacks: the other kinds of stream, a node, and what a user builds on sqm.
-- It runs after history.sql, on every release and on this version.

CREATE TABLE coordinates (id int, ts timestamp, x float8, y float8, value numeric) PARTITION BY RANGE (ts);
CREATE TABLE coordinates_0 PARTITION OF coordinates FOR VALUES FROM (MINVALUE) TO ('2024-01-01 13:00');
CREATE TABLE places (id int, ts timestamptz, geom geography(Point), value real, label text);

CREATE VIEW coordinates_truth AS
SELECT ts AT TIME ZONE 'Asia/Tokyo' AS ts, ST_Point(x, y) AS geom, value::float8, NULL AS label FROM coordinates;
CREATE VIEW places_truth AS
SELECT ts, ST_Transform(geom::geometry, 3857) AS geom, value::float8, label FROM places;
CREATE TABLE ingested_truth AS SELECT * FROM oracle.readings(1, 0);

SELECT sqm_create_stream('coordinates', 25, '10 minutes', 'coordinates', x_column => 'x', y_column => 'y',
                         timezone => 'Asia/Tokyo', srid => 0),
       sqm_create_stream('places', 25, '10 minutes', 'places', label_column => 'label', srid => 3857),
       sqm_create_stream('ingested', 25, '10 minutes', srid => 0),
       sqm_create_stream('hub', 25, '10 minutes', srid => 0);
SELECT sqm_create_monitor(name || '_park', name, ST_SetSRID(oracle.park(), srid), '36500 days')
FROM sqm_streams WHERE name IN ('coordinates', 'places', 'ingested', 'hub');

-- The node is a stream of this same database, so that both ends are upgraded.
CREATE EXTENSION postgres_fdw;
CREATE SERVER edge FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'HOST', port :'PORT', dbname :'DBNAME');
CREATE USER MAPPING FOR CURRENT_USER SERVER edge OPTIONS (user :'USER');
SELECT sqm_add_node('hub', 'edge', 'coordinates');

CREATE PROCEDURE add_readings(first_id int, last_id int, during tstzrange) LANGUAGE sql AS $$
    WITH new AS (SELECT * FROM oracle.readings(first_id, last_id, lower(during), upper(during) - lower(during))),
         a AS (INSERT INTO readings TABLE new),
         b AS (INSERT INTO coordinates
               SELECT id, ts AT TIME ZONE 'Asia/Tokyo', ST_X(geom), ST_Y(geom), value FROM new),
         c AS (INSERT INTO places
               SELECT id, ts, ST_Transform(ST_SetSRID(geom, 3857), 4326), value, label FROM new),
         d AS (INSERT INTO ingested_truth TABLE new)
    SELECT sqm_ingest('ingested', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value))
    FROM new
$$;

-- Update and delete a tenth each of the rows in open windows.
CREATE PROCEDURE change_readings(digit int) LANGUAGE sql AS $$
    UPDATE readings SET value = value + 7 WHERE id % 10 = digit AND ts >= '2024-01-01 02:00Z';
    UPDATE coordinates SET x = 100 - x WHERE id % 10 = digit AND ts >= '2024-01-01 11:00';
    UPDATE places SET value = value + 7 WHERE id % 10 = digit AND ts >= '2024-01-01 02:00Z';
    DELETE FROM readings WHERE id % 10 = digit + 5 AND ts >= '2024-01-01 02:00Z';
    DELETE FROM coordinates WHERE id % 10 = digit + 5 AND ts >= '2024-01-01 11:00';
    DELETE FROM places WHERE id % 10 = digit + 5 AND ts >= '2024-01-01 02:00Z';
$$;

-- Sealed before hour 2, with an alert that has fired. Then pending rows and marks.
CALL add_readings(2001, 2400, oracle.hours(0, 4));
SELECT sqm_create_alert('high', 'places_park', 0.5, above => 10);
CALL sqm_maintain('places');
SELECT sqm_seal(name, '2024-01-01 02:00Z') FROM unnest('{coordinates,places,ingested}'::text[]) name;
CALL add_readings(2401, 2500, oracle.hours(2, 4));
CALL change_readings(0);

-- A view stops an update that drops what it uses, or goes with it.
CREATE VIEW sealed_answers AS
SELECT name, phi, value, low, high, readings, error
FROM sqm_streams, sqm_query(name, NULL, oracle.hours(0, 2)) WHERE name <> 'city';
CREATE VIEW sealed_map AS SELECT * FROM sqm_heatmap('places', oracle.hours(0, 2));
CREATE VIEW sealed_series AS
SELECT period, sqm_quantile(sketch, 0.9), sqm_count(sketch)
FROM sqm_monitor_series('park', oracle.hours(0, 2), '1 hour');
CREATE VIEW dashboard AS SELECT phi, readings, within_bound FROM places_park;
CREATE VIEW kept_answers AS
SELECT md5(sketch::text) AS sketch, md5(latency::text) AS latency, md5(allocation::text) AS allocation,
       sqm_quantiles(sketch || sketch, '{0.1,0.5,0.99}'), sqm_error(sketch, 0.5),
       sqm_latency_predict(latency, 500), (sqm_allocation_score(0.5, 3, 0.5, 0.1, 2, allocation)).score
FROM kept;
CREATE VIEW rollup AS
SELECT label, oracle.judge(sqm_agg(value), array_agg(value ORDER BY value)) FROM purged GROUP BY label;
CREATE VIEW every_aggregate AS
SELECT sqm_quantile(n, 0.5), sqm_quantile(n, 0.9, 0.001) AS tight, sqm_quantiles(n, '{0,0.3}'),
       sqm_quantiles(n, '{0.7}', 0.001) AS tight_ones, md5(sqm_agg(n, 0.001)::text) AS sketch,
       sqm_mean(sqm_agg(n, 0.01, n))
FROM generate_series(1, 80) n;

GRANT SELECT ON dashboard, places_park TO analyst;
REVOKE EXECUTE ON FUNCTION sqm_from_array FROM PUBLIC;

-- Rights on the private tables, which 0.1.0 kept. Neither an update nor a restore may.
GRANT SELECT ON _sqm_blocks, _sqm_sim_states TO analyst WITH GRANT OPTION;
GRANT UPDATE (pack) ON _sqm_pending TO PUBLIC;
