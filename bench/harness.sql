-- What every benchmark shares: interleaved timing, and a table of targets.
CREATE SCHEMA bench;

CREATE FUNCTION bench.cpu_ms() RETURNS float8 LANGUAGE c AS 'sqm_bench', 'bench_cpu_ms';

CREATE TABLE bench.timings (label text, ms float8);

-- Time {{label, statement}, ...} in turn, round after round, so that drift hits all alike.
CREATE PROCEDURE bench.race(contestants text[], rounds int DEFAULT 5) LANGUAGE plpgsql AS $$
DECLARE
    contestant text[];
    started float8;
BEGIN
    FOR round IN 1..rounds LOOP
        FOREACH contestant SLICE 1 IN ARRAY contestants LOOP
            started := bench.cpu_ms();
            EXECUTE contestant[2];
            INSERT INTO bench.timings VALUES (contestant[1], bench.cpu_ms() - started);
        END LOOP;
    END LOOP;
END $$;

-- The median time of a contestant.
CREATE FUNCTION bench.ms(contestant text) RETURNS float8 LANGUAGE sql
RETURN (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY ms)
        FROM bench.timings WHERE label = contestant);

CREATE TABLE bench.targets (
    position serial,
    target text,
    measured float8,
    relation text CHECK (relation IN ('<=', '>=')),
    goal float8
);

CREATE PROCEDURE bench.target(target text, measured float8, relation text, goal float8)
LANGUAGE sql AS $$
    INSERT INTO bench.targets (target, measured, relation, goal) VALUES ($1, $2, $3, $4)
$$;

CREATE VIEW bench.report AS
SELECT target, trim_scale(round(measured::numeric, 3)) AS measured, relation || ' ' || goal AS goal,
       CASE WHEN (relation = '<=' AND measured <= goal) OR (relation = '>=' AND measured >= goal)
            THEN 'met' ELSE 'MISSED' END AS result
FROM bench.targets ORDER BY position;
