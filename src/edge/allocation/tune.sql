-- requires: edge/allocation/model.sql
CREATE FUNCTION _sqm_allocation_tune_step(internal, bigint, float8, float8, float8, float8, float8[], float8[])
RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_allocation_tune_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_tune_step(internal, bigint, float8, float8, float8, float8, float8[], float8[]) IS
    'Checks and collects one query for sqm_allocation_tune.';

CREATE FUNCTION _sqm_allocation_tune_step(internal, bigint, float8, float8, float8, float8, float8[], float8[], jsonb)
RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_allocation_tune_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_tune_step(internal, bigint, float8, float8, float8, float8, float8[], float8[], jsonb) IS
    'Checks and collects one query for sqm_allocation_tune with options.';

CREATE FUNCTION _sqm_allocation_tune_final(internal) RETURNS sqm_allocation_model
AS 'MODULE_PATHNAME', 'sqm_allocation_tune_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_tune_final IS
    'Tunes a model on the queries that sqm_allocation_tune collected.';

CREATE AGGREGATE sqm_allocation_tune(run bigint, arrival float8, complexity float8, deadline float8,
    work float8, relevances float8[], speeds float8[]) (
    SFUNC = _sqm_allocation_tune_step,
    STYPE = internal,
    FINALFUNC = _sqm_allocation_tune_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_allocation_tune(bigint, float8, float8, float8, float8, float8[], float8[]) IS
    'Searches for the allocation model under which the fewest queries of a log fail, by replaying them through each node''s queue. The same rows give the same model in any order, and rows with a NULL are skipped.';

CREATE AGGREGATE sqm_allocation_tune(run bigint, arrival float8, complexity float8, deadline float8,
    work float8, relevances float8[], speeds float8[], options jsonb) (
    SFUNC = _sqm_allocation_tune_step,
    STYPE = internal,
    FINALFUNC = _sqm_allocation_tune_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_allocation_tune(bigint, float8, float8, float8, float8, float8[], float8[], jsonb) IS
    'Tunes an allocation model with options: queue_length, min_relevance, rounds and seed.';
