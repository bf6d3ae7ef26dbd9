CREATE FUNCTION sqm_set_source(stream text, source regclass)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'sqm_set_source';
COMMENT ON FUNCTION sqm_set_source IS
    'Moves a stream to a table with columns of the same names. Sealed windows stay, and the rest come '
    'from that table. NULL detaches it: it keeps what it holds, and follows nothing.';
