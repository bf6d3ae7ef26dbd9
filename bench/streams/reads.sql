SELECT sqm_create_stream('large', 1000, '1 hour', 'large'),
       sqm_create_monitor('last_5', 'large', area(), '5 hours', '{0.5,0.95}') \gset
VACUUM _sqm_blocks, _sqm_pending, _sqm_marks;
CALL bench.target('storage / source table', sketch_bytes() / pg_table_size('large'), '<=', 0.3);

-- For scaling: a tenth of the rows, and then those windows cut in ten.
CREATE TABLE small AS SELECT * FROM large TABLESAMPLE BERNOULLI (10) REPEATABLE (1);
SELECT sqm_create_monitor('all_100', 'large', area(), '100 hours', '{0.5,0.95}') AS a,
       sqm_create_stream('small', 1000, '1 hour', 'small') AS b,
       sqm_create_monitor('few_rows', 'small', area(), '100 hours', '{0.5,0.95}') AS c,
       sqm_create_stream('fine', 1000, '6 minutes', 'small') AS d,
       sqm_create_monitor('many_windows', 'fine', area(), '100 hours', '{0.5,0.95}') AS e \gset

CREATE TABLE covered AS SELECT array_agg(cell) AS cells FROM sqm_cover(area(), 1000) WHERE covered;

-- Each way of hiding a condition from the planner forces another plan.
CREATE FUNCTION exact(during tstzrange, plan text) RETURNS float8[] LANGUAGE plpgsql AS $$
DECLARE
    answer float8[];
BEGIN
    PERFORM set_config('enable_seqscan', (plan = 'scan')::text, true),
            set_config('enable_indexscan', (plan = 'time')::text, true),
            set_config('enable_bitmapscan', (plan IN ('space', 'both'))::text, true);
    EXECUTE format('SELECT percentile_disc(''{0.5,0.95}''::float8[]) WITHIN GROUP (ORDER BY value)
                    FROM large WHERE (ts >= %L AND ts < %L) %s AND ST_Intersects(%L::geometry, geom) %s',
                   lower(during), upper(during), CASE plan WHEN 'space' THEN 'IS TRUE' END,
                   area(), CASE plan WHEN 'time' THEN 'IS TRUE' END) INTO answer;
    RESET enable_seqscan;
    RESET enable_indexscan;
    RESET enable_bitmapscan;
    RETURN answer;
END $$;

CALL bench.race(ARRAY[
    ['exact 5, time', $$SELECT exact(hours(95, 100), 'time')$$],
    ['exact 5, both', $$SELECT exact(hours(95, 100), 'both')$$],
    ['exact 100, scan', $$SELECT exact(hours(0, 100), 'scan')$$],
    ['exact 100, space', $$SELECT exact(hours(0, 100), 'space')$$],
    ['query 5', $$SELECT * FROM sqm_query('large', area(), hours(95, 100), '{0.5,0.95}')$$],
    ['query 100', $$SELECT * FROM sqm_query('large', area(), hours(0, 100), '{0.5,0.95}')$$],
    ['cells 100', $$SELECT sqm_quantiles(sqm_cells_sketch('large', cells, hours(0, 100)), '{0.5,0.95}')
                    FROM covered$$]], 3);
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

SELECT least(bench.ms('exact 5, time'), bench.ms('exact 5, both')) AS exact_5,
       least(bench.ms('exact 100, scan'), bench.ms('exact 100, space')) AS exact_100 \gset
CALL bench.target('exact / monitor, 5 hours', :exact_5 / bench.ms('monitor last_5'), '>=', 100);
CALL bench.target('exact / monitor, 100 hours', :exact_100 / bench.ms('monitor all_100'), '>=', 100);
CALL bench.target('exact / sqm_cells_sketch, 100 hours', :exact_100 / bench.ms('cells 100'), '>=', 100);
CALL bench.target('exact / sqm_query, 100 hours', :exact_100 / bench.ms('query 100'), '>=', 3);
CALL bench.target('exact / sqm_query, 5 hours', :exact_5 / bench.ms('query 5'), '>=', 1);
CALL bench.target('monitor time at 10 x the rows',
                  bench.ms('monitor all_100') / bench.ms('monitor few_rows'), '<=', 2);
CALL bench.target('monitor time at 10 x the windows',
                  bench.ms('monitor many_windows') / bench.ms('monitor few_rows'), '<=', 2);

\ir seal.sql

SELECT count(sqm_drop_stream(name, cascade => true)) FROM sqm_streams \gset
DROP TABLE small;
