CREATE FUNCTION sqm_create_monitor(
    name text, stream text, region geometry, span interval,
    phis float8[] DEFAULT '{0.5,0.95,0.99}', bound float8 DEFAULT NULL, label text DEFAULT NULL)
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_create_monitor';
COMMENT ON FUNCTION sqm_create_monitor IS
    'Creates a view, in the current schema, of the quantiles of a region over the newest span of a '
    'stream. The region''s border is kept exactly, so reads need no source rows.';

CREATE FUNCTION sqm_alter_monitor(
    name text, region geometry DEFAULT NULL, span interval DEFAULT NULL, phis float8[] DEFAULT NULL,
    bound float8 DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_alter_monitor';
COMMENT ON FUNCTION sqm_alter_monitor IS
    'Changes a monitor; a NULL keeps a setting. After a change of region, sealed windows that have '
    'no detail carry their border in the error.';
