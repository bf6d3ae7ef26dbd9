-- A seeded random history of writes, maintenance, ageing and monitors, with questions that are judged
-- against exact SQL after every step. Load the oracle and helpers.sql first, and define:
--   readings                     a table with the oracle's columns
--   may_move(part, old, new)     whether an UPDATE can give a row that other time
--   operate()                    a random operation on the table, which notes its kind in "operations"
\ir draws.sql

-- Half of all instants are on the edge of a window.
CREATE FUNCTION any_instant() RETURNS timestamptz LANGUAGE sql AS $$
    SELECT date_bin(CASE WHEN draw() < 0.5 THEN interval '10 minutes' ELSE '1 second' END,
                    timestamptz '2023-12-31 23:00' + draw(0, 26) * interval '1 hour', '2000-01-01')
$$;
CREATE FUNCTION any_period() RETURNS tstzrange LANGUAGE sql AS $$
    SELECT CASE WHEN draw() < 0.2 THEN '(,)' ELSE tstzrange(least(a, b), greatest(a, b)) END
    FROM any_instant() a, any_instant() b
$$;
CREATE FUNCTION any_blob(radius float8) RETURNS geometry LANGUAGE sql AS $$
    SELECT ST_SnapToGrid(ST_Buffer(ST_Point(draw(10, 90), draw(10, 90)), draw(0.3, 1) * radius, 2), 1)
$$;
CREATE FUNCTION any_region() RETURNS geometry LANGUAGE sql AS $$
    SELECT CASE floor(draw(0, 6))
        WHEN 0 THEN NULL
        WHEN 1 THEN any_blob(15)
        WHEN 2 THEN ST_MakeEnvelope(0, 0, 25 * ceil(draw(0, 4)), 25 * ceil(draw(0, 4)))
        WHEN 3 THEN ST_Union(any_blob(30), any_blob(20))
        ELSE ST_Difference(ST_Union(ST_Expand(any_blob(40), 20), any_blob(20)), any_blob(15))
    END
$$;
CREATE FUNCTION any_label() RETURNS text LANGUAGE sql AS $$SELECT CASE WHEN draw() < 0.25 THEN 'bus' END$$;

-- What a stream stands for: the source's unsealed rows, and the rest as they were when sealed.
CREATE TABLE frozen (LIKE readings);
CREATE TABLE horizons (sealed timestamptz, expired timestamptz, coarsened timestamptz);
CREATE VIEW truth AS
SELECT r.* FROM readings r WHERE ts >= (SELECT greatest(sealed, expired) FROM horizons)
UNION ALL SELECT * FROM frozen WHERE ts >= (SELECT expired FROM horizons);

CREATE PROCEDURE note_horizons() LANGUAGE sql AS $$
    INSERT INTO frozen SELECT r.* FROM readings r
    WHERE ts >= (SELECT sealed FROM horizons) AND ts < (SELECT sealed_before FROM sqm_streams);
    UPDATE horizons SET sealed = coalesce((SELECT sealed_before FROM sqm_streams), '-infinity'),
        coarsened = (SELECT coarsened_before FROM sqm_streams),
        expired = coalesce((SELECT lower(period) FROM sqm_query('speeds', 'POINT(-99 -99)', '(,)', '{0}')), '-infinity');
$$;

CREATE FUNCTION leaf_of(ts timestamptz) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT date_bin(CASE WHEN ts < (SELECT coarsened FROM horizons) THEN interval '1 hour' ELSE '10 minutes' END,
                    ts, '2000-01-01')
$$;

-- Bursts of readings: some spread over the day, some dense, some with many ties.
CREATE PROCEDURE add(count int, since timestamptz DEFAULT '-infinity') LANGUAGE plpgsql AS $$
DECLARE
    first_id int := draw(0, 1e9);
    spread bool := draw() < 0.3;
    start timestamptz := CASE WHEN spread THEN '2024-01-01' ELSE any_instant() END;
    step float8 := CASE WHEN draw() < 0.3 THEN 20 ELSE 0.001 END;
BEGIN
    WITH added AS (
        INSERT INTO readings SELECT id, ts, geom, round(value / step) * step, label
        FROM oracle.readings(first_id, first_id + count, start,
                             CASE WHEN spread THEN interval '1 day' ELSE '2 minutes' END)
        WHERE ts >= since
        RETURNING *)
    INSERT INTO frozen SELECT * FROM added WHERE ts < (SELECT sealed FROM horizons);
END $$;

CREATE PROCEDURE write() LANGUAGE plpgsql AS $$
DECLARE
    during tstzrange := any_period();
    share int := (ARRAY[5, 50, 2000])[ceil(draw(0, 3))];
    shift interval := draw(-3, 3) * interval '1 hour';
    sealed timestamptz := (SELECT sealed FROM horizons);
BEGIN
    CASE floor(draw(0, 7))
    WHEN 0 THEN
        -- A sealed row that came in this same transaction has only moved.
        WITH gone AS (DELETE FROM readings WHERE ts <@ during AND id % share = 0 RETURNING id, ts)
        DELETE FROM frozen WHERE age(xmin) <= 0 AND (id, ts) IN (TABLE gone);
    WHEN 1 THEN
        UPDATE readings SET value = 200 - value, geom = ST_Point(ST_Y(geom), ST_X(geom)), label = 'bus'
        WHERE ts <@ during AND id % share = 1;
    WHEN 2 THEN
        WITH moved AS (UPDATE readings SET ts = timezone('UTC', timezone('UTC', ts) + shift)
                       WHERE ts <@ during AND id % share = 2
                         AND may_move(tableoid, ts, timezone('UTC', timezone('UTC', ts) + shift)) RETURNING *)
        INSERT INTO frozen SELECT * FROM moved WHERE ts < sealed AND ts - shift >= sealed;
    WHEN 3 THEN
        BEGIN
            CALL write();
            RAISE no_data_found;
        EXCEPTION WHEN no_data_found THEN
        END;
    ELSE
        CALL add((draw(1, 50) ^ 2)::int);
    END CASE;
END $$;

-- Rows in a sealed leaf that holds nothing count, however they came there.
CREATE PROCEDURE take_in_sealed(part regclass) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO frozen SELECT r.* FROM readings r
    WHERE tableoid = part AND ts < (SELECT sealed FROM horizons)
      AND leaf_of(ts) NOT IN (SELECT leaf_of(ts) FROM frozen);
END $$;

CREATE TABLE operations (kind int);
CREATE TABLE log (step int, kind text, readings int, error float8, fault text);

-- The bound is owed wherever source rows or detail are left to meet it with.
CREATE PROCEDURE ask(step int) LANGUAGE plpgsql AS $$
DECLARE
    region geometry := any_region();
    during tstzrange := any_period();
    label text := any_label();
    bound float8 := (ARRAY[0.05, 0.05, 0.12, 0.3])[ceil(draw(0, 4))];
    owed bool := coalesce(lower(during), '-infinity') >= (SELECT sealed FROM horizons);
    detailed bool := coalesce(lower(during), '-infinity') >= (SELECT detail_since FROM sqm_streams);
    monitor record;
BEGIN
    INSERT INTO log
    SELECT step, 'query', cardinality(exact), sqm_error(sketch, 0.5),
           oracle.fault(sketch, exact, CASE WHEN detailed THEN 0.05 WHEN owed THEN bound ELSE 1 END)
    FROM sqm_region_sketch('speeds', region, during, bound, label) sketch,
         oracle.exact('truth', region, during, label) exact;

    SELECT * INTO monitor FROM sqm_monitors ORDER BY md5(name || step) LIMIT 1;
    INSERT INTO log
    SELECT step, 'monitor', cardinality(exact), sqm_error(sketch, 0.5),
           oracle.fault(sketch, exact, CASE WHEN owed THEN monitor.bound ELSE 1 END)
    FROM sqm_monitor_sketch(monitor.name, during) sketch,
         oracle.exact('truth', monitor.region, during, monitor.label) exact;
END $$;

CREATE PROCEDURE start(seed int, backfill bool) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqm_drop_stream(name, cascade => true) FROM sqm_streams;
    PERFORM setval('draws', seed * 1000000);
    TRUNCATE readings, frozen, horizons;
    INSERT INTO horizons VALUES ('-infinity', '-infinity');
    CALL add(2000);
    CALL add(2000);
    PERFORM sqm_create_stream('speeds', 25, '10 minutes', 'readings', measures => '{value}', dimensions => '{label}',
                              epsilon => 0.05, backfill => backfill);
    PERFORM sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
END $$;

-- With a part, it plays only those steps of a history that has been started, and maintenance is cut short.
CREATE PROCEDURE play(seed int, steps int, ageing bool, operating bool DEFAULT false,
                      detailing bool DEFAULT false, part int4range DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    hour float8;
BEGIN
    IF part IS NULL THEN
        CALL start(seed, true);
    END IF;
    CALL note_horizons();
    COMMIT;

    FOR step IN coalesce(lower(part), 1)..coalesce(upper(part) - 1, steps) LOOP
        -- Horizons wander through the day as the history goes on.
        hour := floor(draw(0, 20 * 6) * step / steps) / 6;
        IF detailing AND draw() < 0.2 THEN
            PERFORM sqm_set_detail('speeds', (ARRAY[NULL, interval '0', '100 years', oracle.age_of(hour / 2)])[ceil(draw(0, 4))]);
        END IF;
        CASE floor(draw(0, CASE WHEN operating THEN 24 WHEN ageing THEN 16 ELSE 12 END))
        WHEN 16, 17, 18, 19, 20, 21, 22, 23 THEN
            CALL operate();
        WHEN 0, 1, 2 THEN
            IF part IS NULL THEN
                CALL sqm_maintain('speeds');
            ELSE
                CALL oracle.allow_rounds(2);
                CALL sqm_maintain();
            END IF;
        WHEN 3 THEN
            PERFORM sqm_create_monitor('monitor ' || step, 'speeds', any_region(), '1 hour', label => any_label());
        WHEN 4 THEN
            IF draw() < 0.5 THEN
                PERFORM sqm_alter_monitor('park', region => any_region());
            ELSE
                PERFORM sqm_rebuild('speeds');
            END IF;
        WHEN 12 THEN
            PERFORM sqm_seal('speeds', lower(oracle.hours(hour, NULL)) + '1 minute');
        WHEN 13 THEN
            PERFORM sqm_alter_stream('speeds', seal_after => oracle.age_of(hour));
        WHEN 14 THEN
            PERFORM sqm_alter_stream('speeds', coarsen_after => oracle.age_of(hour));
        WHEN 15 THEN
            PERFORM sqm_alter_stream('speeds', retention => oracle.age_of(floor(hour * 2) / 6));
        ELSE
            CALL write();
            -- A late row that its own transaction deletes never counts, and "frozen" cannot tell.
            IF part IS NOT NULL THEN
                COMMIT;
            END IF;
            CALL write();
        END CASE;
        CALL note_horizons();
        CALL ask(step);
        COMMIT;
        CALL ask(step);
    END LOOP;
    INSERT INTO log SELECT steps, 'verify', 0, 0, difference::text FROM sqm_verify('speeds') difference;
END $$;
