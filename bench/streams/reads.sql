CREATE TABLE large (ts timestamptz, geom geometry(Point), value float8);
INSERT INTO large SELECT * FROM points(:rows);
CREATE INDEX ON large USING gist (geom);
CREATE INDEX ON large (ts);
VACUUM (ANALYZE, FREEZE) large;

SELECT sqm_create_stream('large', 1000, '1 hour', 'large', '{value}'::name[], detail_for => '100 years'),
       sqm_create_monitor('last_5', 'large', area(), '5 hours', '{0.5,0.95}') \gset
VACUUM _sqm_pending;
CALL bench.target('storage with detail / source table', stored_bytes() / pg_table_size('large'), '<=', 0.45);

-- For scaling: a tenth of the rows, and then those windows cut in ten.
CREATE TABLE small AS SELECT * FROM large TABLESAMPLE BERNOULLI (10) REPEATABLE (1);
SELECT sqm_create_monitor('all_100', 'large', area(), '100 hours', '{0.5,0.95}') AS a,
       sqm_create_stream('small', 1000, '1 hour', 'small') AS b,
       sqm_create_monitor('few_rows', 'small', area(), '100 hours', '{0.5,0.95}') AS c,
       sqm_create_stream('fine', 1000, '6 minutes', 'small') AS d,
       sqm_create_monitor('many_windows', 'fine', area(), '100 hours', '{0.5,0.95}') AS e \gset
VACUUM _sqm_pending;

-- As a coastline does, it wanders by a cell, and is rough at every scale below that.
CREATE TABLE fine_area AS
SELECT ST_MakePolygon(ST_MakeLine(ST_Point(16300 + radius * cos(angle), 15800 + radius * sin(angle)) ORDER BY i))
FROM generate_series(0, 10000) i, LATERAL (SELECT i % 10000 * pi() / 5000) a(angle),
     LATERAL (SELECT 10430 + sum(2500 * sin(waves * angle + waves) / waves) FROM unnest('{5,17,61,199,701,2311}'::int[]) waves) r(radius);
CREATE FUNCTION cut_hours() RETURNS tstzrange LANGUAGE sql STABLE
RETURN tstzrange(lower(hours(94, 99)) + interval '20 minutes', upper(hours(94, 99)) + interval '20 minutes');
CREATE TABLE covered AS SELECT array_agg(cell) AS cells FROM sqm_cover(area(), 1000) WHERE covered;

-- Each way of hiding a condition from the planner forces another plan.
CREATE FUNCTION exact(source regclass, during tstzrange, plan text) RETURNS float8[] LANGUAGE plpgsql AS $$
DECLARE
    answer float8[];
BEGIN
    PERFORM set_config('enable_seqscan', (plan = 'scan')::text, true),
            set_config('enable_indexscan', (plan = 'time')::text, true),
            set_config('enable_bitmapscan', (plan IN ('space', 'both'))::text, true);
    EXECUTE format('SELECT percentile_disc(''{0.5,0.95}''::float8[]) WITHIN GROUP (ORDER BY value)
                    FROM %s WHERE (ts >= %L AND ts < %L) %s AND ST_Intersects(%L::geometry, geom) %s',
                   source, lower(during), upper(during), CASE plan WHEN 'space' THEN 'IS TRUE' END,
                   area(), CASE plan WHEN 'time' THEN 'IS TRUE' END) INTO answer;
    RESET enable_seqscan;
    RESET enable_indexscan;
    RESET enable_bitmapscan;
    RETURN answer;
END $$;

-- The machine's pace drifts, so reads take turns with the exact queries that they are compared with.
CREATE PROCEDURE race_with_exact(source regclass, reads text[]) LANGUAGE plpgsql AS $$
DECLARE
    baselines text[] := ARRAY(
        SELECT ARRAY[format('exact %s, %s, %s', length, plan, source), format('SELECT exact(%L, %s, %L)', source, during, plan)]
        FROM (VALUES ('100', 'hours(0, 100)', 'scan'), ('100', 'hours(0, 100)', 'space'), ('5', 'hours(95, 100)', 'time'),
                     ('5', 'hours(95, 100)', 'both'), ('cut', 'cut_hours()', 'time')) plans(length, during, plan));
BEGIN
    FOR round IN 1..3 LOOP
        CALL bench.race(baselines, 1);
        CALL bench.race(reads, 3);
    END LOOP;
END $$;

-- Under the faster plan.
CREATE FUNCTION exact_ms(source text, length text) RETURNS float8 LANGUAGE sql
RETURN (SELECT min(bench.ms(label)) FROM bench.timings WHERE label LIKE format('exact %s, %%, %s', length, source));

CALL race_with_exact('large', ARRAY[
    ['query 5, cut', $$SELECT * FROM sqm_query('large', area(), cut_hours(), '{0.5,0.95}')$$],
    ['query 100, 10,000 vertices', $$SELECT * FROM sqm_query('large', (TABLE fine_area), hours(0, 100), '{0.5,0.95}')$$],
    ['query 100, few rows', $$SELECT * FROM sqm_query('small', area(), hours(0, 100), '{0.5,0.95}')$$],
    ['query 5', $$SELECT * FROM sqm_query('large', area(), hours(95, 100), '{0.5,0.95}')$$],
    ['query 100', $$SELECT * FROM sqm_query('large', area(), hours(0, 100), '{0.5,0.95}')$$],
    ['cells 100', $$SELECT sqm_quantiles(sqm_cells_sketch('large', cells, hours(0, 100)), '{0.5,0.95}')
                    FROM covered$$]]);
SELECT array_agg(ARRAY['monitor ' || name,
                       format($$SELECT * FROM sqm_monitor_at(%L, upper(hours(0, 100)) - interval '1 s')$$, name)])
           AS monitors
FROM sqm_monitors \gset

-- What one would keep by hand for a region that is known in advance: a tdigest for each hour.
CREATE EXTENSION tdigest;
CREATE TABLE rollup AS
SELECT date_trunc('hour', ts) AS hour, tdigest(value, 100) AS digest
FROM large WHERE ST_Intersects(area(), geom) GROUP BY hour;
VACUUM (ANALYZE, FREEZE) rollup;

CALL bench.race(:'monitors'::text[] || ARRAY[
    ['monitor with no readings', $$SELECT * FROM sqm_monitor_at('last_5', upper(hours(0, 200)) - interval '1 s')$$],
    ['rollup 5', $$SELECT tdigest_percentile(digest, '{0.5,0.95}'::float8[]) FROM rollup
                   WHERE hour >= lower(hours(95, 100))$$],
    ['rollup 100', $$SELECT tdigest_percentile(digest, '{0.5,0.95}'::float8[]) FROM rollup
                     WHERE hour >= lower(hours(0, 100))$$]], 51);
INSERT INTO comparisons VALUES ('monitor last_5', 'rollup 5'), ('monitor all_100', 'rollup 100'),
                               ('monitor with no readings', 'monitor last_5');

SELECT exact_ms('large', '5') AS exact_5, exact_ms('large', '100') AS exact_100 \gset
CALL bench.target('exact / monitor, 5 hours', :exact_5 / bench.ms('monitor last_5'), '>=', 100);
CALL bench.target('exact / monitor, 100 hours', :exact_100 / bench.ms('monitor all_100'), '>=', 100);
CALL bench.target('exact / sqm_cells_sketch, 100 hours', :exact_100 / bench.ms('cells 100'), '>=', 100);
CALL bench.target('exact / sqm_query, 100 hours', :exact_100 / bench.ms('query 100'), '>=', 100);
CALL bench.target('exact / sqm_query, 5 hours', :exact_5 / bench.ms('query 5'), '>=', 30);
CALL bench.target('exact / sqm_query, 5 hours that cut two windows',
                  least(exact_ms('large', 'cut'), :exact_5) / bench.ms('query 5, cut'), '>=', 20);
CALL bench.target('sqm_query time at 10,000 vertices',
                  bench.ms('query 100, 10,000 vertices') / bench.ms('query 100'), '<=', 3);
CALL bench.target('sqm_query time at 10 x the rows', bench.ms('query 100') / bench.ms('query 100, few rows'), '<=', 11);
CALL bench.target('monitor time at 10 x the rows',
                  bench.ms('monitor all_100') / bench.ms('monitor few_rows'), '<=', 2);
CALL bench.target('monitor time at 10 x the windows',
                  bench.ms('monitor many_windows') / bench.ms('monitor few_rows'), '<=', 2);

\ir plain_sql.sql
\ir seal.sql

-- Sealed and purged, and then without detail. The exact queries read a copy of the rows.
\set all_rows :scratch '/all.copy'
\set some_rows :scratch '/some.copy'
COPY large TO :'all_rows' (FORMAT binary);
COPY (SELECT * FROM large WHERE ts < upper(hours(0, 20))) TO :'some_rows' (FORMAT binary);
SELECT sqm_seal('large', upper(hours(0, 100))) AS a, sqm_drop_stream('small', true) AS b, sqm_drop_stream('fine', true) AS c,
       sqm_drop_monitor('all_100') AS d, pg_table_size('large') AS source_bytes \gset
TRUNCATE large;
CREATE TABLE kept (LIKE large);
COPY kept FROM :'all_rows' (FORMAT binary);
CREATE INDEX ON kept USING gist (geom);
CREATE INDEX ON kept (ts);
VACUUM (ANALYZE, FREEZE) kept;
CALL race_with_exact('kept', ARRAY[
    ['query 100, purged', $$SELECT * FROM sqm_query('large', area(), hours(0, 100), '{0.5,0.95}')$$],
    ['query 5, purged', $$SELECT * FROM sqm_query('large', area(), hours(95, 100), '{0.5,0.95}')$$]]);
CALL bench.target('exact / sqm_query, 100 hours, purged', exact_ms('kept', '100') / bench.ms('query 100, purged'), '>=', 100);
CALL bench.target('exact / sqm_query, 5 hours, purged', exact_ms('kept', '5') / bench.ms('query 5, purged'), '>=', 30);
SELECT sqm_set_detail('large', '0') \gset
:compact;
CALL bench.target('storage without detail / source table', stored_bytes() / :source_bytes, '<=', 0.24);
:drop_streams;
DROP TABLE small, kept;
