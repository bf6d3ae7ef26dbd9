-- For regress tests: exact answers, in plain SQL, to judge sketches by.

-- The rank error of "answer" as the phi-quantile of "readings".
CREATE FUNCTION pg_temp.rank_error(readings float8[], phi float8, answer float8)
RETURNS float8 LANGUAGE sql AS $$
    SELECT greatest(0, below + 1 - target, target - at_most) / n
    FROM (SELECT count(*) FILTER (WHERE v < answer) AS below,
                 count(*) FILTER (WHERE v <= answer) AS at_most,
                 greatest(1, ceil(phi * count(v))) AS target,
                 nullif(count(v), 0) AS n
          FROM unnest(readings) v) ranks
$$;

-- Uniform in [0, 1), and the same on every version of PostgreSQL, as random() is not.
CREATE FUNCTION pg_temp.noise(n bigint, seed bigint DEFAULT 0)
RETURNS float8 LANGUAGE sql IMMUTABLE
RETURN (hashint8extended(n, seed) & 9007199254740991) / 9007199254740992::float8;
