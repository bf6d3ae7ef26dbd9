-- requires: stream/catalog/tables.sql

CREATE FUNCTION _sqm_before_drop_table() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_before_drop_table';
COMMENT ON FUNCTION _sqm_before_drop_table IS
    'Internal: drops the views that a dump of the schema alone left on a table, without their streams.';

CREATE EVENT TRIGGER _sqm_before_drop_table ON ddl_command_start WHEN TAG IN ('DROP TABLE')
EXECUTE FUNCTION _sqm_before_drop_table();
ALTER EVENT TRIGGER _sqm_before_drop_table ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_before_drop_table IS 'Internal: only a stream that exists holds on to its table.';
