-- Uniform points on a 32 km square over 100 hours, in time order, with values that trend.
SELECT setseed(0.25) \gset

CREATE FUNCTION hours(first int, last int) RETURNS tstzrange LANGUAGE sql STABLE
RETURN tstzrange('2025-01-01 00:00Z'::timestamptz + first * interval '1 hour',
                 '2025-01-01 00:00Z'::timestamptz + last * interval '1 hour');

-- 64 vertices, over a third of the square.
CREATE FUNCTION area() RETURNS geometry LANGUAGE sql IMMUTABLE
RETURN ST_Buffer(ST_Point(16300, 15800), 10430, 16);

CREATE TABLE large (ts timestamptz, geom geometry(Point), value float8);
INSERT INTO large
SELECT lower(hours(0, 100)) + i * interval '100 hours' / :rows, ST_Point(x, y),
       exp(random() + x / 32000 + i::float8 / :rows)
FROM (SELECT generate_series(0, :rows - 1) AS i, random() * 32000 AS x, random() * 32000 AS y) points;
CREATE INDEX ON large USING gist (geom);
CREATE INDEX ON large (ts);
VACUUM (ANALYZE, FREEZE) large;

-- Pairs of timings whose ratio is reported, and has no target.
CREATE TABLE comparisons (measured text, beside text);

-- A stream's share of the tables, once their dead rows are gone.
CREATE FUNCTION sketch_bytes() RETURNS float8 LANGUAGE sql
RETURN pg_total_relation_size('_sqm_blocks') + pg_total_relation_size('_sqm_pending')
       + pg_total_relation_size('_sqm_marks');
