-- For each psql of the benchmarks of streams.
\set compact 'VACUUM FULL _sqm_blocks, _sqm_pending, _sqm_marks, _sqm_detail, _sqm_places'
\set drop_streams 'DO $$BEGIN PERFORM sqm_drop_stream(name, cascade => true) FROM sqm_streams; END$$'
