-- Rounds of maintenance over idle streams, each with rows and a monitor.
CREATE PROCEDURE add_streams(first int, last int) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN first..last LOOP
        EXECUTE format('CREATE TABLE idle_%s AS SELECT * FROM points(100)', i);
        PERFORM sqm_create_stream('idle_' || i, 1000, '1 hour', ('idle_' || i)::regclass);
        PERFORM sqm_create_monitor('idle_area_' || i, 'idle_' || i, area(), '5 hours');
        COMMIT;
    END LOOP;
END $$;

CREATE PROCEDURE time_rounds(label text, INOUT bytes float8 DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    times float8[];
    started float8;
    lsn pg_lsn;
BEGIN
    CALL sqm_maintain();
    lsn := pg_current_wal_insert_lsn();
    FOR round IN 1..9 LOOP
        started := bench.cpu_ms();
        CALL sqm_maintain();
        times := times || bench.cpu_ms() - started;
    END LOOP;
    bytes := pg_current_wal_insert_lsn() - lsn;
    INSERT INTO bench.timings SELECT label, unnest(times);
END $$;

CALL add_streams(1, 20);
VACUUM ANALYZE;
CALL time_rounds('round of 20 idle streams') \gset
CALL add_streams(21, 200);
VACUUM ANALYZE;
CALL time_rounds('round of 200 idle streams') \gset
CALL bench.target('bytes of WAL for rounds of 200 idle streams', :bytes, '<=', 0);
CALL bench.target('time for 10 x the idle streams',
                  bench.ms('round of 200 idle streams') / bench.ms('round of 20 idle streams'), '<=', 12);
