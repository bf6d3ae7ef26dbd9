-- requires: stream/catalog/tables.sql

CREATE FUNCTION _sqm_stream_is_visible(id bigint) RETURNS bool
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_stream_is_visible';
COMMENT ON FUNCTION _sqm_stream_is_visible IS 'Internal: whether the caller owns or may read a stream.';

CREATE FUNCTION _sqm_stream_details(
    id bigint, OUT value_column name, OUT time_column name, OUT geom_column name, OUT x_column name,
    OUT y_column name, OUT label_column name, OUT filter text, OUT sealed_before timestamptz,
    OUT coarsened_before timestamptz, OUT expired_before timestamptz)
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_stream_details';
COMMENT ON FUNCTION _sqm_stream_details IS 'Internal: a visible stream''s columns, filter and horizons.';

CREATE FUNCTION _sqm_stream_fields(id bigint, of_measures bool) RETURNS text[]
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_stream_fields';
COMMENT ON FUNCTION _sqm_stream_fields IS 'Internal: the names of a visible stream''s measures or dimensions.';

CREATE FUNCTION _sqm_detail_since(id bigint) RETURNS timestamptz
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_detail_since';
COMMENT ON FUNCTION _sqm_detail_since IS 'Internal: from when a visible stream has detail.';

CREATE FUNCTION _sqm_shards_total(id bigint, subject text) RETURNS bigint
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'sqm_shards_total';
COMMENT ON FUNCTION _sqm_shards_total IS 'Internal: what the shards of a visible stream add to a column of sqm_streams.';

CREATE VIEW sqm_streams WITH (security_barrier) AS
SELECT s.name COLLATE "default" AS name, s.cell_size, s.unit_window, s.source::oid::regclass AS source,
       d.value_column, d.geom_column, d.time_column, d.label_column, d.x_column, d.y_column,
       s.timezone, d.filter, s.epsilon, s.srid, s.seal_after, s.coarsen_after, s.coarsen_to,
       s.retention, (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = s.anchor::oid) AS owner,
       d.sealed_before, d.coarsened_before, d.expired_before,
       s.skipped + (SELECT coalesce(sum(skipped), 0)::bigint FROM _sqm_pending WHERE stream = ANY (stores))
           + _sqm_shards_total(s.id, 'skipped') AS skipped,
       (SELECT count(*) FROM _sqm_pending WHERE stream = ANY (stores)) + _sqm_shards_total(s.id, 'pending') AS pending,
       (SELECT count(*) FROM (SELECT DISTINCT first_window, end_window, unnest(coalesce(cells, '{NULL}'))
                              FROM _sqm_marks WHERE stream = coalesce(s.store, s.id)) invalidated)
           + _sqm_shards_total(s.id, 'dirty') AS dirty,
       -- About 120 bytes for each row's other columns, header and index entry.
       (SELECT coalesce(sum(octet_length(pack) + 120), 0)
        FROM (SELECT pack FROM _sqm_blocks WHERE stream = ANY (stores)
              UNION ALL SELECT pack FROM _sqm_pending WHERE stream = ANY (stores)
              UNION ALL SELECT places FROM _sqm_places WHERE stream = ANY (stores)) packs)
           + _sqm_shards_total(s.id, 'bytes') AS bytes,
       s.maintained_at, s.detail_for, _sqm_detail_since(s.id) AS detail_since,
       (SELECT coalesce(sum(octet_length(chunk) + 150), 0) FROM _sqm_detail WHERE stream = ANY (stores))
           + _sqm_shards_total(s.id, 'detail_bytes') AS detail_bytes,
       _sqm_stream_fields(s.id, true)::name[] AS measures, _sqm_stream_fields(s.id, false)::name[] AS dimensions
FROM _sqm_streams s, _sqm_stream_details(s.id) d,
     array_append(ARRAY(SELECT store FROM _sqm_shapes WHERE stream = s.id), coalesce(s.store, s.id)) stores
WHERE s.id % 2 = 1 AND _sqm_stream_is_visible(s.id);
COMMENT ON VIEW sqm_streams IS
    'The streams that the caller owns or may read, with their settings and state. Awaiting '
    'maintenance are the batches in pending, and the changed cells and windows in dirty.';

CREATE VIEW sqm_monitors WITH (security_barrier) AS
SELECT m.name COLLATE "default" AS name, s.name COLLATE "default" AS stream, m.region, m.span, m.phis,
       m.bound, m.label, m.view::oid::regclass AS view,
       (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = m.view::oid) AS owner
FROM _sqm_monitors m JOIN _sqm_streams s ON s.id = m.stream
WHERE has_table_privilege(m.view::oid, 'SELECT') OR _sqm_stream_is_visible(s.id);
COMMENT ON VIEW sqm_monitors IS 'The monitors whose view or stream the caller may read, with their settings.';

GRANT SELECT ON sqm_streams, sqm_monitors TO PUBLIC;
