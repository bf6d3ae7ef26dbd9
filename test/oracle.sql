-- For stream tests: readings to write, and exact SQL to judge a stream's answers by.

CREATE SCHEMA oracle;
GRANT USAGE ON SCHEMA oracle TO PUBLIC;

-- The same readings for the same ids, in 100 by 100 units. Values rise eastwards and with time,
-- so a cell or a window that is wrongly counted moves the quantiles.
CREATE FUNCTION oracle.readings(first_id int, last_id int,
    start timestamptz DEFAULT '2024-01-01 00:00Z', span interval DEFAULT '4 hours')
RETURNS TABLE (id int, ts timestamptz, geom geometry, value float8, label text)
LANGUAGE sql STABLE AS $$
    SELECT id, start + span * u[1], ST_Point(100 * u[2], 100 * u[3]),
           round(100000 * u[2] + 50000 * u[1] + 10000 * u[4]) / 1000,
           (ARRAY['bus', 'tram', NULL])[1 + id % 3]
    FROM generate_series(first_id, last_id) id,
         LATERAL (SELECT array_agg((hashint8extended(id, seed) & 16777215) / 16777216::float8
                                   ORDER BY seed) AS u
                  FROM generate_series(1, 4) seed) uniform
$$;

-- A polygon with a hole, and an island. On a grid of 10 it has covered and border cells.
CREATE FUNCTION oracle.park() RETURNS geometry LANGUAGE sql IMMUTABLE
RETURN 'MULTIPOLYGON(((3 7, 72 4, 78 66, 41 83, 6 61, 3 7), (31 32, 52 35, 44 53, 31 32)),
                     ((84 81, 97 85, 91 98, 84 81)))'::geometry;

CREATE FUNCTION oracle.hours(first_hour float8, end_hour float8) RETURNS tstzrange
LANGUAGE sql STABLE
RETURN tstzrange(timestamptz '2024-01-01 00:00Z' + first_hour * interval '1 hour',
                 timestamptz '2024-01-01 00:00Z' + end_hour * interval '1 hour');

-- The age at which a horizon lands on an hour. The minute of slack is for rounding down.
CREATE FUNCTION oracle.age_of(hour float8) RETURNS interval LANGUAGE sql STABLE
RETURN make_interval(secs => extract(epoch FROM now() - lower(oracle.hours(hour, NULL))) - 60);

-- The values that a question is about, sorted. "truth" has the columns of oracle.readings().
CREATE FUNCTION oracle.exact(truth regclass, region geometry, during tstzrange,
    label text DEFAULT NULL)
RETURNS float8[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    readings float8[];
BEGIN
    EXECUTE format('SELECT coalesce(array_agg(value ORDER BY value), ''{}'') FROM %s
                    WHERE value IS NOT NULL AND ts <@ $2 AND isfinite(ts) AND NOT ST_IsEmpty(geom)
                      AND ($1 IS NULL OR ST_Intersects($1, geom))
                      AND ($3 IS NULL OR label = $3)', truth)
    INTO readings USING region, during, label;
    RETURN readings;
END $$;

-- What is untrue in one answer about sorted readings, or NULL.
CREATE FUNCTION oracle.answer_fault(readings float8[], phi float8, value float8, low float8,
    high float8, error float8)
RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE
        WHEN error IS NULL AND n > 0 THEN 'no error is stated'
        WHEN value IS NULL AND n > 0 AND error < 1 THEN format('no value for %s readings', n)
        WHEN value IS NOT NULL AND n = 0 AND error < 1 THEN 'a value for no readings'
        WHEN value IS NULL OR n = 0 THEN NULL
        WHEN ranks_off > error * n + 1e-9
        THEN format('at %s the error is %s, not %s', phi, ranks_off / n, error)
        WHEN (readings[target] BETWEEN low AND high) IS NOT TRUE
        THEN format('at %s the value %s is not in [%s, %s]', phi, readings[target], low, high)
    END
    FROM cardinality(readings) n,
         LATERAL (SELECT greatest(1, ceil(phi * n))::int AS target) rank,
         LATERAL (SELECT greatest(0, count(*) FILTER (WHERE v < value) + 1 - target,
                                  target - count(*) FILTER (WHERE v <= value))::float8 AS ranks_off
                  FROM unnest(readings) v) ranks
$$;

-- What is untrue in a sketch of sorted readings, or NULL. Its median must also meet the bound.
CREATE FUNCTION oracle.fault(sketch sqm_sketch, readings float8[], bound float8 DEFAULT 1)
RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    n int := cardinality(readings);
    held bigint := coalesce(sqm_count(sketch), 0);
    extra bigint := coalesce((sqm_inspect(sketch) ->> 'extra')::bigint, 0);
    missing bigint := coalesce((sqm_inspect(sketch) ->> 'missing')::bigint, 0);
BEGIN
    IF n NOT BETWEEN held - extra AND held + missing THEN
        RETURN format('%s held, %s extra and %s missing, for %s readings', held, extra, missing, n);
    ELSIF n > 0 AND sqm_error(sketch, 0.5) > bound THEN
        RETURN format('the error %s is beyond the bound %s', sqm_error(sketch, 0.5), bound);
    ELSIF held = 0 THEN
        RETURN NULL;
    ELSIF extra + missing = 0 AND (SELECT abs(sqm_mean(sketch) - avg(v)) > 1e-9 * max(abs(v))
                                   FROM unnest(readings) v) THEN
        RETURN 'the count is right, but the mean is of other readings';
    END IF;
    RETURN (SELECT min(oracle.answer_fault(readings, phi, sqm_quantile(sketch, phi), low, high,
                                           sqm_error(sketch, phi)))
            FROM unnest('{0,0.03,0.25,0.5,0.8,0.99,1}'::float8[]) phi,
                 sqm_quantile_bounds(sketch, phi));
END $$;

CREATE FUNCTION oracle.judge(sketch sqm_sketch, readings float8[], bound float8 DEFAULT 0.01)
RETURNS text LANGUAGE sql IMMUTABLE
RETURN coalesce('WRONG: ' || oracle.fault(sketch, readings, bound),
                'true of ' || cardinality(readings));

-- Ask a stream and its monitors in every way. Gives "true of" the number of readings, or the faults.
CREATE FUNCTION oracle.audit(stream text, truth regclass DEFAULT NULL, bound float8 DEFAULT 0.01)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    always tstzrange := '(,)';
    settings record;
    everything float8[];
    faults text;
BEGIN
    SELECT * INTO STRICT settings FROM sqm_streams s WHERE s.name = audit.stream;
    truth := coalesce(truth, settings.source);
    everything := oracle.exact(truth, NULL, always);

    SELECT string_agg(question || ': ' || fault, '; ') INTO faults FROM (
        SELECT 'everything' AS question,
               oracle.fault(sqm_region_sketch(stream, NULL, always), everything, 0.01) AS fault
        UNION ALL
        SELECT format('the park during %s for %L', during, label),
               oracle.fault(sqm_region_sketch(stream, park, during, label => label),
                            oracle.exact(truth, park, during, label), bound)
        FROM ST_SetSRID(oracle.park(), settings.srid) park,
             (VALUES (always, NULL), (oracle.hours(0.4, 3.3), NULL), (always, 'bus')) q(during, label)
        WHERE label IS NULL OR settings.label_column IS NOT NULL
        UNION ALL
        SELECT format('monitor %s during %s', m.name, during),
               oracle.fault(sqm_monitor_sketch(m.name, during),
                            oracle.exact(truth, m.region, during, m.label), audit.bound)
        FROM sqm_monitors m, unnest(ARRAY[always, oracle.hours(1, 3)]) during
        WHERE m.stream = audit.stream
          AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = m.view AND attname = 'key')) answers;

    IF settings.source IS NOT NULL THEN
        faults := nullif(concat_ws('; ', faults,
            (SELECT 'sqm_verify lists ' || nullif(count(*), 0) FROM sqm_verify(stream))), '');
    END IF;
    RETURN coalesce('WRONG: ' || faults, 'true of ' || cardinality(everything));
END $$;

-- Make the pending rows seem older. Their ids have 14 bits of a clock that ticks every 16 seconds.
CREATE PROCEDURE oracle.age_backlog(age interval) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE _sqm_pending
    SET id = id & ~(16383::bigint << 18) | (((id >> 18) - (extract(epoch FROM age) / 16)::int & 16383) << 18);
END $$;

-- Cutting long work short: once rounds are rationed, a round of maintenance fails unless one is allowed.
CREATE PROCEDURE oracle.allow_rounds(rounds int) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM setval('oracle.rounds', rounds);
END $$;

CREATE FUNCTION oracle.use_round() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF nextval('oracle.rounds') < 0 THEN
        RAISE 'cut short';
    END IF;
    RETURN NULL;
END $$;

CREATE PROCEDURE oracle.ration_rounds() LANGUAGE plpgsql AS $$
BEGIN
    CREATE SEQUENCE oracle.rounds INCREMENT -1 MAXVALUE 1000000;
    CREATE TRIGGER ration AFTER UPDATE ON _sqm_streams
    FOR EACH ROW WHEN (NEW.maintained_at IS DISTINCT FROM OLD.maintained_at) EXECUTE FUNCTION oracle.use_round();
END $$;
