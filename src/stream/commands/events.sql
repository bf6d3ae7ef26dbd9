-- requires: stream/catalog/tables.sql

CREATE FUNCTION _sqm_after_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_after_ddl';
COMMENT ON FUNCTION _sqm_after_ddl IS 'Internal: follows changes to the partitions, owners and labels of sources.';

CREATE FUNCTION _sqm_after_drop() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_after_drop';
COMMENT ON FUNCTION _sqm_after_drop IS 'Internal: follows drops of what streams and monitors rest on.';

CREATE EVENT TRIGGER _sqm_after_ddl ON ddl_command_end
WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'CREATE SCHEMA',
             'ALTER TYPE', 'CREATE TABLE AS', 'SELECT INTO')
EXECUTE FUNCTION _sqm_after_ddl();
ALTER EVENT TRIGGER _sqm_after_ddl ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_after_ddl IS 'Internal: partitions come and go without any row trigger.';

CREATE EVENT TRIGGER _sqm_after_drop ON sql_drop EXECUTE FUNCTION _sqm_after_drop();
ALTER EVENT TRIGGER _sqm_after_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_after_drop IS 'Internal: a stream or monitor goes with its view.';

CREATE FUNCTION _sqm_before_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_before_ddl';
COMMENT ON FUNCTION _sqm_before_ddl IS 'Internal: loads the library, which then sees what a command drops.';

CREATE EVENT TRIGGER _sqm_before_ddl ON ddl_command_start EXECUTE FUNCTION _sqm_before_ddl();
ALTER EVENT TRIGGER _sqm_before_ddl ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_before_ddl IS 'Internal: sealed history outlives its table.';
