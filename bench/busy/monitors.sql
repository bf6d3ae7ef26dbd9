-- Many monitors in one transaction, on 100,000 rows.
CREATE TABLE watched AS SELECT * FROM points(100000);
SELECT sqm_create_stream('watched', 1000, '1 hour', 'watched') \gset

CREATE PROCEDURE create_monitors(count int, INOUT mb float8 DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    before float8 := backend_mb();
    started float8 := bench.cpu_ms();
BEGIN
    SELECT greatest(max(CASE WHEN i % 50 = 0 THEN backend_mb() END) - before, 0) INTO mb
    FROM (SELECT i, sqm_create_monitor('watch_' || i, 'watched', random_disc(), '5 hours') FROM generate_series(1, count) i) made;
    started := bench.cpu_ms() - started;
    ROLLBACK;
    INSERT INTO bench.timings VALUES (count || ' monitors', started);
END $$;

CALL create_monitors(100) \gset
VACUUM;
CALL create_monitors(1000) \gset
CALL bench.target('time for 10 x the monitors', bench.ms('1000 monitors') / bench.ms('100 monitors'), '<=', 12);
CALL bench.target('MB for 1,000 monitors', :mb, '<=', 16);
