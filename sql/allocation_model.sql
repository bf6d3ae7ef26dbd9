-- Training, storing, reading and using allocation models.
\set ECHO none
\i test/helpers.sql
\set training_run `cat scripts/allocation-model.sql`
\set ECHO all
\set VERBOSITY terse

CREATE TABLE trials AS
SELECT i, pg_temp.noise(i, 1) AS complexity, 0.1 + pg_temp.noise(i, 2) AS deadline,
       pg_temp.noise(i, 3) AS relevance, pg_temp.noise(i, 4) AS load, 1 + 50 * pg_temp.noise(i, 5) AS speed
FROM generate_series(1, 3000) i;

-- The script repeats the built-in model. Another C library may round differently on the way.
CREATE TABLE retrained AS :training_run;
SELECT max(abs((sqm_allocation_score(complexity, deadline, relevance, load, speed)).score
             - (sqm_allocation_score(complexity, deadline, relevance, load, speed, model)).score)) < 0.001 AS same
FROM trials, retrained;

-- The golden values of version 1, worked out from docs/formats/allocation-model.md. Load has triangular
-- sets at 0 and 1, of widths 0.5 and 1, whose rules conclude 0.75 and 0.25, +- 0.125. At a load of 0.25
-- they fire from 0.5 to 0.75 and from 0 to 0.25, and give 2/3, within 11/24 to 7/8. The decision value
-- is 1 for the linear kernel and 2 exp(-1/16) for the Gaussian, so the opinions are 0.75 and 0.826317,
-- and the scores 0.7 and 0.730527.
CREATE TABLE golden (kernel text, model sqm_allocation_model);
\copy golden FROM 'test/vectors/allocation_models.tsv'
SELECT kernel, score::numeric(7, 6), low::numeric(7, 6), high::numeric(7, 6)
FROM golden, sqm_allocation_score(0, 1, 1, 0.25, 1, model);
SELECT rules.* FROM golden, sqm_allocation_rules(model) rules WHERE kernel = 'linear';
SELECT sets.* FROM golden, sqm_allocation_sets(model) sets WHERE kernel = 'linear';
SELECT kernel, features.* FROM golden, sqm_allocation_features(model) features WHERE feature = 'relevance';
SELECT count(*) AS rules, sum(votes) AS votes FROM sqm_allocation_rules();

SELECT left(model::text, -2)::sqm_allocation_model FROM golden;
SELECT (model::text || '00')::sqm_allocation_model FROM golden;
SELECT overlay(model::text PLACING '02' FROM 1)::sqm_allocation_model FROM golden;
SELECT overlay(model::text PLACING '01' FROM 5)::sqm_allocation_model FROM golden;
SELECT overlay(model::text PLACING '000000000000f87f' FROM 5)::sqm_allocation_model FROM golden;
SELECT text 'model'::sqm_allocation_model;

-- Models learn what the data says, whatever the options: here, that only a middling speed is good,
-- which takes a Gaussian kernel, or that load is good, which the built-in model denies.
CREATE TABLE models AS
SELECT name, sqm_allocation_train(complexity, deadline, relevance, load, speed, efficiency, options) AS model
FROM trials, LATERAL (VALUES
    ('likes load', load, NULL::jsonb),
    ('likes load, free rules', load, '{"monotone": false, "seed": 7}'),
    ('likes load, triangles', load, '{"monotone": false, "shape": "triangular", "cost": 0.5}'),
    ('middling speed', (speed BETWEEN 15 AND 35)::int, '{"kernel": "gaussian", "gamma": 0.5}')
) lessons (name, efficiency, options)
GROUP BY name;
SELECT name, node
FROM (TABLE models UNION ALL SELECT 'built-in', NULL) models,
     sqm_allocate(0.5, 0.5, ARRAY[('slow and busy', 0.5, 0.9, 3), ('middling', 0.5, 0.5, 25),
                                  ('fast and idle', 0.5, 0.1, 50)]::sqm_edge_node[], model => model)
ORDER BY name;
SELECT load, array_agg(DISTINCT efficiency) AS efficiency
FROM models, sqm_allocation_rules(model) WHERE name = 'likes load, free rules' AND votes > 10
GROUP BY load ORDER BY load;

-- One call site, given another model in every row.
SELECT name, bool_and(0 <= low AND low <= score AND score <= high AND high <= 1) AS ordered,
       sum(score ORDER BY i) = (SELECT sum((sqm_allocation_score(complexity, deadline, relevance, load, speed,
                                                                 alone.model)).score ORDER BY i)
                                FROM trials, models alone WHERE i <= 50 AND alone.name = mixed.name) AS as_alone
FROM (SELECT * FROM trials, models WHERE i <= 50 ORDER BY i, name) mixed,
     sqm_allocation_score(complexity, deadline, relevance, load, speed, model)
GROUP BY name ORDER BY name;

-- Order and NULLs change nothing, and the seed changes the sample.
SELECT sqm_allocation_train(complexity, deadline, relevance, load, speed, load ORDER BY i DESC)::text
       = (SELECT model::text FROM models WHERE name = 'likes load') AS any_order,
       sqm_allocation_train(complexity, deadline, relevance, load, speed, load, '{"seed": 1}')::text
       <> (SELECT model::text FROM models WHERE name = 'likes load') AS seeded
FROM (TABLE trials UNION ALL SELECT 0, 0, 1, NULL, 0, 1) with_null;
SELECT sqm_allocation_train(0, 1, 0, 0, 1, NULL) IS NULL AS no_rows;

-- Inputs that never vary, and a single good outcome.
SELECT variable, count(*) AS sets
FROM sqm_allocation_sets((SELECT sqm_allocation_train(0.1, 1, 1, 0, 5, (i = 1)::int) FROM trials))
GROUP BY variable ORDER BY variable;

-- Text and binary round trips.
SELECT current_setting('data_directory') || '/allocation_models.copy' AS file \gset
COPY models TO :'file' (FORMAT binary);
CREATE TABLE restored (LIKE models);
COPY restored FROM :'file' (FORMAT binary);
SELECT count(*) FILTER (WHERE restored.model::text = models.model::text) AS by_binary,
       count(*) FILTER (WHERE models.model::text::sqm_allocation_model::text = models.model::text) AS by_text
FROM models JOIN restored USING (name);

PREPARE train (int, jsonb) AS
SELECT sqm_allocation_train(0, 1, 0, 0, 1, i % 2, $2) IS NOT NULL AS trained FROM generate_series(1, $1) i;
EXECUTE train(10, '{}');
EXECUTE train(9, NULL);
EXECUTE train(1000001, NULL);
EXECUTE train(10, '[]');
EXECUTE train(10, '{"kernal": "linear"}');
EXECUTE train(10, '{"kernel": "cubic"}');
EXECUTE train(10, '{"shape": 3}');
EXECUTE train(10, '{"cost": 11}');
EXECUTE train(10, '{"gamma": [1]}');
EXECUTE train(10, '{"monotone": null}');
EXECUTE train(10, '{"seed": 1.5}');
SELECT sqm_allocation_train(0, 1, 0, 0, 1, load, jsonb_build_object('seed', i)) FROM trials;
SELECT sqm_allocation_train(0, 1, 0, load, 1, 0.3) FROM trials;
SELECT sqm_allocation_train(0, 1, 0, 0, 1, 'NaN');
SELECT sqm_allocation_train(0, 1, 0, 2, 1, 1);

-- sqm_allocate gives what sorting by sqm_allocation_score gives.
SELECT ARRAY(SELECT (node, score) FROM sqm_allocate(0.3, 2,
                 (SELECT array_agg((i::text, relevance, load, speed)::sqm_edge_node) FROM trials), 100))
     = ARRAY(SELECT (i::text, score) FROM trials, sqm_allocation_score(0.3, 2, relevance, load, speed)
             ORDER BY score DESC LIMIT 100) AS same;

-- Ties: this model ignores speed, and a load of 1e-300 is lost in rounding.
SELECT node FROM golden, sqm_allocate(0, 1,
    ARRAY[('b', 1, 0, 1), ('a', 1, 0, 1), ('faster', 1, 0, 2), ('busier', 1, 1e-300, 9)]::sqm_edge_node[], 9, model)
WHERE kernel = 'linear';

SELECT (SELECT count(*) FROM sqm_allocate(0, 1, '{}')) AS empty, (SELECT count(*) FROM sqm_allocate(0, 1, NULL)) AS null,
       sqm_allocation_score(0, 1, NULL, 0, 1) IS NULL AS null_score;
SELECT sqm_allocation_score(1.5, 1, 0, 0, 1);
SELECT sqm_allocation_score(0, 0, 0, 0, 1);
SELECT sqm_allocation_score(0, 1, 'NaN', 0, 1);
SELECT sqm_allocation_score(0, 1, 0, -0.1, 1);
SELECT sqm_allocation_score(0, 1, 0, 0, 'Infinity');
SELECT sqm_allocate(NULL, 1, '{}');
SELECT sqm_allocate(0, 1, '{}', 0);
SELECT sqm_allocate(0, 1, '{NULL}');
\set VERBOSITY default
SELECT sqm_allocate(0, 1, ARRAY[('a', 1, 0, 1), ('b', 1, 0, -1)]::sqm_edge_node[]);
SELECT sqm_allocate(0, 1, ARRAY[('a', 1, NULL, 1)]::sqm_edge_node[]);
