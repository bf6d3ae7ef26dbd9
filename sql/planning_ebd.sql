-- Error bound determination, against an LP solver's answers and plans worked out in the comments.
CREATE TABLE cases (cells sqm_ebd_cell[], queries sqm_ebd_query[],
                    optimal_max_latency float8, optimal_avg_latency float8);
\set ECHO none
\set vectors `cat test/vectors/ebd.json`
INSERT INTO cases SELECT * FROM json_populate_recordset(NULL::cases, :'vectors');
\set ECHO all

-- What a plan really gives its queries, from its fractions alone.
CREATE FUNCTION judge(cells sqm_ebd_cell[], queries sqm_ebd_query[], objective text, method text,
                      OUT latency float8, OUT sound bool, OUT truthful bool)
LANGUAGE sql AS $$
    WITH plan AS MATERIALIZED (
        SELECT c.id, c.volume, real.*,
               0 <= ALL (p.fractions) AND abs(real.total - 1) < 1e-14
               AND abs(p.error - real.error) < 1e-15 AND p.error <= p.bound
               AND abs(p.latency / real.latency - 1) < 1e-14
               AND abs(p.latency / alone.latency - 1) < 1e-9 AS truthful
        FROM sqm_ebd(cells, queries, objective, method) p
        JOIN unnest(cells) c ON c.id = p.cell,
        sqm_dfe(c.errors, c.unit_latencies, p.bound, c.volume) alone,
        LATERAL (SELECT sum(f) AS total, sum(f * e) AS error, max(f * l * c.volume) AS latency
                 FROM unnest(p.fractions, c.errors, c.unit_latencies) s(f, e, l)) real)
    SELECT CASE objective WHEN 'min_max' THEN max(latency) ELSE avg(latency) END,
           bool_and(error <= bound), (SELECT bool_and(truthful) FROM plan)
    FROM unnest(queries) q,
         LATERAL (SELECT max(latency) AS latency, sum(volume * error) / sum(volume) AS error
                  FROM plan WHERE id = ANY (q.cells)) real
$$;

SELECT objective, method, count(*) AS cases, bool_and(sound) AS sound, bool_and(truthful) AS truthful,
       bool_and(ratio > 1 - 1e-8) AS none_below_optimum, bool_and(ratio < 1 + 1e-8) AS all_optimal
FROM cases, unnest('{min_max, min_avg}'::text[]) objective,
     unnest('{optimal, relaxation, no_relaxation}'::text[]) method,
     judge(cells, queries, objective, method),
     LATERAL (SELECT latency / CASE objective WHEN 'min_max' THEN optimal_max_latency
                                              ELSE optimal_avg_latency END AS ratio) r
GROUP BY objective, method ORDER BY objective, method;

-- In each cell below, the error is 0.01 at a latency of 100, and falls 0.0004 a unit from 0.03 at 50.
-- Query 1 lets the errors of cells 1 and 2 sum to 0.04. Queries 2 and 3 want cell 2 soon.
-- Cell 3 is empty, and no query needs cell 4.
CREATE FUNCTION plan(objective text, method text, lambda float8 = 1.1, max_iterations int = NULL)
RETURNS TABLE (errors numeric[], latencies numeric[]) LANGUAGE sql AS $$
    SELECT array_agg(round(error::numeric, 4)), array_agg(round(latency::numeric, 2))
    FROM sqm_ebd(ARRAY(SELECT (id, 100 * (id <> 3)::int, '{0.01, 0.05}', '{1, 1}')::sqm_ebd_cell
                       FROM generate_series(1, 4) id),
                 ARRAY[(1, 0.02, '{1, 2, 3}'), (2, 0.05, '{2}'), (3, 0.05, '{2}')]::sqm_ebd_query[],
                 objective, method, lambda, max_iterations)
$$;
-- Min-Max shares the error evenly, and Min-Avg gives it all to cell 2.
SELECT * FROM plan('min_max', 'optimal');
SELECT * FROM plan('min_avg', 'optimal');
-- Relaxation takes turns at multiplying a bound by lambda, and the last step is cut short.
SELECT max_iterations, plan.* FROM generate_series(0, 4) max_iterations,
                                   plan('min_max', 'relaxation', 1.5, max_iterations);
SELECT max_iterations, plan.* FROM generate_series(1, 3) max_iterations,
                                   plan('min_avg', 'relaxation', 1.5, max_iterations);
-- Without it, the first bottleneck takes everything.
SELECT * FROM plan('min_max', 'no_relaxation');

CREATE FUNCTION cell(id bigint = 7, volume float8 = 10, errors float8[] = '{0.01, 0.05}',
                     unit_latencies float8[] = '{1, 1}')
RETURNS sqm_ebd_cell[] LANGUAGE sql RETURN ARRAY[(id, volume, errors, unit_latencies)::sqm_ebd_cell];
CREATE FUNCTION query(id bigint = 3, bound float8 = 0.02, cells bigint[] = '{7}')
RETURNS sqm_ebd_query[] LANGUAGE sql RETURN ARRAY[(id, bound, cells)::sqm_ebd_query];

-- A query of empty cells meets any bound, and the least bound that an error names is accepted.
SELECT * FROM sqm_ebd(cell(volume => 0), query(bound => 0), 'min_avg');
SELECT * FROM sqm_ebd(cell() || cell(8, 20, '{0.03}', '{1}'), query(cells => '{7, 8}'));
SELECT * FROM sqm_ebd(cell() || cell(8, 20, '{0.03}', '{1}'),
                      query(3, 0.02333333333333333, '{7, 8}'), 'min_avg');

-- A relaxation that would never end can be cancelled.
SET statement_timeout = '100ms';
SELECT * FROM sqm_ebd(cell(), query(), method => 'relaxation', lambda => 1 + 1e-15);
RESET statement_timeout;

-- Bad input.
SELECT sqm_ebd(NULL, query());
SELECT sqm_ebd('{}', query());
SELECT sqm_ebd(cell(), '{}');
SELECT sqm_ebd(cell() || NULL::sqm_ebd_cell, query());
SELECT sqm_ebd(cell(NULL), query());
SELECT sqm_ebd(cell() || cell(), query());
SELECT sqm_ebd(cell(volume => NULL), query());
SELECT sqm_ebd(cell(volume => -1), query());
SELECT sqm_ebd(cell(volume => 'Infinity'), query());
SELECT sqm_ebd(cell(errors => NULL), query());
SELECT sqm_ebd(cell(errors => '{}'), query());
SELECT sqm_ebd(cell(errors => '{0.01, NaN}'), query());
SELECT sqm_ebd(cell(errors => '{0.01}'), query());
SELECT sqm_ebd(cell(unit_latencies => '{1, NULL}'), query());
SELECT sqm_ebd(cell(), query() || query());
SELECT sqm_ebd(cell(), query(bound => -0.1));
SELECT sqm_ebd(cell(), query(cells => '{}'));
SELECT sqm_ebd(cell(), query(cells => '{7, 8}'));
SELECT sqm_ebd(cell(), query(cells => '{7, 7}'));
SELECT sqm_ebd(cell(), query(), 'min_sum');
SELECT sqm_ebd(cell(), query(), method => 'paper');
SELECT sqm_ebd(cell(), query(), lambda => 1);
SELECT sqm_ebd(cell(), query(), lambda => 'NaN');
SELECT sqm_ebd(cell(), query(), max_iterations => -1);
SELECT sqm_ebd(cell(), array_fill((query())[1], '{100001}'));
SELECT sqm_ebd(cell(), ARRAY(SELECT (query(id))[1] FROM generate_series(1, 1001) id), 'min_avg');
SELECT sqm_ebd(ARRAY(SELECT (cell(id))[1] FROM generate_series(1, 2001) id),
               ARRAY(SELECT (query(id, 0.02, ARRAY(SELECT generate_series(1, 2001::bigint))))[1]
                     FROM generate_series(1, 1000) id), 'min_avg');

DROP FUNCTION judge, plan, cell, query;
DROP TABLE cases;
