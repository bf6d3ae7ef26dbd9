-- What the benchmarks of streams share.
SELECT setseed(0.25) \gset

CREATE FUNCTION hours(first int, last int) RETURNS tstzrange LANGUAGE sql STABLE
RETURN tstzrange('2025-01-01 00:00Z'::timestamptz + first * interval '1 hour',
                 '2025-01-01 00:00Z'::timestamptz + last * interval '1 hour');

-- 64 vertices, over a third of the square.
CREATE FUNCTION area() RETURNS geometry LANGUAGE sql IMMUTABLE
RETURN ST_Buffer(ST_Point(16300, 15800), 10430, 16);

-- Uniform points on a 32 km square over 100 hours, in time order, with values that trend.
CREATE FUNCTION points(count int) RETURNS TABLE (ts timestamptz, geom geometry(Point), value float8) LANGUAGE sql AS $$
    SELECT lower(hours(0, 100)) + i * interval '100 hours' / count, ST_Point(x, y), exp(random() + x / 32000 + i::float8 / count)
    FROM (SELECT generate_series(0, count - 1) AS i, random() * 32000 AS x, random() * 32000 AS y) points
$$;

-- Pairs of timings whose ratio is reported, and has no target.
CREATE TABLE comparisons (measured text, beside text);

-- The commit writes the last readings, so it is timed too.
CREATE PROCEDURE race_copy(file text, targets text[], rounds int DEFAULT 5) LANGUAGE plpgsql AS $$
DECLARE
    target text;
    started float8;
BEGIN
    FOR round IN 1..rounds LOOP
        FOREACH target IN ARRAY targets LOOP
            started := bench.cpu_ms();
            EXECUTE format('COPY %I FROM %L (FORMAT binary)', target, file);
            COMMIT;
            INSERT INTO bench.timings VALUES ('copy, ' || target, bench.cpu_ms() - started);
            EXECUTE format('TRUNCATE %I', target);
            COMMIT;
        END LOOP;
    END LOOP;
END $$;

-- The tables of the store with their indexes.
CREATE FUNCTION stored_bytes() RETURNS float8 LANGUAGE sql
RETURN (SELECT sum(pg_total_relation_size(name::regclass))
        FROM unnest('{_sqm_blocks,_sqm_pending,_sqm_marks,_sqm_detail,_sqm_places}'::text[]) name);
