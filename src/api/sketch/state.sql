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
