-- requires: stream/catalog/private.sql
-- What lets sqm's own tables pass through dumps and stay out of logical replication.

CREATE TYPE _sqm_relation;

CREATE FUNCTION _sqm_relation_in(cstring) RETURNS _sqm_relation
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_relation_in';
COMMENT ON FUNCTION _sqm_relation_in IS 'Internal: text input of _sqm_relation.';

CREATE FUNCTION _sqm_relation_out(_sqm_relation) RETURNS cstring
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_relation_out';
COMMENT ON FUNCTION _sqm_relation_out IS 'Internal: text output of _sqm_relation.';

CREATE FUNCTION _sqm_relation_recv(internal) RETURNS _sqm_relation
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_relation_recv';
COMMENT ON FUNCTION _sqm_relation_recv IS 'Internal: binary input of _sqm_relation, which is its name too.';

CREATE FUNCTION _sqm_relation_send(_sqm_relation) RETURNS bytea
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_relation_send';
COMMENT ON FUNCTION _sqm_relation_send IS 'Internal: binary output of _sqm_relation.';

CREATE TYPE _sqm_relation (INPUT = _sqm_relation_in, OUTPUT = _sqm_relation_out,
    RECEIVE = _sqm_relation_recv, SEND = _sqm_relation_send, LIKE = oid);
COMMENT ON TYPE _sqm_relation IS
    'Internal: like regclass, but an unknown name reads as no relation, so that one table missing '
    'from a dump does not stop the restore of every stream.';

CREATE CAST (_sqm_relation AS oid) WITHOUT FUNCTION AS IMPLICIT;
COMMENT ON CAST (_sqm_relation AS oid) IS 'Internal: the relation''s OID.';
CREATE CAST (oid AS _sqm_relation) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (oid AS _sqm_relation) IS 'Internal: the relation with an OID.';

CREATE FUNCTION _sqm_ignore_replication() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_ignore_replication';
COMMENT ON FUNCTION _sqm_ignore_replication IS
    'Internal: discards changes to sqm''s tables that arrive by logical replication. A subscriber '
    'sketches the replicated source rows itself.';

CREATE FUNCTION _sqm_check_writer() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_check_writer';
COMMENT ON FUNCTION _sqm_check_writer IS
    'Internal: refuses writes to sqm''s tables by all but their owner, such as those of pg_write_all_data.';

CREATE PROCEDURE _sqm_keep_table(internal_table regclass) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_catalog.pg_extension_config_dump(internal_table, '');
    EXECUTE pg_catalog.format(
        'CREATE TRIGGER ignore_replication BEFORE INSERT OR UPDATE OR DELETE ON %1$s
             FOR EACH ROW EXECUTE FUNCTION @extschema@._sqm_ignore_replication();
         CREATE TRIGGER check_writer BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s
             EXECUTE FUNCTION @extschema@._sqm_check_writer()', internal_table);
    CALL @extschema@._sqm_reset_triggers(internal_table);
    PERFORM @extschema@._sqm_revoke_grants();
END $$;
COMMENT ON PROCEDURE _sqm_keep_table IS
    'Internal: for install scripts; puts a table into dumps, and keeps users and replicated changes out of it.';

CREATE FUNCTION _sqm_delete_dependents() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_delete_dependents';
COMMENT ON FUNCTION _sqm_delete_dependents IS
    'Internal: deletes the rows that refer to a deleted row, from the table that the trigger is named for.';

CREATE PROCEDURE _sqm_cascade(parent regclass, child name, child_column name) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE pg_catalog.format(
        'CREATE TRIGGER %2$I AFTER DELETE ON %1$s
             FOR EACH ROW EXECUTE FUNCTION @extschema@._sqm_delete_dependents(%3$L);
         ALTER TABLE %1$s ENABLE ALWAYS TRIGGER %2$I', parent, child, child_column);
END $$;
COMMENT ON PROCEDURE _sqm_cascade IS
    'Internal: for install scripts; ON DELETE CASCADE without a foreign key, which a parallel '
    'pg_restore breaks by loading an extension''s tables in any order.';
