CREATE PROCEDURE create_readings(name text, chunk interval) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (ts timestamptz NOT NULL, geom geometry(Point), value float8)', name);
    PERFORM create_hypertable(name::regclass, by_range('ts', chunk));
END $$;

CREATE FUNCTION ask(stream text, during tstzrange) RETURNS text
RETURN format('SELECT * FROM sqm_query(%L, area(), %L, ''{0.5,0.95}'')', stream, during);

CREATE FUNCTION watch(monitor text) RETURNS text
RETURN format('SELECT * FROM sqm_monitor_at(%L, %L)', monitor, upper(hours(0, 100)) - interval '1 s');

-- A new polygon, on compressed chunks.
CALL create_readings('large', '10 hours');
INSERT INTO large SELECT * FROM points(:rows);
COPY (SELECT * FROM large WHERE ts < upper(hours(0, 20)) ORDER BY ts) TO :'file' (FORMAT binary);
SELECT sqm_create_stream('large', 1000, '1 hour', 'large') \gset
ALTER TABLE large SET (timescaledb.compress, timescaledb.compress_segmentby = '', timescaledb.compress_orderby = 'ts');
SELECT count(compress_chunk(chunk)) FROM show_chunks('large') chunk \gset
VACUUM ANALYZE large;
CALL bench.race(ARRAY[
    ['exact, compressed', $$SELECT percentile_disc('{0.5,0.95}'::float8[]) WITHIN GROUP (ORDER BY value) FROM large
                            WHERE ts >= lower(hours(0, 100)) AND ts < upper(hours(0, 100)) AND ST_Intersects(area(), geom)$$]], 3);
CALL bench.race(ARRAY[['query, compressed', ask('large', hours(0, 100))]], 9);
CALL bench.target('exact / sqm_query, compressed, 100 hours',
                  bench.ms('exact, compressed') / bench.ms('query, compressed'), '>=', 100);

-- TRUNCATE drops the chunks, so each COPY makes them again.
CALL create_readings('bare', '10 hours');
CALL create_readings('streamed', '10 hours');
SELECT sqm_create_stream('streamed', 1000, '1 hour', 'streamed') \gset
CALL race_copy(:'file', '{bare,streamed}');
CALL bench.target('COPY with a stream / bare', bench.ms('copy, streamed') / bench.ms('copy, bare'), '<=', 1.6);

-- The same rows in 10 chunks and in 1,000. A monitor is the shortest read, so any cost shows most there.
CALL create_readings('few', '10 hours');
CALL create_readings('many', '6 minutes');
SELECT count(sqm_create_stream(name, 1000, '1 hour', name::regclass)) FROM unnest('{few,many}'::text[]) name \gset
SELECT count(sqm_create_monitor('on_' || name, name, area(), '5 hours')) FROM unnest('{few,many}'::text[]) name \gset
CREATE TABLE sample AS SELECT * FROM points(:rows / 10);
CREATE PROCEDURE fill(name text) LANGUAGE plpgsql AS $$
DECLARE
    started float8 := bench.cpu_ms();
BEGIN
    EXECUTE format('INSERT INTO %I TABLE sample', name);
    COMMIT;
    INSERT INTO bench.timings VALUES ('fill, ' || name, bench.cpu_ms() - started);
END $$;
CALL create_readings('many_bare', '6 minutes');
CALL fill('few');
CALL fill('many');
CALL fill('many_bare');
INSERT INTO comparisons VALUES ('fill, many', 'fill, many_bare');
CALL sqm_maintain('few');
CALL sqm_maintain('many');
VACUUM ANALYZE;
CALL bench.race(ARRAY[['polygon, few', ask('few', hours(0, 100))], ['polygon, many', ask('many', hours(0, 100))]], 21);
CALL bench.race(ARRAY[['monitor, few', watch('on_few')], ['monitor, many', watch('on_many')]], 51);
CALL bench.target('sqm_query, 1,000 chunks / 10', bench.ms('polygon, many') / bench.ms('polygon, few'), '<=', 1.5);
CALL bench.target('monitor, 1,000 chunks / 10', bench.ms('monitor, many') / bench.ms('monitor, few'), '<=', 1.5);

-- Between a drop and the next maintenance, each read looks at every chunk.
SELECT count(*) FROM unnest('{few,many}'::regclass[]) name, drop_chunks(name, older_than => upper(hours(0, 10))) \gset
CALL bench.race(ARRAY[['monitor, few, after a drop', watch('on_few')], ['monitor, many, after a drop', watch('on_many')]], 9);
INSERT INTO comparisons VALUES ('monitor, many, after a drop', 'monitor, many'),
                               ('monitor, few, after a drop', 'monitor, few');

SELECT label, round(bench.ms(label)::numeric, 3) AS ms FROM bench.timings GROUP BY 1 ORDER BY 1;
SELECT *, round((bench.ms(measured) / bench.ms(beside))::numeric, 2) AS "times as long" FROM comparisons;
TABLE bench.report;
