-- The deadlines of sqm_ingest and sqm_query. A microsecond can never be met and an hour always is,
-- and whatever a deadline between them allows, the answer must be true. So nothing rests on speed.
\set ECHO none
\i test/helpers.sql
\set ECHO all
\set VERBOSITY terse

CREATE TABLE fleet AS
SELECT timestamptz '2025-01-01 UTC' + i * interval '0.1 s' AS ts, x, y, x + 3 * pg_temp.noise(i, 3) AS value
FROM (SELECT i, 8 * pg_temp.noise(i, 1) AS x, 8 * pg_temp.noise(i, 2) AS y
      FROM generate_series(0, 59999) i) drawn;
\set disc 'ST_Buffer(ST_Point(4.2, 3.9), 3.1)'

CREATE FUNCTION pg_temp.feed(stream text, deadline interval, max_drop float8 DEFAULT 0.5, seed int DEFAULT 1)
RETURNS bigint LANGUAGE sql AS $$
    SELECT sqm_ingest(stream, array_agg(ts), array_agg(x), array_agg(y), array_agg(value),
                      deadline => deadline, max_drop => max_drop, seed => seed)
    FROM fleet
$$;

SELECT sqm_create_stream('plain', 1, '1 hour'), sqm_create_stream('hurried', 1, '1 hour');
SELECT sqm_create_monitor('plain_disc', 'plain', :disc, '2 hours'),
       sqm_create_monitor('hurried_disc', 'hurried', :disc, '2 hours');

-- With time enough nothing is shed, and the answers are those of a stream with no deadline.
SELECT pg_temp.feed('plain', NULL), pg_temp.feed('hurried', '1 hour');
SELECT phi, p.value = h.value AND p.error = h.error AS same, h.confidence
FROM sqm_monitor_at('plain_disc', '2025-01-01 01:30Z') p
JOIN sqm_monitor_at('hurried_disc', '2025-01-01 01:30Z') h USING (phi) ORDER BY phi;

-- With none, the floor is kept.
SELECT pg_temp.feed('hurried', '1 microsecond', 0.9, 2);
SELECT pg_temp.feed('hurried', '1 microsecond', 0.75, 3);
SELECT pg_temp.feed('hurried', '1 microsecond', 0);

-- Without a deadline nothing is shed, however slow the last batch was.
SELECT pg_temp.feed('hurried', NULL, 0.9);

-- The fleet went in five times. Shed readings still count, and the wider error holds.
CREATE VIEW sampled AS
SELECT asked, phi, readings = 5 * cardinality(exact) AS all_counted, confidence,
       pg_temp.rank_error(exact, phi, value) <= error AS error_holds,
       (SELECT percentile_disc(phi) WITHIN GROUP (ORDER BY v) FROM unnest(exact) v)
           BETWEEN low AND high AS bounds_hold
FROM (SELECT 'monitor' AS asked, *, ARRAY(SELECT value FROM fleet WHERE ST_Intersects(:disc, ST_Point(x, y))) AS exact
      FROM sqm_monitor_at('hurried_disc', '2025-01-01 01:30Z')
      UNION ALL
      SELECT 'everywhere', *, ARRAY(SELECT value FROM fleet) FROM sqm_query('hurried', NULL, '(,)')) answers;
TABLE sampled;
CALL sqm_maintain('hurried');
TABLE sampled;
DROP VIEW sampled;

-- More sketches than readings kept: those dropped whole are missing, and no reading is unaccounted for.
SELECT sqm_create_stream('sparse', 0.01, '1 s');
SELECT pg_temp.feed('sparse', '1 hour'), pg_temp.feed('sparse', '1 microsecond');
SELECT sqm_count(s) + (sqm_inspect(s) ->> 'missing')::bigint AS readings, sqm_count(s) < 120000 AS some_missing,
       pg_temp.rank_error(ARRAY(SELECT value FROM fleet), 0.5, sqm_quantile(s, 0.5)) <= sqm_error(s, 0.5) AS error_holds
FROM sqm_region_sketch('sparse', NULL, '(,)') s;

-- One seed serves many batches of one shape: were the same position kept in each, half would be unseen.
SELECT sqm_create_stream('pairs', 1, '1 hour');
SET client_min_messages = error;
SELECT sum(sqm_ingest('pairs', ARRAY[ts, ts], '{0,0}', '{0,0}', '{0,1}', deadline => '1 microsecond', seed => 1)) AS kept
FROM generate_series(timestamptz '2025-01-01 00:00:01Z', '2025-01-01 00:33:20Z', '1 s') ts;
RESET client_min_messages;
SELECT phi, readings, value, low, high FROM sqm_query('pairs', NULL, '(,)', '{0.25, 0.75}');

-- So it does for batches that differ only in their label.
SET client_min_messages = error;
SELECT sum(sqm_ingest('pairs', '{2026-01-01Z,2026-01-01Z}', '{0,0}', '{0,0}', '{0,1}', n::text, '1 microsecond', seed => 1)) AS kept
FROM generate_series(1, 1000) n;
SELECT phi, readings, value, low, high FROM sqm_query('pairs', NULL, '[2026-01-01Z,)', '{0.25, 0.75}');

-- What is no reading is skipped as it is without a deadline, and every cell's count is exact.
CREATE TABLE dirty AS
SELECT CASE WHEN n % 31 = 0 THEN NULL WHEN n % 37 = 0 THEN 'infinity' ELSE ts END AS ts,
       CASE WHEN n % 11 = 0 THEN NULL WHEN n % 13 = 0 THEN 'NaN' ELSE x - 4 END AS x,
       CASE WHEN n % 17 = 0 THEN 1e30 WHEN n % 19 = 0 THEN NULL ELSE y - 4 END AS y,
       CASE WHEN n % 7 > 0 THEN value END AS value
FROM (SELECT row_number() OVER (ORDER BY ts) AS n, * FROM fleet) numbered;
SELECT sqm_create_stream('whole', 1, '1 hour'), sqm_create_stream('shed', 1, '1 hour');
SELECT sqm_ingest('shed', '{2030-01-01Z}', '{0}', '{0}', '{0}', deadline => '1 hour') AS first_timing;
SELECT name, sqm_ingest(name, array_agg(ts), array_agg(x), array_agg(y), array_agg(value), NULL, deadline, 0.9)
FROM (VALUES ('whole', NULL::interval), ('shed', '1 microsecond')) ways(name, deadline), dirty
GROUP BY name, deadline ORDER BY name;
RESET client_min_messages;
SELECT name, skipped, h.readings AS in_fault FROM sqm_streams JOIN sqm_health h ON stream = name
WHERE problem = 'rows_skipped' ORDER BY name;
SELECT count(*) FILTER (WHERE NOT is_reading) AS skipped, count(*) FILTER (WHERE NOT is_reading AND value IS NOT NULL) AS in_fault
FROM (SELECT value, (isfinite(ts) AND x < 9 AND y < 9 AND value IS NOT NULL) IS TRUE AS is_reading FROM dirty) judged;
SELECT count(*) AS cells, count(*) FILTER (WHERE readings IS DISTINCT FROM count) AS miscounted
FROM sqm_heatmap('shed', '(,2030-01-01Z)')
FULL JOIN (SELECT sqm_cell(x, y, 1) AS cell, count(value) FROM dirty WHERE isfinite(ts) AND x < 9 AND y < 9 GROUP BY 1) exact
USING (cell);

SELECT pg_temp.feed('plain', '0');
SELECT pg_temp.feed('plain', '-1 s');
SELECT pg_temp.feed('plain', '1 month');
SELECT pg_temp.feed('plain', '1 s', 1);
SELECT pg_temp.feed('plain', '1 s', -0.1);
SELECT pg_temp.feed('plain', '1 s', 'NaN');

-- Queries, over stored blocks, pending rows, dirty keys and two partial windows.
SELECT sqm_create_stream('fleet', 1, '5 minutes', 'fleet', x_column => 'x', y_column => 'y', srid => 0);
SELECT sqm_set_detail('fleet', '0');
INSERT INTO fleet SELECT ts, y, x, value FROM fleet WHERE pg_temp.noise((1e6 * value)::bigint) < 0.1;
DELETE FROM fleet WHERE x < 0.01 OR x BETWEEN 1.2 AND 1.21;
\set during '''[2025-01-01 00:02Z, 2025-01-01 01:33Z)''::tstzrange'
CREATE TABLE asked AS
SELECT array_agg(value) AS exact FROM fleet WHERE ST_Intersects(:disc, ST_Point(x, y)) AND ts <@ :during;

SELECT deadline, within_bound, readings = cardinality(exact) AS all_resolved,
       pg_temp.rank_error(exact, phi, value) <= error AS error_holds
FROM asked, unnest('{1 microsecond, 1 hour}'::interval[]) deadline,
     sqm_query('fleet', :disc, :during, '{0.5}', deadline => deadline);

SELECT count(*) AS answers, bool_and(pg_temp.rank_error(exact, phi, value) <= error) AS errors_hold,
       bool_and(truth BETWEEN low AND high) AS bounds_hold
FROM asked, generate_series(1, 40) ms,
     sqm_query('fleet', :disc, :during, '{0.1, 0.9}', deadline => ms * interval '1 ms'),
     LATERAL (SELECT percentile_disc(phi) WITHIN GROUP (ORDER BY v) AS truth FROM unnest(exact) v) sorted;

SELECT sqm_error(sqm_region_sketch('fleet', :disc, :during, deadline => '1 microsecond')) > 0.01 AS widened;
SELECT * FROM sqm_query('fleet', :disc, :during, deadline => '0');

SET client_min_messages = warning;
SELECT count(sqm_drop_stream(name, cascade => true)) FROM unnest('{plain,hurried,sparse,pairs,fleet,whole,shed}'::text[]) name;
DROP TABLE fleet, asked, dirty;
