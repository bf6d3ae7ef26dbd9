-- The coordinator's stream has no source: all its readings are on its nodes.
CREATE EXTENSION postgres_fdw;
SELECT sqm_create_stream('speeds', cell_size => 500, unit_window => '1 minute', srid => 0);

-- Only for the exact answer that the demo compares with.
CREATE TABLE all_readings (ts timestamptz, geom geometry(Point), value float8);
