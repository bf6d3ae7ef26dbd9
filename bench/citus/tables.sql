CREATE FUNCTION uniform(number bigint, seed int) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (hashint8extended(number, seed) & 16777215) / 16777216::float8;

-- The points of region.sql, from 1,000 devices that each go everywhere. The workers make their own.
CREATE PROCEDURE create_readings(name text, workers int, shards int, count int) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM citus_set_node_property(nodename, nodeport, 'shouldhaveshards', groupid BETWEEN 1 AND workers)
    FROM (TABLE pg_dist_node OFFSET 0) nodes;
    COMMIT;
    EXECUTE format($sql$
        CREATE TABLE %1$I (device int, ts timestamptz, geom geometry(Point), value float8);
        CREATE TABLE %2$I (device int);
        SELECT create_distributed_table(%1$L, 'device', shard_count => %3$s, colocate_with => 'none');
        SELECT create_distributed_table(%2$L, 'device', colocate_with => %1$L);
        INSERT INTO %2$I SELECT generate_series(0, 999);
        INSERT INTO %1$I SELECT device, timestamptz '2025-01-01 00:00Z' + i * interval '100 hours' / %4$s,
            ST_Point(32000 * uniform(i, 1), 32000 * uniform(i, 2)), exp(uniform(i, 3) + uniform(i, 1) + i::float8 / %4$s)
        FROM %2$I, generate_series(device, %4$s - 1, 1000) i$sql$, name, name || '_devices', shards, count);
    COMMIT;
END $$;

CREATE FUNCTION ask(stream text) RETURNS text
RETURN format('SELECT * FROM sqm_query(%L, area(), hours(0, 100), ''{0.5,0.95}'')', stream);

-- As bench.race(), by the clock, since most of the work is in other processes.
CREATE PROCEDURE race(contestants text[], rounds int) LANGUAGE plpgsql AS $$
DECLARE
    contestant text[];
    started timestamptz;
BEGIN
    FOR round IN 1..rounds LOOP
        FOREACH contestant SLICE 1 IN ARRAY contestants LOOP
            started := clock_timestamp();
            EXECUTE contestant[2];
            INSERT INTO bench.timings VALUES (contestant[1], 1000 * extract(epoch FROM clock_timestamp() - started));
        END LOOP;
    END LOOP;
END $$;

CREATE TABLE processor_times (position serial, workers int, shards int, coordinator_ms float8, worker_ms float8[]);

-- With one connection to each worker, the backend that tells its time is the one that did the work.
CREATE FUNCTION clocks(name text) RETURNS TABLE (port text, ms float8) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT current_setting(''port'' || left(device::text, 0)), bench.cpu_ms() FROM %I WHERE device < 200', name || '_devices');
END $$;

CREATE PROCEDURE measure_processors(name text, workers int, shards int, rounds int DEFAULT 100) LANGUAGE plpgsql AS $$
DECLARE
    started float8;
    spent float8;
BEGIN
    SET LOCAL citus.max_adaptive_executor_pool_size = 1;
    EXECUTE ask(name);
    CREATE TEMPORARY TABLE before ON COMMIT DROP AS SELECT port, max(ms) AS ms FROM clocks(name) GROUP BY 1;
    started := bench.cpu_ms();
    FOR round IN 1..rounds LOOP
        EXECUTE ask(name);
    END LOOP;
    spent := bench.cpu_ms() - started;
    INSERT INTO processor_times (workers, shards, coordinator_ms, worker_ms)
    SELECT workers, shards, spent / rounds, array_agg(round(((a.ms - b.ms) / rounds)::numeric, 2) ORDER BY port)
    FROM (SELECT port, min(ms) AS ms FROM clocks(name) GROUP BY 1) a JOIN before b USING (port);
END $$;
