-- Ad hoc questions: regions, periods, bounds, cells and heat maps.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns);
CREATE INDEX ON readings USING gist (geom);
CREATE INDEX ON readings (ts);
INSERT INTO readings SELECT * FROM oracle.readings(1, 6000);
-- Readings on grid lines, on the regions' edges and corners, and on the edges of windows.
INSERT INTO readings SELECT 0, ts, ST_Point(x, y), x + y, 'bus'
FROM generate_series(-10, 100, 5) x, generate_series(-10, 100, 10) y,
     unnest('{2024-01-01 01:00,2024-01-01 02:00}'::timestamptz[]) ts;
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');

CREATE TABLE regions (name text, region geometry);
INSERT INTO regions VALUES
    ('everywhere', NULL), ('park', oracle.park()), ('on grid lines', ST_MakeEnvelope(20, 20, 60, 50)),
    ('within a cell', ST_MakeEnvelope(41, 41, 46, 47)), ('diagonal', 'POLYGON((-10 -10, 90 -10, 90 90, -10 -10))'),
    ('ring', ST_Difference(ST_MakeEnvelope(12, 12, 88, 88), ST_MakeEnvelope(15, 15, 85, 85))),
    ('line', 'LINESTRING(15 -20, 15 200)'), ('point', 'POINT(20 30)'),
    ('vast', ST_MakeEnvelope(-1e15, -1e15, 1e15, 35)), ('far away', ST_MakeEnvelope(500, 500, 600, 600));
CREATE TABLE periods (during tstzrange);
INSERT INTO periods VALUES
    ('(,)'), ('[-infinity,infinity]'), ('empty'), ('[2024-01-01 01:00,2024-01-01 02:00)'),
    ('(2024-01-01 01:00,2024-01-01 02:00]'), ('[2024-01-01 01:00,2024-01-01 01:00]'),
    ('[2024-01-01 00:33,2024-01-01 03:17)'), ('[2024-01-01 00:33,2024-01-01 00:36)'),
    ('[2024-01-01 00:37,2024-01-01 00:43)'), ('(,2024-01-01 01:04)'), ('[2025-01-01,)');
CREATE VIEW verdicts AS
SELECT name, max(cardinality(exact)) AS most_readings,
       min(during || ' ' || oracle.fault(sqm_region_sketch('speeds', region, during), exact, 0.01)) AS fault
FROM regions, periods, oracle.exact('readings', region, during) exact
GROUP BY name;
SELECT * FROM verdicts ORDER BY name;

-- Again, with some keys pending and some dirty.
INSERT INTO readings SELECT * FROM oracle.readings(6001, 6500);
UPDATE readings SET value = -value WHERE id % 50 = 1;
SELECT count(*), min(fault) FROM verdicts;
CALL sqm_maintain();

-- Without detail, borders come from the source.
SELECT sqm_set_detail('speeds', '0');
SELECT count(*), min(fault) FROM verdicts;

-- A looser bound is then met by leaving borders unread, and what they may cost is stated.
SELECT bound, oracle.judge(sketch, oracle.exact('readings', oracle.park(), during), bound),
       sqm_error(sketch, 0.5) > 0.01 AS loosened
FROM unnest('{0.01,0.05,0.2,1}'::float8[]) bound, oracle.hours(0.1, 3.9) during,
     sqm_region_sketch('speeds', oracle.park(), during, bound) sketch;

-- The rows of sqm_query, in the order of phis.
SELECT period, phi, oracle.answer_fault(exact, phi, value, low, high, error), error <= 0.01,
       abs(readings - cardinality(exact)) <= 0.01 * readings, confidence, within_bound, missing_nodes
FROM oracle.exact('readings', oracle.park(), oracle.hours(1, 3), 'tram') exact,
     sqm_query('speeds', oracle.park(), oracle.hours(1, 3), '{0.9,0,1,0.9}', label => 'tram');
SELECT array_agg(phi) FROM sqm_query('speeds', NULL, '(,)');
SELECT * FROM sqm_query('speeds', 'POINT(20 30)', '(,)', '{0.5}');
SELECT * FROM sqm_query('speeds', 'POINT(20 31)', '(,)', '{0.1,0.5}');
SELECT * FROM sqm_query('speeds', NULL, 'empty', '{0.5}');
SELECT readings FROM sqm_query('speeds', NULL, '(,)', '{0.5}', label => 'ferry');
SELECT within_bound FROM sqm_query('speeds', oracle.park(), '(,)', '{0.5}', deadline => '1 hour');

-- Whole cells, in any order, with repeats and with cells that hold nothing.
CREATE TABLE chosen AS SELECT cell FROM sqm_cover(oracle.park(), 10) WHERE covered;
SELECT oracle.judge(sqm_cells_sketch('speeds', cells || cells || 999999::bigint, during, wanted),
                    ARRAY(SELECT value FROM readings JOIN chosen ON cell = sqm_cell(geom, 10)
                          WHERE ts <@ during AND (wanted IS NULL OR label = wanted) ORDER BY value))
FROM (SELECT array_agg(cell ORDER BY cell DESC) AS cells FROM chosen) list,
     (VALUES ('(,)', NULL), (oracle.hours(0.55, 2.25), NULL), (oracle.hours(1, 2), 'bus')) q(during, wanted);
SELECT oracle.judge(sqm_cells_sketch('speeds', '{}', '(,)'), '{}');

-- A heat map has a row for each whole cell that the region touches and that holds readings.
CREATE FUNCTION heatmap_faults(during tstzrange, phi float8, region geometry, wanted text,
                               OUT cells bigint, OUT faults bigint) LANGUAGE sql AS $$
    SELECT count(*),
           count(*) FILTER (WHERE (readings = cardinality(exact) AND error <= 0.01
                                   AND ST_Equals(map.geom, sqm_cell_geometry(cell, 10))
                                   AND oracle.answer_fault(exact, phi, map.value, '-Infinity', 'Infinity', error) IS NULL)
                                  IS NOT TRUE)
    FROM sqm_heatmap('speeds', during, phi, region, wanted) map
    FULL JOIN (SELECT sqm_cell(geom, 10) AS cell, array_agg(value ORDER BY value) AS exact FROM readings
               WHERE ts <@ during AND (wanted IS NULL OR label = wanted)
                 AND (region IS NULL OR sqm_cell(geom, 10) IN (SELECT cell FROM sqm_cover(region, 10)))
               GROUP BY 1) truth USING (cell)
$$;
INSERT INTO readings SELECT * FROM oracle.readings(6501, 6600);
DELETE FROM readings WHERE id % 40 = 1 OR sqm_cell(geom, 10) = sqm_cell(25, 25, 10);
SELECT * FROM heatmap_faults('(,)', 0.5, NULL, NULL);
SELECT * FROM heatmap_faults(oracle.hours(0.55, 2.25), 0.95, oracle.park(), NULL);
SELECT * FROM heatmap_faults(oracle.hours(1, 2), 0, ST_MakeEnvelope(41, 41, 46, 57), 'bus');
SELECT * FROM heatmap_faults('empty', 0.5, NULL, NULL);

SELECT sqm_create_stream('unlabelled', 10, '1 hour', 'readings');
SELECT oracle.refusal('SELECT ' || call) FROM unnest(ARRAY[
    $$sqm_query('sppeds', NULL, '(,)')$$, $$sqm_query(NULL, NULL, '(,)')$$, $$sqm_query('speeds', NULL, NULL)$$,
    $$sqm_query('speeds', 'POLYGON EMPTY', '(,)')$$,
    $$sqm_query('speeds', 'POLYGON((0 0, 9 9, 9 0, 0 9, 0 0))', '(,)')$$,
    $$sqm_query('speeds', NULL, '(,)', '{1.5}')$$, $$sqm_query('speeds', NULL, 'empty', '{NaN}')$$,
    $$sqm_query('speeds', NULL, '(,)', '{0.5,NULL}')$$, $$sqm_query('speeds', NULL, '(,)', NULL)$$,
    $$sqm_query('speeds', NULL, '(,)', '{{0.5}}')$$,
    $$sqm_query('speeds', NULL, '(,)', bound => 0.001)$$, $$sqm_query('speeds', NULL, '(,)', bound => 2)$$,
    $$sqm_query('speeds', NULL, '(,)', bound => 'NaN')$$, $$sqm_query('speeds', NULL, '(,)', deadline => '-1 s')$$,
    $$sqm_query('unlabelled', NULL, '(,)', label => 'bus')$$,
    $$sqm_create_monitor('buses', 'unlabelled', NULL, '1 hour', label => 'bus')$$,
    $$sqm_region_sketch('sppeds', NULL, '(,)')$$, $$sqm_region_sketch('speeds', NULL, '(,)', 0.001)$$,
    $$sqm_cells_sketch('speeds', NULL, '(,)')$$, $$sqm_cells_sketch('speeds', '{1,NULL}', '(,)')$$,
    $$sqm_heatmap('speeds', '(,)', -1)$$, $$sqm_heatmap('speeds', '(,)', NULL)$$,
    $$sqm_heatmap('speeds', '(,)', region => 'POINT EMPTY')$$]) call;
