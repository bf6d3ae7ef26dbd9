-- requires: edge/sampling/latency_model.sql

CREATE FUNCTION sqm_sample_size(
    deadline interval, arrivals bigint, last_count bigint, processing interval,
    communication interval DEFAULT '0', past interval DEFAULT '0', next interval DEFAULT '0',
    max_drop float8 DEFAULT 0.5, model sqm_latency_model DEFAULT NULL,
    features float8[] DEFAULT NULL, headroom float8 DEFAULT 0,
    OUT keep bigint, OUT predicted interval, OUT meets_deadline bool
)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION sqm_sample_size IS
'How many of the arrivals to keep to meet the deadline, given what last_count readings took to process and communicate. It never drops more than max_drop, and says if that is too little.';

CREATE FUNCTION sqm_learn_sample_size(
    deadline interval, arrivals bigint, earlier_arrivals bigint[], earlier_kept bigint[],
    earlier_latencies interval[], past interval DEFAULT '0', max_drop float8 DEFAULT 0.5,
    OUT keep bigint, OUT predicted interval, OUT meets_deadline bool
)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION sqm_learn_sample_size IS
'How many of the arrivals to keep to meet the deadline, learned from what earlier windows brought, kept and took, oldest first. It finds its own safety margin.';
