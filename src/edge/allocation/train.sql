-- requires: edge/allocation/model.sql
CREATE FUNCTION _sqm_allocation_train_step(internal, float8, float8, float8, float8, float8, float8)
RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_allocation_train_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_train_step(internal, float8, float8, float8, float8, float8, float8) IS
    'Checks and collects one outcome for sqm_allocation_train.';

CREATE FUNCTION _sqm_allocation_train_step(internal, float8, float8, float8, float8, float8, float8, jsonb)
RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_allocation_train_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_train_step(internal, float8, float8, float8, float8, float8, float8, jsonb) IS
    'Checks and collects one outcome for sqm_allocation_train with options.';

CREATE FUNCTION _sqm_allocation_train_final(internal) RETURNS sqm_allocation_model
AS 'MODULE_PATHNAME', 'sqm_allocation_train_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_train_final IS
    'Trains a model on the outcomes that sqm_allocation_train collected.';

CREATE AGGREGATE sqm_allocation_train(complexity float8, deadline float8, relevance float8,
    load float8, speed float8, efficiency float8) (
    SFUNC = _sqm_allocation_train_step,
    STYPE = internal,
    FINALFUNC = _sqm_allocation_train_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_allocation_train(float8, float8, float8, float8, float8, float8) IS
    'Learns an allocation model from 10 to 1,000,000 past allocations and the efficiency, from 0 to 1, that each achieved. The same rows give the same model in any order, and rows with a NULL are skipped.';

CREATE AGGREGATE sqm_allocation_train(complexity float8, deadline float8, relevance float8,
    load float8, speed float8, efficiency float8, options jsonb) (
    SFUNC = _sqm_allocation_train_step,
    STYPE = internal,
    FINALFUNC = _sqm_allocation_train_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_allocation_train(float8, float8, float8, float8, float8, float8, jsonb) IS
    'Learns an allocation model with options: kernel (linear or gaussian), cost, gamma, shape (gaussian or triangular), monotone and seed.';
