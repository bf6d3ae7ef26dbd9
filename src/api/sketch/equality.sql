-- requires: api/sketch/type.sql

CREATE FUNCTION _sqm_sketch_eq(sqm_sketch, sqm_sketch)
RETURNS bool LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteaeq';
COMMENT ON FUNCTION _sqm_sketch_eq IS 'Internal: the = of sketches.';

CREATE FUNCTION _sqm_sketch_ne(sqm_sketch, sqm_sketch)
RETURNS bool LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteane';
COMMENT ON FUNCTION _sqm_sketch_ne IS 'Internal: the <> of sketches.';

CREATE FUNCTION _sqm_sketch_hash(sqm_sketch)
RETURNS int LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashvarlena';
COMMENT ON FUNCTION _sqm_sketch_hash IS 'Internal: a hash that equal sketches share.';

-- TimescaleDB compares the rows of a continuous aggregate with only pg_catalog on its search path.
CREATE OPERATOR pg_catalog.<> (LEFTARG = sqm_sketch, RIGHTARG = sqm_sketch, FUNCTION = _sqm_sketch_ne,
    COMMUTATOR = OPERATOR(pg_catalog.<>), RESTRICT = neqsel, JOIN = neqjoinsel);
COMMENT ON OPERATOR pg_catalog.<> (sqm_sketch, sqm_sketch) IS 'Whether two sketches differ in their stored form.';

CREATE OPERATOR pg_catalog.= (LEFTARG = sqm_sketch, RIGHTARG = sqm_sketch, FUNCTION = _sqm_sketch_eq,
    COMMUTATOR = OPERATOR(pg_catalog.=), NEGATOR = OPERATOR(pg_catalog.<>), RESTRICT = eqsel, JOIN = eqjoinsel,
    HASHES);
COMMENT ON OPERATOR pg_catalog.= (sqm_sketch, sqm_sketch) IS
    'Whether two sketches have the same stored form. Sketches of the same readings may not.';

CREATE OPERATOR CLASS sqm_sketch_ops DEFAULT FOR TYPE sqm_sketch USING hash AS
    OPERATOR 1 pg_catalog.=, FUNCTION 1 _sqm_sketch_hash(sqm_sketch);
COMMENT ON OPERATOR CLASS sqm_sketch_ops USING hash IS 'Lets DISTINCT, GROUP BY and joins compare sketches.';
COMMENT ON OPERATOR FAMILY sqm_sketch_ops USING hash IS 'The family of that operator class.';
