-- The aggregates, against sum with the same plan.
CREATE TABLE workloads (position serial, workload text, source text, goal float8, peers bool);
INSERT INTO workloads (workload, source, goal, peers) VALUES
    ('lognormal', 'lognormal', 1.25, true),
    ('sorted', 'sorted', 1.5, false),
    ('reversed', 'reversed', 1.5, false),
    ('drifting', 'drifting', 1.5, false),
    ('1,000 groups', 'lognormal GROUP BY few', 1.3, true),
    ('groups of 10', 'lognormal GROUP BY many', 1.5, true);

CREATE FUNCTION contestant(workload workloads, name text, call text) RETURNS text[] LANGUAGE sql
RETURN ARRAY[workload.workload || ' ' || name,
             format('SELECT count(a) FROM (SELECT %s AS a FROM %s) groups', call, workload.source)];

CREATE FUNCTION times_sum(workload text, name text) RETURNS float8 LANGUAGE sql
RETURN bench.ms(workload || ' ' || name) / bench.ms(workload || ' sum');

DO $$
DECLARE
    w workloads;
    contestants text[];
BEGIN
    FOR w IN SELECT * FROM workloads ORDER BY position LOOP
        FOR round IN 1..5 LOOP
            contestants := ARRAY[contestant(w, 'sum', 'sum(x)'),
                                 contestant(w, 'sqm', 'sqm_quantile(x, 0.5)')];
            -- The peers take most of the time, so they sit out two rounds.
            IF w.peers AND round % 2 = 1 THEN
                contestants := contestants || ARRAY[
                    contestant(w, 'tdigest', 'tdigest_percentile(x, 100, 0.5)'),
                    contestant(w, 'exact', 'percentile_disc(0.5) WITHIN GROUP (ORDER BY x)')];
            END IF;
            CALL bench.race(contestants, 1);
        END LOOP;
        CALL bench.target('sqm_quantile / sum, ' || w.workload, times_sum(w.workload, 'sqm'),
                          '<=', w.goal);
    END LOOP;
END $$;

SELECT workload, round(bench.ms(workload || ' sum')) AS "sum, ms",
       round(times_sum(workload, 'sqm')::numeric, 2) AS "sqm / sum",
       round(times_sum(workload, 'tdigest')::numeric, 2) AS "tdigest / sum",
       round(times_sum(workload, 'exact')::numeric, 2) AS "percentile_disc / sum"
FROM workloads ORDER BY position;

SELECT (SELECT bench.quantile_memory(x, 0.5) FROM tenth) AS tenth,
       (SELECT bench.quantile_memory(x, 0.5) FROM lognormal) AS whole
\gset bytes_

-- With hashing, all states share one memory context.
SET enable_sort = off;
SELECT (SELECT bench.quantile_memory(x, 0.5) FROM (SELECT x, row_number() OVER () % 1000 AS g
                                                    FROM tenth LIMIT 10000) r GROUP BY g LIMIT 1)
       AS thousand
\gset bytes_
RESET enable_sort;
CALL bench.target('bytes a group of 10, hash table included', :bytes_thousand / 1000.0, '<=', 400);

CALL bench.race(ARRAY[['tenth', 'SELECT sqm_quantile(x, 0.5) FROM tenth'],
                      ['whole', 'SELECT sqm_quantile(x, 0.5) FROM lognormal']]);
CALL bench.target('ten times the rows: time', bench.ms('whole') / bench.ms('tenth'), '<=', 11);
CALL bench.target('ten times the rows: memory', :bytes_whole::float8 / :bytes_tenth, '<=', 1.5);
