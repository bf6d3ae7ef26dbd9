-- requires: api/sketch/type.sql

CREATE FUNCTION _sqm_sample_add(internal, float8, bigint) RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_sample_add' LANGUAGE c VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_sample_add(internal, float8, bigint) IS
'Offers a value to the reservoir of sqm_sample_agg.';

CREATE FUNCTION _sqm_sample_add(internal, float8, bigint, float8) RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_sample_add' LANGUAGE c VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_sample_add(internal, float8, bigint, float8) IS
'Offers a value to the reservoir of sqm_sample_agg, with an epsilon.';

CREATE FUNCTION _sqm_sample_add(internal, float8, bigint, float8, bigint) RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_sample_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_sample_add(internal, float8, bigint, float8, bigint) IS
'Offers a value to the reservoir of sqm_sample_agg, with an epsilon and a seed.';

CREATE FUNCTION _sqm_sample_combine(internal, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_sample_combine' LANGUAGE c VOLATILE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_sample_combine IS 'Draws one uniform sample from two reservoirs.';

CREATE FUNCTION _sqm_sample_serialize(internal) RETURNS bytea
AS 'MODULE_PATHNAME', 'sqm_sample_serialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_sample_serialize IS 'Packs the reservoir of a parallel worker.';

CREATE FUNCTION _sqm_sample_deserialize(bytea, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_sample_deserialize' LANGUAGE c VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_sample_deserialize IS 'Unpacks the reservoir of a parallel worker.';

CREATE FUNCTION _sqm_sample_final(internal) RETURNS sqm_sketch
AS 'MODULE_PATHNAME', 'sqm_sample_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_sample_final IS 'Weights a reservoir into a sketch of every row offered.';

CREATE AGGREGATE sqm_sample_agg(value float8, keep bigint) (
    SFUNC = _sqm_sample_add, STYPE = internal, FINALFUNC = _sqm_sample_final,
    COMBINEFUNC = _sqm_sample_combine, PARALLEL = SAFE,
    SERIALFUNC = _sqm_sample_serialize, DESERIALFUNC = _sqm_sample_deserialize
);
COMMENT ON AGGREGATE sqm_sample_agg(float8, bigint) IS
'A sketch that stands for all the values, built from a fresh uniform sample of at most keep of them. Its error includes what sampling may have cost.';

CREATE AGGREGATE sqm_sample_agg(value float8, keep bigint, epsilon float8) (
    SFUNC = _sqm_sample_add, STYPE = internal, FINALFUNC = _sqm_sample_final,
    COMBINEFUNC = _sqm_sample_combine, PARALLEL = SAFE,
    SERIALFUNC = _sqm_sample_serialize, DESERIALFUNC = _sqm_sample_deserialize
);
COMMENT ON AGGREGATE sqm_sample_agg(float8, bigint, float8) IS
'A sketch of the given epsilon that stands for all the values, built from a fresh uniform sample of at most keep of them.';

-- No combine function: how rows fall to parallel workers would change a seeded result.
CREATE AGGREGATE sqm_sample_agg(value float8, keep bigint, epsilon float8, seed bigint) (
    SFUNC = _sqm_sample_add, STYPE = internal, FINALFUNC = _sqm_sample_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_sample_agg(float8, bigint, float8, bigint) IS
'A sampled sketch that can be repeated: the same seed and the same rows in the same order give the same bytes. The groups of one call may share a seed. Give each call its own if their sketches will be merged.';
