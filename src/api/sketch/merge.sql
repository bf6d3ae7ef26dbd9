-- requires: api/sketch/aggregates.sql

CREATE FUNCTION _sqm_merge_step(sqm_sketch, sqm_sketch)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_merge_step';
COMMENT ON FUNCTION _sqm_merge_step(sqm_sketch, sqm_sketch) IS
'Merges a sketch, or another state, into the state of sqm_merge.';

CREATE FUNCTION _sqm_merge_final(sqm_sketch)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_merge_final';
COMMENT ON FUNCTION _sqm_merge_final(sqm_sketch) IS
'Returns the state of sqm_merge in its stored form.';

CREATE AGGREGATE sqm_merge(sketch sqm_sketch) (
    SFUNC = _sqm_merge_step, STYPE = sqm_sketch, SSPACE = 4096,
    FINALFUNC = _sqm_merge_final, COMBINEFUNC = _sqm_merge_step, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_merge(sqm_sketch) IS
'A sketch of the readings of all the sketches in a group. NULLs are skipped.';
