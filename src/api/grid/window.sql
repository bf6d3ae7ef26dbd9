CREATE FUNCTION sqm_window(ts timestamptz, width interval) RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION sqm_window(timestamptz, interval) IS
'The start of the half-open window that holds an instant, counted from 2000-01-01 UTC in any time zone. A day is 24 hours; months and years are refused.';
