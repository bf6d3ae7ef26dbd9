-- The aggregates' state has a type, so anyone can call its functions, keep it and build on it.
\set ECHO none
\i test/helpers.sql
\set ECHO all

-- A value is its own rank.
CREATE TABLE shuffled AS
SELECT n::float8 AS x FROM generate_series(1, 70000) n ORDER BY pg_temp.noise(n);

-- At each size where the buffer grows or is emptied, a state has the bytes of a plain sketch.
-- Its text keeps them.
SELECT count(*) AS sizes, bool_and(aggregated = plain) AS same, bool_and(printed = plain) AS same_from_text
FROM unnest('{1, 12, 13, 14, 29, 30, 509, 510, 1024, 1025, 2048, 2049, 66560, 66561, 70000}'::int[]) size,
     unnest('{0.01, 0.001}'::float8[]) epsilon,
     LATERAL (SELECT sqm_agg(x, epsilon)::text AS aggregated,
                     _sqm_agg_final(_sqm_agg_state(x, epsilon)::text::_sqm_state)::text AS printed,
                     sqm_from_array(array_agg(x), epsilon)::text AS plain
              FROM (TABLE shuffled LIMIT size) first) sketches;

-- Outside an aggregate, no call changes its arguments: not in a table, an array or a variable.
CREATE TABLE kept AS SELECT s, ARRAY[s, s] AS pair FROM (SELECT _sqm_agg_state(n) FROM generate_series(1, 3) n) a (s);
SELECT sqm_count(_sqm_agg_final(_sqm_agg_step(s, 4))) AS stepped,
       sqm_count(_sqm_agg_final(_sqm_state_combine(s, s))) AS doubled,
       sqm_count(_sqm_agg_final(_sqm_state_combine(pair[2], pair[1]))) AS paired,
       sqm_count(_sqm_agg_final(s)) AS after
FROM kept, generate_series(1, 2);
DO $$
DECLARE
    state _sqm_state;
    early _sqm_state;
BEGIN
    FOR n IN 1..3000 LOOP
        state := _sqm_quantile_step(state, n, 0.5, 0.0001);
        early := CASE n WHEN 5 THEN state ELSE early END;
    END LOOP;
    RAISE NOTICE '% and %', _sqm_quantile_final(early), _sqm_quantile_final(state);
END $$;

-- Users' aggregates: with a first state, of states, and with a step that another function undoes.
SELECT s::text AS three FROM kept \gset
CREATE AGGREGATE with_three(float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, FINALFUNC = _sqm_agg_final, INITCOND = :'three');
SELECT x::int % 2 AS odd, sqm_count(with_three(x)) FROM shuffled GROUP BY 1 ORDER BY 1;

CREATE AGGREGATE pooled(_sqm_state) (SFUNC = _sqm_state_combine, STYPE = _sqm_state);
SELECT parts, sqm_count(s), abs(sqm_quantile(s, 0.5) - 35000) <= 701 AS holds, sqm_count(weighted), sqm_mean(weighted)
FROM unnest('{3, 100, 9000}'::int[]) parts,
     LATERAL (SELECT _sqm_agg_final(pooled(plain)) AS s, _sqm_agg_final(pooled(weighted)) AS weighted
              FROM (SELECT _sqm_agg_state(x) AS plain, _sqm_agg_state(x, 0.01, 3) AS weighted
                    FROM shuffled GROUP BY x::int % parts) states) merged;

CREATE FUNCTION forget(state _sqm_state, float8) RETURNS _sqm_state LANGUAGE plpgsql
AS 'BEGIN RETURN state; END';
CREATE AGGREGATE never_forgets(float8) (
    SFUNC = _sqm_agg_step, STYPE = _sqm_state, FINALFUNC = _sqm_agg_final,
    MSFUNC = _sqm_agg_step, MINVFUNC = forget, MSTYPE = _sqm_state, MFINALFUNC = _sqm_agg_final);
SELECT bool_and(sqm_count(s) = n) AS all_counted
FROM (SELECT n, never_forgets(n) OVER (ORDER BY n ROWS 2 PRECEDING) AS s FROM generate_series(1, 1500) n) w;

-- A state serves only the aggregate that made it.
SELECT _sqm_quantile_final(s) FROM kept;
SELECT _sqm_quantiles_final(s) FROM kept;
SELECT _sqm_quantile_step(s, 1, 0.5) FROM kept;
SELECT _sqm_agg_step(s, 1, 0.01, 2) FROM kept;
SELECT _sqm_state_combine(s, _sqm_agg_step(NULL, 1, 0.01, 2)) FROM kept;
SELECT _sqm_state_combine(s, _sqm_agg_step(NULL, 1, 0.1)) FROM kept;
CREATE AGGREGATE mistaken(float8, float8) (SFUNC = _sqm_quantile_step, STYPE = _sqm_state, INITCOND = :'three');
SELECT mistaken(1, 0.5);

-- Text: a version, the aggregate, the number of phis, those, and a sketch.
SELECT _sqm_quantile_step(NULL, NULL, 0.5) AS empty, _sqm_quantiles_step(NULL, 7, '{}') AS no_phis;
SELECT _sqm_quantile_final(_sqm_quantile_step('010201000000000000e03f010000', 7, 0.5));
SELECT ''::_sqm_state;
SELECT '020000010000'::_sqm_state;
SELECT '010400010000'::_sqm_state;
SELECT '010200010000'::_sqm_state;
SELECT '0103ffffffff0f010000'::_sqm_state;
SELECT '0102010000000000000040010000'::_sqm_state;
SELECT ('010000' || (sqm_from_array('{1}', 0.1) || sqm_from_array('{2}', 0.2))::text)::_sqm_state;

DROP AGGREGATE with_three(float8), pooled(_sqm_state), never_forgets(float8), mistaken(float8, float8);
DROP FUNCTION forget;
DROP TABLE shuffled, kept;
