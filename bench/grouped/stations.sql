-- Four years of 300 stations. The exact answers join through the table of stations, so they test no reading's position.
:drop_streams;
DROP TABLE large;
:compact;
-- Each is in a polygon of its own, and is read hourly. Each measure is NULL in one reading of 20.
CREATE TABLE stations AS SELECT id, ST_Point(random() * 300000, random() * 300000) AS geom FROM generate_series(1, 300) id;
CREATE TABLE towns AS
SELECT row_number() OVER () AS id, ST_Intersection(geom, ST_MakeEnvelope(0, 0, 300000, 300000)) AS geom
FROM ST_Dump((SELECT ST_VoronoiPolygons(ST_Collect(geom)) FROM stations));
CREATE TABLE air (ts timestamptz, geom geometry(Point), station int, no2 float8, o3 float8, pm10 float8, pm25 float8);
INSERT INTO air
SELECT timestamptz '2021-01-01Z' + hour * interval '1 hour', geom, id,
       CASE WHEN random() > 0.05 THEN round(exp(2 + 3 * random() * random() + id / 300.0) * 10) / 10 END,
       CASE WHEN random() > 0.05 THEN round(1200 * random()) / 10 END,
       CASE WHEN random() > 0.05 THEN round(800 * random()) / 10 END,
       CASE WHEN random() > 0.05 THEN round(400 * random()) / 10 END
FROM generate_series(0, :rows / 1000 * 1052 / 300 - 1) hour, LATERAL (SELECT * FROM stations WHERE hour >= 0 OFFSET 0) s;
ANALYZE stations, towns;
VACUUM (ANALYZE, FREEZE) air;
CREATE FUNCTION years() RETURNS tstzrange LANGUAGE sql IMMUTABLE RETURN tstzrange('2021-01-01Z', '2025-01-01Z');

SELECT sqm_create_stream('no2', 10000, '28 days', 'air', '{no2}'::name[]) \gset
VACUUM _sqm_pending;
SELECT round((stored_bytes() / pg_table_size('air'))::numeric, 3) AS "stations, one measure: storage / source table";
CALL bench.race(ARRAY[
    ['stations, p98 exact', $$SELECT t.id, percentile_disc(0.98) WITHIN GROUP (ORDER BY no2)
                              FROM towns t JOIN stations s ON ST_Intersects(t.geom, s.geom) JOIN air ON station = s.id GROUP BY 1$$]], 1);
CALL bench.race(ARRAY[['stations, p98 of one measure', $$SELECT id, value FROM towns, sqm_query('no2', geom, '(,)', '{0.98}')$$]], 3);
INSERT INTO comparisons VALUES ('stations, p98 exact', 'stations, p98 of one measure');
SELECT sqm_drop_stream('no2') \gset

SELECT sqm_create_stream('air', 10000, '28 days', 'air', '{no2,o3,pm10,pm25}'::name[]) \gset
CALL bench.race(ARRAY[
    ['stations, yearly exact', $$SELECT t.id, date_trunc('year', ts), percentile_disc(0.98) WITHIN GROUP (ORDER BY no2)
                                 FROM towns t JOIN stations s ON ST_Intersects(t.geom, s.geom) JOIN air ON station = s.id GROUP BY 1, 2$$],
    ['stations, above exact', $$SELECT t.id, count(*) FROM towns t JOIN stations s ON ST_Intersects(t.geom, s.geom)
                                JOIN air ON station = s.id WHERE no2 > 200 GROUP BY 1$$]], 1);
CALL bench.race(ARRAY[
    ['stations, yearly', $$SELECT id, period, sqm_quantile(sketch, 0.98) FROM towns, sqm_sketches('air', geom, years(), 'no2', step => '1 year')$$],
    ['stations, above', $$SELECT id, sqm_count(sketch) FROM towns, sqm_sketches('air', geom, years(), 'no2', above => 200)$$]], 3);
CALL bench.target('exact / yearly p98 of 300 towns', bench.ms('stations, yearly exact') / bench.ms('stations, yearly'), '>=', 20);
CALL bench.target('exact / hours above a limit', bench.ms('stations, above exact') / bench.ms('stations, above'), '>=', 5);
