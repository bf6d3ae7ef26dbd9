CREATE FUNCTION sqm_create_stream(
    name text, cell_size float8, unit_window interval, source regclass DEFAULT NULL,
    value_column name DEFAULT 'value', geom_column name DEFAULT 'geom',
    time_column name DEFAULT 'ts', label_column name DEFAULT NULL, x_column name DEFAULT NULL,
    y_column name DEFAULT NULL, timezone text DEFAULT NULL, filter text DEFAULT NULL,
    epsilon float8 DEFAULT 0.01, srid int DEFAULT NULL, seal_after interval DEFAULT NULL,
    coarsen_after interval DEFAULT NULL, coarsen_to interval DEFAULT '1 hour',
    retention interval DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_create_stream';
COMMENT ON FUNCTION sqm_create_stream(text, float8, interval, regclass, name, name, name, name, name, name, text,
    text, float8, int, interval, interval, interval, interval) IS
    'Creates a stream of one measure and at most one dimension. With a source it takes in the '
    'table''s rows and follows every later write; without one, sqm_ingest feeds it.';

CREATE FUNCTION sqm_create_stream(
    name text, cell_size float8, unit_window interval, source regclass, measures name[],
    dimensions name[] DEFAULT '{}', detail_for interval DEFAULT NULL, backfill bool DEFAULT true,
    geom_column name DEFAULT 'geom', time_column name DEFAULT 'ts', x_column name DEFAULT NULL,
    y_column name DEFAULT NULL, timezone text DEFAULT NULL, filter text DEFAULT NULL,
    epsilon float8 DEFAULT 0.01, srid int DEFAULT NULL, seal_after interval DEFAULT NULL,
    coarsen_after interval DEFAULT NULL, coarsen_to interval DEFAULT '1 hour',
    retention interval DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_create_stream_of_measures';
COMMENT ON FUNCTION sqm_create_stream(text, float8, interval, regclass, name[], name[], interval, bool, name, name,
    name, name, text, text, float8, int, interval, interval, interval, interval) IS
    'Creates a stream of up to 32 measures and 8 dimensions of a table, and follows every later write. '
    'Without backfill it returns at once, and maintenance takes in the rows that are there.';

CREATE FUNCTION sqm_alter_stream(
    name text, seal_after interval DEFAULT NULL, coarsen_after interval DEFAULT NULL,
    retention interval DEFAULT NULL, reset text[] DEFAULT '{}')
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_alter_stream';
COMMENT ON FUNCTION sqm_alter_stream IS
    'Changes how a stream ages, from its next maintenance. A NULL keeps a setting, and naming it in '
    'reset turns it off.';

CREATE FUNCTION sqm_seal(stream text, before timestamptz)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_seal';
COMMENT ON FUNCTION sqm_seal IS
    'Stops the windows that end by a time from following updates and deletes, so that their raw '
    'rows can go. It cannot be undone.';

CREATE FUNCTION sqm_rebuild(stream text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_rebuild';
COMMENT ON FUNCTION sqm_rebuild IS
    'Reads a stream''s unsealed windows anew from its source, without blocking readers or writers.';

CREATE FUNCTION sqm_set_detail(stream text, keep interval)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_set_detail';
COMMENT ON FUNCTION sqm_set_detail IS
    'Sets how long a stream keeps its readings with their positions, from which it answers any region '
    'exactly. Zero keeps none, and NULL keeps them until they are sealed. Raising it fills in what the '
    'source still has.';
