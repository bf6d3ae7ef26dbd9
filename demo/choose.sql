-- The one-row table choices (cell_size, unit_window, region, during), to suit the table readings.
-- All rests on quantiles, so that stray times and positions at 0/0 change nothing.

CREATE TABLE choices AS
WITH instants AS (
    SELECT percentile_disc(ARRAY(SELECT generate_series(0, 1000) / 1000::float8))
               WITHIN GROUP (ORDER BY ts) AS permille
    FROM readings
),
-- The shortest round window that leaves about 24 of them with readings.
windows AS (
    SELECT coalesce(min(width), '364 days') AS unit_window
    FROM instants, unnest('{1 s, 5 s, 15 s, 1 min, 5 min, 15 min, 1 hour, 3 hours, 6 hours, 1 day,
                            7 days, 28 days, 91 days}'::interval[]) width
    WHERE (SELECT count(DISTINCT sqm_window(ts, width)) FROM unnest(permille[11:991]) ts) <= 24
),
-- The whole windows that hold the middle 80% of the readings.
period AS MATERIALIZED (
    SELECT unit_window, tstzrange(sqm_window(permille[101], unit_window),
                                  sqm_window(permille[901], unit_window) + unit_window) AS during
    FROM instants, windows
),
positions AS MATERIALIZED (
    SELECT ST_X(geom) AS x, ST_Y(geom) AS y FROM readings WHERE ts <@ (SELECT during FROM period)
),
-- A circle about the median position that holds two thirds of those.
center AS MATERIALIZED (
    SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY x) AS lon,
           percentile_disc(0.5) WITHIN GROUP (ORDER BY y) AS lat
    FROM positions
),
circle AS (
    SELECT greatest(0.001, 1.01 * percentile_disc(2 / 3.0) WITHIN GROUP
                                      (ORDER BY point(x, y) <-> point(lon, lat))) AS radius,
           -- More cells make the border thinner, but the sketches emptier.
           least(64, greatest(8, sqrt(count(*) / 1000.0))) AS cells_across
    FROM positions, center
)
SELECT (SELECT size::float8
        FROM generate_series(-5, 2) power, unnest('{1, 2, 2.5, 5}'::numeric[]) digit,
             LATERAL (SELECT digit * 10::numeric ^ power) round(size)
        WHERE size <= 25 -- a stream refuses cells of over 45 degrees
        ORDER BY abs(ln(size * cells_across / (2 * radius))) LIMIT 1) AS cell_size,
       unit_window, ST_Buffer(ST_Point(lon, lat, 4326), radius, 16) AS region, during
FROM period, center, circle;
