-- requires: api/sketch/type.sql

CREATE FUNCTION sqm_quantile(sketch sqm_sketch, phi float8)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantile';
COMMENT ON FUNCTION sqm_quantile(sqm_sketch, float8) IS
'The phi-quantile of the readings in a sketch, for phi from 0 to 1. It is always one of the readings, and sqm_error bounds how far off its rank is.';

CREATE FUNCTION sqm_quantiles(sketch sqm_sketch, phis float8[])
RETURNS float8[] LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantiles';
COMMENT ON FUNCTION sqm_quantiles(sqm_sketch, float8[]) IS
'Several quantiles of the readings in a sketch, in the order of phis.';

CREATE FUNCTION sqm_quantile_bounds(sketch sqm_sketch, phi float8, confidence float8 DEFAULT 0.99,
    OUT low float8, OUT high float8)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_quantile_bounds';
COMMENT ON FUNCTION sqm_quantile_bounds(sqm_sketch, float8, float8) IS
'Two values between which the true phi-quantile lies. The confidence matters only after sampling.';

CREATE FUNCTION sqm_rank(sketch sqm_sketch, value float8)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_rank';
COMMENT ON FUNCTION sqm_rank(sqm_sketch, float8) IS
'The estimated fraction of the readings that are at or below a value.';

CREATE FUNCTION sqm_rank_bounds(sketch sqm_sketch, value float8, confidence float8 DEFAULT 0.99,
    OUT low float8, OUT high float8)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_rank_bounds';
COMMENT ON FUNCTION sqm_rank_bounds(sqm_sketch, float8, float8) IS
'Two fractions between which the true fraction of readings at or below a value lies. The confidence matters only after sampling.';

CREATE FUNCTION sqm_error(sketch sqm_sketch, phi float8 DEFAULT NULL, confidence float8 DEFAULT 0.99)
RETURNS float8 LANGUAGE c IMMUTABLE PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_error';
COMMENT ON FUNCTION sqm_error(sqm_sketch, float8, float8) IS
'The proved rank error of the phi-quantile, as a fraction of the readings; with no phi, the worst over all quantiles. The confidence matters only after sampling.';

CREATE FUNCTION sqm_count(sketch sqm_sketch)
RETURNS bigint LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_count';
COMMENT ON FUNCTION sqm_count(sqm_sketch) IS
'The number of readings that a sketch stands for, with their weights and with any that sampling passed over.';

CREATE FUNCTION sqm_count_bounds(sketch sqm_sketch, OUT low bigint, OUT high bigint)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_count_bounds';
COMMENT ON FUNCTION sqm_count_bounds(sqm_sketch) IS
'Two numbers between which the true count of readings lies. Where nothing bounds it, as when a node is missing, high is the largest bigint.';

CREATE FUNCTION sqm_min(sketch sqm_sketch)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_min';
COMMENT ON FUNCTION sqm_min(sqm_sketch) IS
'The least reading in a sketch. After sampling it is the least of the sample.';

CREATE FUNCTION sqm_max(sketch sqm_sketch)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_max';
COMMENT ON FUNCTION sqm_max(sqm_sketch) IS
'The greatest reading in a sketch, where NaN is greater than any other value. After sampling it is the greatest of the sample.';

CREATE FUNCTION sqm_mean(sketch sqm_sketch)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_mean';
COMMENT ON FUNCTION sqm_mean(sqm_sketch) IS
'The mean of the readings in a sketch. It comes from their running sum, so epsilon does not affect it.';

CREATE FUNCTION sqm_trimmed_mean(sketch sqm_sketch, low float8, high float8)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_trimmed_mean';
COMMENT ON FUNCTION sqm_trimmed_mean(sqm_sketch, float8, float8) IS
'The estimated mean of the readings between two quantiles, such as 0.1 and 0.9.';

CREATE FUNCTION sqm_epsilon(sketch sqm_sketch)
RETURNS float8 LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_epsilon';
COMMENT ON FUNCTION sqm_epsilon(sqm_sketch) IS
'The epsilon that a sketch promises. After a merge it is the largest of the parts.';

CREATE FUNCTION sqm_inspect(sketch sqm_sketch)
RETURNS jsonb LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'sqm_inspect';
COMMENT ON FUNCTION sqm_inspect(sqm_sketch) IS
'What a sketch holds: its format''s version, epsilon, count and entries, and the losses that widen its error, which are extra, missing and variance. If some of the extra readings are doubtful ones, whose values are kept apart, doubtful is their number.';
