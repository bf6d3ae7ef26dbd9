-- What coordinators call on their nodes. Servers of different versions meet here, so these
-- signatures may gain trailing arguments with defaults, and must not change otherwise.

CREATE FUNCTION _sqm_node_answer(stream text, cell_size float8, unit_window_microseconds bigint,
    srid int, kind text, region geometry, cells bigint[], label text, period_start timestamptz,
    period_end timestamptz, bound float8, seconds_left float8, timeout float8,
    may_be_partial boolean, askers bytea,
    OUT pack bytea, OUT covered_start timestamptz, OUT covered_end timestamptz,
    OUT missing_shards text, OUT sources bytea, OUT load float8)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'sqm_node_answer';
COMMENT ON FUNCTION _sqm_node_answer IS
    'Internal: answers a coordinator''s question from this server''s stream and its own nodes.';

-- "wanted" is a JSON object. A key's value is a region and a label, or null to ask if it is there.
CREATE FUNCTION _sqm_node_mirror(stream text, coordinator bigint, wanted text, lock_milliseconds int)
RETURNS boolean LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE AS $$
DECLARE
    mirrors jsonb := wanted;
    prefix text := '_sqm_' || left(encode(sha256(convert_to(coordinator || stream, 'UTF8')), 'hex'), 16) || '_';
    present text[] := ARRAY(SELECT substr(m.name, length(prefix) + 1) FROM @extschema@.sqm_monitors m
                            WHERE m.stream = _sqm_node_mirror.stream AND starts_with(m.name, prefix));
    settings record;
    mirror record;
BEGIN
    -- A definition that waits for one writer makes all later writers wait.
    PERFORM set_config('lock_timeout', lock_milliseconds::text, true);
    PERFORM @extschema@.sqm_drop_monitor(prefix || key) FROM unnest(present) key WHERE NOT mirrors ? key;

    FOR mirror IN SELECT * FROM jsonb_each(mirrors - present) LOOP
        IF mirror.value = 'null' THEN
            RETURN false;
        END IF;
        SELECT s.unit_window, c.relnamespace::regnamespace::text AS schema INTO settings
        FROM @extschema@.sqm_streams s LEFT JOIN pg_class c ON c.oid = s.source
        WHERE s.name = stream;
        PERFORM set_config('search_path', settings.schema, true) WHERE settings.schema IS NOT NULL;
        PERFORM @extschema@.sqm_create_monitor(prefix || mirror.key, stream, mirror.value ->> 'region',
                                               settings.unit_window, label => mirror.value ->> 'label');
    END LOOP;
    RETURN true;
END $$;
COMMENT ON FUNCTION _sqm_node_mirror IS
    'Internal: creates and drops the monitors that mirror a coordinator''s, and returns whether all '
    'are there.';
