CREATE TYPE sqm_sketch;

CREATE FUNCTION _sqm_sketch_in(cstring)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_sketch_in';
COMMENT ON FUNCTION _sqm_sketch_in(cstring) IS
'Reads and validates the text form of a sketch: its stored form in hexadecimal.';

CREATE FUNCTION _sqm_sketch_out(sqm_sketch)
RETURNS cstring LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_sketch_out';
COMMENT ON FUNCTION _sqm_sketch_out(sqm_sketch) IS
'Writes the text form of a sketch, which no setting affects.';

CREATE FUNCTION _sqm_sketch_recv(internal)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_sketch_recv';
COMMENT ON FUNCTION _sqm_sketch_recv(internal) IS
'Reads and validates the binary form of a sketch, which is its stored form.';

CREATE FUNCTION _sqm_sketch_send(sqm_sketch)
RETURNS bytea LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_sketch_send';
COMMENT ON FUNCTION _sqm_sketch_send(sqm_sketch) IS
'Writes the binary form of a sketch.';

-- A sketch is a few kilobytes that hardly compress, so it is best left in its row.
CREATE TYPE sqm_sketch (
    INPUT = _sqm_sketch_in, OUTPUT = _sqm_sketch_out,
    RECEIVE = _sqm_sketch_recv, SEND = _sqm_sketch_send,
    INTERNALLENGTH = VARIABLE, STORAGE = main
);
COMMENT ON TYPE sqm_sketch IS
'A small, mergeable summary of readings that answers quantile queries with a proved error.';
