-- requires: api/sketch/type.sql

CREATE FUNCTION _sqm_aggregate_support(internal)
RETURNS internal LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_aggregate_support';
COMMENT ON FUNCTION _sqm_aggregate_support(internal) IS
'Has the library loaded while a query with sqm_agg, sqm_quantile or sqm_quantiles is planned.';

CREATE FUNCTION _sqm_group_combine(internal, internal)
RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_group_combine';
COMMENT ON FUNCTION _sqm_group_combine(internal, internal) IS
'Merges two partial states of sqm_agg, sqm_quantile or sqm_quantiles.';

CREATE FUNCTION _sqm_group_serialize(internal)
RETURNS bytea LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_group_serialize';
COMMENT ON FUNCTION _sqm_group_serialize(internal) IS
'Packs a partial state for its way from a parallel worker.';

CREATE FUNCTION _sqm_group_deserialize(bytea, internal)
RETURNS internal LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_group_deserialize';
COMMENT ON FUNCTION _sqm_group_deserialize(bytea, internal) IS
'Unpacks a partial state from a parallel worker.';

CREATE FUNCTION _sqm_agg_final(internal)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_agg_final';
COMMENT ON FUNCTION _sqm_agg_final(internal) IS
'Returns the result of sqm_agg.';

CREATE FUNCTION _sqm_quantile_final(internal)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantile_final';
COMMENT ON FUNCTION _sqm_quantile_final(internal) IS
'Returns the result of sqm_quantile.';

CREATE FUNCTION _sqm_quantiles_final(internal)
RETURNS float8[] LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantiles_final';
COMMENT ON FUNCTION _sqm_quantiles_final(internal) IS
'Returns the result of sqm_quantiles.';

CREATE FUNCTION _sqm_agg_step(internal, float8)
RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(internal, float8) IS
'Adds a row to the state of sqm_agg.';

CREATE AGGREGATE sqm_agg(value float8) (
    SFUNC = _sqm_agg_step, STYPE = internal, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_group_combine, SERIALFUNC = _sqm_group_serialize,
    DESERIALFUNC = _sqm_group_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_agg(float8) IS
'A sketch of the values, at an epsilon of 0.01. NULLs are skipped.';

CREATE FUNCTION _sqm_agg_step(internal, float8, float8)
RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(internal, float8, float8) IS
'Adds a row to the state of sqm_agg.';

CREATE AGGREGATE sqm_agg(value float8, epsilon float8) (
    SFUNC = _sqm_agg_step, STYPE = internal, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_group_combine, SERIALFUNC = _sqm_group_serialize,
    DESERIALFUNC = _sqm_group_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_agg(float8, float8) IS
'A sketch of the values, whose epsilon is the rank error promised at the median, from 0.00001 to 0.5.';

CREATE FUNCTION _sqm_agg_step(internal, float8, float8, bigint)
RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(internal, float8, float8, bigint) IS
'Adds a row to the state of sqm_agg.';

CREATE AGGREGATE sqm_agg(value float8, epsilon float8, weight bigint) (
    SFUNC = _sqm_agg_step, STYPE = internal, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_group_combine, SERIALFUNC = _sqm_group_serialize,
    DESERIALFUNC = _sqm_group_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_agg(float8, float8, bigint) IS
'A sketch in which each value counts as many times as its weight. A row with a NULL weight is skipped.';

CREATE FUNCTION _sqm_quantile_step(internal, float8, float8)
RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_quantile_step';
COMMENT ON FUNCTION _sqm_quantile_step(internal, float8, float8) IS
'Adds a row to the state of sqm_quantile.';

CREATE AGGREGATE sqm_quantile(value float8, phi float8) (
    SFUNC = _sqm_quantile_step, STYPE = internal, SSPACE = 128, FINALFUNC = _sqm_quantile_final,
    COMBINEFUNC = _sqm_group_combine, SERIALFUNC = _sqm_group_serialize,
    DESERIALFUNC = _sqm_group_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_quantile(float8, float8) IS
'The phi-quantile of the values, in place of percentile_disc. Its rank error is at most 0.01 plus one rank, and less towards the tails.';

CREATE FUNCTION _sqm_quantile_step(internal, float8, float8, float8)
RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_quantile_step';
COMMENT ON FUNCTION _sqm_quantile_step(internal, float8, float8, float8) IS
'Adds a row to the state of sqm_quantile.';

CREATE AGGREGATE sqm_quantile(value float8, phi float8, epsilon float8) (
    SFUNC = _sqm_quantile_step, STYPE = internal, SSPACE = 128, FINALFUNC = _sqm_quantile_final,
    COMBINEFUNC = _sqm_group_combine, SERIALFUNC = _sqm_group_serialize,
    DESERIALFUNC = _sqm_group_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_quantile(float8, float8, float8) IS
'The phi-quantile of the values, with a rank error of at most epsilon plus one rank, and less towards the tails.';

CREATE FUNCTION _sqm_quantiles_step(internal, float8, float8[])
RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_quantiles_step';
COMMENT ON FUNCTION _sqm_quantiles_step(internal, float8, float8[]) IS
'Adds a row to the state of sqm_quantiles.';

CREATE AGGREGATE sqm_quantiles(value float8, phis float8[]) (
    SFUNC = _sqm_quantiles_step, STYPE = internal, SSPACE = 128, FINALFUNC = _sqm_quantiles_final,
    COMBINEFUNC = _sqm_group_combine, SERIALFUNC = _sqm_group_serialize,
    DESERIALFUNC = _sqm_group_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_quantiles(float8, float8[]) IS
'Several quantiles of the values from one sketch, at an epsilon of 0.01.';

CREATE FUNCTION _sqm_quantiles_step(internal, float8, float8[], float8)
RETURNS internal LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_quantiles_step';
COMMENT ON FUNCTION _sqm_quantiles_step(internal, float8, float8[], float8) IS
'Adds a row to the state of sqm_quantiles.';

CREATE AGGREGATE sqm_quantiles(value float8, phis float8[], epsilon float8) (
    SFUNC = _sqm_quantiles_step, STYPE = internal, SSPACE = 128, FINALFUNC = _sqm_quantiles_final,
    COMBINEFUNC = _sqm_group_combine, SERIALFUNC = _sqm_group_serialize,
    DESERIALFUNC = _sqm_group_deserialize, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_quantiles(float8, float8[], float8) IS
'Several quantiles of the values from one sketch, at the given epsilon.';
