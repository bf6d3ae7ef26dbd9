-- The random history of test/workload.sql, on a partitioned table and with its DDL.
-- For another history, change the arguments of play().
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns) PARTITION BY RANGE (ts);
CREATE TABLE part_0 PARTITION OF readings FOR VALUES FROM ('2024-01-01 00:00') TO ('2024-01-01 04:00');
CREATE TABLE part_1 PARTITION OF readings FOR VALUES FROM ('2024-01-01 04:00') TO ('2024-01-01 09:05');
CREATE TABLE part_2 PARTITION OF readings FOR VALUES FROM ('2024-01-01 09:05') TO ('2024-01-01 16:00');
CREATE TABLE part_3 PARTITION OF readings DEFAULT;
CREATE FUNCTION may_move(part regclass, old timestamptz, new timestamptz) RETURNS bool RETURN true;
\set ECHO none
\i test/helpers.sql
\i test/workload.sql
\set ECHO all

-- What operators do to a table, and to its stream.
CREATE PROCEDURE operate() LANGUAGE plpgsql AS $$
DECLARE
    part regclass := 'part_' || floor(draw(0, 4));
    bounds text := (SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE oid = part);
    during tstzrange := any_period();
    sealed timestamptz := (SELECT sealed FROM horizons);
    kind int := floor(draw(0, 9));
BEGIN
    INSERT INTO operations VALUES (kind);
    CASE kind
    WHEN 0 THEN -- a move, as pg_partman makes it
        CREATE TEMP TABLE moving AS SELECT * FROM readings WHERE ts <@ during AND id % 3 = 0;
        DELETE FROM readings WHERE ts <@ during AND id % 3 = 0;
        INSERT INTO readings TABLE moving;
        DROP TABLE moving;
    WHEN 1 THEN -- and with the copy first
        INSERT INTO readings SELECT -id, ts, geom, value, label FROM readings WHERE ts <@ during AND id % 4 = 1;
        DELETE FROM readings WHERE ts <@ during AND id % 4 = 1;
    WHEN 2 THEN
        EXECUTE format('ALTER TABLE readings DETACH PARTITION %1$s; DELETE FROM %1$s WHERE id %% 5 = 0;
                        UPDATE %1$s SET value = value / 2 WHERE id %% 5 = 1;
                        ALTER TABLE readings ATTACH PARTITION %1$s %2$s', part, bounds);
        CALL take_in_sealed(part);
    WHEN 3 THEN
        EXECUTE format('ALTER TABLE %1$s DISABLE TRIGGER USER; DELETE FROM %1$s WHERE id %% 7 = 0;
                        INSERT INTO %1$s SELECT id + 1, ts, geom, 300 - value, label FROM %1$s WHERE id %% 7 = 1', part);
        CALL ask(0);
        EXECUTE format('ALTER TABLE %s ENABLE TRIGGER USER', part);
        CALL take_in_sealed(part);
    WHEN 4 THEN
        DELETE FROM readings WHERE ts < sealed AND ts <@ during;
    WHEN 5 THEN
        EXECUTE format('TRUNCATE %s', part);
    WHEN 6 THEN
        PERFORM sqm_set_source('speeds', NULL), sqm_set_source('speeds', 'readings');
    ELSE
        during := tstzrange(leaf_of(any_instant()), NULL);
        PERFORM sqm_reload('speeds', during, force => true);
        DELETE FROM frozen WHERE ts <@ during;
        INSERT INTO frozen SELECT * FROM readings WHERE ts <@ during AND ts < sealed;
    END CASE;
END $$;

SET client_min_messages = error;
CALL play(1, 40, ageing => false);
-- Tiers were built, and sketches had to compress.
SELECT count(DISTINCT width) > 2 FROM _sqm_blocks;
SELECT (sqm_inspect(sketch) ->> 'entries')::int < sqm_count(sketch) / 10 FROM sqm_region_sketch('speeds', NULL, '(,)') sketch;
CALL play(2, 60, ageing => true);
SELECT sealed > '2024-01-01', expired > '2024-01-01' FROM horizons;
CALL play(3, 100, ageing => true, operating => true);
SELECT sealed > '2024-01-01', (SELECT count(DISTINCT kind) FROM operations) FROM horizons;
CALL play(4, 70, ageing => true, detailing => true);

SELECT * FROM log WHERE fault IS NOT NULL LIMIT 10;
-- Most questions were about many readings, and many answers were inexact.
SELECT kind, count(*), avg((readings > 200)::int) > 0.5, avg((error > 0 AND error < 1)::int) > 0.25
FROM log GROUP BY kind ORDER BY kind;

-- The same while a backfill or a reshape is under way. Each reshape is cut short just after its switch.
CREATE PROCEDURE reshape(turn int) LANGUAGE plpgsql AS $$
DECLARE
    cell_size float8 := (ARRAY[10, 40, 25, 50, 7])[1 + turn % 5];
    unit_window interval := (ARRAY[5, 10, 15, 30, 60])[ceil(draw(0, 5))] * interval '1 minute';
    epsilon float8 := CASE WHEN draw() < 0.5 THEN 0.05 ELSE 0.03 END;
    measures name[] := CASE WHEN draw() < 0.5 THEN '{value}' ELSE '{value,id}' END;
BEGIN
    CALL oracle.allow_rounds(1000);
    CALL sqm_maintain('speeds');
    CALL note_horizons();
    DELETE FROM readings WHERE ts < (SELECT sealed FROM horizons) AND ts <@ (SELECT any_period()) AND id % 2 = 0;
    COMMIT;
    CALL write();
    CALL oracle.allow_rounds(0);
    CALL sqm_reshape_stream('speeds', cell_size, unit_window, epsilon, measures);
END $$;
TRUNCATE log;
SET sqm.step_rows = 700;
CALL oracle.ration_rounds();
CALL start(5, backfill => false);
CALL play(5, 110, ageing => false, part => '[1,10]');
\set ECHO none
SELECT format('CALL reshape(%s)', turn),
       format('CALL play(5, 110, ageing => true, detailing => %L, part => %L)', turn > 5,
              int4range(10 * turn + 1, 10 * turn + 11))
FROM generate_series(1, 10) turn \gexec
\set ECHO all
SELECT * FROM log WHERE fault IS NOT NULL LIMIT 10;
SELECT kind, count(*), avg((readings > 200)::int) > 0.5 FROM log GROUP BY kind ORDER BY kind;
SELECT cell_size, sealed_before IS NOT NULL, (SELECT count(*) > 0 FROM _sqm_shapes) FROM sqm_streams;
