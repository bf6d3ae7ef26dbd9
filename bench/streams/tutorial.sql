-- COPY with the readings and stream of docs/tutorial.md: each point is transformed and labelled, and
-- few share a sketch. As in writes.sql, the table has no index to hide the cost behind.
\set tutorial_rows :scratch '/tutorial.copy'
COPY (SELECT timestamptz '2025-06-02 07:00Z' + i * interval '0.1 s',
             ST_Point(-97.74 + x / 12, 30.27 + y / 12, 4326),
             round((10 + 60 * sqrt(x * x + y * y) + abs(i % 72000 - 36000) / 3000.0) * (0.5 + luck), 2)::float8,
             1 + i % 3
      FROM generate_series(0, :rows / 20 - 1) i,
           LATERAL (VALUES (i * 0.754877 % 1 - 0.5, i * 0.569841 % 1 - 0.5, i * 0.618034 % 1)) v(x, y, luck))
TO :'tutorial_rows' (FORMAT binary);

CREATE TABLE tutorial_bare (ts timestamptz, geom geometry(Point, 4326), speed float8, route int);
CREATE TABLE tutorial_streamed (LIKE tutorial_bare);
SELECT sqm_create_stream('traffic', cell_size => 250, unit_window => '1 minute', source => 'tutorial_streamed',
                         value_column => 'speed', label_column => 'route', srid => 32614) \gset

CALL race_copy(:'tutorial_rows', '{tutorial_bare,tutorial_streamed}');
CALL bench.target('COPY with the tutorial''s stream / bare',
                  bench.ms('copy, tutorial_streamed') / bench.ms('copy, tutorial_bare'), '<=', 2);
SELECT sqm_drop_stream('traffic') \gset
