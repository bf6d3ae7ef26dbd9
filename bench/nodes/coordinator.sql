-- The coordinator has the stream "one", over the first node, and "four", over all.
CREATE EXTENSION postgres_fdw;
CREATE FUNCTION tcp_bytes() RETURNS bigint LANGUAGE c AS 'sqm_bench', 'bench_tcp_bytes';
SELECT format('ALTER DATABASE %I SET sqm.node_timeout = ''5 min''', current_database()) \gexec

-- 64 vertices, around a third of the space.
CREATE FUNCTION region() RETURNS geometry LANGUAGE sql IMMUTABLE
RETURN ST_Buffer(ST_Point(16100, 15900), 10430, 16);

SELECT sqm_create_stream(name, 1000, '1 hour', srid => 0),
       sqm_create_monitor(name || '_region', name, region(), '100 hours')
FROM unnest('{one,four}'::text[]) name;

CREATE TABLE raw_four (ts timestamptz, geom geometry(Point), value float8);
CREATE VIEW raw_one AS TABLE raw_four;

CREATE PROCEDURE add_node(server name, port int, password text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        CREATE SERVER %1$I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port %2$L,
            dbname 'postgres', extensions 'postgis', fetch_size '10000');
        CREATE USER MAPPING FOR CURRENT_USER SERVER %1$I OPTIONS (user 'postgres', password %3$L);
        CREATE FOREIGN TABLE %1$I () INHERITS (raw_four) SERVER %1$I OPTIONS (table_name 'readings')
    $sql$, server, port, password);
    PERFORM sqm_add_node('four', server, 'readings');
    IF server = 'node1' THEN
        PERFORM sqm_add_node('one', server, 'readings');
        CREATE OR REPLACE VIEW raw_one AS TABLE node1;
    END IF;
END $$;

-- Each takes the stream's name for %1$s. random() keeps the exact aggregate on the coordinator.
CREATE TABLE questions (position serial, question text, statement text);
INSERT INTO questions (question, statement) VALUES
    ('monitor', $$SELECT sqm_monitor_at('%1$s_region', '2024-01-05 03:30Z')$$),
    ('sqm_query, 5 hours', $$SELECT sqm_query('%1$s', region(), '[2024-01-04 23:00Z,)')$$),
    ('sqm_query, 100 hours', $$SELECT sqm_query('%1$s', region(), '(,)')$$),
    ('sqm_heatmap', $$SELECT sqm_heatmap('%1$s', '(,)', region => region())$$),
    ('raw values', $$SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY value + 0 * random())
                     FROM raw_%1$s WHERE ST_Intersects(geom, region())$$);

CREATE TABLE traffic (nodes int, rows_a_node int, question text, bytes bigint);

CREATE PROCEDURE measure_bytes(stream text, nodes int, rows_a_node int) LANGUAGE plpgsql AS $$
DECLARE
    asked questions;
    before bigint;
BEGIN
    -- Connect first: sessions keep their connections.
    PERFORM sqm_cells_sketch(stream, '{0}', '(,)');
    FOR asked IN SELECT * FROM questions ORDER BY position LOOP
        before := tcp_bytes();
        EXECUTE format(asked.statement, stream);
        INSERT INTO traffic VALUES (nodes, rows_a_node, asked.question, tcp_bytes() - before);
    END LOOP;
END $$;

CREATE TABLE waits (delay text, question text, stream text, ms float8);

-- By the clock on the wall, since the coordinator mostly waits.
CREATE PROCEDURE measure_time(delay text) LANGUAGE plpgsql AS $$
DECLARE
    asked record;
    started timestamptz;
BEGIN
    FOR asked IN SELECT * FROM generate_series(1, 7) round, questions, unnest('{one,four}'::text[]) stream
                 WHERE position <= 2 ORDER BY round, position, stream LOOP
        started := clock_timestamp();
        EXECUTE format(asked.statement, asked.stream);
        INSERT INTO waits VALUES (delay, asked.question, asked.stream,
                                  1000 * extract(epoch FROM clock_timestamp() - started));
    END LOOP;
END $$;
