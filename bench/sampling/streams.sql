-- The deadline of sqm_query, by the wall clock, over a region with a long border.

CREATE TABLE positions AS
SELECT timestamptz '2025-01-01 UTC' + i * interval '4 hours' / :rows AS ts,
       ST_Point(x, 32 * random()) AS geom, x + random() AS value
FROM (SELECT i, 32 * random() AS x FROM generate_series(0, :rows - 1, 2) i) drawn;
CREATE INDEX ON positions USING gist (geom);
VACUUM ANALYZE positions;
DO $$ BEGIN PERFORM sqm_create_stream('positions', 1, '1 hour', 'positions'); END $$;
CALL sqm_maintain('positions');

CREATE TABLE queries (label text, ms float8, error float8);

CREATE PROCEDURE time_query(label text, bound float8, deadline_ms float8) LANGUAGE plpgsql AS $$
DECLARE
    region geometry := ST_Buffer(ST_Point(16.3, 15.8), 10.4, 16);
    started timestamptz;
    reached float8;
BEGIN
    FOR round IN 1..9 LOOP
        started := clock_timestamp();
        SELECT error INTO reached
        FROM sqm_query('positions', region, '[2025-01-01 UTC, 2025-01-02 UTC)', '{0.5}', bound,
                       deadline => deadline_ms * interval '1 ms');
        INSERT INTO queries VALUES (label, 1000 * extract(epoch FROM clock_timestamp() - started), reached);
    END LOOP;
END $$;

CREATE VIEW query_times AS
SELECT label, percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) AS median_ms, max(ms) AS worst_ms,
       avg(error) AS error
FROM queries GROUP BY label;

-- A bound of 1 is met with no border read, which leaves the time for the sketches alone.
CALL time_query('no deadline', NULL, NULL);
CALL time_query('sketches alone', 1, NULL);
SELECT median_ms / 10 AS deadline FROM query_times WHERE label = 'no deadline' \gset
SELECT median_ms AS sketches FROM query_times WHERE label = 'sketches alone' \gset
CALL time_query('a tenth of the time', NULL, :deadline);
CALL time_query('half the time', NULL, 5 * :deadline);

SELECT label, round(median_ms::numeric, 1) AS median_ms, round(worst_ms::numeric, 1) AS worst_ms,
       round(error::numeric, 4) AS error
FROM query_times ORDER BY 2;

SELECT worst_ms AS worst FROM query_times WHERE label = 'a tenth of the time' \gset
CALL bench.target('sqm_query: sketches alone / deadline', :sketches / :deadline, '<=', 1);
CALL bench.target('sqm_query: slowest of 9 / deadline', :worst / :deadline, '<=', 1.5);
