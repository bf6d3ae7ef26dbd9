-- An edge server, with half an hour of generated speeds. Each server's buses have their own pace.
CREATE EXTENSION postgis;
CREATE EXTENSION sqm;

SELECT setseed(:port / 10000.0);
CREATE TABLE readings AS
SELECT now() - random() * interval '30 minutes' AS ts,
       ST_Point(10000 * random(), 10000 * random())::geometry(Point) AS geom,
       round(100 * (1 + :port % 3) * (5 + 5 * (random() + random()))) / 100 AS value
FROM generate_series(1, 200000);

SELECT sqm_create_stream('speeds', cell_size => 500, unit_window => '1 minute', source => 'readings');
