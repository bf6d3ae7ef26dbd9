CREATE TYPE _sqm_state;

CREATE FUNCTION _sqm_state_in(cstring)
RETURNS _sqm_state LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_state_in';
COMMENT ON FUNCTION _sqm_state_in(cstring) IS
'Reads and validates the text form of a state.';

CREATE FUNCTION _sqm_state_out(_sqm_state)
RETURNS cstring LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_state_out';
COMMENT ON FUNCTION _sqm_state_out(_sqm_state) IS
'Writes a state as text, with its readings as a sketch.';

-- The library relies on plain storage: a value is never toasted, and always aligned.
CREATE TYPE _sqm_state (
    INPUT = _sqm_state_in, OUTPUT = _sqm_state_out,
    INTERNALLENGTH = VARIABLE, ALIGNMENT = double, STORAGE = plain
);
COMMENT ON TYPE _sqm_state IS 'The state of sqm_agg, sqm_quantile or sqm_quantiles.';

CREATE TYPE _sqm_cstring;

CREATE FUNCTION _sqm_cstring_in(cstring)
RETURNS _sqm_cstring LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'cstring_in';
COMMENT ON FUNCTION _sqm_cstring_in IS 'Internal: as for cstring.';

CREATE FUNCTION _sqm_cstring_out(_sqm_cstring)
RETURNS cstring LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'cstring_out';
COMMENT ON FUNCTION _sqm_cstring_out IS 'Internal: as for cstring.';

CREATE FUNCTION _sqm_cstring_recv(internal)
RETURNS _sqm_cstring LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'cstring_recv';
COMMENT ON FUNCTION _sqm_cstring_recv IS 'Internal: as for cstring.';

CREATE FUNCTION _sqm_cstring_send(_sqm_cstring)
RETURNS bytea LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'cstring_send';
COMMENT ON FUNCTION _sqm_cstring_send IS 'Internal: as for cstring.';

CREATE TYPE _sqm_cstring (
    INPUT = _sqm_cstring_in, OUTPUT = _sqm_cstring_out, RECEIVE = _sqm_cstring_recv, SEND = _sqm_cstring_send,
    LIKE = cstring
);
COMMENT ON TYPE _sqm_cstring IS 'Internal: a cstring that is no pseudo-type, for EXPLAIN ANALYZE on Citus.';
