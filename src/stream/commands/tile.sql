CREATE FUNCTION sqm_tile(
    z int, x int, y int, stream text, during tstzrange DEFAULT '(,)', phi float8 DEFAULT 0.5,
    measure name DEFAULT NULL, matching jsonb DEFAULT '{}')
RETURNS bytea LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_tile';
COMMENT ON FUNCTION sqm_tile IS
    'A Mapbox vector tile of sqm_map, with squares that suit the zoom. Its layer has the stream''s name, '
    'and gives each square''s value, low, high and readings.';
