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
