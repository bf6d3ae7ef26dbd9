CREATE FUNCTION sqm_relevance(lows float8[], highs float8[], means float8[], stddevs float8[],
    z float8 DEFAULT 1.28, alpha float8 DEFAULT 1) RETURNS float8
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION sqm_relevance IS
    'Rates from 0 to 1 how far a query''s ranges overlap a node''s data, taken as the mean plus or minus z standard deviations in each dimension. A dimension from -Infinity to Infinity is skipped.';

CREATE FUNCTION sqm_type_reduce(firing_lower float8[], firing_upper float8[],
    centroid_left float8[], centroid_right float8[], OUT y_left float8, OUT y_right float8)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION sqm_type_reduce IS
    'Centre-of-sets type reduction: the least and the greatest mean of the rules'' centroids that their firing strengths allow.';
