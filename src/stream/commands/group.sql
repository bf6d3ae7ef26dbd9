-- requires: api/sketch/type.sql

CREATE FUNCTION sqm_create_monitor_group(
    name text, stream text, regions regclass, span interval, key_column name DEFAULT 'id',
    geom_column name DEFAULT 'geom', phis float8[] DEFAULT '{0.5,0.95,0.99}', bound float8 DEFAULT NULL,
    measure name DEFAULT NULL, group_by name[] DEFAULT '{}', matching jsonb DEFAULT '{}')
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_create_monitor_group';
COMMENT ON FUNCTION sqm_create_monitor_group IS
    'Creates one view, in the current schema, that monitors each row of a table of regions and follows '
    'that table''s changes.';

CREATE FUNCTION sqm_monitor_group_sketches(
    name text, during tstzrange DEFAULT NULL, step interval DEFAULT NULL,
    timezone text DEFAULT pg_catalog.current_setting('TimeZone'), regions text[] DEFAULT NULL)
RETURNS TABLE (region text, period tstzrange, key jsonb, sketch sqm_sketch)
LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_monitor_group_sketches';
COMMENT ON FUNCTION sqm_monitor_group_sketches IS
    'A monitor group''s sketch for each region, step and key that has readings. By default the period is '
    'the one that its view now covers.';

CREATE FUNCTION _sqm_group_answers(name text, region text)
RETURNS TABLE (key jsonb, period tstzrange, phi float8, value float8, low float8, high float8, readings bigint,
               error float8, confidence float8, within_bound bool, missing_nodes text[])
LANGUAGE c STABLE STRICT ROWS 3 COST 1000 AS 'MODULE_PATHNAME', 'sqm_group_answers';
COMMENT ON FUNCTION _sqm_group_answers IS 'Internal: the rows of a monitor group''s view for one region.';
