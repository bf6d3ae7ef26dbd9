CREATE FUNCTION sqm_drop_stream(name text, cascade bool DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_drop_stream';
COMMENT ON FUNCTION sqm_drop_stream IS
    'Drops a stream and its sketches, and leaves its source. With cascade its monitors go too, and '
    'all that depends on them.';

CREATE FUNCTION sqm_drop_monitor(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_drop_monitor';
COMMENT ON FUNCTION sqm_drop_monitor IS 'Drops a monitor, its view and its alerts, as DROP VIEW does.';
