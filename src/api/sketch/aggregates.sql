-- requires: api/sketch/type.sql api/sketch/state.sql

CREATE FUNCTION _sqm_aggregate_support(internal)
RETURNS internal LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_aggregate_support';
COMMENT ON FUNCTION _sqm_aggregate_support(internal) IS
'Has the library loaded while a query with one of the aggregates is planned.';

CREATE FUNCTION _sqm_state_combine(_sqm_state, _sqm_state)
RETURNS _sqm_state LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_state_combine';
COMMENT ON FUNCTION _sqm_state_combine(_sqm_state, _sqm_state) IS
'Merges two partial states of sqm_agg, sqm_quantile or sqm_quantiles.';

CREATE FUNCTION _sqm_agg_final(_sqm_state)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_agg_final';
COMMENT ON FUNCTION _sqm_agg_final(_sqm_state) IS
'Returns the result of sqm_agg.';

CREATE FUNCTION _sqm_quantile_final(_sqm_state)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantile_final';
COMMENT ON FUNCTION _sqm_quantile_final(_sqm_state) IS
'Returns the result of sqm_quantile.';

CREATE FUNCTION _sqm_quantiles_final(_sqm_state)
RETURNS float8[] LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantiles_final';
COMMENT ON FUNCTION _sqm_quantiles_final(_sqm_state) IS
'Returns the result of sqm_quantiles.';

CREATE FUNCTION _sqm_agg_step(_sqm_state, float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(_sqm_state, float8) IS
'Adds a row to the state of sqm_agg.';

CREATE AGGREGATE sqm_agg(value float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_agg(float8) IS
'A sketch of the values, at an epsilon of 0.01. NULLs are skipped.';

CREATE AGGREGATE _sqm_agg_state(float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_agg_state(float8) IS 'The state of sqm_agg, for a shard of Citus.';

CREATE FUNCTION _sqm_agg_step(_sqm_state, float8, float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(_sqm_state, float8, float8) IS
'Adds a row to the state of sqm_agg.';

CREATE AGGREGATE sqm_agg(value float8, epsilon float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_agg(float8, float8) IS
'A sketch of the values, whose epsilon is the rank error promised at the median, from 0.00001 to 0.5.';

CREATE AGGREGATE _sqm_agg_state(float8, float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_agg_state(float8, float8) IS 'The state of sqm_agg, for a shard of Citus.';

CREATE FUNCTION _sqm_agg_step(_sqm_state, float8, float8, bigint)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(_sqm_state, float8, float8, bigint) IS
'Adds a row to the state of sqm_agg.';

CREATE AGGREGATE sqm_agg(value float8, epsilon float8, weight bigint) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_agg(float8, float8, bigint) IS
'A sketch in which each value counts as many times as its weight. A row with a NULL weight is skipped.';

CREATE AGGREGATE _sqm_agg_state(float8, float8, bigint) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_agg_state(float8, float8, bigint) IS 'The state of sqm_agg, for a shard of Citus.';

CREATE FUNCTION _sqm_quantile_step(_sqm_state, float8, float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_quantile_step';
COMMENT ON FUNCTION _sqm_quantile_step(_sqm_state, float8, float8) IS
'Adds a row to the state of sqm_quantile.';

CREATE AGGREGATE sqm_quantile(value float8, phi float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_quantile_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_quantile(float8, float8) IS
'The phi-quantile of the values, in place of percentile_disc. Its rank error is at most 0.01 plus one rank, and less towards the tails.';

CREATE AGGREGATE _sqm_quantile_state(float8, float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_quantile_state(float8, float8) IS 'The state of sqm_quantile, for a shard of Citus.';

CREATE FUNCTION _sqm_quantile_step(_sqm_state, float8, float8, float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_quantile_step';
COMMENT ON FUNCTION _sqm_quantile_step(_sqm_state, float8, float8, float8) IS
'Adds a row to the state of sqm_quantile.';

CREATE AGGREGATE sqm_quantile(value float8, phi float8, epsilon float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_quantile_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_quantile(float8, float8, float8) IS
'The phi-quantile of the values, with a rank error of at most epsilon plus one rank, and less towards the tails.';

CREATE AGGREGATE _sqm_quantile_state(float8, float8, float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_quantile_state(float8, float8, float8) IS 'The state of sqm_quantile, for a shard of Citus.';

CREATE FUNCTION _sqm_quantiles_step(_sqm_state, float8, float8[])
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_quantiles_step';
COMMENT ON FUNCTION _sqm_quantiles_step(_sqm_state, float8, float8[]) IS
'Adds a row to the state of sqm_quantiles.';

CREATE AGGREGATE sqm_quantiles(value float8, phis float8[]) (
    SFUNC = _sqm_quantiles_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_quantiles_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_quantiles(float8, float8[]) IS
'Several quantiles of the values from one sketch, at an epsilon of 0.01.';

CREATE AGGREGATE _sqm_quantiles_state(float8, float8[]) (
    SFUNC = _sqm_quantiles_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_quantiles_state(float8, float8[]) IS 'The state of sqm_quantiles, for a shard of Citus.';

CREATE FUNCTION _sqm_quantiles_step(_sqm_state, float8, float8[], float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_quantiles_step';
COMMENT ON FUNCTION _sqm_quantiles_step(_sqm_state, float8, float8[], float8) IS
'Adds a row to the state of sqm_quantiles.';

CREATE AGGREGATE sqm_quantiles(value float8, phis float8[], epsilon float8) (
    SFUNC = _sqm_quantiles_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_quantiles_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_quantiles(float8, float8[], float8) IS
'Several quantiles of the values from one sketch, at the given epsilon.';

CREATE AGGREGATE _sqm_quantiles_state(float8, float8[], float8) (
    SFUNC = _sqm_quantiles_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_quantiles_state(float8, float8[], float8) IS 'The state of sqm_quantiles, for a shard of Citus.';
