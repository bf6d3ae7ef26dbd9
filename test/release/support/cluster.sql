-- What 0.1.0 allowed on Citus: sketches and views on distributed tables, and a stream on a plain one.

-- A team has 20 rows, so its answers are exact.
CREATE TABLE scores AS SELECT n AS id, n % 100 AS team, n::float8 AS x FROM generate_series(1, 2000) n;
CREATE TABLE exact_medians AS
SELECT team, percentile_disc(0.5) WITHIN GROUP (ORDER BY x) AS median,
       percentile_disc('{0.25,0.75}'::float8[]) WITHIN GROUP (ORDER BY x) AS quartiles, count(*) AS rows
FROM scores GROUP BY team;
SELECT create_distributed_table('scores', 'id');
CREATE VIEW medians AS
SELECT team, sqm_quantile(x, 0.5) AS median, sqm_quantiles(x, '{0.25,0.75}') AS quartiles,
       sqm_count(sqm_agg(x)) AS rows
FROM scores GROUP BY team;

CREATE TABLE kept AS SELECT team, sqm_agg(x) AS sketch FROM scores GROUP BY team;
SELECT create_distributed_table('kept', 'team');
CREATE VIEW total AS SELECT sqm_count(sqm_merge(sketch)) FROM kept;

CREATE TABLE readings AS SELECT id, ts, geom::geometry(Point), value, label FROM oracle.readings(1, 500);
CREATE TABLE truth AS TABLE readings;
SELECT sqm_create_stream('speeds', 25, '10 minutes', 'readings', label_column => 'label');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT sqm_seal('speeds', '2024-01-01 02:00Z');
