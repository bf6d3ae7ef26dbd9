CREATE FUNCTION sqm_ingest(
    stream text, ts timestamptz[], x float8[], y float8[], value float8[], label text DEFAULT NULL,
    deadline interval DEFAULT NULL, max_drop float8 DEFAULT 0.5, seed bigint DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_ingest';
COMMENT ON FUNCTION sqm_ingest IS
    'Adds a batch of readings, in the grid''s coordinates, to a stream without a source, and returns '
    'how many it kept. With a deadline it sheds up to max_drop of a batch that would overrun.';
