-- Keeping sqm's own tables private, logged and out of subscriptions, whatever is done to all tables.
-- Row security would do for reads, but pg_dump fails on it for members of pg_read_all_data.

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
