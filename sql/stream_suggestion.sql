-- sqm_suggest_stream, beside the streams that it proposes.
\i test/stream_setup.sql
SELECT setseed(0.5);

-- Create what is proposed, and compare. The estimates may be a quarter off.
CREATE FUNCTION try(suggestion sqm_suggestion, rows bigint) RETURNS text LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
    made sqm_streams;
BEGIN
    EXECUTE suggestion.statement;
    SELECT * INTO STRICT made FROM sqm_streams;
    PERFORM sqm_drop_stream(made.name);
    RETURN format('%s, %s, SRID %s; as made %s; readings %s; size %s', suggestion.cell_size, suggestion.unit_window, suggestion.srid,
                  (made.cell_size, made.unit_window, made.srid) = (suggestion.cell_size, suggestion.unit_window, suggestion.srid),
                  suggestion.readings BETWEEN 0.75 * rows AND 1.25 * rows,
                  (suggestion.bytes + suggestion.detail_bytes) / (made.bytes + made.detail_bytes)::float8 BETWEEN 0.75 AND 1.25);
END $$;

-- A city 20 km wide in UTM zone 14, for four days. One row in 100 is at 0/0, and one in 1970.
CREATE TABLE "City buses" AS
SELECT CASE WHEN i % 100 = 1 THEN 'epoch' ELSE timestamptz '2024-01-01Z' + i * interval '2 s' END AS ts,
       CASE WHEN i % 100 = 0 THEN ST_Point(0, 0, 4326)
            ELSE ST_Point(round(-97.8 + random()::numeric / 5, 5), round(30.2 + random()::numeric / 6, 5), 4326) END AS geom,
       round(random() * 600) / 10 AS speed, i % 12 AS route
FROM generate_series(1, 172800) i;
SELECT statement FROM sqm_suggest_stream('"City buses"', '{speed}', '{route}');
SELECT try(s, 172800) FROM sqm_suggest_stream('"City buses"', '{speed}', '{route}') s;

-- What is given is kept.
SELECT try(s, 172800) FROM sqm_suggest_stream('"City buses"', '{speed}', cell_size => 0.005, unit_window => '1 minute', srid => 4326) s;

-- Stations all over the world, in partitions, with local times and plain coordinates.
CREATE TABLE air (at timestamp, lon float4, lat numeric, no2 int, o3 float4) PARTITION BY HASH (at);
CREATE TABLE air_0 PARTITION OF air FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE air_1 PARTITION OF air FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO air
SELECT timestamp '2023-01-01' + hour * interval '1 hour', id * 67 % 340 - 170, id * 31 % 120 - 60, random() * 80, nullif(round(random() * 9), 0)
FROM generate_series(0, 3999) hour, generate_series(1, 30) id;
SELECT try(s, 120000)
FROM sqm_suggest_stream('air', '{no2,o3}', time_column => 'at', x_column => 'lon', y_column => 'lat', timezone => 'Europe/Paris') s;

-- A plane with no SRID; the southern hemisphere; one row.
CREATE TABLE plane AS SELECT * FROM oracle.readings(1, 20000);
SELECT try(s, 20000) FROM sqm_suggest_stream('plane') s;
CREATE TABLE one AS SELECT timestamptz '2024-01-01Z' AS ts, ST_Point(151.2, -33.9)::geography AS geom, 1 AS value;
SELECT cell_size, srid, readings FROM sqm_suggest_stream('one');

-- Plain columns in metres.
CREATE TABLE metres AS SELECT ts, 600000 + 100 * ST_X(geom) AS east, 3300000 + 100 * ST_Y(geom) AS north, value FROM plane;
SELECT try(s, 20000) FROM sqm_suggest_stream('metres', x_column => 'east', y_column => 'north') s;

CREATE VIEW no_table AS TABLE plane;
CREATE ROLE regress_stranger;
SELECT oracle.refusal('SELECT sqm_suggest_stream(' || arguments || ')')
FROM unnest(ARRAY[$$NULL$$, $$'reading_columns'$$, $$'no_table'$$, $$0::regclass$$, $$'plane', '{label}'$$, $$'plane', '{}'$$, $$'air', '{no2}'$$,
                  $$'plane', cell_size => -1$$, $$'plane', cell_size => 1e-300$$, $$'plane', unit_window => '1 month'$$,
                  $$'plane', srid => 7$$, $$'plane', x_column => 'id'$$]) arguments;
SET ROLE regress_stranger;
SELECT sqm_suggest_stream('plane');
RESET ROLE;
DROP ROLE regress_stranger;
