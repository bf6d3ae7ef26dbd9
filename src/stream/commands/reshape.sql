CREATE PROCEDURE sqm_reshape_stream(
    name text, cell_size float8 DEFAULT NULL, unit_window interval DEFAULT NULL, epsilon float8 DEFAULT NULL,
    measures name[] DEFAULT NULL, dimensions name[] DEFAULT NULL)
LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_reshape_stream';
COMMENT ON PROCEDURE sqm_reshape_stream IS
    'Gives a stream other cells, windows, columns or epsilon, beside its readers and writers; a NULL keeps '
    'a setting. Windows with neither detail nor source rows keep the shape that they had.';
