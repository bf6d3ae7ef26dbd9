CREATE FUNCTION _sqm_capture() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_capture';
COMMENT ON FUNCTION _sqm_capture IS 'Internal: hands each write to a source over to its stream.';
