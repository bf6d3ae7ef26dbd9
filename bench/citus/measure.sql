-- The aggregate comes first, since a stream would answer it.
CALL create_readings('large', 2, 8, :rows);
VACUUM ANALYZE large;
CALL race(ARRAY[['sum', 'SELECT sum(value) FROM large'], ['sqm_quantile', 'SELECT sqm_quantile(value, 0.95) FROM large']], 5);
CALL bench.target('sqm_quantile / sum', bench.ms('sqm_quantile') / bench.ms('sum'), '<=', 1.5);

SELECT sqm_create_stream('large', 1000, '1 hour', 'large');
CALL race(ARRAY[['exact', $$SELECT percentile_disc('{0.5,0.95}'::float8[]) WITHIN GROUP (ORDER BY value) FROM large
                            WHERE ts <@ hours(0, 100) AND ST_Intersects(area(), geom)$$]], 3);
CALL race(ARRAY[['sqm_query', ask('large')],
                ['plain SQL', $$SELECT sqm_quantiles(value, '{0.5,0.95}') FROM large
                                WHERE ts >= '2025-01-01 00:00Z' AND ts < '2025-01-05 04:00Z' AND ST_Intersects(area(), geom)$$]], 15);
CALL bench.target('exact / sqm_query, 2 workers, 8 shards', bench.ms('exact') / bench.ms('sqm_query'), '>=', 50);

CALL create_readings('one', 1, 8, :rows / 10);
CALL create_readings('two', 2, 8, :rows / 10);
CALL create_readings('four', 4, 8, :rows / 10);
CALL create_readings('fine', 4, 32, :rows / 10);
SELECT sqm_create_stream(name, 1000, '1 hour', name::regclass) FROM unnest('{one,two,four,fine}'::text[]) name;
CALL measure_processors('one', 1, 8);
CALL measure_processors('two', 2, 8);
CALL measure_processors('four', 4, 8);
CALL measure_processors('fine', 4, 32);
