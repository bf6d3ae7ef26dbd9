-- requires: api/sketch/type.sql

CREATE FUNCTION sqm_everywhere() RETURNS geometry
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_everywhere';
COMMENT ON FUNCTION sqm_everywhere IS 'The region that holds every reading, whatever its SRID.';

CREATE FUNCTION sqm_sketches(
    stream text, region geometry DEFAULT sqm_everywhere(), during tstzrange DEFAULT '(,)',
    measure name DEFAULT NULL, group_by name[] DEFAULT '{}', matching jsonb DEFAULT '{}',
    step interval DEFAULT NULL, timezone text DEFAULT pg_catalog.current_setting('TimeZone'),
    periods tstzmultirange DEFAULT NULL, near geography DEFAULT NULL, distance float8 DEFAULT NULL,
    above float8 DEFAULT NULL, below float8 DEFAULT NULL, bound float8 DEFAULT NULL,
    deadline interval DEFAULT NULL)
RETURNS TABLE (period tstzrange, key jsonb, sketch sqm_sketch)
LANGUAGE c STABLE ROWS 10 COST 10000 AS 'MODULE_PATHNAME', 'sqm_sketches';
COMMENT ON FUNCTION sqm_sketches IS
    'A sketch of one measure of a stream for each step and each group that has readings. They can be '
    'narrowed to a region, a distance in metres, some periods, some labels and a range of values. A NULL '
    'region gives no rows.';

CREATE FUNCTION sqm_answers(sketch sqm_sketch, phis float8[] DEFAULT '{0.5,0.95,0.99}')
RETURNS TABLE (phi float8, value float8, low float8, high float8, readings bigint, error float8)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS 'MODULE_PATHNAME', 'sqm_answers';
COMMENT ON FUNCTION sqm_answers IS
    'Some quantiles of a sketch. The true one lies between low and high, and the rank error of value '
    'is at most error.';

CREATE FUNCTION sqm_map(
    stream text, cell_size float8, region geometry DEFAULT sqm_everywhere(), during tstzrange DEFAULT '(,)',
    measure name DEFAULT NULL, matching jsonb DEFAULT '{}', periods tstzmultirange DEFAULT NULL)
RETURNS TABLE (geom geometry, sketch sqm_sketch)
LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_map';
COMMENT ON FUNCTION sqm_map IS
    'A sketch for each whole square that has readings and that the region touches, in the stream''s '
    'SRID. The size is rounded up to the stream''s times a power of two.';
