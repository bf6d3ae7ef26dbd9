-- Voronoi polygons that tile the square.
CREATE FUNCTION voronoi(count int) RETURNS TABLE (id bigint, geom geometry) LANGUAGE sql AS $$
    SELECT row_number() OVER (), ST_SetSRID(ST_Intersection(geom, ST_MakeEnvelope(0, 0, 32000, 32000)), 3857)
    FROM ST_Dump((SELECT ST_VoronoiPolygons(ST_Collect(ST_Point(random() * 32000, random() * 32000))) FROM generate_series(1, count)))
$$;
CREATE TABLE districts AS SELECT * FROM voronoi(1000);
CREATE TABLE boroughs AS SELECT * FROM voronoi(100);
CREATE INDEX ON districts USING gist (geom);
ANALYZE districts;

CALL bench.race(ARRAY[
    ['districts, exact', $$SELECT d.id, percentile_disc(0.95) WITHIN GROUP (ORDER BY value)
                           FROM districts d JOIN large l ON ST_Intersects(d.geom, l.geom) GROUP BY 1$$],
    ['group, creating', $$SELECT sqm_create_monitor_group('by_district', 'large', 'districts', '36500 days', phis => '{0.95}')$$],
    ['group of 100, creating', $$SELECT sqm_create_monitor_group('by_borough', 'large', 'boroughs', '36500 days', phis => '{0.95}')$$]], 1);
CALL bench.race(ARRAY[
    ['districts', $$SELECT id, sqm_quantile(sketch, 0.95) FROM districts, sqm_sketches('large', geom, hours(0, 100))$$],
    ['districts, plain', 'SELECT d.id, sqm_quantile(value, 0.95) FROM districts d JOIN large l ON ST_Intersects(d.geom, l.geom) GROUP BY 1'],
    ['group', $$SELECT region, sqm_quantile(sketch, 0.95) FROM sqm_monitor_group_sketches('by_district', hours(0, 100))$$],
    ['group of 100', $$SELECT region, sqm_quantile(sketch, 0.95) FROM sqm_monitor_group_sketches('by_borough', hours(0, 100))$$],
    ['group, its view', 'TABLE by_district'],
    ['group, one region', $$SELECT * FROM by_district WHERE region = '7'$$]], 3);
CALL bench.target('exact / 1,000 districts in a lateral join', bench.ms('districts, exact') / bench.ms('districts'), '>=', 15);
INSERT INTO comparisons VALUES ('districts, exact', 'districts, plain');
CALL bench.target('exact / reading them as a group', bench.ms('districts, exact') / greatest(bench.ms('group'), bench.ms('group, its view')), '>=', 200);
CALL bench.target('creating the group / exact', bench.ms('group, creating') / bench.ms('districts, exact'), '<=', 2);
CALL bench.target('time at 10 x the regions', bench.ms('group') / bench.ms('group of 100'), '<=', 11);
