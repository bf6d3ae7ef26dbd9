CREATE FUNCTION sqm_reload(stream text, during tstzrange, force bool DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_reload';
COMMENT ON FUNCTION sqm_reload IS
    'Replaces the windows of a period, sealed or not, with what the source holds now, and returns the '
    'count. Unless forced, it refuses if the source has no row left in a window that has readings.';
