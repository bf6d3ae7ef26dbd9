CREATE FUNCTION sqm_dfe(errors float8[], unit_latencies float8[], bound float8,
    volume float8 DEFAULT 1, method text DEFAULT 'optimal', received float8[] DEFAULT NULL,
    seed bigint DEFAULT 0,
    OUT fractions float8[], OUT error float8, OUT latency float8, OUT within_bound boolean)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION sqm_dfe(float8[], float8[], float8, float8, text, float8[], bigint) IS
'Splits a query''s readings among stations so that it finishes soonest within its error bound. The methods paper, none, error_first, latency_first, stochastic and best_one are for comparison, and each reports its real error.';
