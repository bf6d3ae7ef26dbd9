-- Every stated limit on size refuses clearly, in a backend that may use only 512 MB.
\set SHOW_CONTEXT never
SET client_min_messages = warning;

CREATE FUNCTION pg_temp.refusal(call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || call;
    RETURN 'ACCEPTED';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
CREATE FUNCTION pg_temp.halves(count int) RETURNS float8[] LANGUAGE sql
RETURN array_fill(0.5::float8, ARRAY[count]);
CREATE FUNCTION pg_temp.cells(count int) RETURNS sqm_ebd_cell[] LANGUAGE sql
RETURN ARRAY(SELECT (generate_series(1, count), 1, '{0}', '{1}')::sqm_ebd_cell);
CREATE FUNCTION pg_temp.queries(count int, width int) RETURNS sqm_ebd_query[] LANGUAGE sql
RETURN ARRAY(SELECT (generate_series(1, count), 0.1, ARRAY(SELECT generate_series(1, width)))::sqm_ebd_query);

-- Copies of a catalog row stand in for monitors, which would take a minute to create.
CREATE FUNCTION pg_temp.one_monitor_too_many() RETURNS regclass LANGUAGE sql AS $$
    INSERT INTO _sqm_monitors
    SELECT n, n, stream, view, layer, region, span, phis, bound FROM _sqm_monitors, generate_series(2, 10000) n;
    UPDATE _sqm_streams SET last_layer = 10000 WHERE name = 'pings';
    SELECT sqm_create_monitor('m', 'pings', NULL, '1 s');
$$;

SELECT sqm_create_stream('pings', 1, '1 s'), sqm_create_monitor('everywhere', 'pings', NULL, '1 s');

SELECT format('prlimit --pid %s --data=%s', pg_backend_pid(), 512 << 20) AS cap \gset
COPY (SELECT WHERE false) TO PROGRAM :'cap';

-- Vast arguments that cost nothing are accepted.
\set ECHO none
\pset format unaligned
\pset tuples_only on
\pset fieldsep ': '
SELECT what, pg_temp.refusal(call) FROM (VALUES
    ('the cap itself', $$pg_temp.halves(80000000)$$),

    ('epsilon', $$sqm_agg(1, 1e-300)$$),
    ('readings of a sketch', $$sqm_agg(n, 0.01, 5e18::bigint) FROM generate_series(1, 2) n$$),
    ('entries claimed', $$'01008094ebdc0302'::sqm_sketch$$),
    ('entries', $$('01008187a70e' || repeat('01', 30000001))::sqm_sketch$$),
    ('bins', $$sqm_histogram('01000154', 2000000000)$$),
    ('edges', $$sqm_histogram_edges('01000154', pg_temp.halves(1000002))$$),

    ('coordinates', $$sqm_cell(1e300, 0, 1)$$),
    ('cover of a square', $$sqm_cover(ST_MakeEnvelope(0, 0, 2e9, 2e9), 1)$$),
    ('cover of a disc', $$sqm_cover(ST_Buffer('POINT(0 0)', 1e9), 1)$$),
    ('cover of a line', $$sqm_cover('LINESTRING(0 0, 2e9 1e9)', 1)$$),

    ('stations', $$sqm_dfe(pg_temp.halves(10001), pg_temp.halves(10001), 0.5)$$),
    ('volume', $$sqm_dfe('{0}', '{1}', 0.5, 1e300)$$),
    ('cells to decompose', $$sqm_decompose('POINT(0 0)', 1, array_fill(0, '{1000001}'), '{}')$$),
    ('cells to plan', $$sqm_ebd(array_fill((1, 1, NULL, NULL)::sqm_ebd_cell, '{1000001}'), '{}')$$),
    ('queries', $$sqm_ebd(pg_temp.cells(1), pg_temp.queries(100001, 1))$$),
    ('cells of all queries', $$sqm_ebd(pg_temp.cells(10000), pg_temp.queries(2001, 10000))$$),
    ('min_avg queries', $$sqm_ebd(pg_temp.cells(1), pg_temp.queries(1001, 1), 'min_avg')$$),
    ('min_avg cells', $$sqm_ebd(pg_temp.cells(2001), pg_temp.queries(1000, 2001), 'min_avg')$$),

    ('a vast keep, of few', $$sqm_sample_agg(1, 9e18::bigint)$$),
    ('features', $$sqm_latency_train(1, '1 s', pg_temp.halves(1000000))$$),

    ('training rows', $$sqm_allocation_train(0.5, 1, 0.5, 0.5, 1, n % 2) FROM (SELECT generate_series(1, 2e9::int) n) endless$$),
    ('nodes', $$sqm_allocate(0.5, 1, array_fill(('a', 1, 1, 1)::sqm_edge_node, '{1000001}'))$$),
    ('a vast k, of few', $$sqm_allocate(0.5, 1, '{"(a,1,1,1)"}', 2000000000)$$),
    ('dimensions', $$sqm_relevance(h, h, h, h) FROM pg_temp.halves(1000001) h$$),
    ('rules', $$sqm_type_reduce(h, h, h, h) FROM pg_temp.halves(1000001) h$$),
    ('statement', $$sqm_query_complexity(repeat('a', 50000000))$$),
    ('example', $$sqm_query_complexity('a', ARRAY[repeat('a', 262145)], '{1}')$$),
    ('examples', $$sqm_query_complexity('a', array_fill('a'::text, '{100001}'), '{1}')$$),
    ('classes', $$sqm_query_complexity('a', '{a}', '{2000000000}')$$),
    ('pairs of tokens', $$sqm_query_complexity(long, ARRAY[long], '{1}') FROM repeat('a+', 131072) long$$),
    ('long examples', $$sqm_query_complexity('a', array_fill(repeat('a', 262144), '{200}'), array_fill(1, '{200}'))$$),

    ('name', $$sqm_create_stream(repeat('n', 64), 1, '1 s')$$),
    ('short unit_window', $$sqm_create_stream('s', 1, '1 us')$$),
    ('long unit_window', $$sqm_create_stream('s', 1, '3661 days')$$),
    ('degrees', $$sqm_create_stream('s', 250, '1 s', srid => 4326)$$),
    ('age', $$sqm_alter_stream('pings', retention => '100000000 years')$$),
    ('phis of a monitor', $$sqm_create_monitor('m', 'pings', NULL, '1 s', pg_temp.halves(10001))$$),
    ('monitors', $$pg_temp.one_monitor_too_many()$$),
    ('label', $$sqm_ingest('pings', ARRAY[now()], '{1}', '{1}', '{1}', repeat('x', 65537))$$),
    ('steps', $$sqm_monitor_series('everywhere', '[0001-01-01Z, 200000-01-01Z)', '1 us')$$),
    ('a vast region', $$sqm_query('pings', ST_Buffer('POINT(0 0)', 1e9), '(,)')$$),
    ('a vast monitor', $$sqm_monitor_sketch(sqm_create_monitor('m', 'pings', ST_Buffer('POINT(0 0)', 1e9), '100000000 days')::text)$$),

    ('simulated stations', $$sqm_sim_start('s', stations => 2000000000)$$),
    ('simulated readings', $$sqm_sim_start('s', readings_per_window => 9e18::bigint)$$),
    ('simulated window', $$sqm_sim_start('s', unit_window => '2 days')$$),
    ('simulated extent', $$sqm_sim_start('s', extent => 1e300)$$),
    ('simulated cells', $$sqm_sim_start('s', cell_size => 0.001)$$),
    ('simulated devices', $$sqm_sim_start('s', options => '{"devices": 2000000000}')$$),
    ('simulated hot spots', $$sqm_sim_start('s', options => '{"hot_spots": 2000000000}')$$)
) calls(what, call);

-- A write to a source cannot be refused, so rows with too long a label are skipped.
CREATE TABLE labelled (ts timestamptz, geom geometry, value float8, label text);
SELECT FROM sqm_create_stream('labelled', 1, '1 s', 'labelled', label_column => 'label');
INSERT INTO labelled
SELECT now(), ST_Point(n, n), n, repeat('x', length) FROM unnest('{65536, 65537}'::int[]) length, generate_series(1, 3) n;
SELECT 'skipped, and counted', skipped, sqm_count(sqm_region_sketch(name, NULL, '(,)'))
FROM sqm_streams WHERE name = 'labelled';

DROP TABLE labelled CASCADE;
SELECT sqm_drop_stream('pings', cascade => true);
