-- The 95th percentile of all readings by each dimension, from the stream and exactly.

SET max_parallel_workers_per_gather = 0;

SELECT cardinality(dimensions) > 0 AS has_dimensions FROM sqm_streams \gset
\if :has_dimensions
\else
    \echo 'Further columns of the file, such as a route, would be dimensions to group by.'
    \quit
\endif

CREATE TEMP TABLE groups (place int, dimension name, label text, readings bigint, p95 float8, exact float8, holds bool);
CREATE TEMP TABLE timings (place int, dimension name, from_stream interval, exactly interval);

DO $$
DECLARE
    dimension name;
    place int := 0;
    start timestamptz;
    middle timestamptz;
BEGIN
    FOREACH dimension IN ARRAY (SELECT dimensions FROM sqm_streams) LOOP
        place := place + 1;
        start := clock_timestamp();
        CREATE TEMP TABLE answered AS
        SELECT coalesce(key ->> dimension, '') AS label, a.*
        FROM sqm_sketches('demo', group_by => ARRAY[dimension]), sqm_answers(sketch, '{0.95}') a;
        middle := clock_timestamp();
        EXECUTE format($query$
            CREATE TEMP TABLE sorted AS
            SELECT coalesce(%I, '') AS label, count(*), percentile_disc(0.95) WITHIN GROUP (ORDER BY value) AS exact
            FROM readings GROUP BY 1
            $query$, dimension);
        INSERT INTO timings VALUES (place, dimension, middle - start, clock_timestamp() - middle);
        INSERT INTO groups
        SELECT place, dimension, label, readings, value, exact,
               (readings = count AND exact BETWEEN low AND high) IS TRUE
        FROM answered FULL JOIN sorted USING (label);
        DROP TABLE answered, sorted;
    END LOOP;
END $$;

\echo 'It also groups by any dimension. These are the largest groups of each:'
SELECT dimension, coalesce(nullif(left(label, 40), ''), '(empty)') AS label, readings, p95, exact,
       CASE WHEN holds THEN 'yes' ELSE 'NO' END AS "bounds hold"
FROM (SELECT *, row_number() OVER (PARTITION BY place ORDER BY readings DESC, label) AS rank FROM groups) ranked
WHERE rank <= 5 ORDER BY place, rank;

\pset format unaligned
\pset tuples_only
SELECT format('By %s: %s groups, and the bounds %s. Time: %s ms from the stream, %s ms exactly.', dimension, count(*),
              CASE WHEN bool_and(holds) THEN 'hold in all' ELSE 'FAIL in some' END,
              round(1000 * extract(epoch FROM from_stream), 1), round(1000 * extract(epoch FROM exactly), 1))
FROM timings JOIN groups USING (place, dimension) GROUP BY place, dimension, from_stream, exactly ORDER BY place;

-- "Local" and "local." may be one label typed twice, or two. Only the file's owner knows.
SELECT DISTINCT ON (place) format('"%s" and "%s" look alike, and are two groups of %s. If they are one, spell them the same.',
                                  left(min(label), 40), left(max(label), 40), dimension)
FROM groups GROUP BY place, dimension, lower(rtrim(normalize(label, NFKC), '.')) HAVING count(*) > 1
ORDER BY place, min(label);
