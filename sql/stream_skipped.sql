-- A new stream says how many rows it skipped, and why.
\i test/stream_setup.sql

CREATE TABLE faulty (ts timestamptz, geom geometry, value float8, label text, divisor int);
INSERT INTO faulty
SELECT ts::timestamptz, geom::geometry, value, label, divisor
FROM (VALUES (1, '2025-01-01', 'SRID=4326;POINT(-97 30)', 1, 'a', 0),
             (2, '2025-01-01', 'SRID=4326;POINT(-97 30)', NULL, 'a', 1),
             (1, NULL, 'SRID=4326;POINT(-97 30)', 1, 'a', 1),
             (2, 'infinity', 'SRID=4326;POINT(-97 30)', 1, 'a', 1),
             (1, '2025-01-01', NULL, 1, 'a', 1),
             (3, '2025-01-01', 'SRID=4326;POINT EMPTY', 1, 'a', 1),
             (5, '2025-01-01', 'SRID=4326;LINESTRING(-97 30, -97 31)', 1, 'a', 1),
             (6, '2025-01-01', 'SRID=4326;POINT(-97 300)', 1, 'a', 1),
             (7, '2025-01-01', 'SRID=32614;POINT(1e30 0)', 1, 'a', 1),
             (8, '2025-01-01', 'SRID=4326;POINT(-97 30)', 1, repeat('a', 100000), 1),
             (9, '2025-01-01', 'SRID=4326;POINT(-97 30)', 1, 'a', 1))
     kinds(copies, ts, geom, value, label, divisor), generate_series(1, copies);
SELECT sqm_create_stream('faulty', 100, '1 hour', 'faulty', srid => 32614, label_column => 'label',
                         filter => '1 / divisor > 0');
SELECT skipped, (SELECT readings FROM sqm_query('faulty', NULL, '(,)', '{0.5}'))
FROM sqm_streams WHERE name = 'faulty';

-- Metres where degrees are expected, and cells too small to number.
CREATE TABLE metres AS
SELECT timestamptz '2025-01-01' AS ts, 620000 + i AS x, 3350000 + i AS y, i AS value
FROM generate_series(1, 50) i;
SELECT sqm_create_stream('metres', 100, '1 hour', 'metres', x_column => 'x', y_column => 'y', srid => 32614);
SELECT sqm_create_stream('tiny', 1e-12, '1 hour', 'metres', x_column => 'x', y_column => 'y', srid => 0);

-- A NULL value is no fault.
UPDATE metres SET value = NULL WHERE value <= 10;
SELECT sqm_create_stream('quiet', 100, '1 hour', 'metres', x_column => 'x', y_column => 'y', srid => 0);
SELECT skipped FROM sqm_streams WHERE name = 'quiet';
