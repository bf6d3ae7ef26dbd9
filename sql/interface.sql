-- The public interface. Programs rely on every line of the output: add to it, and change nothing.
\set ECHO none
\pset format unaligned
\pset tuples_only on
SET intervalstyle = postgres;

CREATE VIEW members AS
SELECT classid, objid FROM pg_depend, pg_identify_object(classid, objid, 0)
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'sqm')
  AND identity !~ '^(public\.)?_sqm_|\._sqm_relation|\[\]$';

-- Whether a read is parallel restricted depends on the server's version: see stream_parallel.sql.
\echo '# Functions, aggregates and procedures'
SELECT concat_ws(' ', CASE prokind WHEN 'a' THEN 'aggregate' WHEN 'p' THEN 'procedure' ELSE 'function' END,
                 format('%s(%s)', proname, pg_get_function_arguments(oid)),
                 '-> ' || pg_get_function_result(oid),
                 CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' END,
                 CASE WHEN proisstrict THEN 'strict' END,
                 CASE proparallel WHEN 's' THEN 'parallel-safe' WHEN 'r' THEN (SELECT 'parallel-restricted' WHERE provolatile <> 's') END,
                 CASE WHEN NOT has_function_privilege('public', oid, 'EXECUTE') THEN 'needs-grant' END)
       COLLATE "C" AS line
FROM members JOIN pg_proc ON (classid, objid) = (tableoid, oid)
ORDER BY proname, line;

\echo '# Views and composite types'
SELECT format('%s %s(%s)', CASE relkind WHEN 'v' THEN 'view' WHEN 'c' THEN 'type' ELSE 'table' END, relname,
              (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
               FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped))
FROM pg_class c
WHERE (c.tableoid, c.oid) IN (TABLE members) OR ('pg_type'::regclass, reltype) IN (TABLE members)
ORDER BY relname;

\echo '# Other objects'
SELECT pg_describe_object(classid, objid, 0) COLLATE "C" AS line FROM members
WHERE classid NOT IN ('pg_proc'::regclass, 'pg_class'::regclass)
  AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_type WHERE typtype = 'c')
ORDER BY line;

\echo '# Settings'
LOAD 'sqm';
SELECT concat_ws(' ', name, vartype, enumvals, 'default', boot_val, unit, 'set by', context)
FROM pg_settings WHERE name LIKE 'sqm.%' ORDER BY name COLLATE "C";
