-- The suggestion for a real file, in the table "readings", beside the stream that it makes.
CREATE TABLE IF NOT EXISTS suggestions (file text, cell_size float8, unit_window interval, srid int, expected_kb bigint, kb bigint, ms int);
SELECT bench.cpu_ms() AS started \gset
SELECT *, bench.cpu_ms() - :started AS ms FROM sqm_suggest_stream('readings') \gset
:statement \gset
INSERT INTO suggestions
SELECT :'name', cell_size, unit_window, srid, (:bytes + :detail_bytes) / 1000, (bytes + detail_bytes) / 1000, :ms FROM sqm_streams;
:drop_streams;
DROP TABLE readings;
