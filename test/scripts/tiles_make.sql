-- For tiles.sh: a stream on each of many grids, and the tiles about its first reading at many zooms.

-- Readings lie within "spread" degrees of a place.
CREATE TABLE grids (stream text, srid int, cell_size float8, lon float8, lat float8, spread float8);
INSERT INTO grids VALUES
    ('degrees', 4326, 0.002, -97.7, 30.3, 0.05),
    ('globe', 4326, 1, 0, 0, 180),
    ('to_360', 4326, 0.01, 180, -17, 0.5),
    ('nad83', 4269, 0.01, 262.3, 30.3, 0.5),
    ('utm', 32614, 250, -97.7, 30.3, 0.05),
    ('feet', 32664, 500, -97.7, 30.3, 0.05),
    ('fiji', 3460, 1000, 180, -17, 0.5),
    ('arctic', 3413, 20000, 0, 82, 180),
    ('antarctic', 32761, 700000, 0, -82, 180),
    ('mollweide', 54009, 100000, 0, 0, 180),
    ('mercator', 3857, 100, 13.4, 52.5, 0.05),
    ('plain', 0, 100, 13.4, 52.5, 0.05);

CREATE TABLE readings AS
SELECT stream, i, timestamptz '2025-06-02 00:00Z' + i * interval '10 s' AS ts, i % 3 AS route,
       (i * 37 % 1009)::float8 AS speed, -i AS delay, ST_SetSRID(ST_Transform(place, own_srid), srid) AS geom,
       ST_Transform(place, 3857) AS drawn_at
FROM grids, generate_series(1, 1500) i, coalesce(nullif(srid, 0), 3857) own_srid,
     ST_Point(lon + spread * (i * 0.754877 % 1 * 2 - 1),
              lat + least(spread, 84.9 - abs(lat)) * (i * 0.569841 % 1 * 2 - 1),
              CASE srid WHEN 4269 THEN 4269 ELSE 4326 END) place;

SELECT format('CREATE TABLE %I AS SELECT ts, route, speed, delay, geom FROM readings WHERE stream = %1$L', stream),
       format($$SELECT sqm_create_stream(%L, %s, '1 hour', %1$L, measures => '{delay, speed}',
                                         dimensions => '{route}')$$, stream, cell_size)
FROM grids \gexec
CALL sqm_maintain();

-- At zoom 1 all four, and otherwise that of the first reading, and the ends of its row.
CREATE TABLE tiles AS
WITH places AS (
    SELECT stream, z, x, floor((0.5 - ST_Y(drawn_at) / 40075016.68557849) * 2 ^ z)::int AS y
    FROM readings, unnest('{0, 2, 5, 8, 11, 14, 22}'::int[]) z,
         unnest(ARRAY[floor((0.5 + ST_X(drawn_at) / 40075016.68557849) * 2 ^ z), 0, 2 ^ z - 1]::int[]) x
    WHERE i = 1
    UNION SELECT stream, 1, x, y FROM grids, generate_series(0, 1) x, generate_series(0, 1) y
)
SELECT *, sqm_tile(z, x, y, stream, '[2025-06-02 00:00Z, 2025-06-02 03:30Z)', 0.9, 'speed', '{"route": [0, 1]}')
          AS tile
FROM places;
DELETE FROM readings WHERE ts >= '2025-06-02 03:30Z' OR route = 2;

CREATE TABLE features (geom geometry, tile text, value float8, low float8, high float8, readings bigint);
