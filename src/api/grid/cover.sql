CREATE FUNCTION sqm_cover(region geometry, size float8)
RETURNS TABLE (cell bigint, covered boolean)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION sqm_cover(geometry, float8) IS
'Every cell that can hold a point of a region, up to ten million. A cell is covered only if every point that maps to it is in the region.';
