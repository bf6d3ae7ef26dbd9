-- requires: stream/catalog/tables.sql stream/remote/serve.sql
-- Streams on Citus: maintain/shards.h explains them. A "store" is a shard of a stream's store table.

CREATE FUNCTION _sqm_mark_shards() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
COMMENT ON FUNCTION _sqm_mark_shards IS
    'Internal: does nothing. A trigger with this function gives each shard of a Citus table its stream.';

CREATE FUNCTION _sqm_guard_store() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE 'table % holds the history of a stream, and only sqm may change it', TG_TABLE_NAME
        USING ERRCODE = 'insufficient_privilege', HINT = 'To be rid of it, call sqm_drop_stream.';
END $$;
COMMENT ON FUNCTION _sqm_guard_store IS 'Internal: refuses UPDATE, DELETE and TRUNCATE of a store table.';

CREATE FUNCTION _sqm_after_citus_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_after_citus_ddl';
COMMENT ON FUNCTION _sqm_after_citus_ddl IS 'Internal: creates the streams of shards, and keeps their stores private.';

CREATE EVENT TRIGGER _sqm_after_citus_ddl ON ddl_command_end
WHEN TAG IN ('CREATE TABLE', 'CREATE TRIGGER', 'GRANT', 'REVOKE') EXECUTE FUNCTION _sqm_after_citus_ddl();
ALTER EVENT TRIGGER _sqm_after_citus_ddl ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_after_citus_ddl IS 'Internal: Citus builds each new shard with plain DDL.';

CREATE TYPE _sqm_shard_reply AS (covered_start timestamptz, missing_shards text, sources bytea, load float8,
    pack bytea, keys text, faulty_slots bigint[], purged_first bigint, purged_end bigint,
    late_first bigint, late_end bigint);
COMMENT ON TYPE _sqm_shard_reply IS 'Internal: the result of _sqm_node_steps, and what a shard has purged.';

CREATE FUNCTION _sqm_shard_steps(store oid, cell_size float8, unit_window_microseconds bigint,
    srid int, kind text, region geometry, cells bigint[], bound float8, seconds_left float8,
    timeout float8, may_be_partial boolean, askers bytea, criteria text, steps timestamptz[],
    periods timestamptz[], near geography, distance float8, above float8, below float8, level int,
    slots bigint[], regions geometry[], monitor int, sealed_before bigint, purged_first bigint, purged_end bigint)
RETURNS _sqm_shard_reply LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sqm_shard_steps';
COMMENT ON FUNCTION _sqm_shard_steps IS 'Internal: answers a coordinator''s question from one shard.';

CREATE FUNCTION _sqm_shard_survey(store oid, patience int) RETURNS bigint[]
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'sqm_shard_survey';
COMMENT ON FUNCTION _sqm_shard_survey IS 'Internal: what a shard needs of maintenance, and which monitors it has.';

CREATE FUNCTION _sqm_shard_work(store oid, definition text, sealed_from bigint, purged_first bigint,
    purged_end bigint, task text, monitors text)
RETURNS text[] LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'sqm_shard_work';
COMMENT ON FUNCTION _sqm_shard_work IS
    'Internal: maintains a shard as far as its coordinator has come, and hands over its problems.';

CREATE FUNCTION _sqm_shard_reload(store oid, definition text, sealed_from bigint, purged_first bigint,
    purged_end bigint, first_window bigint, end_window bigint, force boolean)
RETURNS bigint[] LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'sqm_shard_reload';
COMMENT ON FUNCTION _sqm_shard_reload IS 'Internal: one shard''s part of sqm_reload.';

CREATE FUNCTION _sqm_shard_report(store oid, subject text) RETURNS text
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_shard_report';
COMMENT ON FUNCTION _sqm_shard_report IS 'Internal: one shard''s part of sqm_health, sqm_verify or sqm_streams.';

-- The caller's own transaction may hold the lock that this would wait for.
CREATE FUNCTION _sqm_run_apart(query text, OUT result text) LANGUAGE plpgsql
SET lock_timeout = '2s' SET datestyle = 'ISO' SET extra_float_digits = 3 SET search_path = pg_catalog, pg_temp
AS 'BEGIN EXECUTE query INTO result; END';
COMMENT ON FUNCTION _sqm_run_apart IS 'Internal: runs a query on a shard, over a connection that is its alone.';
