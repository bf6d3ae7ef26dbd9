-- requires: edge/allocation/model.sql
CREATE FUNCTION sqm_allocation_rules(model sqm_allocation_model DEFAULT NULL)
RETURNS TABLE (rule int, complexity text, relevance text, load text, svm text, efficiency text,
    centroid_left float8, centroid_right float8, votes int)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 81;
COMMENT ON FUNCTION sqm_allocation_rules IS
    'Lists the rules of a model, or of the built-in one: the four conditions, the efficiency that they lead to, and how many training rows voted for the rule.';

CREATE FUNCTION sqm_allocation_sets(model sqm_allocation_model DEFAULT NULL)
RETURNS TABLE (variable text, term text, shape text, centre float8, lower_width float8,
    upper_width float8, footprint float8)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 15;
COMMENT ON FUNCTION sqm_allocation_sets IS
    'Lists the fuzzy sets of a model, or of the built-in one: what low, medium and high mean for each variable, and the area of each footprint of uncertainty.';

CREATE FUNCTION sqm_allocation_features(model sqm_allocation_model DEFAULT NULL)
RETURNS TABLE (feature text, mean float8, scale float8, weight float8)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 5;
COMMENT ON FUNCTION sqm_allocation_features IS
    'Lists the inputs of a model''s support vector machine, and how each is standardised. The weight is what one unit of the feature adds to the decision value, and is NULL for a Gaussian kernel.';
