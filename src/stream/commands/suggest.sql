CREATE TYPE sqm_suggestion AS (
    cell_size float8, unit_window interval, srid int, readings bigint, bytes bigint,
    detail_bytes bigint, statement text
);
COMMENT ON TYPE sqm_suggestion IS
    'A shape for a stream, with estimates of its readings and of the sizes that sqm_streams would give '
    'for them, and the statement that creates it.';

CREATE FUNCTION sqm_suggest_stream(
    source regclass, measures name[] DEFAULT '{value}', dimensions name[] DEFAULT '{}',
    geom_column name DEFAULT 'geom', time_column name DEFAULT 'ts', x_column name DEFAULT NULL,
    y_column name DEFAULT NULL, timezone text DEFAULT NULL, cell_size float8 DEFAULT NULL,
    unit_window interval DEFAULT NULL, srid int DEFAULT NULL)
RETURNS SETOF sqm_suggestion LANGUAGE c STABLE ROWS 1 COST 100000 AS 'MODULE_PATHNAME', 'sqm_suggest_stream';
COMMENT ON FUNCTION sqm_suggest_stream IS
    'Proposes a cell size, a window and a grid SRID from a sample of a table, with the size to expect. '
    'Any of the three that is given is kept.';
