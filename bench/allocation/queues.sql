-- A closed loop: see bench/support/queues.c. Seeds 1 to 5 of the graded mix train, and seeds from
-- 1001 of every mix judge.
CREATE FUNCTION queues(seed bigint, queries int, utilisation float8, mix text = 'graded',
    model sqm_allocation_model = NULL, weights float8[] = NULL, least_wait bool = false, explore float8 = 0)
RETURNS TABLE (complexity float8, deadline float8, relevance float8, load float8, speed float8,
    response float8)
LANGUAGE c AS 'sqm_bench', 'bench_queues';

CREATE FUNCTION query_log(seed bigint, queries int, utilisation float8, mix text = 'graded')
RETURNS TABLE (arrival float8, complexity float8, deadline float8, work float8, relevances float8[],
    speeds float8[])
LANGUAGE c AS 'sqm_bench', 'bench_query_log';

-- A node is irrelevant unless it holds more than half of what the query asks for.
CREATE FUNCTION irrelevant(relevance float8) RETURNS bool LANGUAGE sql IMMUTABLE RETURN relevance <= 0.5;

CREATE TABLE utilisations AS SELECT unnest('{0.5,0.7,0.9}'::float8[]) AS utilisation;

-- Learn from the outcomes of random choices.
CREATE TABLE history AS
SELECT run.*, (response <= deadline AND NOT irrelevant(relevance))::int AS efficiency
FROM utilisations, generate_series(1, 5) seed, queues(seed, 4 * :queries, utilisation, explore => 1) run;

CREATE TABLE policies (position serial, policy text, model sqm_allocation_model, weights float8[],
    least_wait bool DEFAULT false, explore float8 DEFAULT 0, on_every_mix bool DEFAULT false);
INSERT INTO policies (policy, model)
SELECT 'sqm, trained', sqm_allocation_train(complexity, deadline, relevance, load, speed, efficiency)
FROM history;
INSERT INTO policies (policy, weights, explore)
VALUES ('sqm, built-in', NULL, 0), ('least load', '{0,1,0}', 0), ('random', NULL, 1),
       ('weighted sum, equal', '{1,1,1}', 0);

-- The weighted sum gets the same training seeds, to search its weights on.
INSERT INTO policies (policy, weights)
SELECT 'weighted sum, tuned', ARRAY[1, load_weight, speed_weight]
FROM unnest('{0.5,1,2,4}'::float8[]) load_weight, unnest('{0.125,0.25,0.5,1,2}'::float8[]) speed_weight,
     utilisations, generate_series(1, 5) seed,
     queues(seed, 4 * :queries, utilisation, weights => ARRAY[1, load_weight, speed_weight])
GROUP BY load_weight, speed_weight
ORDER BY avg((response > deadline OR irrelevant(relevance))::int) LIMIT 1;

-- sqm is tuned on the very queries that the sum was.
SELECT bench.cpu_ms() AS started \gset
INSERT INTO policies (policy, model)
SELECT 'sqm, tuned', sqm_allocation_tune(100 * seed + (10 * utilisation)::int, arrival, complexity, deadline,
                                         work, relevances, speeds)
FROM utilisations, generate_series(1, 5) seed, query_log(seed, 4 * :queries, utilisation);
SELECT round((bench.cpu_ms() - :started) / 1000) AS "seconds to tune";

INSERT INTO policies (policy, least_wait) VALUES ('least wait of the relevant', true);
UPDATE policies SET on_every_mix = policy LIKE '%tuned' OR least_wait;

CREATE TABLE failures AS
SELECT mix, position, policy, weights, utilisation, avg((response > deadline)::int) AS late,
       avg(irrelevant(relevance)::int) AS irrelevant,
       avg((response > deadline OR irrelevant(relevance))::int) AS failed
FROM policies JOIN unnest('{graded, two tiers, alike}'::text[]) mix ON mix = 'graded' OR on_every_mix,
     utilisations, generate_series(1001, 1000 + :seeds) seed,
     queues(seed, 10000, utilisation, mix, model, weights, policies.least_wait, policies.explore)
GROUP BY mix, position, policy, weights, utilisation;

SELECT mix, utilisation, policy, weights, round(100 * late, 1) AS "late %",
       round(100 * irrelevant, 1) AS "irrelevant %", round(100 * failed, 1) AS "either %"
FROM failures ORDER BY mix <> 'graded', mix, utilisation, position;

DO $$
DECLARE
    result record;
BEGIN
    FOR result IN
        SELECT utilisation, sqm.failed / least_load.failed AS ratio
        FROM failures sqm JOIN failures least_load USING (mix, utilisation)
        WHERE sqm.policy = 'sqm, trained' AND least_load.policy = 'least load' ORDER BY utilisation
    LOOP
        CALL bench.target(format('failures / least load''s, at utilisation %s', result.utilisation),
                          result.ratio, '<=', 0.5);
    END LOOP;
    FOR result IN
        SELECT mix, utilisation, sqm.failed / sum.failed AS ratio
        FROM failures sqm JOIN failures sum USING (mix, utilisation)
        WHERE sqm.policy = 'sqm, tuned' AND sum.policy = 'weighted sum, tuned' ORDER BY mix, utilisation
    LOOP
        CALL bench.target(format('failures / the tuned sum''s: %s, at %s', result.mix, result.utilisation),
                          result.ratio, '<=', 1);
    END LOOP;
END $$;
