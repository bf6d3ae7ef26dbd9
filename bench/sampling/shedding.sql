-- What sqm_ingest saves by shedding nine readings in ten, in processor time.

CREATE TABLE savings (cells int, with_monitor bool, call text, ms float8);

CREATE PROCEDURE time_shedding(side int, readings int, with_monitor bool DEFAULT false) LANGUAGE plpgsql AS $$
DECLARE
    stream text := format('shed_%s_%s', side, with_monitor);
    ts timestamptz[];
    x float8[];
    y float8[];
    value float8[];
    way record;
    started float8;
BEGIN
    SELECT array_agg(timestamptz '2025-01-01 UTC' + i * interval '1 ms'), array_agg(side * random()),
           array_agg(side * random()), array_agg(-20 * ln(1 - random()))
    INTO ts, x, y, value FROM generate_series(1, readings) i;
    PERFORM sqm_create_stream(stream, 1, '1 hour');
    IF with_monitor THEN
        PERFORM sqm_create_monitor('disc', stream, ST_Buffer(ST_Point(side / 2.0, side / 2.0), side / 3.0), '1 hour');
    END IF;
    COMMIT;

    FOR way IN SELECT ways.* FROM generate_series(1, 15) round,
                   (VALUES ('no deadline', NULL::interval), ('ample deadline', '1 hour'), ('shed', '1 us')) ways(call, deadline)
               ORDER BY round, call
    LOOP
        started := bench.cpu_ms();
        PERFORM sqm_ingest(stream, ts, x, y, value, deadline => way.deadline, max_drop => 0.9);
        COMMIT;
        INSERT INTO savings VALUES (side * side, with_monitor, way.call, bench.cpu_ms() - started);
    END LOOP;
    ASSERT sqm_count(sqm_region_sketch(stream, NULL, '(,)')) = 45::bigint * readings, 'the count is not exact';
END $$;

SET client_min_messages = error;
CALL time_shedding(10, 500000);
CALL time_shedding(32, 500000);
CALL time_shedding(32, 500000, with_monitor => true);
RESET client_min_messages;

CREATE VIEW saved AS
WITH medians AS (
    SELECT cells, with_monitor, call, percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) AS ms
    FROM savings GROUP BY cells, with_monitor, call)
SELECT cells, with_monitor, whole.call, whole.ms, shed.ms AS shed_ms, 1 - shed.ms / whole.ms AS saved
FROM medians whole JOIN medians shed USING (cells, with_monitor)
WHERE shed.call = 'shed' AND whole.call <> 'shed';

SELECT cells, with_monitor, call, round(ms::numeric, 1) AS ms, round(shed_ms::numeric, 1) AS shed_ms,
       round(saved::numeric, 2) AS saved
FROM saved ORDER BY with_monitor, cells, call;

-- The target is held against whichever call that sheds nothing is faster.
SELECT format('CALL bench.target(%L, %s, %L, 0.6)', format('saved by shedding, %s cells', cells), min(saved), '>=')
FROM saved WHERE NOT with_monitor GROUP BY cells ORDER BY cells \gexec
