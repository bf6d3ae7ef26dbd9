-- The arguments and rights of sqm_tile. test/scripts/tiles.sh decodes its tiles.
CREATE TABLE tiled (ts timestamptz, geom geometry(Point, 4326), speed float8, delay float8, route int);
INSERT INTO tiled VALUES ('2025-06-02 07:00Z', 'SRID=4326;POINT(-97.7 30.3)', 20, 1, 7);
SELECT sqm_create_stream('tiled', 250, '1 hour', 'tiled', measures => '{speed, delay}', dimensions => '{route}',
                         srid => 32614);

-- Only the tile of the reading has bytes, also on the far side of the Earth from the grid.
SELECT z, x, y FROM generate_series(0, 3) z, generate_series(0, (1 << z) - 1) x, generate_series(0, (1 << z) - 1) y
WHERE sqm_tile(z, x, y, 'tiled', measure => 'speed') <> '' ORDER BY 1, 2, 3;
SELECT sqm_tile(30, 1073741823, 1073741823, 'tiled', measure => 'speed') AS last,
       sqm_tile(0, 0, 0, 'tiled', 'empty', measure => 'speed') AS never,
       sqm_tile(0, 0, 0, 'tiled', measure => 'speed', matching => '{"route": 8}') AS other_route;

-- What pg_tileserv looks for.
SELECT proargnames[1:3], proargtypes[0:2]::regtype[], prorettype::regtype FROM pg_proc WHERE proname = 'sqm_tile';

SELECT sqm_tile(-1, 0, 0, 'tiled');
SELECT sqm_tile(31, 0, 0, 'tiled');
SELECT sqm_tile(2, 4, 0, 'tiled');
SELECT sqm_tile(2, 0, -1, 'tiled');
SELECT sqm_tile(2, NULL, 0, 'tiled');
SELECT sqm_tile(0, 0, 0, 'absent');
SELECT sqm_tile(0, 0, 0, 'tiled');
SELECT sqm_tile(0, 0, 0, 'tiled', phi => 95, measure => 'speed');
SELECT sqm_tile(0, 0, 0, 'tiled', phi => 'NaN', measure => 'speed');
SELECT sqm_tile(0, 0, 0, 'tiled', NULL, measure => 'speed');
SELECT sqm_tile(0, 0, 0, 'tiled', measure => 'speed', matching => '{"line": 7}');

CREATE ROLE regress_tile_server;
GRANT SELECT (ts, geom, speed) ON tiled TO regress_tile_server;
SET ROLE regress_tile_server;
SELECT sqm_tile(0, 0, 0, 'tiled', measure => 'speed') <> '' AS is_drawn;
SELECT sqm_tile(0, 0, 0, 'tiled', measure => 'delay');
SELECT sqm_tile(0, 0, 0, 'tiled', measure => 'speed', matching => '{"route": 7}');
RESET ROLE;

SELECT sqm_drop_stream('tiled');
DROP TABLE tiled;
DROP ROLE regress_tile_server;
