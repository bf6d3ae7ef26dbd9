CREATE FUNCTION sqm_cell(x float8, y float8, size float8) RETURNS bigint
AS 'MODULE_PATHNAME', 'sqm_cell_of_xy' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION sqm_cell(float8, float8, float8) IS
'The id of the half-open square cell (floor(x / size), floor(y / size)).';

CREATE FUNCTION sqm_cell(geom geometry, size float8) RETURNS bigint
AS 'MODULE_PATHNAME', 'sqm_cell_of_geometry' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION sqm_cell(geometry, float8) IS
'The id of the cell of ST_SquareGrid that holds a point, with size in the units of the point. NULL for an empty geometry.';

CREATE FUNCTION sqm_cell(geom geography, size float8) RETURNS bigint
AS 'MODULE_PATHNAME', 'sqm_cell_of_geography' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION sqm_cell(geography, float8) IS
'The id of the cell that holds a geography point, with size in degrees. NULL for an empty geography.';

-- As in PostGIS, this settles whether a bare literal is a geometry or a geography.
CREATE FUNCTION sqm_cell(geom text, size float8) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN sqm_cell(geom::geometry, size);
COMMENT ON FUNCTION sqm_cell(text, float8) IS
'The id of the cell that holds a point written as text, such as ''POINT(3 4)''.';

CREATE FUNCTION sqm_cell_geometry(cell bigint, size float8, srid int DEFAULT 0) RETURNS geometry
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION sqm_cell_geometry(bigint, float8, int) IS
'The polygon of a cell, as ST_SquareGrid draws it.';
