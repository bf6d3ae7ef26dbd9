-- Polygons that the stream has never seen, each answered from it and exactly.

SET max_parallel_workers_per_gather = 0;

CREATE TEMP TABLE shapes AS
WITH c AS (SELECT region, ST_Centroid(region) AS centre, (ST_XMax(region) - ST_XMin(region)) / 2 AS radius FROM choices)
SELECT place, name, polygon
FROM c, LATERAL (VALUES
    (1, 'triangle', ST_MakePolygon(ST_MakeLine(ARRAY[ST_Translate(centre, -radius, -radius), ST_Translate(centre, radius, -radius),
                                                     ST_Translate(centre, 0, radius), ST_Translate(centre, -radius, -radius)]))),
    (2, 'ring', ST_Difference(ST_Buffer(centre, 1.5 * radius), ST_Buffer(centre, radius / 2))),
    (3, 'corridor', ST_Buffer(ST_MakeLine(ST_Translate(centre, -radius, -radius), ST_Translate(centre, radius, radius)),
                              radius / 10))) shape(place, name, polygon);

CREATE FUNCTION pg_temp.compare(polygon geometry, OUT readings bigint, OUT p95 float8, OUT exact float8,
    OUT "bounds hold" text, OUT "ms from the stream" numeric, OUT "ms exactly" numeric) LANGUAGE plpgsql AS $$
DECLARE
    answer record;
    counted bigint;
    start timestamptz := clock_timestamp();
BEGIN
    SELECT * INTO answer FROM sqm_sketches('demo', polygon), sqm_answers(sketch, '{0.95}');
    "ms from the stream" := round(1000 * extract(epoch FROM clock_timestamp() - start), 1);
    start := clock_timestamp();
    SELECT percentile_disc(0.95) WITHIN GROUP (ORDER BY value), count(*) INTO exact, counted
    FROM readings WHERE ST_Intersects(polygon, geom);
    "ms exactly" := round(1000 * extract(epoch FROM clock_timestamp() - start), 1);
    readings := coalesce(answer.readings, 0);
    p95 := answer.value;
    "bounds hold" := CASE WHEN counted = readings AND (counted = 0 OR exact BETWEEN answer.low AND answer.high)
                          THEN 'yes' ELSE 'NO' END;
END $$;

\echo
\echo 'The stream answers for any polygon, over all time, and reads no row of the table:'
SELECT name AS polygon, compared.* FROM shapes, pg_temp.compare(polygon) compared ORDER BY place;
