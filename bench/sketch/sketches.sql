-- Stored sketches: their size, merging them, and building one from an array.
CREATE UNLOGGED TABLE parts AS
SELECT row_number() OVER () - 1 AS id, sqm_agg(x) AS sketch, tdigest(x, 100) AS digest,
       tdigest(x, 200) AS digest_200
FROM lognormal GROUP BY many % (:rows / 1000);
CREATE UNLOGGED TABLE sketches AS SELECT sketch FROM parts;
CREATE UNLOGGED TABLE digests AS SELECT digest FROM parts;
CREATE UNLOGGED TABLE digests_200 AS SELECT digest_200 AS digest FROM parts;
CREATE UNLOGGED TABLE tiny AS SELECT sqm_agg(x) AS sketch FROM tenth GROUP BY many % 100000;
VACUUM (FREEZE, ANALYZE) sketches, digests, digests_200, tiny;

CALL bench.race(ARRAY[
    ['sqm_merge', 'SELECT sqm_quantile(sqm_merge(sketch), 0.5) FROM sketches'],
    ['tdigest 100 merge', 'SELECT tdigest_percentile(digest, 0.5) FROM digests'],
    ['tdigest 200 merge', 'SELECT tdigest_percentile(digest, 0.5) FROM digests_200'],
    ['sqm_merge, 100,000 small', 'SELECT sqm_quantile(sqm_merge(sketch), 0.5) FROM tiny']], 9);
CALL bench.target('merge: sqm / tdigest 100', ratio('sqm_merge', 'tdigest 100 merge'), '<=', 1.5);

CREATE TABLE sizes AS
SELECT readings, goal, size.*
FROM (VALUES (10, 120), (1000, 1900), (1000000, 2500)) wanted (readings, goal),
     LATERAL (SELECT pg_column_size(sqm_agg(x)) AS sqm, pg_column_size(tdigest(x, 100)) AS tdigest_100,
                     pg_column_size(tdigest(x, 200)) AS tdigest_200
              FROM (TABLE lognormal LIMIT readings) first) size;
SELECT readings, sqm AS "sqm, bytes", tdigest_100 AS "tdigest 100, bytes", tdigest_200 AS "tdigest 200, bytes"
FROM sizes;

DO $$
DECLARE
    size sizes;
    part sqm_sketch;
    chain sqm_sketch;
    level sqm_sketch[] := ARRAY(SELECT sketch FROM parts ORDER BY id);
BEGIN
    FOR size IN TABLE sizes LOOP
        CALL bench.target(format('stored bytes at %s values', size.readings), size.sqm, '<=', size.goal);
    END LOOP;

    FOREACH part IN ARRAY level LOOP
        chain := chain || part;
    END LOOP;
    CALL bench.target('stored bytes after a chain of merges', pg_column_size(chain), '<=', 65536);

    WHILE cardinality(level) > 1 LOOP
        level := ARRAY(SELECT level[n] || level[n + 1] FROM generate_series(1, cardinality(level), 2) n);
    END LOOP;
    CALL bench.target('stored bytes after a tree of merges', pg_column_size(level[1]), '<=', 65536);
END $$;

-- The array is a variable, so that neither side pays for fetching it.
DO $$
DECLARE
    readings float8[] := ARRAY(SELECT x FROM lognormal LIMIT 1000000);
    started float8;
    path text;
BEGIN
    FOR round IN 1..9 LOOP
        started := bench.cpu_ms();
        PERFORM bench.qsort(readings);
        INSERT INTO bench.timings VALUES ('qsort', bench.cpu_ms() - started);
        FOREACH path IN ARRAY '{portable, avx2, avx512, auto}'::text[] LOOP
            BEGIN
                PERFORM set_config('sqm.simd', path, true);
            EXCEPTION WHEN invalid_parameter_value THEN
                CONTINUE;
            END;
            started := bench.cpu_ms();
            PERFORM sqm_from_array(readings) IS NULL;
            INSERT INTO bench.timings VALUES ('sqm_from_array, ' || path, bench.cpu_ms() - started);
        END LOOP;
    END LOOP;
END $$;
CALL bench.target('qsort / sqm_from_array', ratio('qsort', 'sqm_from_array, auto'), '>=', 4);

SELECT label, round(bench.ms(label)::numeric, 1) AS ms
FROM bench.timings WHERE label ~ 'merge|array|qsort' GROUP BY label ORDER BY label;
