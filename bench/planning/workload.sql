-- Seeded stations, cells and queries, after the paper's settings but with errors up to 0.05.
SET jit = off;
\i ../../test/helpers.sql

CREATE FUNCTION fixed(number float8, digits int) RETURNS numeric LANGUAGE sql
RETURN round(number::numeric, digits);

-- The first station is accurate enough for any query. A coarser sketch is faster.
CREATE FUNCTION pg_temp.stations(count int, seed bigint, OUT errors float8[], OUT unit_latencies float8[])
LANGUAGE sql AS $$
    SELECT array_agg(error), array_agg(4e-8 / sqrt(error) * (1 + 0.2 * pg_temp.noise(-n, seed)))
    FROM generate_series(1, count) n,
         LATERAL (SELECT 0.001 + CASE n WHEN 1 THEN 0.004 ELSE 0.049 END * pg_temp.noise(n, seed)) e(error)
$$;

-- A square of cells with two to six stations each, and queries that are random boxes.
CREATE FUNCTION pg_temp.problem(side int, query_count int, seed bigint,
                                OUT cells sqm_ebd_cell[], OUT queries sqm_ebd_query[])
LANGUAGE sql AS $$
    SELECT ARRAY(SELECT (id, 2e5 + 18e5 * pg_temp.noise(id, seed), errors, unit_latencies)::sqm_ebd_cell
                 FROM generate_series(0, side * side - 1) id,
                      pg_temp.stations(2 + id % 5, seed * 1000000 + id)),
           ARRAY(SELECT (id, 0.005 * 10 ^ pg_temp.noise(-id, seed),
                         ARRAY(SELECT x * side + y
                               FROM generate_series(least(c[1], c[2]), greatest(c[1], c[2])) x,
                                    generate_series(least(c[3], c[4]), greatest(c[3], c[4])) y))::sqm_ebd_query
                 FROM generate_series(1, query_count) id,
                      LATERAL (SELECT array_agg(floor(side * pg_temp.noise(4 * id + n, -seed))::int)
                               FROM generate_series(0, 3) n) corners(c))
$$;
