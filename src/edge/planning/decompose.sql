CREATE FUNCTION sqm_decompose(region geometry, size float8, cells bigint[], volumes float8[],
    epsilon float8 DEFAULT 0.01, policy text DEFAULT 'least_error')
RETURNS TABLE (cell bigint, covered boolean, included boolean, error float8)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION sqm_decompose(geometry, float8, bigint[], float8[], float8, text) IS
'Which of the given cells a region covers or crosses, which of them its answer should merge, and the proved error of that answer. The policies are least_error, paper, include_all and exclude_all.';
