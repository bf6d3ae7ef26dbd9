-- Sealing ten hours at a time, beside the plainest scan of the same rows.
CREATE FUNCTION rows_read() RETURNS bigint LANGUAGE sql
RETURN (SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'large');

DO $$
DECLARE
    during tstzrange;
    read_before bigint;
    read_by_seals bigint := 0;
    sealed bigint := count(*) FROM large WHERE ts < upper(hours(0, 50));
BEGIN
    FOR round IN 1..5 LOOP
        during := hours(10 * round - 10, 10 * round);
        CALL bench.race(ARRAY[['scan 10', format('SELECT count(geom), sum(value) FROM large
                                                  WHERE ts >= %L AND ts < %L', lower(during), upper(during))]], 1);
        read_before := rows_read();
        CALL bench.race(ARRAY[['seal 10', format($seal$SELECT sqm_seal('large', %L)$seal$, upper(during))]], 1);
        read_by_seals := read_by_seals + rows_read() - read_before;
        COMMIT;
    END LOOP;
    -- Rounded, since the planner reads a few rows to find the ends of an index.
    CALL bench.target('rows that a seal reads / rows that it seals',
                      round(read_by_seals::numeric / sealed, 2), '<=', 1);
END $$;
INSERT INTO comparisons VALUES ('seal 10', 'scan 10');
