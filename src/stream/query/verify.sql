CREATE FUNCTION _sqm_key_counts(stream text)
RETURNS TABLE (label text, cell bigint, period tstzrange, sketched bigint, source bigint)
LANGUAGE c STABLE COST 100000 AS 'MODULE_PATHNAME', 'sqm_key_counts';
COMMENT ON FUNCTION _sqm_key_counts IS
    'Internal: counts of readings in the sketches and in the source. A key may have several rows.';

CREATE FUNCTION sqm_verify(stream text)
RETURNS TABLE (label text, cell bigint, period tstzrange, sketched bigint, source bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT k.label, k.cell, k.period, sum(k.sketched)::bigint, sum(k.source)::bigint
    FROM _sqm_key_counts(stream) k
    GROUP BY k.period, k.cell, k.label
    HAVING sum(k.sketched) <> sum(k.source)
    ORDER BY k.period, k.cell, k.label;
END;
COMMENT ON FUNCTION sqm_verify IS
    'Each unsealed label, cell and window whose sketches and source differ in count. There are none '
    'unless writes went past the stream''s triggers; sqm_rebuild then mends them.';
