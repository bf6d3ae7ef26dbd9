CREATE TYPE sqm_allocation_model;

CREATE FUNCTION _sqm_allocation_model_in(cstring) RETURNS sqm_allocation_model
AS 'MODULE_PATHNAME', 'sqm_allocation_model_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_model_in IS
    'Reads an allocation model from hexadecimal text, and validates it.';

CREATE FUNCTION _sqm_allocation_model_out(sqm_allocation_model) RETURNS cstring
AS 'MODULE_PATHNAME', 'sqm_allocation_model_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_model_out IS 'Writes an allocation model as hexadecimal text.';

CREATE FUNCTION _sqm_allocation_model_recv(internal) RETURNS sqm_allocation_model
AS 'MODULE_PATHNAME', 'sqm_allocation_model_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_model_recv IS
    'Reads an allocation model from its binary form, and validates it.';

CREATE FUNCTION _sqm_allocation_model_send(sqm_allocation_model) RETURNS bytea
AS 'MODULE_PATHNAME', 'sqm_allocation_model_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_model_send IS 'Writes an allocation model in its binary form.';

CREATE TYPE sqm_allocation_model (
    INPUT = _sqm_allocation_model_in,
    OUTPUT = _sqm_allocation_model_out,
    RECEIVE = _sqm_allocation_model_recv,
    SEND = _sqm_allocation_model_send,
    STORAGE = extended
);
COMMENT ON TYPE sqm_allocation_model IS
    'A learned model that scores nodes for a query: a support vector machine, interval type-2 fuzzy sets and rules. sqm_allocation_train makes one.';
