-- requires: api/sketch/type.sql

CREATE FUNCTION sqm_histogram(sketch sqm_sketch, bins int DEFAULT 20)
RETURNS TABLE (low float8, high float8, readings bigint, bar text)
LANGUAGE c IMMUTABLE STRICT ROWS 20 PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_histogram';
COMMENT ON FUNCTION sqm_histogram(sqm_sketch, int) IS
'The estimated readings in bins of equal width from the least reading to the greatest, each with a bar of text.';

CREATE FUNCTION sqm_histogram_edges(sketch sqm_sketch, edges float8[])
RETURNS TABLE (low float8, high float8, readings bigint, bar text)
LANGUAGE c IMMUTABLE STRICT ROWS 20 PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_histogram_edges';
COMMENT ON FUNCTION sqm_histogram_edges(sqm_sketch, float8[]) IS
'The estimated readings between each edge and the next. A bin holds its lower edge, and the last bin its upper edge too.';
