CREATE TYPE sqm_ebd_cell AS (id bigint, volume float8, errors float8[], unit_latencies float8[]);
COMMENT ON TYPE sqm_ebd_cell IS
'A cell to plan: the readings expected in it, and the sketch error and time per reading of each station that reaches it.';

CREATE TYPE sqm_ebd_query AS (id bigint, bound float8, cells bigint[]);
COMMENT ON TYPE sqm_ebd_query IS
'A query to plan for: the error that it accepts, and the ids of the cells that it merges.';

CREATE FUNCTION sqm_ebd(cells sqm_ebd_cell[], queries sqm_ebd_query[],
    objective text DEFAULT 'min_max', method text DEFAULT 'optimal', lambda float8 DEFAULT 1.1,
    max_iterations int DEFAULT NULL)
RETURNS TABLE (cell bigint, bound float8, error float8, latency float8, fractions float8[])
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000 ROWS 100;
COMMENT ON FUNCTION sqm_ebd(sqm_ebd_cell[], sqm_ebd_query[], text, text, float8, int) IS
'Gives each cell an error bound and a split among its stations, so that every query keeps its bound and the slowest (min_max) or the mean (min_avg) finishes soonest. The methods relaxation and no_relaxation are for comparison.';
