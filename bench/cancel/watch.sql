SET client_min_messages = warning;

CREATE FUNCTION watch_interrupts(cancel_after_ms float8) RETURNS void
LANGUAGE c AS 'sqm_bench', 'bench_watch_interrupts';
CREATE FUNCTION longest_wait_ms() RETURNS float8
LANGUAGE c AS 'sqm_bench', 'bench_longest_wait_ms';

CREATE TABLE waits (position serial, call text, ran_ms int, outcome text, longest_wait_ms int);

SET bench.calls = :'calls';
SET bench.patience_ms = :patience_ms;
SET bench.million = :million;

-- Sizes are written in millions, which the quick scale shrinks.
CREATE FUNCTION millions(float8) RETURNS int LANGUAGE sql STABLE
RETURN $1 * current_setting('bench.million')::int;

CREATE FUNCTION noise(n bigint, seed bigint DEFAULT 0) RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (hashint8extended(n, seed) & 9007199254740991) / 9007199254740992::float8;

-- Run a statement until it ends or patience does, and undo it.
CREATE PROCEDURE watch(call text, statement text, patience float8 DEFAULT 1) LANGUAGE plpgsql AS $$
DECLARE
    started float8 := bench.cpu_ms();
    longest float8;
BEGIN
    IF call !~ current_setting('bench.calls') THEN
        RETURN;
    END IF;
    PERFORM watch_interrupts(patience * current_setting('bench.patience_ms')::float8);
    EXECUTE statement;
    longest := longest_wait_ms();
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN query_canceled OR program_limit_exceeded OR SQLSTATE 'UNDO0' THEN
    longest := coalesce(longest, longest_wait_ms());
    INSERT INTO waits
    VALUES (DEFAULT, call, bench.cpu_ms() - started,
            CASE SQLSTATE WHEN 'UNDO0' THEN 'finished' WHEN '57014' THEN 'cancelled' ELSE SQLERRM END, longest);
END $$;

-- For a statement that later calls build on, and that must run to its end anyway.
CREATE PROCEDURE watch_and_keep(call text, statement text) LANGUAGE plpgsql AS $$
DECLARE
    started float8 := bench.cpu_ms();
    longest float8;
BEGIN
    PERFORM watch_interrupts('infinity');
    EXECUTE statement;
    longest := longest_wait_ms();
    IF call ~ current_setting('bench.calls') THEN
        INSERT INTO waits VALUES (DEFAULT, call, bench.cpu_ms() - started, 'finished', longest);
    END IF;
END $$;
