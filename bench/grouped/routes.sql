-- 100 routes and 2 directions, dealt at random. The square lies at the origin of the web's projection.
CREATE TABLE large (ts timestamptz, geom geometry(Point, 3857), value float8, route int, direction text);
INSERT INTO large
SELECT ts, ST_SetSRID(geom, 3857), value, floor(random() * 100), CASE WHEN random() < 0.5 THEN 'N' ELSE 'S' END FROM points(:rows);
CREATE INDEX ON large USING gist (geom);
CREATE INDEX ON large (ts);
VACUUM (ANALYZE, FREEZE) large;
CREATE FUNCTION disc() RETURNS geometry LANGUAGE sql IMMUTABLE RETURN ST_SetSRID(area(), 3857);
SELECT sqm_create_stream('large', 1000, '1 hour', 'large', '{value}'::name[], '{route,direction}') \gset

-- IS TRUE hides the condition from the index, and the plain scan is the faster plan.
CALL bench.race(ARRAY[
    ['routes, exact', $$SELECT route, percentile_disc(0.95) WITHIN GROUP (ORDER BY value)
                        FROM large WHERE ST_Intersects(disc(), geom) IS TRUE GROUP BY 1$$],
    ['routes, exact by index', $$SELECT route, percentile_disc(0.95) WITHIN GROUP (ORDER BY value)
                                 FROM large WHERE ST_Intersects(disc(), geom) GROUP BY 1$$],
    ['series, exact', $$SELECT date_trunc('hour', ts), percentile_disc(0.95) WITHIN GROUP (ORDER BY value)
                        FROM large WHERE ST_Intersects(disc(), geom) IS TRUE AND direction = 'N' GROUP BY 1$$],
    ['series, exact by index', $$SELECT date_trunc('hour', ts), percentile_disc(0.95) WITHIN GROUP (ORDER BY value)
                                 FROM large WHERE ST_Intersects(disc(), geom) AND direction = 'N' GROUP BY 1$$]], 1);
CALL bench.race(ARRAY[
    ['routes', $$SELECT key, sqm_quantile(sketch, 0.95) FROM sqm_sketches('large', disc(), hours(0, 100), group_by => '{route}')$$],
    ['routes, a tenth', $$SELECT key, sqm_quantile(sketch, 0.95)
                          FROM sqm_sketches('large', disc(), hours(0, 100), group_by => '{route}', matching => '{"route": [0,1,2,3,4,5,6,7,8,9]}')$$],
    ['routes, plain', 'SELECT route, sqm_quantile(value, 0.95) FROM large WHERE ST_Intersects(disc(), geom) GROUP BY 1'],
    ['series, plain', $$SELECT date_trunc('hour', ts), sqm_quantile(value, 0.95)
                        FROM large WHERE ST_Intersects(disc(), geom) AND direction = 'N' GROUP BY 1$$],
    ['series', $$SELECT period, sqm_quantile(sketch, 0.95)
                 FROM sqm_sketches('large', disc(), hours(0, 100), step => '1 hour', matching => '{"direction": "N"}')$$]]);
SELECT least(bench.ms('routes, exact'), bench.ms('routes, exact by index')) AS exact_routes,
       least(bench.ms('series, exact'), bench.ms('series, exact by index')) AS exact_series \gset
CALL bench.target('exact / p95 by route', :exact_routes / bench.ms('routes'), '>=', 30);
CALL bench.target('exact / hourly series of one direction', :exact_series / bench.ms('series'), '>=', 30);
CALL bench.target('exact / p95 by route, in plain SQL', :exact_routes / bench.ms('routes, plain'), '>=', 25);
CALL bench.target('exact / hourly series, in plain SQL', :exact_series / bench.ms('series, plain'), '>=', 25);
CALL bench.target('time at 10 x the groups', bench.ms('routes') / bench.ms('routes, a tenth'), '<=', 11);

\set wide_rows :scratch '/wide.copy'
CREATE TABLE wide_bare (ts timestamptz, geom geometry(Point, 3857), a float8, b float8, c float8, d float8, route int, direction text);
CREATE TABLE wide_streamed (LIKE wide_bare);
COPY (SELECT ts, geom, value, round(value * 100) / 10, round(random() * 60), round(random() * 1e4) / 100, route, direction
      FROM large WHERE ts < upper(hours(0, 10))) TO :'wide_rows' (FORMAT binary);
SELECT sqm_create_stream('wide', 1000, '1 hour', 'wide_streamed', '{a,b,c,d}'::name[], '{route,direction}') \gset
CALL race_copy(:'wide_rows', '{wide_bare,wide_streamed}');
CALL bench.target('COPY with 4 measures and 2 dimensions / bare', bench.ms('copy, wide_streamed') / bench.ms('copy, wide_bare'), '<=', 1.7);
SELECT sqm_drop_stream('wide') \gset
