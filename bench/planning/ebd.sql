\set vectors `cat ../../test/vectors/ebd.json`

CREATE TABLE problems (name text, cells sqm_ebd_cell[], queries sqm_ebd_query[], pairs bigint);
ALTER TABLE problems ALTER cells SET STORAGE EXTERNAL, ALTER queries SET STORAGE EXTERNAL;
INSERT INTO problems SELECT '25 x 50', p.* FROM generate_series(1, :trials) seed, pg_temp.problem(5, 50, seed) p;
INSERT INTO problems
SELECT format('%s x %s', side * side, query_count), p.*
FROM (VALUES (10, 100), (18, 316), (32, 200), (32, 1000), (100, 1000)) sizes(side, query_count),
     pg_temp.problem(side, query_count, 1) p
WHERE side * side <= :most_cells;
UPDATE problems SET pairs = (SELECT sum(cardinality(q.cells)) FROM unnest(queries) q);

-- The objective's value, and the greatest share of its bound that a query's error takes.
CREATE FUNCTION outcome(cells sqm_ebd_cell[], queries sqm_ebd_query[], objective text, method text,
                        cap int, OUT latency float8, OUT spent float8)
LANGUAGE sql AS $$
    SELECT CASE objective WHEN 'min_max' THEN max(latency) ELSE avg(latency) END, max(spent)
    FROM (SELECT max(p.latency) AS latency, sum(c.volume * p.error) / sum(c.volume) / q.bound AS spent
          FROM unnest(queries) q, unnest(q.cells) member
          JOIN unnest(outcome.cells) c ON c.id = member
          JOIN sqm_ebd(outcome.cells, queries, objective, method, 1.1, cap) p ON p.cell = member
          GROUP BY q.id, q.bound) by_query
$$;

-- A statement that plans the problems of a size several times over.
CREATE FUNCTION planning(name text, objective text, method text, cap int, repeats int) RETURNS text
LANGUAGE sql RETURN format(
    'SELECT count(*) FROM problems, generate_series(1, %s) n,
            sqm_ebd(cells, queries, %L, %L, 1.1 + 0 * n, %L) WHERE name = %L',
    repeats, objective, method, cap, name);

CREATE TABLE contests AS
SELECT name, objective, method, cap, position, repeats, concat_ws(' ', name, objective, method, cap) AS label
FROM (VALUES ('25 x 50', 4), ('1024 x 200', 1)) sizes(name, repeats),
     unnest('{min_max, min_avg}'::text[]) objective,
     unnest('{optimal, relaxation, relaxation, no_relaxation}'::text[], '{NULL, NULL, 5, NULL}'::int[])
         WITH ORDINALITY m(method, cap, position);

-- A race for each size and objective, so that no contestant inherits the cold caches of a heavy one.
SELECT format('CALL bench.race(%L, %s)',
              array_agg(ARRAY[label, planning(name, objective, method, cap, repeats)]),
              CASE objective WHEN 'min_max' THEN 41 ELSE 5 END)
FROM contests GROUP BY name, objective \gexec

\echo 'Concurrent queries, as cells x queries'
CREATE TABLE results AS
SELECT c.*, avg(latency) AS latency, max(spent) AS spent, bench.ms(label) / repeats / count(*) AS ms
FROM contests c JOIN problems USING (name), outcome(cells, queries, objective, method, cap)
GROUP BY name, objective, method, cap, position, repeats, label;
SELECT name, objective, method, cap AS max_iterations, fixed(1000 * latency, 1) AS latency_ms,
       fixed(100 * (latency / first_value(latency) OVER peers - 1), 1) AS percent_above_optimal,
       fixed(spent, 6) AS worst_error_by_bound, fixed(ms, 3) AS planning_ms
FROM results WINDOW peers AS (PARTITION BY name, objective ORDER BY position)
ORDER BY name DESC, objective DESC, position;

CREATE TABLE ladder AS
SELECT name, pairs, greatest(1, 500000 / pairs)::int AS repeats
FROM problems WHERE name IN ('100 x 100', '324 x 316', '1024 x 1000', '10000 x 1000');
SELECT array_agg(ARRAY[name, planning(name, 'min_max', 'optimal', NULL, repeats)]) AS contestants
FROM ladder \gset
CALL bench.race(:'contestants');

\echo 'Optimal Min-Max as the problem grows'
CREATE TABLE growth AS
SELECT *, (ms / lag(ms) OVER smaller) ^ (1 / log(pairs::float8 / lag(pairs) OVER smaller)) AS tenfold
FROM (SELECT name, pairs, bench.ms(name) / repeats AS ms FROM ladder) timed
WINDOW smaller AS (ORDER BY pairs);
SELECT name, pairs, fixed(ms, 3) AS planning_ms, fixed(tenfold, 1) AS growth_for_tenfold_pairs
FROM growth ORDER BY pairs;

SELECT max(spent) AS worst_spent,
       sum(ms) FILTER (WHERE label = '25 x 50 min_max optimal')
       / sum(ms) FILTER (WHERE label = '25 x 50 min_max relaxation') AS time_ratio,
       sum(ms) FILTER (WHERE label = '1024 x 200 min_avg optimal') AS min_avg_ms,
       (SELECT max(tenfold) FROM growth) AS worst_growth
FROM results \gset
SELECT max(100 * (latency / optimal_avg_latency - 1)) AS min_avg_gap
FROM json_to_recordset(:'vectors') v(cells sqm_ebd_cell[], queries sqm_ebd_query[], optimal_avg_latency float8),
     outcome(cells, queries, 'min_avg', 'optimal', NULL) \gset

CALL bench.target('Min-Max, 25 cells and 50 queries: time, optimal / uncapped relaxation', :time_ratio, '<=', 1);
CALL bench.target('Min-Max: worst growth in time for ten times the pairs', :worst_growth, '<=', 15);
CALL bench.target('Min-Avg, 1,024 cells and 200 queries: ms', :min_avg_ms, '<=', 2000);
CALL bench.target('Min-Avg: worst % above the reference optimum', :min_avg_gap, '<=', 1);
CALL bench.target('Worst error of any EBD plan / its bound', :worst_spent, '<=', 1);
