\set ECHO none
-- For regress tests of streams: the oracle, short output, and a few abbreviations.
\ir oracle.sql
\pset format unaligned
\pset tuples_only on
\pset null NULL
\set SHOW_CONTEXT never
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';

-- Judge the stream "speeds" from what is pending, and again from what is stored.
\set audit 'SELECT oracle.audit(''speeds''); CALL sqm_maintain(''speeds''); SELECT oracle.audit(''speeds'')'

-- The SQLSTATE and the words with which a statement fails.
CREATE FUNCTION oracle.refusal(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE statement;
    RETURN 'WRONG: accepted ' || statement;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(' / ', SQLSTATE || ' ' || SQLERRM, nullif(detail, ''), nullif(hint, ''));
END $$;

-- Write in a way that no stream can notice: the triggers fire as ever, but do nothing.
CREATE PROCEDURE oracle.unseen(statement text) LANGUAGE plpgsql AS $$
DECLARE
    capture text := pg_get_functiondef('_sqm_capture'::regproc);
BEGIN
    CREATE OR REPLACE FUNCTION _sqm_capture() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    EXECUTE statement;
    EXECUTE capture;
END $$;

-- The rows of sqm_health, without the random ids in their remedies.
CREATE VIEW oracle.health AS
SELECT stream, problem, period, readings, regexp_replace(remedy, '\d{12,}', 'ID', 'g') AS remedy
FROM sqm_health ORDER BY 1, 2, 3;

-- Run every remedy.
CREATE PROCEDURE oracle.cure() LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY(SELECT remedy FROM sqm_health WHERE remedy IS NOT NULL) LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- The number of rows in sqm's tables of streams, and of triggers and views that belong to streams.
CREATE FUNCTION oracle.traces() RETURNS bigint LANGUAGE sql AS $$
    SELECT (SELECT count(*) FROM _sqm_streams) + (SELECT count(*) FROM _sqm_parts)
         + (SELECT count(*) FROM _sqm_monitors) + (SELECT count(*) FROM _sqm_pending)
         + (SELECT count(*) FROM _sqm_marks) + (SELECT count(*) FROM _sqm_blocks)
         + (SELECT count(*) FROM _sqm_followed) + (SELECT count(*) FROM _sqm_problems) + (SELECT count(*) FROM _sqm_drained)
         + (SELECT count(*) FROM _sqm_shapes) + (SELECT count(*) FROM _sqm_backfills)
         + (SELECT count(*) FROM _sqm_detail) + (SELECT count(*) FROM _sqm_places) + (SELECT count(*) FROM _sqm_regions)
         + (SELECT count(*) FROM pg_trigger
            WHERE tgfoid::regproc::text ~ 'sqm' AND tgrelid::regclass::text !~ 'sqm')
         + (SELECT count(*) FROM pg_class c
            WHERE relkind = 'v' AND c.oid > 'oracle'::regnamespace::oid AND relname ~ 'sqm')
$$;

CREATE TABLE reading_columns (id int, ts timestamptz, geom geometry(Point), value float8, label text);
\set ECHO all
