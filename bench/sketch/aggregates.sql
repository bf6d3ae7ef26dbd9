-- The aggregates, against sum with the same plan.
-- The peers take most of the time, so they run in only the first rounds.
CREATE TABLE workloads (position serial, workload text, source text, goal float8, rounds int, peer_rounds int,
                        simd text DEFAULT 'auto');
INSERT INTO workloads (workload, source, goal, rounds, peer_rounds) VALUES
    ('lognormal', 'lognormal', 1.15, 11, 3),
    ('lognormal, portable', 'lognormal', 1.25, 7, 0),
    ('sorted', 'sorted', 1.5, 5, 0),
    ('reversed', 'reversed', 1.5, 5, 0),
    ('drifting', 'drifting', 1.5, 5, 0),
    ('1,000 groups', 'lognormal GROUP BY few', 1.2, 7, 1),
    ('groups of 10', 'lognormal GROUP BY many', 1.3, 5, 2);
UPDATE workloads SET simd = 'portable' WHERE workload ~ 'portable';

CREATE FUNCTION contestant(workload workloads, name text, call text) RETURNS text[] LANGUAGE sql
RETURN ARRAY[workload.workload || ' ' || name,
             format('SELECT count(a) FROM (SELECT %s AS a FROM %s) groups', call, workload.source)];

-- The median of the ratios within each round, since a machine's speed drifts between rounds.
CREATE FUNCTION ratio(dividend text, divisor text) RETURNS float8 LANGUAGE sql
RETURN (WITH timed AS (SELECT *, row_number() OVER (PARTITION BY label ORDER BY ctid) AS round
                       FROM bench.timings)
        SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a.ms / b.ms)
        FROM timed a JOIN timed b USING (round) WHERE a.label = dividend AND b.label = divisor);

CREATE FUNCTION times_sum(workload text, name text) RETURNS float8 LANGUAGE sql
RETURN ratio(workload || ' ' || name, workload || ' sum');

DO $$
DECLARE
    w workloads;
    contestants text[];
BEGIN
    FOR w IN SELECT * FROM workloads ORDER BY position LOOP
        PERFORM set_config('sqm.simd', w.simd, true);
        FOR round IN 1..w.rounds LOOP
            contestants := ARRAY[contestant(w, 'sum', 'sum(x)'),
                                 contestant(w, 'sqm', 'sqm_quantile(x, 0.5)')];
            IF round <= w.peer_rounds THEN
                contestants := contestants || ARRAY[
                    contestant(w, 'tdigest 100', 'tdigest_percentile(x, 100, 0.5)'),
                    contestant(w, 'tdigest 200', 'tdigest_percentile(x, 200, 0.5)'),
                    contestant(w, 'exact', 'percentile_disc(0.5) WITHIN GROUP (ORDER BY x)')];
            END IF;
            CALL bench.race(contestants, 1);
        END LOOP;
        CALL bench.target('sqm_quantile / sum, ' || w.workload, times_sum(w.workload, 'sqm'),
                          '<=', w.goal);
    END LOOP;
END $$;
CALL bench.target('sqm_quantile / tdigest 100, groups of 10',
                  ratio('groups of 10 sqm', 'groups of 10 tdigest 100'), '<=', 1);

-- The backend's processor time would leave out the workers', so these go by the clock.
INSERT INTO workloads (workload, source, goal) VALUES ('2 workers', 'lognormal', 1.2);
DO $$
DECLARE
    w workloads := (SELECT workloads FROM workloads WHERE workload = '2 workers');
    entrant text[];
    plan text;
    started timestamptz;
BEGIN
    SET LOCAL max_parallel_workers_per_gather = 2;
    FOR round IN 0..11 LOOP
        FOREACH entrant SLICE 1 IN ARRAY
            ARRAY[contestant(w, 'sum', 'sum(x)'), contestant(w, 'sqm', 'sqm_quantile(x, 0.5)')]
        LOOP
            IF round = 0 THEN
                EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || entrant[2] INTO plan;
                ASSERT plan ~ '"Workers Launched": 2' AND plan ~ '"Partial"', plan;
                CONTINUE;
            END IF;
            started := clock_timestamp();
            EXECUTE entrant[2];
            INSERT INTO bench.timings VALUES (entrant[1], 1000 * extract(epoch FROM clock_timestamp() - started));
        END LOOP;
    END LOOP;
    CALL bench.target('sqm_quantile / sum, ' || w.workload, times_sum(w.workload, 'sqm'), '<=', w.goal);
END $$;

SELECT workload, round(bench.ms(workload || ' sum')) AS "sum, ms",
       round(times_sum(workload, 'sqm')::numeric, 2) AS "sqm / sum",
       round(times_sum(workload, 'tdigest 100')::numeric, 2) AS "tdigest 100 / sum",
       round(times_sum(workload, 'tdigest 200')::numeric, 2) AS "tdigest 200 / sum",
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
                      ['whole', 'SELECT sqm_quantile(x, 0.5) FROM lognormal']], 11);
CALL bench.target('ten times the rows: time', ratio('whole', 'tenth'), '<=', 11);
CALL bench.target('ten times the rows: memory', :bytes_whole::float8 / :bytes_tenth, '<=', 1.5);
