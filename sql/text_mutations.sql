-- The text form of each type is the hex of its binary form, whose parser is fuzzed in test/fuzz.
-- Here the text itself is damaged. It must be refused as bad data, or give a value that works.
\set ECHO none
\i test/helpers.sql
\set ECHO all

-- Replace, insert or delete a few characters, cut the text short, or change its case.
CREATE FUNCTION pg_temp.mutated(original text, seed int) RETURNS text LANGUAGE sql
RETURN (
    SELECT CASE seed % 6
        WHEN 0 THEN overlay(original PLACING digit FROM place)
        WHEN 1 THEN overlay(original PLACING stray FROM place)
        WHEN 2 THEN overlay(original PLACING stray FROM place FOR 0)
        WHEN 3 THEN overlay(original PLACING '' FROM place FOR 1 + seed % 4)
        WHEN 4 THEN left(original, place - 1)
        ELSE upper(left(original, place)) || substr(original, place + 1) END
    FROM CAST(1 + floor(pg_temp.noise(seed, 1) * length(original)) AS int) place,
         to_hex(floor(pg_temp.noise(seed, 2) * 16)::int) digit,
         chr(1 + floor(pg_temp.noise(seed, 3) * 127)::int) stray);

-- "question" is a condition on v, the value that was read.
CREATE FUNCTION pg_temp.outcome(digits text, type regtype, question text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    holds bool;
BEGIN
    BEGIN
        EXECUTE format('SELECT $1::%s::text', type) INTO digits USING digits;
    EXCEPTION WHEN data_exception THEN
        RETURN 'refused';
    END;
    EXECUTE format('SELECT v::text = $1 AND %s FROM CAST($1 AS %s) v', question, type)
    INTO holds USING digits;
    RETURN CASE WHEN holds THEN 'works' ELSE 'WRONG: ' || digits END;
EXCEPTION WHEN datetime_field_overflow THEN
    RETURN 'works'; -- A valid model can predict more time than an interval holds.
END $$;

WITH originals (type, digits, question) AS (
    SELECT 'sqm_sketch'::regtype, sqm_agg(pg_temp.noise(n), 0.2)::text,
           'sqm_count(v || v) = 2 * sqm_count(v) AND sqm_quantile(v || v, 0.5) >= sqm_min(v)'
    FROM generate_series(1, 500) n
    UNION ALL
    SELECT '_sqm_state', _sqm_quantiles_state(pg_temp.noise(n), '{0.1, 0.9}', 0.2)::text,
           'sqm_count(_sqm_agg_final(_sqm_state_combine(v, v))) = 2 * sqm_count(_sqm_agg_final(v)) '
           'AND cardinality(_sqm_quantiles_final(v)) = 2'
    FROM generate_series(1, 500) n
    UNION ALL
    SELECT 'sqm_latency_model', sqm_latency_train(n, n * interval '1 ms')::text,
           'sqm_latency_inspect(v) IS NOT NULL'
    FROM generate_series(1, 20) n
    UNION ALL
    SELECT 'sqm_allocation_model', sqm_allocation_train(0.5, 1, 0.5, n / 20.0, 10, 1 - n / 20.0)::text,
           '(sqm_allocation_score(0.5, 1, 0.5, 0.5, 10, v)).score BETWEEN 0 AND 1'
    FROM generate_series(1, 20) n)
SELECT type, pg_temp.outcome(pg_temp.mutated(digits, seed), type, question), count(*) > 200 AS often
FROM originals, generate_series(1, 3000) seed
GROUP BY 1, 2 ORDER BY type::text, 2;
