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
