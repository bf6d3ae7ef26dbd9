-- A node: uniformly placed points over 100 hours, whose values trend in space and time.
CREATE EXTENSION postgis;
CREATE EXTENSION sqm;
ALTER ROLE postgres PASSWORD :'password';

CREATE TABLE readings (ts timestamptz, geom geometry(Point), value float8);
CREATE INDEX ON readings USING brin (ts);
SELECT sqm_create_stream('readings', 1000, '1 hour', 'readings');

CREATE PROCEDURE add_readings(count int, seed float8) LANGUAGE sql AS $$
    SELECT setseed(seed);
    INSERT INTO readings
    SELECT timestamptz '2024-01-01 00:00Z' + progress * interval '100 hours',
           ST_Point(32000 * x, 32000 * y), 40 * x + 20 * progress - 10 * ln(1 - random())
    FROM (SELECT n::float8 / count AS progress, random() AS x, random() AS y
          FROM (SELECT generate_series(0, count - 1) AS n) numbers) points;
$$;
