-- A closed loop: see bench/support/queues.c. Seeds 1 to 5 train, and seeds from 1001 judge.
CREATE FUNCTION queues(seed bigint, queries int, utilisation float8, model sqm_allocation_model = NULL,
    weights float8[] = NULL, explore float8 = 0)
RETURNS TABLE (complexity float8, deadline float8, relevance float8, load float8, speed float8,
    response float8)
LANGUAGE c AS 'sqm_bench', 'bench_queues';

-- A node is irrelevant unless it holds more than half of what the query asks for.
CREATE FUNCTION irrelevant(relevance float8) RETURNS bool LANGUAGE sql IMMUTABLE RETURN relevance <= 0.5;

CREATE TABLE utilisations AS SELECT unnest('{0.5,0.7,0.9}'::float8[]) AS utilisation;

-- Learn from the outcomes of random choices.
CREATE TABLE history AS
SELECT run.*, (response <= deadline AND NOT irrelevant(relevance))::int AS efficiency
FROM utilisations, generate_series(1, 5) seed, queues(seed, 4 * :queries, utilisation, explore => 1) run;

CREATE TABLE policies (position serial, policy text, model sqm_allocation_model, weights float8[],
    explore float8 DEFAULT 0);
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

CREATE TABLE failures AS
SELECT position, policy, weights, utilisation, avg((response > deadline)::int) AS late,
       avg(irrelevant(relevance)::int) AS irrelevant,
       avg((response > deadline OR irrelevant(relevance))::int) AS failed
FROM policies, utilisations, generate_series(1001, 1000 + :seeds) seed,
     queues(seed, 10000, utilisation, model, weights, policies.explore)
GROUP BY position, policy, weights, utilisation;

SELECT utilisation, policy, weights, round(100 * late, 1) AS "late %",
       round(100 * irrelevant, 1) AS "irrelevant %", round(100 * failed, 1) AS "either %"
FROM failures ORDER BY utilisation, position;

DO $$
DECLARE
    result record;
BEGIN
    FOR result IN
        SELECT utilisation, sqm.failed / least_load.failed AS ratio
        FROM failures sqm JOIN failures least_load USING (utilisation)
        WHERE sqm.policy = 'sqm, trained' AND least_load.policy = 'least load' ORDER BY utilisation
    LOOP
        CALL bench.target(format('failures / least load''s, at utilisation %s', result.utilisation),
                          result.ratio, '<=', 0.5);
    END LOOP;
END $$;
