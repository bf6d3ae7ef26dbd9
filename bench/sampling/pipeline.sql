-- Two hops under bursts and a varying link. Both hops do real work, timed in processor time.
-- The link is a model. All times are in milliseconds.

CREATE FUNCTION learner_update(bytea, arrivals bigint, kept bigint, ms float8) RETURNS bytea
LANGUAGE c STRICT AS 'sqm_bench', 'bench_learner_update';
CREATE FUNCTION learner_keep(bytea, arrivals bigint, budget float8, max_drop float8) RETURNS bigint
LANGUAGE c STRICT AS 'sqm_bench', 'bench_learner_keep';
CREATE FUNCTION ms(float8) RETURNS interval LANGUAGE sql IMMUTABLE RETURN $1 * interval '1 ms';

-- The first hop projects each kept reading, and the second sketches those in a region.
CREATE FUNCTION run_hops(kept bigint, OUT processing float8, OUT next float8) LANGUAGE plpgsql AS $$
DECLARE
    started float8 := bench.cpu_ms();
    points geometry[];
BEGIN
    points := ARRAY(SELECT ST_Transform(ST_Point(9 + sin(i), 50 + cos(i * 0.7), 4326), 32632)
                    FROM generate_series(1, kept) i);
    processing := bench.cpu_ms() - started;
    PERFORM sqm_agg(ST_Y(point)) FROM unnest(points) point WHERE ST_X(point) > 480000;
    next := bench.cpu_ms() - started - processing;
END $$;

DO $$ BEGIN PERFORM run_hops(4000), setseed(0.5); END $$;
CREATE TABLE timings AS
SELECT kept, hops.* FROM generate_series(1, 10), generate_series(1000, 7000, 1000) kept, run_hops(kept) hops;

-- At its usual speed the link takes as long as the first hop, and 4,000 readings just fit.
CREATE TABLE setup AS
SELECT avg(processing / kept) AS link_ms, 4000 * avg((2 * processing + next) / kept) AS deadline,
       sqm_latency_train(kept, ms(processing)) AS model
FROM timings;

-- Bursts fill 20 windows in 50. The link wanders, and for 15 windows in 150 is half as fast.
CREATE TABLE trace AS
WITH RECURSIVE wander(number, level) AS (
    SELECT 1, 0::float8
    UNION ALL
    SELECT number + 1, 0.95 * level + 0.14 * (random() - 0.5) FROM wander WHERE number < :windows)
SELECT number,
       (CASE WHEN number % 50 >= 30 THEN 4500 + 3000 * random() ELSE 2400 + 1600 * random() END)::bigint
           AS arrivals,
       exp(level) * CASE WHEN number % 150 BETWEEN 70 AND 84 THEN 2 ELSE 1 END AS slowdown
FROM wander;

CREATE TABLE windows (
    method text, number int, arrivals bigint, kept bigint,
    past float8, processing float8, communication float8, next float8
);

-- A window opens every deadline, and waits until the first hop has sent the one before.
CREATE PROCEDURE run_pipeline(method text) LANGUAGE plpgsql AS $$
DECLARE
    s setup := (SELECT setup FROM setup);
    t trace;
    w windows;
    learner bytea := '';
BEGIN
    FOR t IN SELECT * FROM trace ORDER BY number LOOP
        w.past := greatest(0, w.past + w.processing + w.communication - s.deadline);
        w.kept := CASE method
            WHEN 'no sampling' THEN t.arrivals
            WHEN 'fixed rate' THEN ceil(t.arrivals / 2.0)
            WHEN 'cost learner' THEN learner_keep(learner, t.arrivals, s.deadline - w.past, 0.5)
            ELSE (sqm_sample_size(ms(s.deadline), t.arrivals, w.kept, ms(w.processing),
                      ms(w.communication), ms(w.past), ms(w.next), 0.5, s.model,
                      headroom => CASE method WHEN 'sqm_sample_size' THEN 0.15 ELSE 0 END)).keep
        END;
        SELECT * INTO w.processing, w.next FROM run_hops(w.kept);
        w.communication := w.kept * s.link_ms * t.slowdown;
        learner := learner_update(learner, t.arrivals, w.kept, w.processing + w.communication + w.next);
        INSERT INTO windows
        VALUES (method, t.number, t.arrivals, w.kept, w.past, w.processing, w.communication, w.next);

        -- The machine's pace drifts, so the model follows the latest windows.
        IF t.number % 10 = 0 AND t.number >= 50 THEN
            SELECT sqm_latency_train(kept, ms(processing)) INTO s.model
            FROM windows past WHERE past.method = run_pipeline.method AND number > t.number - 50;
        END IF;
    END LOOP;
END $$;

CALL run_pipeline('no sampling');
CALL run_pipeline('fixed rate');
CALL run_pipeline('sqm_sample_size, no headroom');
CALL run_pipeline('sqm_sample_size');
CALL run_pipeline('cost learner');

-- "most" is what would have fitted, with no queue, at the window's own time per reading.
-- A late window is credited with no more than that.
CREATE VIEW pipeline AS
SELECT method, count(*) FILTER (WHERE feasible) AS feasible_windows,
       avg((latency <= deadline)::int) FILTER (WHERE feasible) AS on_time,
       sum(least(kept, most)) FILTER (WHERE feasible) / sum(most) FILTER (WHERE feasible) AS of_most,
       count(*) FILTER (WHERE overloaded) AS overloaded_windows,
       avg((latency <= deadline)::int) FILTER (WHERE overloaded) AS overloaded_on_time,
       sum(least(kept, most)) FILTER (WHERE overloaded) / sum(most) FILTER (WHERE overloaded)
           AS overloaded_of_most,
       avg(greatest(0, latency / deadline - 1)) AS mean_overrun
FROM windows, setup,
     LATERAL (SELECT past + processing + communication + next AS latency,
                     least(arrivals, kept * deadline / (processing + communication + next)) AS most) w,
     LATERAL (SELECT most >= ceil(arrivals / 2.0) AS feasible,
                     most >= ceil(arrivals / 2.0) AND most < arrivals AS overloaded) f
GROUP BY method;

SELECT round(deadline::numeric, 1) AS deadline_ms FROM setup;
SELECT method, feasible_windows, round(on_time, 3) AS on_time, round(of_most::numeric, 3) AS of_most,
       round(mean_overrun::numeric, 3) AS mean_overrun
FROM pipeline ORDER BY method;
SELECT method, overloaded_windows, round(overloaded_on_time, 3) AS on_time,
       round(overloaded_of_most::numeric, 3) AS of_most
FROM pipeline ORDER BY method;

DO $$
DECLARE
    p pipeline;
BEGIN
    FOR p IN SELECT * FROM pipeline WHERE method IN ('sqm_sample_size', 'cost learner') LOOP
        CALL bench.target(p.method || ': share of windows on time', p.on_time, '>=', 0.95);
        CALL bench.target(p.method || ': kept / the most that fits', p.of_most, '>=', 0.85);
    END LOOP;
END $$;
