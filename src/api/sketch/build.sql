-- requires: api/sketch/type.sql

CREATE FUNCTION sqm_from_array(readings float8[], epsilon float8 DEFAULT 0.01)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_from_array';
COMMENT ON FUNCTION sqm_from_array(float8[], float8) IS
'A sketch of the elements of an array. NULLs are skipped, and no readings give NULL.';

CREATE FUNCTION sqm_compact(sketch sqm_sketch, epsilon float8)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_compact';
COMMENT ON FUNCTION sqm_compact(sqm_sketch, float8) IS
'Shrinks a sketch as far as the promise of an epsilon allows. The epsilon must be at least the sketch''s own.';

CREATE FUNCTION _sqm_concat(sqm_sketch, sqm_sketch)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_concat';
COMMENT ON FUNCTION _sqm_concat(sqm_sketch, sqm_sketch) IS
'Implements the || operator on sketches.';

CREATE OPERATOR || (LEFTARG = sqm_sketch, RIGHTARG = sqm_sketch, FUNCTION = _sqm_concat);
COMMENT ON OPERATOR || (sqm_sketch, sqm_sketch) IS
'A sketch of the readings of both sides. A NULL side is ignored.';
