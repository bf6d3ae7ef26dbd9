-- Two hops under bursts and a varying link. Both hops do real work, timed by the wall clock.
-- The link is a model. All times are in milliseconds.

CREATE FUNCTION ms(float8) RETURNS interval LANGUAGE sql IMMUTABLE RETURN $1 * interval '1 ms';

-- The first hop projects each kept reading, and the second sketches those in a region.
CREATE FUNCTION run_hops(kept bigint, OUT processing float8, OUT next float8) LANGUAGE plpgsql AS $$
DECLARE
    started float8 := wall_ms();
    points geometry[];
BEGIN
    points := ARRAY(SELECT ST_Transform(ST_Point(9 + sin(i), 50 + cos(i * 0.7), 4326), 32632)
                    FROM generate_series(1, kept) i);
    processing := wall_ms() - started;
    PERFORM sqm_agg(ST_Y(point)) FROM unnest(points) point WHERE ST_X(point) > 480000;
    next := wall_ms() - started - processing;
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

CREATE TABLE runs (run serial, method text, max_drop float8, rival bool);
CREATE TABLE windows (
    run int, number int, arrivals bigint, kept bigint,
    past float8, processing float8, communication float8, next float8, PRIMARY KEY (run, number)
);

CREATE FUNCTION learned_size(r runs, t trace, deadline float8, past float8) RETURNS bigint LANGUAGE sql
RETURN (SELECT (sqm_learn_sample_size(ms(deadline), t.arrivals, array_agg(arrivals ORDER BY number),
                    array_agg(kept ORDER BY number), array_agg(ms(processing + communication + next) ORDER BY number),
                    ms(learned_size.past), r.max_drop)).keep
        FROM windows WHERE run = r.run AND number >= t.number - 200);

-- A window opens every deadline, and waits until the first hop has sent the one before.
CREATE PROCEDURE run_pipeline(method text, max_drop float8, rival bool) LANGUAGE plpgsql AS $$
DECLARE
    s setup := (SELECT setup FROM setup);
    r runs;
    t trace;
    w windows;
BEGIN
    INSERT INTO runs VALUES (DEFAULT, method, max_drop, rival) RETURNING * INTO r;
    FOR t IN SELECT * FROM trace ORDER BY number LOOP
        IF rival AND t.number = (SELECT count(*) / 2 + 1 FROM trace) THEN
            CALL start_rival();
        END IF;
        w.past := greatest(0, w.past + w.processing + w.communication - s.deadline);
        w.kept := CASE method
            WHEN 'no sampling' THEN t.arrivals
            WHEN 'always the floor' THEN ceil(t.arrivals * (1 - max_drop))
            WHEN 'sqm_learn_sample_size' THEN learned_size(r, t, s.deadline, w.past)
            ELSE (sqm_sample_size(ms(s.deadline), t.arrivals, w.kept, ms(w.processing),
                      ms(w.communication), ms(w.past), ms(w.next), max_drop, s.model,
                      headroom => CASE method WHEN 'sqm_sample_size' THEN 0 ELSE 0.15 END)).keep
        END;
        SELECT * INTO w.processing, w.next FROM run_hops(w.kept);
        w.communication := w.kept * s.link_ms * t.slowdown;
        INSERT INTO windows
        VALUES (r.run, t.number, t.arrivals, w.kept, w.past, w.processing, w.communication, w.next);

        -- The machine's pace drifts, so the model follows the latest windows.
        IF t.number % 10 = 0 AND t.number >= 50 THEN
            SELECT sqm_latency_train(kept, ms(processing)) INTO s.model
            FROM windows WHERE run = r.run AND number > t.number - 50;
        END IF;
    END LOOP;
    CALL stop_rival();
END $$;

SELECT format('CALL run_pipeline(%L, %s, %L)', method, max_drop, rival)
FROM (VALUES ('sqm_learn_sample_size', 0.5, false, :runs), ('sqm_learn_sample_size', 0.5, true, :runs),
             ('sqm_learn_sample_size', 0.9, true, :runs), ('always the floor', 0.5, true, 1),
             ('sqm_sample_size', 0.5, false, 1), ('sqm_sample_size, headroom', 0.5, false, 1),
             ('sqm_sample_size, headroom', 0.9, true, 1), ('no sampling', 0.5, false, 1)
     ) ways(method, max_drop, rival, runs), generate_series(1, runs) round
ORDER BY round \gexec

-- "most" is what would have fitted, with no queue, at the window's own time per reading. A late window
-- is credited with no more than that. A window is feasible if the floor is within it.
CREATE VIEW pipeline AS
SELECT rival, max_drop, method, run, avg((latency <= deadline)::int) AS of_all,
       avg((latency <= deadline)::int) FILTER (WHERE feasible) AS of_feasible,
       sum(least(kept, most)) FILTER (WHERE feasible) / sum(most) FILTER (WHERE feasible) AS of_most
FROM runs JOIN windows USING (run), setup,
     LATERAL (SELECT past + processing + communication + next AS latency,
                     least(arrivals, kept * deadline / (processing + communication + next)) AS most) w,
     LATERAL (SELECT most >= ceil(arrivals * (1 - max_drop)) AS feasible) f
GROUP BY rival, max_drop, method, run;

SELECT round(deadline::numeric, 1) AS deadline_ms FROM setup;
SELECT rival, max_drop, method, round(of_feasible, 3) AS "on time, of feasible", round(of_all, 3) AS "of all",
       round(of_most::numeric, 3) AS "kept, of most"
FROM pipeline ORDER BY rival, max_drop, method, run;

DO $$
DECLARE
    worst record;
BEGIN
    FOR worst IN SELECT rival, max_drop, min(of_feasible) AS on_time, min(of_most) AS of_most FROM pipeline
                 WHERE method = 'sqm_learn_sample_size' GROUP BY rival, max_drop ORDER BY rival, max_drop
    LOOP
        CALL bench.target(format('pipeline%s, max_drop %s: on time, worst run',
                                 CASE WHEN worst.rival THEN ' with a rival' END, worst.max_drop),
                          worst.on_time, '>=', 0.95);
        IF NOT worst.rival THEN
            CALL bench.target('pipeline: kept / the most that fits, worst run', worst.of_most, '>=', 0.85);
        END IF;
    END LOOP;
END $$;
