-- Seeded random choices, for workloads. Load helpers.sql first.
CREATE SEQUENCE draws;
CREATE FUNCTION draw(low float8 DEFAULT 0, high float8 DEFAULT 1) RETURNS float8 LANGUAGE sql
AS $$SELECT low + (high - low) * pg_temp.noise(nextval('draws'))$$;
CREATE FUNCTION one_of(choices anyarray) RETURNS anyelement LANGUAGE sql
AS $$SELECT choices[1 + floor(draw(0, cardinality(choices)))]$$;
