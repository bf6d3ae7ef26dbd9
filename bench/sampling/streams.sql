-- The deadlines of streams, by the wall clock. First sqm_query, over a region with a long border.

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

-- The deadline of sqm_ingest, on batches of 100,000 over a 32 x 32 grid.
CREATE TABLE batch AS
SELECT array_agg(ts) AS ts, array_agg(ST_X(geom)) AS x, array_agg(ST_Y(geom)) AS y, array_agg(value) AS value
FROM (SELECT timestamptz '2025-01-01 UTC' AS ts, geom, value FROM positions LIMIT 100000) some_rows;
CREATE TABLE ingests (label text, deadline_ms float8, ms float8, kept bigint);
DO $$ BEGIN PERFORM sqm_create_stream('ingested', 1, '1 hour'); END $$;

CREATE PROCEDURE time_ingest(label text, deadline_ms float8) LANGUAGE plpgsql AS $$
DECLARE
    ts timestamptz[];
    x float8[];
    y float8[];
    value float8[];
    started timestamptz;
    kept bigint;
BEGIN
    -- Concatenating takes each array out of TOAST, ahead of the clock.
    SELECT b.ts || '{}', b.x || '{}', b.y || '{}', b.value || '{}' INTO ts, x, y, value FROM batch b;
    FOR round IN 1..100 LOOP
        started := clock_timestamp();
        kept := sqm_ingest('ingested', ts, x, y, value, deadline => deadline_ms * interval '1 ms', max_drop => 0.95);
        INSERT INTO ingests
        VALUES (label, deadline_ms, 1000 * extract(epoch FROM clock_timestamp() - started), kept);
    END LOOP;
END $$;

SET client_min_messages = error;
CALL time_ingest('time enough', 60000);
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) AS usual FROM ingests \gset
CALL time_ingest('0.8 of the time', 0.8 * :usual);
CALL time_ingest('0.6 of the time', 0.6 * :usual);
CALL time_ingest('no time', 0.001);
RESET client_min_messages;

SELECT label, round(percentile_disc(0.5) WITHIN GROUP (ORDER BY ms)::numeric, 1) AS median_ms,
       round(100 * avg((ms <= deadline_ms)::int)) AS "on time, %", round(avg(kept) / 1000) AS "kept, %"
FROM ingests GROUP BY label ORDER BY 2;
