-- The readings, and what measures them.
CREATE EXTENSION tdigest;

CREATE FUNCTION bench.qsort(float8[]) RETURNS float8 LANGUAGE c STRICT AS 'sqm_bench', 'bench_qsort';
CREATE FUNCTION bench.state_bytes(_sqm_state) RETURNS bigint LANGUAGE c STRICT
AS 'sqm_bench', 'bench_state_bytes';

-- sqm_quantile, returning the memory of its state in place of the answer.
CREATE AGGREGATE bench.quantile_memory(float8, float8) (
    SFUNC = _sqm_quantile_step, STYPE = _sqm_state, FINALFUNC = bench.state_bytes
);

CREATE FUNCTION bench.normal() RETURNS float8 LANGUAGE sql
RETURN sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random());

DO $$ BEGIN PERFORM setseed(0.5); END $$;

-- The value comes first, so that the baseline spends as little as it can on reaching it.
CREATE UNLOGGED TABLE lognormal AS
SELECT exp(bench.normal()) AS x, (random() * 1000)::int % 1000 AS few,
       (n::bigint * 7919 % (:rows / 10))::int AS many
FROM generate_series(1, :rows) n;
CREATE UNLOGGED TABLE tenth AS SELECT * FROM lognormal LIMIT :rows / 10;

CREATE UNLOGGED TABLE sorted AS SELECT x FROM lognormal ORDER BY x;
CREATE UNLOGGED TABLE reversed AS SELECT x FROM sorted ORDER BY x DESC;

-- The mean moves by 20 standard deviations from the first row to the last.
CREATE UNLOGGED TABLE drifting AS
SELECT bench.normal() + 20 * n::float8 / :rows AS x FROM generate_series(1, :rows) n;

VACUUM (FREEZE, ANALYZE) lognormal, tenth, sorted, reversed, drifting;
