CREATE TYPE sqm_latency_model;

CREATE FUNCTION _sqm_latency_model_in(cstring) RETURNS sqm_latency_model
AS 'MODULE_PATHNAME', 'sqm_latency_model_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_latency_model_in IS 'Reads and validates a latency model in hexadecimal.';

CREATE FUNCTION _sqm_latency_model_out(sqm_latency_model) RETURNS cstring
AS 'MODULE_PATHNAME', 'sqm_latency_model_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_latency_model_out IS 'Writes a latency model in hexadecimal.';

CREATE FUNCTION _sqm_latency_model_recv(internal) RETURNS sqm_latency_model
AS 'MODULE_PATHNAME', 'sqm_latency_model_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_latency_model_recv IS 'Reads and validates a latency model in binary.';

CREATE FUNCTION _sqm_latency_model_send(sqm_latency_model) RETURNS bytea
AS 'MODULE_PATHNAME', 'sqm_latency_model_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_latency_model_send IS 'Writes a latency model in binary.';

CREATE TYPE sqm_latency_model (
    INPUT = _sqm_latency_model_in, OUTPUT = _sqm_latency_model_out,
    RECEIVE = _sqm_latency_model_recv, SEND = _sqm_latency_model_send,
    STORAGE = extended
);
COMMENT ON TYPE sqm_latency_model IS
'Processing time as a function of a count of readings and optional features. sqm_latency_train makes one, and it can be stored in a table.';

CREATE FUNCTION _sqm_latency_train_add(internal, bigint, interval) RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_latency_train_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_latency_train_add(internal, bigint, interval) IS
'Adds a timing to the state of sqm_latency_train.';

CREATE FUNCTION _sqm_latency_train_add(internal, bigint, interval, float8[]) RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_latency_train_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_latency_train_add(internal, bigint, interval, float8[]) IS
'Adds a timing and its features to the state of sqm_latency_train.';

CREATE FUNCTION _sqm_latency_train_final(internal) RETURNS sqm_latency_model
AS 'MODULE_PATHNAME', 'sqm_latency_train_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_latency_train_final IS 'Fits a model to the state of sqm_latency_train.';

CREATE AGGREGATE sqm_latency_train(readings bigint, latency interval) (
    SFUNC = _sqm_latency_train_add, STYPE = internal, SSPACE = 512,
    FINALFUNC = _sqm_latency_train_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_latency_train(bigint, interval) IS
'Learns a latency model from how long it took to process each count of readings. Rows with a NULL count or latency are skipped.';

CREATE AGGREGATE sqm_latency_train(readings bigint, latency interval, features float8[]) (
    SFUNC = _sqm_latency_train_add, STYPE = internal, SSPACE = 2048,
    FINALFUNC = _sqm_latency_train_final, PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_latency_train(bigint, interval, float8[]) IS
'Learns a latency model from timings and up to 32 features of each, such as the load or the size of a reading.';

CREATE FUNCTION sqm_latency_predict(
    model sqm_latency_model, readings bigint, features float8[] DEFAULT NULL
) RETURNS interval
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION sqm_latency_predict IS
'The time that the model expects this many readings to take. It needs as many features as the model was trained on.';

CREATE FUNCTION sqm_latency_inspect(
    model sqm_latency_model, OUT timings bigint, OUT features int, OUT residual interval
)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION sqm_latency_inspect IS
'How many timings and features a latency model was trained on, and the root mean square of its errors on them.';
