-- requires: stream/commands/query.sql

CREATE FUNCTION sqm_monitor_at(name text, at timestamptz)
RETURNS SETOF sqm_answer LANGUAGE c STABLE ROWS 3 COST 1000 AS 'MODULE_PATHNAME', 'sqm_monitor_at';
COMMENT ON FUNCTION sqm_monitor_at IS
    'The rows of a monitor''s view for another time, from the readings that are there now. They '
    'cover the span that ends with the window that holds that time.';

CREATE FUNCTION sqm_monitor_sketch(name text, during tstzrange DEFAULT NULL)
RETURNS sqm_sketch LANGUAGE c STABLE COST 1000 AS 'MODULE_PATHNAME', 'sqm_monitor_sketch';
COMMENT ON FUNCTION sqm_monitor_sketch IS
    'The sketch of a monitor''s region over a period, by default the one that its view now covers.';

CREATE FUNCTION sqm_monitor_series(
    name text, during tstzrange, step interval, timezone text DEFAULT 'UTC')
RETURNS TABLE (period tstzrange, sketch sqm_sketch)
LANGUAGE c STABLE ROWS 100 COST 10000 AS 'MODULE_PATHNAME', 'sqm_monitor_series';
COMMENT ON FUNCTION sqm_monitor_series IS
    'A monitor''s sketch for each step from the start of the period, NULL where there are no '
    'readings. Days and months are those of the time zone.';
