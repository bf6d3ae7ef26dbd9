\echo Use "ALTER EXTENSION sqm UPDATE" to load this file. \quit

-- Streams: their settings and state

-- This comes first: the library reads these columns from the moment that the update begins.
ALTER TABLE _sqm_streams ADD label_encoding name NOT NULL DEFAULT getdatabaseencoding(),
                         ALTER label_encoding SET DEFAULT pg_client_encoding(),
                         ADD former_names text[], ADD source_columns text[], ADD source_filter text,
                         ADD source_kinds text, ADD detail_for interval DEFAULT '0', ADD detail_from bigint,
                         ADD measures int NOT NULL DEFAULT 1, ADD dimensions int NOT NULL DEFAULT 1,
                         ADD store bigint, ADD retained_from timestamptz, ADD store_table _sqm_relation;
ALTER TABLE _sqm_monitors ADD measure int, ADD group_by int, ADD matched int, ADD matches text[];

-- Sketches

CREATE FUNCTION sqm_count_bounds(sketch sqm_sketch, OUT low bigint, OUT high bigint)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_count_bounds';
COMMENT ON FUNCTION sqm_count_bounds(sqm_sketch) IS
'Two numbers between which the true count of readings lies. Where nothing bounds it, as when a node is missing, high is the largest bigint.';

COMMENT ON FUNCTION sqm_inspect(sqm_sketch) IS
'What a sketch holds: its format''s version, epsilon, count and entries, and the losses that widen its error, which are extra, missing and variance. If some of the extra readings are doubtful ones, whose values are kept apart, doubtful is their number.';

-- Aggregates. They are replaced in place, so that views and grants stay.

CREATE TYPE _sqm_state;

CREATE FUNCTION _sqm_state_in(cstring)
RETURNS _sqm_state LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_state_in';
COMMENT ON FUNCTION _sqm_state_in(cstring) IS
'Reads and validates the text form of a state.';

CREATE FUNCTION _sqm_state_out(_sqm_state)
RETURNS cstring LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_state_out';
COMMENT ON FUNCTION _sqm_state_out(_sqm_state) IS
'Writes a state as text, with its readings as a sketch.';

-- The library relies on plain storage: a value is never toasted, and always aligned.
CREATE TYPE _sqm_state (
    INPUT = _sqm_state_in, OUTPUT = _sqm_state_out,
    INTERNALLENGTH = VARIABLE, ALIGNMENT = double, STORAGE = plain
);
COMMENT ON TYPE _sqm_state IS 'The state of sqm_agg, sqm_quantile or sqm_quantiles.';

CREATE TYPE _sqm_cstring;

CREATE FUNCTION _sqm_cstring_in(cstring)
RETURNS _sqm_cstring LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'cstring_in';
COMMENT ON FUNCTION _sqm_cstring_in IS 'Internal: as for cstring.';

CREATE FUNCTION _sqm_cstring_out(_sqm_cstring)
RETURNS cstring LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'cstring_out';
COMMENT ON FUNCTION _sqm_cstring_out IS 'Internal: as for cstring.';

CREATE FUNCTION _sqm_cstring_recv(internal)
RETURNS _sqm_cstring LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'cstring_recv';
COMMENT ON FUNCTION _sqm_cstring_recv IS 'Internal: as for cstring.';

CREATE FUNCTION _sqm_cstring_send(_sqm_cstring)
RETURNS bytea LANGUAGE internal STABLE STRICT PARALLEL SAFE AS 'cstring_send';
COMMENT ON FUNCTION _sqm_cstring_send IS 'Internal: as for cstring.';

CREATE TYPE _sqm_cstring (
    INPUT = _sqm_cstring_in, OUTPUT = _sqm_cstring_out, RECEIVE = _sqm_cstring_recv, SEND = _sqm_cstring_send,
    LIKE = cstring
);
COMMENT ON TYPE _sqm_cstring IS 'Internal: a cstring that is no pseudo-type, for EXPLAIN ANALYZE on Citus.';

CREATE FUNCTION _sqm_aggregate_support(internal)
RETURNS internal LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_aggregate_support';
COMMENT ON FUNCTION _sqm_aggregate_support(internal) IS
'Has the library loaded while a query with one of the aggregates is planned.';

ALTER FUNCTION _sqm_merge_step SUPPORT _sqm_aggregate_support;

CREATE FUNCTION _sqm_state_combine(_sqm_state, _sqm_state)
RETURNS _sqm_state LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_state_combine';
COMMENT ON FUNCTION _sqm_state_combine(_sqm_state, _sqm_state) IS
'Merges two partial states of sqm_agg, sqm_quantile or sqm_quantiles.';

CREATE FUNCTION _sqm_agg_final(_sqm_state)
RETURNS sqm_sketch LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_agg_final';
COMMENT ON FUNCTION _sqm_agg_final(_sqm_state) IS
'Returns the result of sqm_agg.';

CREATE FUNCTION _sqm_quantile_final(_sqm_state)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantile_final';
COMMENT ON FUNCTION _sqm_quantile_final(_sqm_state) IS
'Returns the result of sqm_quantile.';

CREATE FUNCTION _sqm_quantiles_final(_sqm_state)
RETURNS float8[] LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantiles_final';
COMMENT ON FUNCTION _sqm_quantiles_final(_sqm_state) IS
'Returns the result of sqm_quantiles.';

CREATE FUNCTION _sqm_agg_step(_sqm_state, float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(_sqm_state, float8) IS
'Adds a row to the state of sqm_agg.';

CREATE OR REPLACE AGGREGATE sqm_agg(value float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);

CREATE AGGREGATE _sqm_agg_state(float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_agg_state(float8) IS 'The state of sqm_agg, for a shard of Citus.';

CREATE FUNCTION _sqm_agg_step(_sqm_state, float8, float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(_sqm_state, float8, float8) IS
'Adds a row to the state of sqm_agg.';

CREATE OR REPLACE AGGREGATE sqm_agg(value float8, epsilon float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);

CREATE AGGREGATE _sqm_agg_state(float8, float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_agg_state(float8, float8) IS 'The state of sqm_agg, for a shard of Citus.';

CREATE FUNCTION _sqm_agg_step(_sqm_state, float8, float8, bigint)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_agg_step';
COMMENT ON FUNCTION _sqm_agg_step(_sqm_state, float8, float8, bigint) IS
'Adds a row to the state of sqm_agg.';

CREATE OR REPLACE AGGREGATE sqm_agg(value float8, epsilon float8, weight bigint) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_agg_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);

CREATE AGGREGATE _sqm_agg_state(float8, float8, bigint) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_agg_state(float8, float8, bigint) IS 'The state of sqm_agg, for a shard of Citus.';

CREATE FUNCTION _sqm_quantile_step(_sqm_state, float8, float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_quantile_step';
COMMENT ON FUNCTION _sqm_quantile_step(_sqm_state, float8, float8) IS
'Adds a row to the state of sqm_quantile.';

CREATE OR REPLACE AGGREGATE sqm_quantile(value float8, phi float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_quantile_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);

CREATE AGGREGATE _sqm_quantile_state(float8, float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_quantile_state(float8, float8) IS 'The state of sqm_quantile, for a shard of Citus.';

CREATE FUNCTION _sqm_quantile_step(_sqm_state, float8, float8, float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_quantile_step';
COMMENT ON FUNCTION _sqm_quantile_step(_sqm_state, float8, float8, float8) IS
'Adds a row to the state of sqm_quantile.';

CREATE OR REPLACE AGGREGATE sqm_quantile(value float8, phi float8, epsilon float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_quantile_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);

CREATE AGGREGATE _sqm_quantile_state(float8, float8, float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_quantile_state(float8, float8, float8) IS 'The state of sqm_quantile, for a shard of Citus.';

CREATE FUNCTION _sqm_quantiles_step(_sqm_state, float8, float8[])
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_quantiles_step';
COMMENT ON FUNCTION _sqm_quantiles_step(_sqm_state, float8, float8[]) IS
'Adds a row to the state of sqm_quantiles.';

CREATE OR REPLACE AGGREGATE sqm_quantiles(value float8, phis float8[]) (
    SFUNC = _sqm_quantiles_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_quantiles_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);

CREATE AGGREGATE _sqm_quantiles_state(float8, float8[]) (
    SFUNC = _sqm_quantiles_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_quantiles_state(float8, float8[]) IS 'The state of sqm_quantiles, for a shard of Citus.';

CREATE FUNCTION _sqm_quantiles_step(_sqm_state, float8, float8[], float8)
RETURNS _sqm_state LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT _sqm_aggregate_support
AS 'MODULE_PATHNAME', 'sqm_state_quantiles_step';
COMMENT ON FUNCTION _sqm_quantiles_step(_sqm_state, float8, float8[], float8) IS
'Adds a row to the state of sqm_quantiles.';

CREATE OR REPLACE AGGREGATE sqm_quantiles(value float8, phis float8[], epsilon float8) (
    SFUNC = _sqm_quantiles_step, STYPE = _sqm_state, SSPACE = 128, FINALFUNC = _sqm_quantiles_final,
    COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);

CREATE AGGREGATE _sqm_quantiles_state(float8, float8[], float8) (
    SFUNC = _sqm_quantiles_step, STYPE = _sqm_state, SSPACE = 128, COMBINEFUNC = _sqm_state_combine, PARALLEL = SAFE
);
COMMENT ON AGGREGATE _sqm_quantiles_state(float8, float8[], float8) IS 'The state of sqm_quantiles, for a shard of Citus.';

DROP FUNCTION
    _sqm_agg_step(internal, float8),
    _sqm_agg_step(internal, float8, float8),
    _sqm_agg_step(internal, float8, float8, bigint),
    _sqm_quantile_step(internal, float8, float8),
    _sqm_quantile_step(internal, float8, float8, float8),
    _sqm_quantiles_step(internal, float8, float8[]),
    _sqm_quantiles_step(internal, float8, float8[], float8),
    _sqm_agg_final(internal),
    _sqm_quantile_final(internal),
    _sqm_quantiles_final(internal),
    _sqm_group_combine(internal, internal),
    _sqm_group_serialize(internal),
    _sqm_group_deserialize(bytea, internal);

-- Streams: health and repair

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

CREATE FUNCTION sqm_reload(stream text, during tstzrange, force bool DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_reload';
COMMENT ON FUNCTION sqm_reload IS
    'Replaces the windows of a period, sealed or not, with what the source holds now, and returns the '
    'count. Unless forced, it refuses if the source has no row left in a window that has readings.';

CREATE FUNCTION sqm_set_source(stream text, source regclass)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_set_source';
COMMENT ON FUNCTION sqm_set_source IS
    'Moves a stream to a table with columns of the same names. Sealed windows stay, and the rest come '
    'from that table. NULL detaches it: it keeps what it holds, and follows nothing.';

-- Streams: verifying

ALTER FUNCTION _sqm_key_counts(text) RENAME TO _sqm_former_key_counts;

CREATE FUNCTION _sqm_key_counts(stream text)
RETURNS TABLE (label text, cell bigint, period tstzrange, sketched bigint, source bigint,
               has_checksum boolean, checksum bigint, lowest bigint, highest bigint,
               total float8, magnitude float8)
LANGUAGE c STABLE COST 100000 AS 'MODULE_PATHNAME', 'sqm_key_counts';
COMMENT ON FUNCTION _sqm_key_counts IS
    'Internal: counts and checksums of readings in the sketches and in the source, whose checksums '
    'and totals are negated. A key may have several rows.';

CREATE OR REPLACE FUNCTION sqm_verify(stream text)
RETURNS TABLE (label text, cell bigint, period tstzrange, sketched bigint, source bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT k.label, k.cell, k.period, sum(k.sketched)::bigint, sum(k.source)::bigint
    FROM _sqm_key_counts(stream) k
    GROUP BY k.period, k.cell, k.label
    HAVING sum(k.sketched) <> sum(k.source)
        OR CASE WHEN bool_and(k.has_checksum) THEN sum(k.checksum) % 18446744073709551616 <> 0
           -- Version 0.1.0 stored no checksums. Totals may differ by 2^-50 a reading, for rounding.
           ELSE min(k.lowest) FILTER (WHERE k.source = 0) <> min(k.lowest) FILTER (WHERE k.source > 0)
             OR max(k.highest) FILTER (WHERE k.source = 0) <> max(k.highest) FILTER (WHERE k.source > 0)
             OR abs(sum(k.total)) * 1125899906842624 > sum(k.magnitude) * sum(k.source)::float8
           END
    ORDER BY k.period, k.cell, k.label;
END;
COMMENT ON FUNCTION sqm_verify IS
    'Each unsealed label, cell and window whose sketches and source differ, in count or in a checksum '
    'of the values. There are none unless writes went past the stream''s triggers; sqm_rebuild then '
    'repairs them.';

DROP FUNCTION _sqm_former_key_counts(text);

-- Streams: regions and labels

-- Streams: kinds of source

-- The private tables

CREATE FUNCTION _sqm_relation_recv(internal) RETURNS _sqm_relation
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_relation_recv';
COMMENT ON FUNCTION _sqm_relation_recv IS 'Internal: binary input of _sqm_relation, which is its name too.';

CREATE FUNCTION _sqm_relation_send(_sqm_relation) RETURNS bytea
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_relation_send';
COMMENT ON FUNCTION _sqm_relation_send IS 'Internal: binary output of _sqm_relation.';

ALTER TYPE _sqm_relation SET (RECEIVE = _sqm_relation_recv, SEND = _sqm_relation_send);

CREATE FUNCTION _sqm_check_writer() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_check_writer';
COMMENT ON FUNCTION _sqm_check_writer IS
    'Internal: refuses writes to sqm''s tables by all but their owner, such as those of pg_write_all_data.';

CREATE VIEW _sqm_private_relations AS
SELECT c.oid::regclass AS relation, c.relkind, c.relowner, c.relpersistence, c.relacl
FROM pg_extension e
JOIN pg_depend d ON d.refclassid = 'pg_extension'::regclass AND d.refobjid = e.oid AND d.deptype = 'e'
JOIN pg_class c ON d.classid = 'pg_class'::regclass AND d.objid = c.oid
WHERE e.extname = 'sqm' AND starts_with(c.relname, '_sqm_');
COMMENT ON VIEW _sqm_private_relations IS 'Internal: the tables and views of sqm to which no role gets rights.';

CREATE FUNCTION _sqm_revoke_grants() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    command text;
BEGIN
    -- Revoking a table's rights revokes those on its columns too.
    FOR command IN
        SELECT format('REVOKE ALL ON %s FROM %s CASCADE', relation, string_agg(DISTINCT
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', '))
        FROM @extschema@._sqm_private_relations,
             LATERAL (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = relation) lists(acl),
             aclexplode(acl)
        WHERE grantee <> relowner GROUP BY relation
    LOOP
        EXECUTE command;
    END LOOP;
    RETURN FOUND;
END $$;
COMMENT ON FUNCTION _sqm_revoke_grants IS
    'Internal: takes back all rights on sqm''s private tables, and returns whether there were any.';

CREATE FUNCTION _sqm_after_grant() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF @extschema@._sqm_revoke_grants() THEN
        RAISE NOTICE 'no privileges were granted on the private tables of sqm'
        USING HINT = 'A role that takes dumps needs pg_read_all_data.';
    END IF;
END $$;
COMMENT ON FUNCTION _sqm_after_grant IS 'Internal: takes back rights on sqm''s private tables as they are granted.';

CREATE PROCEDURE _sqm_reset_triggers(internal_table regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    actions text := (
        SELECT string_agg(format('ENABLE %s TRIGGER %I', firing, tgname), ', ')
        FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
        JOIN (VALUES ('_sqm_ignore_replication', 'REPLICA'), ('_sqm_check_writer', 'ALWAYS'),
                     ('_sqm_delete_dependents', 'ALWAYS')) wanted(proname, firing) USING (proname)
        WHERE tgrelid = internal_table AND tgenabled = 'O');
BEGIN
    IF actions IS NOT NULL THEN
        EXECUTE format('ALTER TABLE %s %s', internal_table, actions);
    END IF;
END $$;
COMMENT ON PROCEDURE _sqm_reset_triggers IS
    'Internal: ENABLE TRIGGER ALL, which ends pg_restore --disable-triggers, makes every trigger an '
    'origin trigger. This has those of a private table fire in replicas again.';

CREATE FUNCTION _sqm_after_alter_private() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    altered record;
BEGIN
    FOR altered IN
        SELECT * FROM @extschema@._sqm_private_relations WHERE relation IN (
            SELECT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass)
    LOOP
        IF altered.relation::text ~ '_sqm_since_crash$' THEN
            IF altered.relpersistence <> 'u' THEN
                RAISE feature_not_supported USING
                    MESSAGE = format('table %s of sqm must be unlogged', altered.relation),
                    DETAIL = 'It shows when a crash has emptied an unlogged source.';
            END IF;
        ELSIF altered.relpersistence = 'u' THEN
            RAISE feature_not_supported USING
                MESSAGE = format('table %s of sqm cannot be unlogged', altered.relation),
                DETAIL = 'A crash would empty it, and streams would lack those readings.';
        END IF;
        IF NOT pg_has_role(altered.relowner, current_user, 'USAGE') THEN
            EXECUTE format('ALTER TABLE %s OWNER TO CURRENT_USER', altered.relation);
            RAISE NOTICE '% is private to sqm, and stays with role %', altered.relation, current_user;
        END IF;
        CALL @extschema@._sqm_reset_triggers(altered.relation);
    END LOOP;
END $$;
COMMENT ON FUNCTION _sqm_after_alter_private IS
    'Internal: keeps sqm''s private tables logged, with their owner, and with their triggers as they were made.';

-- A table in the middle of its first copy has a slot on the publisher, which only the copy's end drops.
CREATE PROCEDURE _sqm_unsubscribe() LANGUAGE sql
BEGIN ATOMIC
    DELETE FROM pg_subscription_rel
    WHERE srsubstate IN ('i', 'r') AND srrelid IN (SELECT relation FROM _sqm_private_relations);
END;
COMMENT ON PROCEDURE _sqm_unsubscribe IS
    'Internal: takes sqm''s private tables out of all subscriptions, which then skip their changes.';

CREATE FUNCTION _sqm_after_subscribe() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CALL @extschema@._sqm_unsubscribe();
END $$;
COMMENT ON FUNCTION _sqm_after_subscribe IS 'Internal: takes sqm''s private tables out of a subscription as they join it.';

REVOKE EXECUTE ON FUNCTION _sqm_after_grant, _sqm_after_alter_private, _sqm_after_subscribe FROM PUBLIC;

CREATE OR REPLACE PROCEDURE _sqm_keep_table(internal_table regclass) LANGUAGE plpgsql AS $$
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

DO $$
DECLARE
    private record;
BEGIN
    FOR private IN SELECT * FROM _sqm_private_relations WHERE relkind = 'r' LOOP
        EXECUTE format('CREATE TRIGGER check_writer BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s
                            EXECUTE FUNCTION _sqm_check_writer()', private.relation);
        EXECUTE format('ALTER TABLE %s SET LOGGED', private.relation);
        CALL _sqm_reset_triggers(private.relation);
    END LOOP;

    -- CASCADE reaches a grant on a column only from a grant option on that same column.
    FOR private IN
        SELECT DISTINCT relation, attname, grantor::regrole
        FROM _sqm_private_relations JOIN pg_attribute ON attrelid = relation, aclexplode(attacl)
        WHERE grantor <> relowner
    LOOP
        EXECUTE format('GRANT ALL (%I) ON %s TO %s WITH GRANT OPTION',
                       private.attname, private.relation, private.grantor);
    END LOOP;
    PERFORM _sqm_revoke_grants();
END $$;
CALL _sqm_unsubscribe();

CREATE EVENT TRIGGER _sqm_after_grant ON ddl_command_end
WHEN TAG IN ('GRANT', 'CREATE SCHEMA') EXECUTE FUNCTION _sqm_after_grant();
ALTER EVENT TRIGGER _sqm_after_grant ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_after_grant IS 'Internal: sketches hold readings, whatever the rights on their source.';

CREATE EVENT TRIGGER _sqm_after_alter_private ON ddl_command_end
WHEN TAG IN ('ALTER TABLE', 'ALTER VIEW') EXECUTE FUNCTION _sqm_after_alter_private();
ALTER EVENT TRIGGER _sqm_after_alter_private ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_after_alter_private IS 'Internal: tools that alter every table reach those of sqm too.';

CREATE EVENT TRIGGER _sqm_after_subscribe ON ddl_command_end
WHEN TAG IN ('CREATE SUBSCRIPTION', 'ALTER SUBSCRIPTION') EXECUTE FUNCTION _sqm_after_subscribe();
ALTER EVENT TRIGGER _sqm_after_subscribe ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_after_subscribe IS 'Internal: a subscriber sketches the replicated source rows itself.';

CREATE FUNCTION _sqm_before_drop_table() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_before_drop_table';
COMMENT ON FUNCTION _sqm_before_drop_table IS
    'Internal: drops the views that a dump of the schema alone left on a table, without their streams.';

CREATE EVENT TRIGGER _sqm_before_drop_table ON ddl_command_start WHEN TAG IN ('DROP TABLE')
EXECUTE FUNCTION _sqm_before_drop_table();
ALTER EVENT TRIGGER _sqm_before_drop_table ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_before_drop_table IS 'Internal: only a stream that exists holds on to its table.';

-- Detail

CREATE TABLE _sqm_shapes (
    stream bigint,
    store bigint,
    cell_size float8 NOT NULL,
    epsilon float8 NOT NULL,
    unit_window interval NOT NULL,
    coarsen_to interval NOT NULL,
    measures int NOT NULL,
    dimensions int NOT NULL,
    -- For each of the stream's present columns, its number here or -1.
    measure_numbers bigint[] NOT NULL,
    dimension_numbers bigint[] NOT NULL,
    sealed_before bigint NOT NULL,
    coarsened_before bigint NOT NULL,
    expired_before bigint NOT NULL,
    tiered_before bigint NOT NULL,
    detail_from bigint NOT NULL,
    end_window bigint NOT NULL,
    converted_before bigint NOT NULL,
    PRIMARY KEY (stream, store)
);
COMMENT ON TABLE _sqm_shapes IS 'Internal: the former shapes of streams, in which some of their history is kept.';
CALL _sqm_keep_table('_sqm_shapes');
CALL _sqm_cascade('_sqm_streams', '_sqm_shapes', 'stream');

CREATE TABLE _sqm_detail (
    stream bigint,
    srid bigint,
    unit_window bigint,
    last_cell bigint,
    first_cell bigint,
    id bigint,
    chunk bytea NOT NULL,
    PRIMARY KEY (stream, srid, unit_window, last_cell, first_cell, id)
) WITH (toast_tuple_target = 8160);
ALTER TABLE _sqm_detail ALTER chunk SET STORAGE EXTERNAL;
COMMENT ON TABLE _sqm_detail IS 'Internal: the located readings of all streams, in chunks.';
CALL _sqm_keep_table('_sqm_detail');

CREATE TABLE _sqm_places (
    stream bigint,
    cell bigint,
    places bytea NOT NULL,
    PRIMARY KEY (stream, cell)
);
COMMENT ON TABLE _sqm_places IS 'Internal: the positions in each cell that has had only a few.';
CALL _sqm_keep_table('_sqm_places');

CREATE TABLE _sqm_regions (
    monitor bigint,
    slot bigint,
    low_cell bigint NOT NULL,
    high_cell bigint NOT NULL,
    region geometry NOT NULL,
    PRIMARY KEY (monitor, slot)
);
COMMENT ON TABLE _sqm_regions IS 'Internal: the regions of monitor groups that have rollups.';
CALL _sqm_keep_table('_sqm_regions');
CALL _sqm_cascade('_sqm_monitors', '_sqm_regions', 'monitor');

CREATE FUNCTION sqm_set_detail(stream text, keep interval)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_set_detail';
COMMENT ON FUNCTION sqm_set_detail IS
    'Sets how long a stream keeps its readings with their positions, from which it answers any region '
    'exactly. Zero keeps none, and NULL keeps them until they are sealed. Raising it fills in what the '
    'source still has.';

CREATE FUNCTION _sqm_stream_fields(id bigint, of_measures bool) RETURNS text[]
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_stream_fields';
COMMENT ON FUNCTION _sqm_stream_fields IS 'Internal: the names of a visible stream''s measures or dimensions.';

CREATE FUNCTION _sqm_detail_since(id bigint) RETURNS timestamptz
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_detail_since';
COMMENT ON FUNCTION _sqm_detail_since IS 'Internal: from when a visible stream has detail.';

CREATE FUNCTION _sqm_shards_total(id bigint, subject text) RETURNS bigint
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_shards_total';
COMMENT ON FUNCTION _sqm_shards_total IS 'Internal: what the shards of a visible stream add to a column of sqm_streams.';

CREATE OR REPLACE VIEW sqm_streams WITH (security_barrier) AS
SELECT s.name COLLATE "default" AS name, s.cell_size, s.unit_window, s.source::oid::regclass AS source,
       d.value_column, d.geom_column, d.time_column, d.label_column, d.x_column, d.y_column,
       s.timezone, d.filter, s.epsilon, s.srid, s.seal_after, s.coarsen_after, s.coarsen_to,
       s.retention, (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = s.anchor::oid) AS owner,
       d.sealed_before, d.coarsened_before, d.expired_before,
       s.skipped + (SELECT coalesce(sum(skipped), 0)::bigint FROM _sqm_pending WHERE stream = ANY (stores))
           + _sqm_shards_total(s.id, 'skipped') AS skipped,
       (SELECT count(*) FROM _sqm_pending WHERE stream = ANY (stores)) + _sqm_shards_total(s.id, 'pending') AS pending,
       (SELECT count(*) FROM (SELECT DISTINCT first_window, end_window, unnest(coalesce(cells, '{NULL}'))
                              FROM _sqm_marks WHERE stream = coalesce(s.store, s.id)) invalidated)
           + _sqm_shards_total(s.id, 'dirty') AS dirty,
       -- About 120 bytes for each row's other columns, header and index entry.
       (SELECT coalesce(sum(octet_length(pack) + 120), 0)
        FROM (SELECT pack FROM _sqm_blocks WHERE stream = ANY (stores)
              UNION ALL SELECT pack FROM _sqm_pending WHERE stream = ANY (stores)
              UNION ALL SELECT places FROM _sqm_places WHERE stream = ANY (stores)) packs)
           + _sqm_shards_total(s.id, 'bytes') AS bytes,
       s.maintained_at, s.detail_for, _sqm_detail_since(s.id) AS detail_since,
       (SELECT coalesce(sum(octet_length(chunk) + 150), 0) FROM _sqm_detail WHERE stream = ANY (stores))
           + _sqm_shards_total(s.id, 'detail_bytes') AS detail_bytes,
       _sqm_stream_fields(s.id, true)::name[] AS measures, _sqm_stream_fields(s.id, false)::name[] AS dimensions
FROM _sqm_streams s, _sqm_stream_details(s.id) d,
     array_append(ARRAY(SELECT store FROM _sqm_shapes WHERE stream = s.id), coalesce(s.store, s.id)) stores
WHERE s.id % 2 = 1 AND _sqm_stream_is_visible(s.id);

-- Grouped questions

CREATE FUNCTION sqm_create_stream(
    name text, cell_size float8, unit_window interval, source regclass, measures name[],
    dimensions name[] DEFAULT '{}', detail_for interval DEFAULT NULL, backfill bool DEFAULT true,
    geom_column name DEFAULT 'geom', time_column name DEFAULT 'ts', x_column name DEFAULT NULL,
    y_column name DEFAULT NULL, timezone text DEFAULT NULL, filter text DEFAULT NULL,
    epsilon float8 DEFAULT 0.01, srid int DEFAULT NULL, seal_after interval DEFAULT NULL,
    coarsen_after interval DEFAULT NULL, coarsen_to interval DEFAULT '1 hour',
    retention interval DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_create_stream_of_measures';
COMMENT ON FUNCTION sqm_create_stream(text, float8, interval, regclass, name[], name[], interval, bool, name, name,
    name, name, text, text, float8, int, interval, interval, interval, interval) IS
    'Creates a stream of up to 32 measures and 8 dimensions of a table, and follows every later write. '
    'Without backfill it returns at once, and maintenance takes in the rows that are there.';

COMMENT ON FUNCTION sqm_create_stream(text, float8, interval, regclass, name, name, name, name, name, name, text,
    text, float8, int, interval, interval, interval, interval) IS
    'Creates a stream of one measure and at most one dimension. With a source it takes in the '
    'table''s rows and follows every later write; without one, sqm_ingest feeds it.';

COMMENT ON FUNCTION sqm_rebuild IS
    'Reads a stream''s unsealed windows anew from its source, without blocking readers or writers.';

COMMENT ON FUNCTION sqm_alter_monitor IS
    'Changes a monitor; a NULL keeps a setting. After a change of region, sealed windows that have '
    'no detail carry their border in the error.';

COMMENT ON FUNCTION sqm_query IS
    'The quantiles of a stream in a region over a period; a NULL region or label means all. Where '
    'there is no detail, it reads as much of the border from the source as the bound needs and the '
    'deadline allows.';

CREATE FUNCTION sqm_everywhere() RETURNS geometry
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_everywhere';
COMMENT ON FUNCTION sqm_everywhere IS 'The region that holds every reading, whatever its SRID.';

CREATE FUNCTION sqm_sketches(
    stream text, region geometry DEFAULT sqm_everywhere(), during tstzrange DEFAULT '(,)',
    measure name DEFAULT NULL, group_by name[] DEFAULT '{}', matching jsonb DEFAULT '{}',
    step interval DEFAULT NULL, timezone text DEFAULT pg_catalog.current_setting('TimeZone'),
    periods tstzmultirange DEFAULT NULL, near geography DEFAULT NULL, distance float8 DEFAULT NULL,
    above float8 DEFAULT NULL, below float8 DEFAULT NULL, bound float8 DEFAULT NULL,
    deadline interval DEFAULT NULL)
RETURNS TABLE (period tstzrange, key jsonb, sketch sqm_sketch)
LANGUAGE c STABLE ROWS 10 COST 10000 AS 'MODULE_PATHNAME', 'sqm_sketches';
COMMENT ON FUNCTION sqm_sketches IS
    'A sketch of one measure of a stream for each step and each group that has readings. They can be '
    'narrowed to a region, a distance in metres, some periods, some labels and a range of values. A NULL '
    'region gives no rows.';

CREATE FUNCTION sqm_answers(sketch sqm_sketch, phis float8[] DEFAULT '{0.5,0.95,0.99}')
RETURNS TABLE (phi float8, value float8, low float8, high float8, readings bigint, error float8)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS 'MODULE_PATHNAME', 'sqm_answers';
COMMENT ON FUNCTION sqm_answers IS
    'Some quantiles of a sketch. The true one lies between low and high, and the rank error of value '
    'is at most error.';

CREATE FUNCTION sqm_map(
    stream text, cell_size float8, region geometry DEFAULT sqm_everywhere(), during tstzrange DEFAULT '(,)',
    measure name DEFAULT NULL, matching jsonb DEFAULT '{}', periods tstzmultirange DEFAULT NULL)
RETURNS TABLE (geom geometry, sketch sqm_sketch)
LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_map';
COMMENT ON FUNCTION sqm_map IS
    'A sketch for each whole square that has readings and that the region touches, in the stream''s '
    'SRID. The size is rounded up to the stream''s times a power of two.';

CREATE FUNCTION sqm_tile(
    z int, x int, y int, stream text, during tstzrange DEFAULT '(,)', phi float8 DEFAULT 0.5,
    measure name DEFAULT NULL, matching jsonb DEFAULT '{}')
RETURNS bytea LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_tile';
COMMENT ON FUNCTION sqm_tile IS
    'A Mapbox vector tile of sqm_map, with squares that suit the zoom. Its layer has the stream''s name, '
    'and gives each square''s value, low, high and readings.';

CREATE FUNCTION sqm_create_monitor_group(
    name text, stream text, regions regclass, span interval, key_column name DEFAULT 'id',
    geom_column name DEFAULT 'geom', phis float8[] DEFAULT '{0.5,0.95,0.99}', bound float8 DEFAULT NULL,
    measure name DEFAULT NULL, group_by name[] DEFAULT '{}', matching jsonb DEFAULT '{}')
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_create_monitor_group';
COMMENT ON FUNCTION sqm_create_monitor_group IS
    'Creates one view, in the current schema, that monitors each row of a table of regions and follows '
    'that table''s changes.';

CREATE FUNCTION sqm_monitor_group_sketches(
    name text, during tstzrange DEFAULT NULL, step interval DEFAULT NULL,
    timezone text DEFAULT pg_catalog.current_setting('TimeZone'), regions text[] DEFAULT NULL)
RETURNS TABLE (region text, period tstzrange, key jsonb, sketch sqm_sketch)
LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_monitor_group_sketches';
COMMENT ON FUNCTION sqm_monitor_group_sketches IS
    'A monitor group''s sketch for each region, step and key that has readings. By default the period is '
    'the one that its view now covers.';

CREATE FUNCTION _sqm_group_answers(name text, region text)
RETURNS TABLE (key jsonb, period tstzrange, phi float8, value float8, low float8, high float8, readings bigint,
               error float8, confidence float8, within_bound bool, missing_nodes text[])
LANGUAGE c STABLE STRICT ROWS 3 COST 1000 AS 'MODULE_PATHNAME', 'sqm_group_answers';
COMMENT ON FUNCTION _sqm_group_answers IS 'Internal: the rows of a monitor group''s view for one region.';

-- Nodes

-- remote/naming.h has the form of "criteria", and remote/message.h that of the reply.
CREATE FUNCTION _sqm_node_steps(stream text, cell_size float8, unit_window_microseconds bigint,
    srid int, kind text, region geometry, cells bigint[], bound float8, seconds_left float8,
    timeout float8, may_be_partial boolean, askers bytea, criteria text, steps timestamptz[],
    periods timestamptz[], near geography, distance float8, above float8, below float8, level int,
    slots bigint[], regions geometry[],
    OUT covered_start timestamptz, OUT missing_shards text, OUT sources bytea, OUT load float8,
    OUT pack bytea, OUT keys text, OUT faulty_slots bigint[])
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sqm_node_steps';
COMMENT ON FUNCTION _sqm_node_steps IS
    'Internal: answers all steps, groups and regions of a coordinator''s question, from this server''s '
    'stream and its own nodes.';

CREATE FUNCTION _sqm_node_create_group(name text, stream text, regions regclass, criteria text)
RETURNS regclass LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'sqm_node_create_group';
COMMENT ON FUNCTION _sqm_node_create_group IS
    'Internal: creates a monitor group with criteria that a coordinator sent.';

-- Each value in "wanted" has the digest of a group's slots, and may have its criteria and regions.
CREATE FUNCTION _sqm_node_mirror_groups(stream text, coordinator bigint, wanted text, lock_milliseconds int)
RETURNS boolean LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
DECLARE
    mirrors jsonb := wanted;
    prefix text := '_sqm_g' || left(encode(sha256(convert_to(coordinator || stream, 'UTF8')), 'hex'), 16) || '_';
    present jsonb := (SELECT coalesce(jsonb_object_agg(substr(m.name, length(prefix) + 1),
                                          format('%s.%I', c.relnamespace::regnamespace, m.name || '_regions')), '{}')
                      FROM @extschema@.sqm_monitors m JOIN pg_class c ON c.oid = m.view
                      WHERE m.stream = _sqm_node_mirror_groups.stream AND starts_with(m.name, prefix));
    geometry_type text := (SELECT format('%s.geometry', extnamespace::regnamespace)
                           FROM pg_extension WHERE extname = 'postgis');
    mirror record;
    regions text;
    digest bigint;
BEGIN
    PERFORM set_config('lock_timeout', lock_milliseconds::text, true);
    FOR mirror IN SELECT * FROM jsonb_each_text(present) WHERE NOT mirrors ? key LOOP
        PERFORM @extschema@.sqm_drop_monitor(prefix || mirror.key);
        EXECUTE format('DROP TABLE IF EXISTS %s', mirror.value);
    END LOOP;

    FOR mirror IN SELECT * FROM jsonb_each(mirrors) LOOP
        regions := present ->> mirror.key;
        IF regions IS NOT NULL THEN
            EXECUTE format('SELECT coalesce(bit_xor(id), 0) FROM %s', regions) INTO digest;
            CONTINUE WHEN digest = (mirror.value ->> 'digest')::bigint;
        END IF;
        IF NOT mirror.value ? 'regions' THEN
            RETURN false;
        END IF;
        IF regions IS NULL THEN
            PERFORM set_config('search_path', c.relnamespace::regnamespace::text, true)
            FROM @extschema@.sqm_streams s JOIN pg_class c ON c.oid = s.source WHERE s.name = stream;
            regions := quote_ident(prefix || mirror.key || '_regions');
            -- A mirror that was dropped by hand leaves its table.
            EXECUTE format('DROP TABLE IF EXISTS %1$s; CREATE TABLE %1$s (id bigint PRIMARY KEY, geom %2$s)',
                           regions, geometry_type);
        END IF;
        EXECUTE format('DELETE FROM %s WHERE NOT $1 ? id::text', regions) USING mirror.value -> 'regions';
        EXECUTE format('INSERT INTO %s SELECT key::bigint, value::%s FROM jsonb_each_text($1) ON CONFLICT DO NOTHING',
                       regions, geometry_type) USING mirror.value -> 'regions';
        IF NOT present ? mirror.key THEN
            PERFORM @extschema@._sqm_node_create_group(prefix || mirror.key, stream, regions::regclass,
                                                       mirror.value ->> 'criteria');
        END IF;
    END LOOP;
    RETURN true;
END $$;
COMMENT ON FUNCTION _sqm_node_mirror_groups IS
    'Internal: creates, updates and drops the monitor groups that mirror a coordinator''s, and returns '
    'whether all are up to date.';

-- Alerts on monitor groups

ALTER TABLE _sqm_alert_changes ADD region text, ADD key jsonb;

CREATE TABLE _sqm_alert_rows (
    alert bigint,
    id bigint,
    region text NOT NULL,
    key jsonb NOT NULL,
    state text NOT NULL CHECK (state IN ('ok', 'firing', 'uncertain', 'no_data')),
    crossed_since timestamptz,
    changed_at timestamptz,
    PRIMARY KEY (alert, id)
);
COMMENT ON TABLE _sqm_alert_rows IS 'Internal: the state of each region and key of an alert on a monitor group.';
CALL _sqm_keep_table('_sqm_alert_rows');
CALL _sqm_cascade('_sqm_alerts', '_sqm_alert_rows', 'alert');

CREATE OR REPLACE VIEW sqm_alert_log WITH (security_barrier) AS
SELECT a.name COLLATE "default" AS alert, c.at, c.old_state, c.state, c.value, c.low, c.high,
       c.region, c.key
FROM _sqm_alert_changes c
JOIN _sqm_alerts a ON a.id = c.alert
JOIN _sqm_monitors m ON m.id = a.monitor
WHERE has_table_privilege(m.view::oid, 'SELECT');

CREATE VIEW sqm_alert_states WITH (security_barrier) AS
SELECT a.name COLLATE "default" AS alert, r.region, r.key, coalesce(r.state, a.state) AS state,
       coalesce(r.changed_at, latest.at) AS changed_at
FROM _sqm_alerts a
JOIN _sqm_monitors m ON m.id = a.monitor
LEFT JOIN _sqm_alert_rows r ON r.alert = a.id
LEFT JOIN _sqm_alert_changes latest ON (latest.alert, latest.change) = (a.id, a.changes) AND m.measure IS NULL
WHERE has_table_privilege(m.view::oid, 'SELECT') AND (m.measure IS NULL OR r.alert IS NOT NULL);
COMMENT ON VIEW sqm_alert_states IS
    'The state of each region and key of each alert whose monitor the current role may read. An alert on '
    'a plain monitor has one row, with neither.';
GRANT SELECT ON sqm_alert_states TO PUBLIC;

-- Following sources

CREATE TABLE _sqm_followed (
    stream bigint,
    relation oid,
    version bigint NOT NULL,
    PRIMARY KEY (stream, relation)
);
COMMENT ON TABLE _sqm_followed IS
    'Internal: the version of each source table''s triggers since which no write went unseen.';

CREATE UNLOGGED TABLE _sqm_since_crash (token bigint PRIMARY KEY);
COMMENT ON TABLE _sqm_since_crash IS 'Internal: a row that a crash removes, as it does those of unlogged sources.';

CREATE TABLE _sqm_problems (
    stream bigint,
    id bigint,
    problem text NOT NULL,
    periods tstzmultirange,
    readings bigint NOT NULL,
    PRIMARY KEY (stream, id)
);
COMMENT ON TABLE _sqm_problems IS 'Internal: where each stream is known to differ from its source.';

CALL _sqm_keep_table('_sqm_followed');
CALL _sqm_keep_table('_sqm_since_crash');
CALL _sqm_keep_table('_sqm_problems');
CALL _sqm_cascade('_sqm_streams', '_sqm_problems', 'stream');

-- What was followed in one database says nothing of another.
SELECT pg_extension_config_dump('_sqm_followed', 'WHERE false');
SELECT pg_extension_config_dump('_sqm_since_crash', 'WHERE false');

CREATE FUNCTION _sqm_before_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_before_ddl';
COMMENT ON FUNCTION _sqm_before_ddl IS 'Internal: loads the library, which then sees what a command drops.';

CREATE EVENT TRIGGER _sqm_before_ddl ON ddl_command_start EXECUTE FUNCTION _sqm_before_ddl();
ALTER EVENT TRIGGER _sqm_before_ddl ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_before_ddl IS 'Internal: sealed history outlives its table.';

ALTER EXTENSION sqm DROP EVENT TRIGGER _sqm_after_ddl;
DROP EVENT TRIGGER _sqm_after_ddl;
CREATE EVENT TRIGGER _sqm_after_ddl ON ddl_command_end
WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'CREATE SCHEMA',
             'ALTER TYPE', 'CREATE TABLE AS', 'SELECT INTO')
EXECUTE FUNCTION _sqm_after_ddl();
ALTER EVENT TRIGGER _sqm_after_ddl ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER _sqm_after_ddl IS 'Internal: partitions come and go without any row trigger.';

CREATE FUNCTION _sqm_sketch_eq(sqm_sketch, sqm_sketch)
RETURNS bool LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteaeq';
COMMENT ON FUNCTION _sqm_sketch_eq IS 'Internal: the = of sketches.';

CREATE FUNCTION _sqm_sketch_ne(sqm_sketch, sqm_sketch)
RETURNS bool LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'byteane';
COMMENT ON FUNCTION _sqm_sketch_ne IS 'Internal: the <> of sketches.';

CREATE FUNCTION _sqm_sketch_hash(sqm_sketch)
RETURNS int LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'hashvarlena';
COMMENT ON FUNCTION _sqm_sketch_hash IS 'Internal: a hash that equal sketches share.';

-- TimescaleDB compares the rows of a continuous aggregate with only pg_catalog on its search path.
CREATE OPERATOR pg_catalog.<> (LEFTARG = sqm_sketch, RIGHTARG = sqm_sketch, FUNCTION = _sqm_sketch_ne,
    COMMUTATOR = OPERATOR(pg_catalog.<>), RESTRICT = neqsel, JOIN = neqjoinsel);
COMMENT ON OPERATOR pg_catalog.<> (sqm_sketch, sqm_sketch) IS 'Whether two sketches differ in their stored form.';

CREATE OPERATOR pg_catalog.= (LEFTARG = sqm_sketch, RIGHTARG = sqm_sketch, FUNCTION = _sqm_sketch_eq,
    COMMUTATOR = OPERATOR(pg_catalog.=), NEGATOR = OPERATOR(pg_catalog.<>), RESTRICT = eqsel, JOIN = eqjoinsel,
    HASHES);
COMMENT ON OPERATOR pg_catalog.= (sqm_sketch, sqm_sketch) IS
    'Whether two sketches have the same stored form. Sketches of the same readings may not.';

CREATE OPERATOR CLASS sqm_sketch_ops DEFAULT FOR TYPE sqm_sketch USING hash AS
    OPERATOR 1 pg_catalog.=, FUNCTION 1 _sqm_sketch_hash(sqm_sketch);
COMMENT ON OPERATOR CLASS sqm_sketch_ops USING hash IS 'Lets DISTINCT, GROUP BY and joins compare sketches.';
COMMENT ON OPERATOR FAMILY sqm_sketch_ops USING hash IS 'The family of that operator class.';

CREATE PROCEDURE sqm_maintain_job(job_id int, config jsonb) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE sqm_maintain_job IS
    'sqm_maintain in the form that TimescaleDB''s add_job takes. The config may name a "stream".';

CREATE FUNCTION _sqm_allocation_tune_step(internal, bigint, float8, float8, float8, float8, float8[], float8[])
RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_allocation_tune_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_tune_step(internal, bigint, float8, float8, float8, float8, float8[], float8[]) IS
    'Checks and collects one query for sqm_allocation_tune.';

CREATE FUNCTION _sqm_allocation_tune_step(internal, bigint, float8, float8, float8, float8, float8[], float8[], jsonb)
RETURNS internal
AS 'MODULE_PATHNAME', 'sqm_allocation_tune_step' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_tune_step(internal, bigint, float8, float8, float8, float8, float8[], float8[], jsonb) IS
    'Checks and collects one query for sqm_allocation_tune with options.';

CREATE FUNCTION _sqm_allocation_tune_final(internal) RETURNS sqm_allocation_model
AS 'MODULE_PATHNAME', 'sqm_allocation_tune_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _sqm_allocation_tune_final IS
    'Tunes a model on the queries that sqm_allocation_tune collected.';

CREATE AGGREGATE sqm_allocation_tune(run bigint, arrival float8, complexity float8, deadline float8,
    work float8, relevances float8[], speeds float8[]) (
    SFUNC = _sqm_allocation_tune_step,
    STYPE = internal,
    FINALFUNC = _sqm_allocation_tune_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_allocation_tune(bigint, float8, float8, float8, float8, float8[], float8[]) IS
    'Searches for the allocation model under which the fewest queries of a log fail, by replaying them through each node''s queue. The same rows give the same model in any order, and rows with a NULL are skipped.';

CREATE AGGREGATE sqm_allocation_tune(run bigint, arrival float8, complexity float8, deadline float8,
    work float8, relevances float8[], speeds float8[], options jsonb) (
    SFUNC = _sqm_allocation_tune_step,
    STYPE = internal,
    FINALFUNC = _sqm_allocation_tune_final,
    PARALLEL = SAFE
);
COMMENT ON AGGREGATE sqm_allocation_tune(bigint, float8, float8, float8, float8, float8[], float8[], jsonb) IS
    'Tunes an allocation model with options: queue_length, min_relevance, rounds and seed.';

-- Tables whose triggers fire go on being followed. The version is that of capture/coverage.c.
INSERT INTO _sqm_followed
SELECT p.stream, c.oid, coalesce(hashtextextended(c.oid || ' ' || CASE WHEN relkind = 'p' THEN '' ELSE 0 || (
           SELECT string_agg(format(' %s %s', oid, xmin), '' ORDER BY tgname) FROM pg_trigger
           WHERE tgrelid = c.oid AND tgenabled = 'A'
             AND tgname IN ('_sqm_capture_' || p.stream, '_sqm_truncate_' || p.stream)
           HAVING count(*) = 2) END, 0) | 1, 0)
FROM _sqm_parts p JOIN pg_class c ON c.oid = p.relation::oid
ON CONFLICT DO NOTHING;

-- Version 0.1.0 marked sealed windows when they were purged, and kept no other record of it.
DELETE FROM _sqm_marks m USING _sqm_streams s WHERE s.id = m.stream AND end_window <= sealed_before;
UPDATE _sqm_marks m SET first_window = sealed_before
FROM _sqm_streams s WHERE s.id = m.stream AND first_window < sealed_before;
INSERT INTO _sqm_problems
SELECT id, 0, 'purged', tstzmultirange(tstzrange('-infinity',
           timestamptz '2000-01-01Z' + make_interval(secs => sealed_before * extract(epoch FROM unit_window)))), 0
FROM _sqm_streams WHERE sealed_before IS NOT NULL AND source IS NOT NULL;

CREATE TABLE _sqm_drained (
    stream bigint,
    queue bigint,
    negated_xmax bigint,
    live_ids bigint[] NOT NULL,
    PRIMARY KEY (stream, queue, negated_xmax)
);
COMMENT ON TABLE _sqm_drained IS
    'Internal: which of each stream''s pending rows, and of its invalidations, maintenance has not deleted.';
CALL _sqm_keep_table('_sqm_drained');
SELECT pg_extension_config_dump('_sqm_drained', 'WHERE false');

CREATE INDEX _sqm_monitors_stream ON _sqm_monitors (stream);

-- Each round of maintenance leaves dead rows at the new end of these, however large they have grown.
ALTER TABLE _sqm_marks SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE _sqm_blocks SET (autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE _sqm_detail SET (autovacuum_vacuum_scale_factor = 0.02);

-- Changing a stream

CREATE TABLE _sqm_backfills (
    stream bigint PRIMARY KEY,
    task text NOT NULL,
    lacks_triggers bool NOT NULL,
    is_converting bool NOT NULL,
    cuts bigint[],
    rows_done bigint NOT NULL,
    rows_total bigint NOT NULL,
    started_at timestamptz NOT NULL
);
COMMENT ON TABLE _sqm_backfills IS 'Internal: how far the work on a stream that takes several transactions has come.';
CALL _sqm_keep_table('_sqm_backfills');
CALL _sqm_cascade('_sqm_streams', '_sqm_backfills', 'stream');

CREATE FUNCTION _sqm_running_tasks()
RETURNS TABLE (id bigint, stream text, task text, is_waiting bool, rows_done bigint, rows_total bigint,
               started_at timestamptz, pid int)
LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'sqm_running_tasks';
COMMENT ON FUNCTION _sqm_running_tasks IS 'Internal: what other sessions report of their work on visible streams.';

CREATE VIEW sqm_progress WITH (security_barrier) AS
SELECT coalesce(b.name, r.stream) COLLATE "default" AS stream, coalesce(b.task, r.task) AS task,
       CASE WHEN b.lacks_triggers OR r.is_waiting THEN 'waiting for writers'
            WHEN b.is_converting THEN 'converting history'
            ELSE 'reading the source' END AS phase,
       done AS rows_done, greatest(done, coalesce(nullif(b.rows_total, 0), nullif(r.rows_total, 0))) AS rows_total,
       coalesce(b.started_at, r.started_at) AS started_at, r.pid
FROM (SELECT s.name, b.* FROM _sqm_backfills b JOIN _sqm_streams s ON s.id = b.stream
      WHERE _sqm_stream_is_visible(s.id)) b
     FULL JOIN _sqm_running_tasks() r ON r.id = b.stream,
     LATERAL (SELECT coalesce(b.rows_done, 0) + coalesce(r.rows_done, 0)) counted(done);
COMMENT ON VIEW sqm_progress IS
    'Long work on the streams that the caller owns or may read. The total is an estimate. With no pid, '
    'the work waits for maintenance to go on with it.';
GRANT SELECT ON sqm_progress TO PUBLIC;

CREATE PROCEDURE sqm_reshape_stream(
    name text, cell_size float8 DEFAULT NULL, unit_window interval DEFAULT NULL, epsilon float8 DEFAULT NULL,
    measures name[] DEFAULT NULL, dimensions name[] DEFAULT NULL)
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_reshape_stream';
COMMENT ON PROCEDURE sqm_reshape_stream IS
    'Gives a stream other cells, windows, columns or epsilon, beside its readers and writers; a NULL keeps '
    'a setting. Windows with neither detail nor source rows keep the shape that they had.';

-- Sampling

COMMENT ON AGGREGATE sqm_sample_agg(float8, bigint, float8, bigint) IS
'A sampled sketch that can be repeated: the same seed and the same rows in the same order give the same bytes. The groups of one call may share a seed. Give each call its own if their sketches will be merged.';

CREATE FUNCTION sqm_learn_sample_size(
    deadline interval, arrivals bigint, earlier_arrivals bigint[], earlier_kept bigint[],
    earlier_latencies interval[], past interval DEFAULT '0', max_drop float8 DEFAULT 0.5,
    OUT keep bigint, OUT predicted interval, OUT meets_deadline bool
)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION sqm_learn_sample_size IS
'How many of the arrivals to keep to meet the deadline, learned from what earlier windows brought, kept and took, oldest first. It finds its own safety margin.';

-- Mirrors after a restore. A node's keeper is filled in when its mirrors are next looked at.

ALTER TABLE _sqm_nodes ADD keeper bigint, ADD home_system bigint, ADD home_database oid;

CREATE FUNCTION sqm_adopt_mirrors(stream text, adopt boolean DEFAULT true)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_adopt_mirrors IS
    'Makes a restored coordinator take over the mirrors that its original left on the nodes, in place '
    'of its own. With adopt false, it leaves them for good to an original that is still in use.';
-- Readers keep these locked, and a standby would cancel them to replay a truncation.
ALTER TABLE _sqm_streams SET (vacuum_truncate = false);
ALTER TABLE _sqm_parts SET (vacuum_truncate = false);
ALTER TABLE _sqm_monitors SET (vacuum_truncate = false);
ALTER TABLE _sqm_regions SET (vacuum_truncate = false);
ALTER TABLE _sqm_followed SET (vacuum_truncate = false);
ALTER TABLE _sqm_problems SET (vacuum_truncate = false);
ALTER TABLE _sqm_shapes SET (vacuum_truncate = false);

CREATE TYPE sqm_suggestion AS (
    cell_size float8, unit_window interval, srid int, readings bigint, bytes bigint,
    detail_bytes bigint, statement text
);
COMMENT ON TYPE sqm_suggestion IS
    'A shape for a stream, with estimates of its readings and of the sizes that sqm_streams would give '
    'for them, and the statement that creates it.';

CREATE FUNCTION sqm_suggest_stream(
    source regclass, measures name[] DEFAULT '{value}', dimensions name[] DEFAULT '{}',
    geom_column name DEFAULT 'geom', time_column name DEFAULT 'ts', x_column name DEFAULT NULL,
    y_column name DEFAULT NULL, timezone text DEFAULT NULL, cell_size float8 DEFAULT NULL,
    unit_window interval DEFAULT NULL, srid int DEFAULT NULL)
RETURNS SETOF sqm_suggestion LANGUAGE c STABLE ROWS 1 COST 100000 AS 'MODULE_PATHNAME', 'sqm_suggest_stream';
COMMENT ON FUNCTION sqm_suggest_stream IS
    'Proposes a cell size, a window and a grid SRID from a sample of a table, with the size to expect. '
    'Any of the three that is given is kept.';

-- A read sees its backend's unsaved readings, so it stays in the leader. It may also need a
-- subtransaction, which before PostgreSQL 17 cannot begin while any part of the query is parallel.
DO $$
DECLARE
    reader name;
BEGIN
    FOREACH reader IN ARRAY '{sqm_query, sqm_region_sketch, sqm_cells_sketch, sqm_heatmap, sqm_sketches, sqm_map,
        sqm_tile, sqm_monitor_at, sqm_monitor_sketch, sqm_monitor_series, sqm_monitor_group_sketches,
        _sqm_group_answers}'::name[]
    LOOP
        CONTINUE WHEN current_setting('server_version_num')::int < 170000;
        EXECUTE format('ALTER FUNCTION @extschema@.%I PARALLEL RESTRICTED', reader);
    END LOOP;
END $$;

-- Citus

CREATE TABLE _sqm_shards (
    stream bigint PRIMARY KEY,
    parent bigint NOT NULL,
    shard bigint NOT NULL,
    store oid
);
COMMENT ON TABLE _sqm_shards IS 'Internal: the streams that follow this node''s shards of a Citus table.';
CALL _sqm_keep_table('_sqm_shards');
CALL _sqm_cascade('_sqm_streams', '_sqm_shards', 'stream');

-- A dump has no shards, and so none of their streams, whose ids are even.
SELECT pg_extension_config_dump('_sqm_shards', 'WHERE false');
SELECT pg_extension_config_dump('_sqm_streams', 'WHERE id % 2 = 1');
SELECT pg_extension_config_dump('_sqm_parts', 'WHERE stream % 2 = 1');
SELECT pg_extension_config_dump('_sqm_problems', 'WHERE stream % 2 = 1');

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
