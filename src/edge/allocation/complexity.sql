CREATE FUNCTION sqm_query_complexity(statement text, examples text[] DEFAULT NULL,
    classes int[] DEFAULT NULL, hamacher float8 DEFAULT 0, gamma float8 DEFAULT 0.1,
    alpha float8 DEFAULT 4, OUT memberships float8[], OUT complexity float8)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5000;
COMMENT ON FUNCTION sqm_query_complexity IS
    'Rates a statement from 0 to 1 by its likeness to example statements in classes of rising complexity, and gives its membership of each class. The statement is tokenised, never run.';

CREATE FUNCTION sqm_complexity_examples() RETURNS TABLE (statement text, class int)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 50;
COMMENT ON FUNCTION sqm_complexity_examples IS
    'Lists the built-in examples of sqm_query_complexity with their model-labelled classes, from 1 to 5.';
