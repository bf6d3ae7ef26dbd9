CREATE FUNCTION sqm_quota_sample(arrivals bigint, keep bigint, expected bigint, seed bigint DEFAULT 0)
RETURNS SETOF bigint
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION sqm_quota_sample IS
'The positions, from 1, that a quota sampler keeps when it expects a given number of arrivals. It favours early arrivals and is here for comparison; sqm_sample_agg is uniform.';
