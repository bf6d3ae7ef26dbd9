-- The main job: a stream on the table readings answers for the region and period of the table
-- choices, beside exact SQL.

-- One process each, so that the times compare.
SET max_parallel_workers_per_gather = 0;

SELECT cell_size, unit_window, region, lower(during) AS since, upper(during) AS until,
       '{0.5, 0.95, 0.99}' AS phis,
       ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = 'readings'::regclass AND attnum > 3
             ORDER BY attnum) AS dimensions,
       format('a circle of radius %s degrees about lon %s, lat %s',
              round((ST_XMax(region) - ST_XMin(region))::numeric / 2, 4),
              round(ST_X(ST_Centroid(region))::numeric, 4),
              round(ST_Y(ST_Centroid(region))::numeric, 4)) AS place
FROM choices \gset

CREATE FUNCTION pg_temp.ms_since(start timestamptz) RETURNS numeric
RETURN round(1000 * extract(epoch FROM clock_timestamp() - start), 1);

-- 1. Once: the stream.
\echo
SELECT clock_timestamp() AS start \gset
\set ECHO queries
SELECT sqm_create_stream('demo', cell_size => :cell_size, unit_window => :'unit_window', source => 'readings',
                         measures => '{value}', dimensions => :'dimensions') \gset
\set ECHO none
CALL sqm_maintain('demo');
SELECT pg_temp.ms_since(:'start') AS build_ms \gset

-- 2. A question.
SELECT clock_timestamp() AS start \gset
CREATE TABLE answers AS
SELECT phi, value AS estimate, low, high, error, readings
FROM sqm_sketches('demo', :'region', tstzrange(:'since', :'until')), sqm_answers(sketch, :'phis');
SELECT pg_temp.ms_since(:'start') AS sketch_ms \gset

-- 3. The same question, without sqm.
CREATE TEMP VIEW asked AS
SELECT value FROM readings
WHERE ST_Intersects(:'region'::geometry, geom) AND ts >= :'since' AND ts < :'until';

SELECT clock_timestamp() AS start \gset
SELECT percentile_disc(:'phis'::float8[]) WITHIN GROUP (ORDER BY value) AS exact, count(*) AS asked
FROM asked \gset
SELECT pg_temp.ms_since(:'start') AS exact_ms \gset

-- How far each estimate's rank really is from the one asked for.
CREATE TABLE results AS
WITH tallies AS MATERIALIZED (SELECT value, count(*) AS readings FROM asked GROUP BY value)
SELECT answers.*, exact, greatest(0, below + 1 - target, target - at_most) / :asked AS true_error
FROM answers JOIN unnest(:'phis'::float8[], :'exact'::float8[]) e(phi, exact) USING (phi),
     ceil(phi * :asked) target,
     LATERAL (SELECT sum(readings) FILTER (WHERE value < estimate) AS below,
                     sum(readings) FILTER (WHERE value <= estimate) AS at_most FROM tallies) ranks;

\echo
\echo 'Grid:     cells of' :cell_size 'degrees, and windows of' :unit_window
\echo 'Region:  ' :place
\echo 'Period:  ' :since 'to' :until
\echo 'Readings:' :asked 'in that region and period'
\echo

-- Seven digits are enough to read.
CREATE FUNCTION pg_temp.short(value float8) RETURNS float8 RETURN to_char(value, '9.999999EEEE')::float8;

SELECT 'p' || 100 * phi AS quantile, pg_temp.short(estimate) AS estimate, pg_temp.short(low) AS low,
       pg_temp.short(high) AS high, pg_temp.short(exact) AS exact,
       to_char(100 * error, '990.000%') AS "proved error",
       to_char(100 * true_error, '990.000%') AS "true error",
       CASE WHEN exact BETWEEN low AND high AND true_error <= error AND readings = :asked
            THEN 'yes' ELSE 'NO' END AS "bounds hold"
FROM results ORDER BY phi;

\echo 'The exact quantile is proved to lie between low and high. Errors are in rank.'
\echo 'Time:' :sketch_ms 'ms from sketches,' :exact_ms 'ms exactly. Creating the stream, done once, took' :build_ms 'ms.'
