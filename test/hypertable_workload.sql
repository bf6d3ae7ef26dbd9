-- The random history of workload.sql on a hypertable, with TimescaleDB's own operations.
-- Load the oracle and plain_sql.sql first.
CREATE TABLE readings (id int, ts timestamptz NOT NULL, geom geometry(Point), value float8, label text);
SELECT FROM create_hypertable('readings', by_range('ts', interval '245 minutes'));
ALTER TABLE readings SET (timescaledb.compress, timescaledb.compress_segmentby = 'label',
                          timescaledb.compress_orderby = 'ts');

CREATE VIEW chunks AS
SELECT format('%I.%I', chunk_schema, chunk_name)::regclass AS chunk, range_start, range_end, is_compressed
FROM timescaledb_information.chunks WHERE hypertable_name = 'readings';

-- A row cannot leave its chunk. One that was moved in sealed time would count once its chunk is split.
CREATE FUNCTION may_move(part regclass, old timestamptz, new timestamptz) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN least(old, new) >= (SELECT sealed FROM horizons)
       AND EXISTS (SELECT FROM chunks WHERE chunk = part AND new <@ tstzrange(range_start, range_end));
END $$;

\ir helpers.sql
\ir workload.sql

CREATE PROCEDURE operate_once() LANGUAGE plpgsql AS $$
DECLARE
    kind int := floor(draw(0, 14));
    pick float8 := draw();
    sealed timestamptz := (SELECT sealed FROM horizons);
    one chunks;
    next chunks;
BEGIN
    SELECT * INTO one FROM chunks ORDER BY range_start OFFSET floor(pick * (SELECT count(*) FROM chunks));
    SELECT * INTO next FROM chunks WHERE range_start = one.range_end;
    IF one.chunk IS NULL OR (kind = 7 AND next.chunk IS NULL) THEN
        RETURN;
    END IF;
    INSERT INTO operations VALUES (kind);
    CASE kind
    WHEN 0, 1, 2 THEN
        PERFORM compress_chunk(one.chunk, recompress => kind = 2);
    WHEN 3 THEN
        PERFORM decompress_chunk(one.chunk);
    WHEN 4 THEN
        EXECUTE format('TRUNCATE %s', one.chunk);
    WHEN 5 THEN
        PERFORM drop_chunks('readings', older_than => one.range_end, newer_than => one.range_start);
    WHEN 6 THEN -- TimescaleDB 2.28.3 can fail to split a chunk that has large batches
        PERFORM decompress_chunk(one.chunk);
        CALL split_chunk(one.chunk);
    WHEN 7 THEN
        CALL merge_chunks(one.chunk, next.chunk);
    WHEN 8 THEN
        PERFORM decompress_chunk(one.chunk);
        CALL detach_chunk(one.chunk);
        CALL ask(0);
        EXECUTE format('DELETE FROM %1$s WHERE id %% 5 = 0; UPDATE %1$s SET value = value / 2 WHERE id %% 5 = 1', one.chunk);
        CALL attach_chunk('readings', one.chunk, jsonb_build_object('ts', ARRAY[one.range_start, one.range_end]));
    WHEN 9 THEN
        PERFORM compress_chunk(one.chunk);
        EXECUTE format('TRUNCATE %s', one.chunk);
        CALL add(300, since => sealed); -- sealed ones would be weighed against this transaction's deletes
        PERFORM decompress_chunk(chunk) FROM chunks WHERE chunk = one.chunk;
        PERFORM compress_chunk(one.chunk) WHERE pick * 100 - floor(pick * 100) < 0.5;
    WHEN 10 THEN
        DELETE FROM readings WHERE label = 'tram' AND ts >= one.range_start AND ts < one.range_end;
    WHEN 11 THEN
        ALTER TABLE readings DISABLE TRIGGER USER;
        DELETE FROM readings WHERE id % 7 = 0;
        ALTER TABLE readings ENABLE TRIGGER USER;
    WHEN 12 THEN
        EXECUTE format('UPDATE %s SET value = value + 1 WHERE id %% 9 = 0', one.chunk);
    ELSE
        PERFORM sqm_set_source('speeds', NULL), sqm_set_source('speeds', 'readings');
    END CASE;
END $$;

-- Several in a row, since sqm hears of none of them as they happen.
CREATE PROCEDURE operate() LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..draw(1, 3)::int LOOP
        BEGIN
            CALL operate_once();
            IF draw() < 0.1 THEN
                RAISE no_data_found;
            END IF;
        EXCEPTION WHEN no_data_found THEN
        END;
    END LOOP;
    INSERT INTO log SELECT 0, way, 0, 0, fault
    FROM oracle.judge('readings WHERE ST_Intersects(oracle.park(), geom) AND label = ''bus''', 'time_bucket(''6 hours'', ts)',
                      epsilon => 0.05)
    WHERE draw() < 0.4;
END $$;
