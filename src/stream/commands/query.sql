-- requires: api/sketch/type.sql

CREATE TYPE sqm_answer AS (
    period tstzrange, phi float8, value float8, low float8, high float8, readings bigint,
    error float8, confidence float8, within_bound bool, missing_nodes text[]
);
COMMENT ON TYPE sqm_answer IS
    'One quantile of a region over a period. The true quantile lies between low and high, and the '
    'rank error of value is at most error.';

CREATE FUNCTION sqm_query(
    stream text, region geometry, during tstzrange, phis float8[] DEFAULT '{0.5,0.95,0.99}',
    bound float8 DEFAULT NULL, label text DEFAULT NULL, deadline interval DEFAULT NULL)
RETURNS SETOF sqm_answer LANGUAGE c STABLE ROWS 3 COST 10000 AS 'MODULE_PATHNAME', 'sqm_query';
COMMENT ON FUNCTION sqm_query IS
    'The quantiles of a stream in a region over a period; a NULL region or label means all. Where '
    'there is no detail, it reads as much of the border from the source as the bound needs and the '
    'deadline allows.';

CREATE FUNCTION sqm_region_sketch(
    stream text, region geometry, during tstzrange, bound float8 DEFAULT NULL,
    label text DEFAULT NULL, deadline interval DEFAULT NULL)
RETURNS sqm_sketch LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_region_sketch';
COMMENT ON FUNCTION sqm_region_sketch IS
    'The sketch of a stream in a region over a period, from which sqm_query answers. It is NULL if '
    'there are no readings.';

CREATE FUNCTION sqm_cells_sketch(
    stream text, cells bigint[], during tstzrange, label text DEFAULT NULL)
RETURNS sqm_sketch LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_cells_sketch';
COMMENT ON FUNCTION sqm_cells_sketch IS
    'The sketch of a stream in whole cells, named as by sqm_cell, over a period. It is NULL if there '
    'are no readings.';

CREATE FUNCTION sqm_heatmap(
    stream text, during tstzrange, phi float8 DEFAULT 0.5, region geometry DEFAULT NULL,
    label text DEFAULT NULL)
RETURNS TABLE (cell bigint, geom geometry, value float8, readings bigint, error float8)
LANGUAGE c STABLE COST 10000 AS 'MODULE_PATHNAME', 'sqm_heatmap';
COMMENT ON FUNCTION sqm_heatmap IS
    'One quantile for each whole cell that has readings and that the region touches, with the '
    'cell''s polygon in the stream''s SRID. A NULL region is everywhere.';
