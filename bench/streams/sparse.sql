-- The Austin buses at 250 m (UTM zone 14) and five minutes: under two readings a sketch.
SELECT count(sqm_drop_stream(name, cascade => true)) FROM sqm_streams \gset
VACUUM FULL _sqm_blocks, _sqm_pending, _sqm_marks;
SELECT sqm_create_stream('buses', 250, '5 minutes', 'readings', srid => 32614) \gset
VACUUM _sqm_blocks, _sqm_pending, _sqm_marks;
CALL bench.target('storage / source table, sparse', sketch_bytes() / pg_table_size('readings'), '<=', 0.5);
