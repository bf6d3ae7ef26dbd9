-- The reads of the last third of a minute, and the size at its end.
CREATE PROCEDURE pg_temp.time_reads(label text, lasting interval) LANGUAGE plpgsql AS $$
BEGIN
    FOR step IN 1..40 LOOP
        PERFORM pg_sleep_for(lasting / 40);
        COMMIT;
        CALL bench.race(ARRAY[[label || ', monitor', $q$SELECT * FROM sqm_monitor_at('steady_area', clock_timestamp())$q$],
                              [label || ', query', $q$SELECT * FROM sqm_query('steady', area(), '(,)')$q$]], 1);
        COMMIT;
    END LOOP;
END $$;
CALL pg_temp.time_reads('minute ' || :passed, :minute * interval '1 s' / 3);
INSERT INTO minutes
SELECT :passed, stored_bytes() / 1024, pg_total_relation_size('_sqm_pending') / 1024, pg_total_relation_size('_sqm_detail') / 1024,
       pg_total_relation_size('_sqm_blocks') / 1024, (SELECT count(*) FROM sqm_health);
