-- sqm_sample_size, latency models and the quota sampler.
\set VERBOSITY terse
SET intervalstyle = postgres;

-- The rule of three: 1,000 readings took 2 s, so 1 s holds 500.
SELECT * FROM sqm_sample_size('1 s', 800, 1000, '1.5 s', '0.5 s');
-- Other hops leave 0.7 s, or 350.
SELECT * FROM sqm_sample_size('1 s', 600, 1000, '1.5 s', '0.5 s', past => '0.1 s', next => '0.2 s');
-- Headroom holds back a tenth.
SELECT * FROM sqm_sample_size('1 s', 800, 1000, '2 s', headroom => 0.1);
-- Nothing is shed while there is time, or with no history.
SELECT * FROM sqm_sample_size('1 s', 300, 1000, '2 s');
SELECT * FROM sqm_sample_size('1 s', 5000, 0, '0');
SELECT * FROM sqm_sample_size('1 s', 5000, NULL, NULL, NULL);
SELECT * FROM sqm_sample_size('1 s', 0, 1000, '2 s');
-- The floor wins over the deadline, even one that has passed.
SELECT * FROM sqm_sample_size('1 s', 5001, 1000, '2 s');
SELECT * FROM sqm_sample_size('1 s', 10, 1000, '2 s', past => '3 s', max_drop => 0.7);
SELECT * FROM sqm_sample_size('1 s', 800, 1000, '2 s', max_drop => 0);
SELECT * FROM sqm_sample_size('1 s', 9223372036854775807, 1, '0');

-- Three laws: a fixed cost, a square, and a cost that grows with a reading's size.
CREATE TABLE models AS
SELECT sqm_latency_train(n, interval '200 ms' + n * interval '1 ms') AS straight,
       sqm_latency_train(n, n * n * interval '4 us') AS square,
       sqm_latency_train(n, n * size * interval '1 ms', ARRAY[size]) AS sized
FROM generate_series(10, 100, 10) n, generate_series(1, 3) size;
SELECT sqm_latency_predict(straight, 1000) AS straight, sqm_latency_predict(square, 1000) AS square,
       sqm_latency_predict(sized, 1000, '{5}') AS sized
FROM models;
SELECT i.timings, i.features, i.residual < '1 ms' AS exact FROM models, sqm_latency_inspect(sized) i;

-- The rule of three offers 1,000, and each model cuts that to what it expects to fit.
SELECT d.* FROM models, sqm_sample_size('1 s', 1000, 100, '0.1 s', model => straight) d;
SELECT d.* FROM models, sqm_sample_size('1 s', 1000, 100, '0.04 s', max_drop => 0.9, model => square) d;
SELECT d.* FROM models, sqm_sample_size('1 s', 1000, 100, '0.1 s', max_drop => 0.9, model => sized, features => '{4}') d;
SELECT d.* FROM models, sqm_sample_size('1 s', 1000, 100, '0.1 s', model => sized, features => '{4}') d;
-- Features mean nothing without a model, whether it was left out or is not trained yet.
SELECT * FROM sqm_sample_size('1 s', 1000, 100, '0.2 s', features => '{4}');
SELECT d.* FROM (SELECT sqm_latency_train(NULL, '1 s', '{4}') AS model) untrained,
     sqm_sample_size('1 s', 1000, 100, '0.2 s', model => model, features => '{4}') d;
SELECT * FROM sqm_sample_size('1 s', 1000, 100, '0.2 s', features => '{}');
-- The link's 1 ms a reading adds to the model's time. A model also works with no history.
SELECT d.* FROM models, sqm_sample_size('1 s', 600, 100, '0.1 s', '0.1 s', model => straight) d;
SELECT d.* FROM models, sqm_sample_size('1 s', 1000, 0, '0', model => straight) d;
-- A model never raises the count.
SELECT d.* FROM models, sqm_sample_size('1 s', 1000, 100, '0.2 s', model => straight) d;

-- On noisy timings the model is PostgreSQL's own regression line.
SELECT abs(extract(epoch FROM sqm_latency_predict(sqm_latency_train(n, us * interval '1 us'), 5000)) * 1e6
           - (regr_intercept(us, n) + 5000 * regr_slope(us, n))) <= 0.5 AS agrees
FROM (SELECT n, 900 + 7 * n + n * 7919 % 401 AS us FROM generate_series(1, 1000) n) timings;
-- Timings at one count give the rule of three. NULLs are skipped, and no timings give NULL.
SELECT sqm_latency_predict(sqm_latency_train(n, latency), 300)
FROM (VALUES (NULL, interval '9 s'), (100, '1 s'), (100, '3 s'), (100, NULL)) timings(n, latency);
SELECT sqm_latency_train(NULL, '1 s') IS NULL AS untrained, sqm_latency_predict(NULL, 1) IS NULL AS unknown;

-- The golden value of format 1: 1,000 + 2n + n^2 / 4 us, and (100 + 3n)(feature - 1) more.
\set golden 01010a00000000000014400000000000408f400000000000000040000000000000d03f000000000000f03f00000000000059400000000000000840
SELECT sqm_latency_predict(model, 10, '{2}'), i.*, model::text = :'golden' AS text_kept,
       _sqm_latency_model_send(model) = decode(:'golden', 'hex') AS bytes_kept
FROM CAST(:'golden' AS sqm_latency_model) model, sqm_latency_inspect(model) i;

-- Binary COPY, and a bytea that is not a model.
SELECT current_setting('data_directory') || '/latency_model.copy' AS file \gset
COPY models TO :'file' (FORMAT binary);
COPY models FROM :'file' (FORMAT binary);
SELECT count(*), count(DISTINCT models::text) FROM models;
COPY (SELECT '\x0100'::bytea) TO :'file' (FORMAT binary);
COPY models (straight) FROM :'file' (FORMAT binary);

-- Corrupt models.
SELECT left(:'golden', 40)::sqm_latency_model;
SELECT (:'golden' || '00')::sqm_latency_model;
SELECT overlay(:'golden' PLACING '02' FROM 1)::sqm_latency_model;
SELECT overlay(:'golden' PLACING '21' FROM 3)::sqm_latency_model;
SELECT overlay(:'golden' PLACING '00' FROM 5)::sqm_latency_model;
SELECT overlay(:'golden' PLACING 'f87f' FROM 35)::sqm_latency_model;
SELECT overlay(:'golden' PLACING 'bf' FROM 69)::sqm_latency_model;
SELECT overlay(:'golden' PLACING 'z' FROM 9)::sqm_latency_model;

-- Bad arguments.
SELECT sqm_sample_size('0', 10, 10, '1 s');
SELECT sqm_sample_size('1 month', 10, 10, '1 s');
SELECT sqm_sample_size(NULL, 10, 10, '1 s');
SELECT sqm_sample_size('1 s', -1, 10, '1 s');
SELECT sqm_sample_size('1 s', 10, -1, '1 s');
SELECT sqm_sample_size('1 s', 10, 10, NULL);
SELECT sqm_sample_size('1 s', 10, 10, '-1 s');
SELECT sqm_sample_size('1 s', 10, 10, '1 s', communication => '-1 s');
SELECT sqm_sample_size('1 s', 10, 10, '1 s', past => '-1 s');
SELECT sqm_sample_size('1 s', 10, 10, '1 s', next => '-1 s');
SELECT sqm_sample_size('1 s', 10, 10, '1 s', max_drop => 1);
SELECT sqm_sample_size('1 s', 10, 10, '1 s', max_drop => -0.1);
SELECT sqm_sample_size('1 s', 10, 10, '1 s', headroom => 'NaN');
SELECT sqm_sample_size('1 s', 9223372036854775807, 1, '1 s');
SELECT sqm_sample_size('1 s', 10, 10, '1 s', model => sized) FROM models;
SELECT sqm_latency_predict(sized, 10, '{1,2}') FROM models;
SELECT sqm_latency_predict(sized, 10, '{Infinity}') FROM models;
SELECT sqm_latency_predict(straight, -1) FROM models;
SELECT sqm_latency_train(-1, '1 s');
SELECT sqm_latency_train(1, '-1 s');
SELECT sqm_latency_train(1, '1 s', '{NULL}');
SELECT sqm_latency_train(1, '1 s', array_fill(0, '{33}'));
SELECT sqm_latency_train(n, '1 s', array_fill(0, ARRAY[n])) FROM generate_series(1, 2) n;

-- The quota sampler keeps all at a rate of 1, and stops when its quota is spent.
SELECT ARRAY(SELECT sqm_quota_sample(5, 9, 9)) AS all_kept, ARRAY(SELECT sqm_quota_sample(9, 3, 3)) AS spent,
       ARRAY(SELECT sqm_quota_sample(0, 3, 3)) AS none;
-- It never lags its rate, so the kth kept is at most one past position 10k. And it ends early.
SELECT count(*), bool_and(position <= 10 * k + 1) AS keeps_up, max(position) < 10000 AS ends_early
FROM sqm_quota_sample(10000, 1000, 10000, 1) WITH ORDINALITY kept(position, k);
SELECT ARRAY(SELECT sqm_quota_sample(999, 99, 999, 1)) = ARRAY(SELECT sqm_quota_sample(999, 99, 999, seed))
       AS same
FROM generate_series(1, 2) seed;
SELECT sqm_quota_sample(-1, 1, 1);
SELECT sqm_quota_sample(1, 0, 1);
SELECT sqm_quota_sample(1, 1, 0);
SET statement_timeout = '50 ms';
SELECT count(*) FROM sqm_quota_sample(9000000000000000000, 5, 9000000000000000000);

-- Learning from earlier windows. Here one takes 100 ms, and 1 ms for each reading kept, so 900 fit a second.
CREATE TABLE earlier AS
SELECT n, (1000 + n * 53 % 1000)::bigint AS arrivals, kept::bigint, (100 + kept) * interval '1 ms' AS took
FROM generate_series(1, 100) n, LATERAL (SELECT 300 + n * 37 % 500) k(kept);
CREATE FUNCTION pg_temp.learned(arriving bigint, past interval, max_drop float8, windows int DEFAULT 100)
RETURNS TABLE (keep bigint, predicted interval, meets_deadline bool) LANGUAGE sql AS $$
    SELECT (sqm_learn_sample_size('1 s', arriving, array_agg(arrivals ORDER BY n), array_agg(kept ORDER BY n),
                                  array_agg(took ORDER BY n), past, max_drop)).*
    FROM earlier WHERE n <= windows
$$;
SELECT what, keep BETWEEN 0.95 * most AND most AS just_fits, meets_deadline,
       abs(extract(epoch FROM predicted - past) - (100 + keep) / 1000.0) < 0.01 AS foreseen
FROM (VALUES ('overloaded', 2000, '0'::interval, 0.9, 900), ('queued', 2000, '0.3 s', 0.9, 600),
             ('few', 500, '0', 0.9, 500), ('floor', 2000, '0', 0.25, 1500),
             ('spent', 2000, '2 s', 0.9, 200)) cases(what, arriving, past, max_drop, most),
     pg_temp.learned(arriving, past, max_drop);
SELECT * FROM pg_temp.learned(2000, '0', 0.9, windows => 0);
SELECT * FROM sqm_learn_sample_size('1 s', 0, '{0,5}', '{0,5}', '{0,1 s}');
SELECT sqm_learn_sample_size('1 s', 10, '{5}', '{6}', '{1 s}');
SELECT sqm_learn_sample_size('1 s', 10, '{5}', '{-1}', '{1 s}');
SELECT sqm_learn_sample_size('1 s', 10, '{5}', '{5}', '{-1 s}');
SELECT sqm_learn_sample_size('1 s', 10, '{5}', '{5}', '{1 month}');
SELECT sqm_learn_sample_size('1 s', 10, '{5}', '{5}', '{NULL}');
SELECT sqm_learn_sample_size('1 s', 10, '{5}', '{5,5}', '{1 s}');
SELECT sqm_learn_sample_size('1 s', 10, '{5}', '{5}', NULL);
SELECT sqm_learn_sample_size('0', 10, NULL, NULL, NULL);
SELECT sqm_learn_sample_size('1 s', -1, NULL, NULL, NULL);
SELECT sqm_learn_sample_size('1 s', 10, NULL, NULL, NULL, max_drop => 1);
