-- The deadline of sqm_ingest, by the wall clock, on batches of 500,000 over 1,024 cells.

CREATE TABLE ingests (run int, rival bool, ms float8, deadline_ms float8, kept bigint);

-- The deadline is 0.8 of what a call takes with time enough. Each run's stream starts with no timings.
CREATE PROCEDURE time_ingests(runs int, calls int) LANGUAGE plpgsql AS $$
DECLARE
    ts timestamptz[] := array_fill(timestamptz '2025-01-01 UTC', '{500000}');
    x float8[] := ARRAY(SELECT 32 * random() FROM generate_series(1, 500000));
    y float8[] := ARRAY(SELECT 32 * random() FROM generate_series(1, 500000));
    value float8[] := ARRAY(SELECT random() FROM generate_series(1, 500000));
    deadline_ms float8 := 60000;
    started float8;
    kept bigint;
BEGIN
    FOR run IN 0..runs LOOP
        PERFORM sqm_create_stream('ingested', 1, '1 hour');
        FOR batch IN 1..(CASE run WHEN 0 THEN 15 ELSE calls END) LOOP
            IF batch = calls / 2 + 1 AND run > 0 THEN
                CALL start_rival();
            END IF;
            started := wall_ms();
            kept := sqm_ingest('ingested', ts, x, y, value, deadline => deadline_ms * interval '1 ms', max_drop => 0.99);
            INSERT INTO ingests VALUES (run, batch > calls / 2, wall_ms() - started, deadline_ms, kept);
            COMMIT;
        END LOOP;
        CALL stop_rival();
        PERFORM sqm_drop_stream('ingested');
        SELECT 0.8 * percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) INTO deadline_ms FROM ingests i WHERE i.run = 0;
    END LOOP;
END $$;

SET client_min_messages = error;
CALL time_ingests(:runs, :windows / 3);
RESET client_min_messages;

SELECT run, round(max(deadline_ms)::numeric, 1) AS deadline_ms, round(avg((ms <= deadline_ms)::int), 3) AS on_time,
       round(avg((ms <= deadline_ms)::int) FILTER (WHERE rival), 3) AS with_rival,
       round(avg(kept) FILTER (WHERE NOT rival) / 500000, 2) AS kept_alone,
       round(avg(kept) FILTER (WHERE rival) / 500000, 2) AS kept_with_rival
FROM ingests WHERE run > 0 GROUP BY run ORDER BY run;

SELECT min(on_time) AS on_time FROM (SELECT avg((ms <= deadline_ms)::int) FROM ingests WHERE run > 0 GROUP BY run) runs(on_time) \gset
CALL bench.target('sqm_ingest with a rival: on time, worst run', :on_time, '>=', 0.95);
