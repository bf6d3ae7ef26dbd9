CREATE FUNCTION _sqm_key_counts(stream text)
RETURNS TABLE (label text, cell bigint, period tstzrange, sketched bigint, source bigint,
               has_checksum boolean, checksum bigint, lowest bigint, highest bigint,
               total float8, magnitude float8)
LANGUAGE c STABLE COST 100000 AS 'MODULE_PATHNAME', 'sqm_key_counts';
COMMENT ON FUNCTION _sqm_key_counts IS
    'Internal: counts and checksums of readings in the sketches and in the source, whose checksums '
    'and totals are negated. A key may have several rows.';

CREATE FUNCTION sqm_verify(stream text)
RETURNS TABLE (label text, cell bigint, period tstzrange, sketched bigint, source bigint)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT k.label, k.cell, k.period, sum(k.sketched)::bigint, sum(k.source)::bigint
    FROM _sqm_key_counts(stream) k
    GROUP BY k.period, k.cell, k.label
    HAVING sum(k.sketched) <> sum(k.source)
        OR CASE WHEN bool_and(k.has_checksum) THEN sum(k.checksum) % 18446744073709551616 <> 0
           -- Version 0.1.0 stored no checksums. Totals may differ by 2^-50 a reading, for rounding.
           ELSE min(k.lowest) FILTER (WHERE k.source = 0) <> min(k.lowest) FILTER (WHERE k.source > 0)
             OR max(k.highest) FILTER (WHERE k.source = 0) <> max(k.highest) FILTER (WHERE k.source > 0)
             OR abs(sum(k.total)) * 1125899906842624 > sum(k.magnitude) * sum(k.source)::float8
           END
    ORDER BY k.period, k.cell, k.label;
END;
COMMENT ON FUNCTION sqm_verify IS
    'Each unsealed label, cell and window whose sketches and source differ, in count or in a checksum '
    'of the values. There are none unless writes went past the stream''s triggers; sqm_rebuild then '
    'repairs them.';
