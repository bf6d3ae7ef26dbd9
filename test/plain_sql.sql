\set ECHO none
-- Judges plain SQL: with the stream scan on and off, against the same query without sqm.

-- Whence the stream scans of a query took their rows, or why they did not.
CREATE FUNCTION oracle.way(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) ' || query INTO plan;
    RETURN coalesce((
        SELECT coalesce('declined: ' || (scan ->> 'Declined Because'),
                        concat_ws('+', 'stream', CASE WHEN scan -> 'Rows from Summaries' > '0' THEN 'summaries' END,
                                  CASE WHEN scan -> 'Rows from Source' > '0' THEN 'source' END))
        FROM jsonb_path_query_first(plan, 'strict $.** ? (@."Custom Plan Provider" == "SqmStreamScan")') scan
        WHERE scan IS NOT NULL), 'ordinary');
END $$;

-- "rest" follows FROM. The keys, and the other aggregates, must come out the same to the letter.
CREATE FUNCTION oracle.judge(rest text, keys text DEFAULT NULL, others text DEFAULT 'count(*)',
    measure text DEFAULT 'value', epsilon float8 DEFAULT 0.01, tail text DEFAULT '',
    OUT way text, OUT groups bigint, OUT fault text)
LANGUAGE plpgsql SET sqm.report_declined = off AS $$
DECLARE
    frame text := replace(format('SELECT ROW(%s)::text AS key, ROW(%s)::text AS others, @@ FROM %s %s %s',
                                 keys, others, rest, 'GROUP BY ' || keys, tail), '%', '%%');
    asked text := format(replace(frame, '@@', 'sqm_quantile(%1$s, 0.95, %2$s) AS high, '
                         'sqm_quantiles(%1$s, ''{0.1,0.5}'', %2$s) AS low, sqm_agg(%1$s, %2$s) AS sketch'), measure, epsilon);
    exact text := format(replace(frame, '@@', 'array_remove(array_agg(%1$s::float8 ORDER BY %1$s::float8), NULL) AS readings'), measure);
    setting text;
BEGIN
    FOREACH setting IN ARRAY '{off,on}'::text[] LOOP
        PERFORM set_config('sqm.enable_stream_scan', setting, true);
        EXECUTE format($query$
            SELECT count(*), min(CASE
                WHEN a.others IS DISTINCT FROM e.others THEN format('%%s has %%s, not %%s', key, a.others, e.others)
                WHEN copies > 1 THEN key || ' comes twice'
                WHEN coalesce(cardinality(readings), 0) = 0 THEN CASE WHEN num_nonnulls(high, low, sketch) > 0 THEN key || ' has values' END
                WHEN sqm_epsilon(sketch) IS DISTINCT FROM $1 OR sqm_count(sketch) <> cardinality(readings) THEN key || ' has another sketch'
                ELSE (SELECT min(oracle.answer_fault(readings, phi, answer, '-infinity', 'NaN', $1 + 1.0 / cardinality(readings)))
                      FROM unnest('{0.1,0.5,0.95,0.75}'::float8[], low || high || sqm_quantile(sketch, 0.75)) answers(phi, answer))
                END)
            FROM (SELECT *, count(*) OVER (PARTITION BY key) AS copies FROM (%s) asked) a FULL JOIN (%s) e USING (key)$query$, asked, exact)
        INTO groups, fault USING epsilon;
        way := oracle.way(asked);
        IF setting = 'off' AND way <> 'ordinary' THEN
            fault := 'the setting is ignored';
        END IF;
        EXIT WHEN fault IS NOT NULL;
    END LOOP;
    fault := 'WRONG: ' || fault;
END $$;
\set ECHO all
