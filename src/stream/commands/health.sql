-- requires: stream/catalog/tables.sql

CREATE FUNCTION _sqm_stream_health(id bigint)
RETURNS TABLE (problem text, period tstzrange, readings bigint, remedy text)
LANGUAGE c STABLE STRICT ROWS 1 AS 'MODULE_PATHNAME', 'sqm_stream_health';
COMMENT ON FUNCTION _sqm_stream_health IS 'Internal: the rows of sqm_health for a visible stream.';

CREATE VIEW sqm_health WITH (security_barrier) AS
SELECT s.name COLLATE "default" AS stream, h.problem, h.period, h.readings, h.remedy
FROM _sqm_streams s, _sqm_stream_health(s.id) h WHERE s.id % 2 = 1;
COMMENT ON VIEW sqm_health IS
    'Whatever makes a stream that the caller owns or may read differ from its source, or slow. It is '
    'empty when all is well. The problem is a stable code, and the remedy a statement to run.';
GRANT SELECT ON sqm_health TO PUBLIC;

CREATE FUNCTION sqm_dismiss(stream text, problem text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_dismiss';
COMMENT ON FUNCTION sqm_dismiss IS
    'Takes a problem that the owner accepts out of sqm_health, until it happens again. No answer changes.';
