-- requires: edge/allocation/model.sql
CREATE TYPE sqm_edge_node AS (node text, relevance float8, load float8, speed float8);
COMMENT ON TYPE sqm_edge_node IS
    'A candidate for sqm_allocate: its name, the relevance of its data and its load, each from 0 to 1, and its speed in queries a second.';

CREATE FUNCTION sqm_allocation_score(complexity float8, deadline float8, relevance float8,
    load float8, speed float8, model sqm_allocation_model DEFAULT NULL,
    OUT score float8, OUT low float8, OUT high float8)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION sqm_allocation_score IS
    'Scores a node for a query from 0 to 1, with the interval that the fuzzy sets'' uncertainty puts around the score. The deadline is in seconds, and a NULL model is the built-in one.';

CREATE FUNCTION sqm_allocate(complexity float8, deadline float8, nodes sqm_edge_node[],
    k int DEFAULT 1, model sqm_allocation_model DEFAULT NULL)
RETURNS TABLE (node text, score float8)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100 ROWS 1;
COMMENT ON FUNCTION sqm_allocate IS
    'Returns the k best nodes for a query, best first. Equal scores go by least load, most relevance, most speed and then name.';
