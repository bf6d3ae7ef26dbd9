-- Prints the SQL reference, in Markdown, from the catalog of a database that has sqm.
\pset format unaligned
\pset tuples_only on

-- The settings exist only once the library is loaded.
LOAD 'sqm';

-- An object belongs to the first topic whose pattern matches its name, less "sqm_" or "sqm.".
CREATE TEMP TABLE topics (place serial, title text, page text, pattern text);
INSERT INTO topics (title, page, pattern) VALUES
    ('Sketches', 'sketches.md', '^(sketch|agg|merge|from_array|compact|quantile.*|rank.*|error|count.*|answers|'
                                'min|max|.*mean|epsilon|inspect|histogram.*|simd|\|\||=|<>)$'),
    ('Cells and windows', 'grid.md', '^(cell|cell_geometry|cover|window)$'),
    ('Plain SQL', 'plain-sql.md', 'stream_scan|declined'),
    ('Changing a stream', 'changing.md', 'reshape|progress|lock_wait|step_rows'),
    ('Streams', 'streams.md', 'stream|^(ingest|query|answer|(region|cells)_sketch|sketches|.*map|tile|everywhere|'
                              'seal|set_detail|suggestion)$'),
    ('Monitors', 'streams.md#monitors', 'monitor'),
    ('Alerts', 'alerts.md', 'alert'),
    ('Maintenance', 'worker.md', 'worker|maintain'),
    ('Checking and repair', 'operations.md#checking-and-repair', 'verify|rebuild|reload|health|dismiss|set_source'),
    ('Several servers', 'servers.md', '^(?!edge).*node|mirror'),
    ('Simulator', 'simulator.md', '^sim'),
    ('Planning', 'planning.md', 'dfe|ebd|decompose'),
    ('Deadline sampling', 'sampling.md', 'sample|latency'),
    ('Allocation', 'allocation.md', 'allocat|complexity|relevance|type_reduce|edge_node'),
    ('Other', 'design.md', '');

-- Types by their short names, and defaults without casts.
CREATE FUNCTION pg_temp.shorten(declaration text) RETURNS text
RETURN regexp_replace(
    replace(replace(replace(replace(declaration,
        'double precision', 'float8'), 'timestamp with time zone', 'timestamptz'),
        'integer', 'int'), ' DEFAULT ', ' = '),
    '::\w+(\[\])?', '', 'g');

-- Breaks a long list after commas.
CREATE FUNCTION pg_temp.wrap(list text) RETURNS text
RETURN regexp_replace(regexp_replace(list || ', ', '([^\n]{1,92},) ', E'\\1\n    ', 'g'), ',\s+$', '');

CREATE FUNCTION pg_temp.signature(p pg_proc) RETURNS text
BEGIN ATOMIC
    SELECT pg_temp.wrap(CASE p.prokind WHEN 'p' THEN 'CALL ' ELSE '' END || p.proname || '(' || inputs || ')')
           || CASE WHEN result IS NULL OR result = 'void' THEN ''
                   WHEN length(p.proname || inputs || result) < 90 THEN ' → ' || result
                   ELSE E'\n  → ' || pg_temp.wrap(result) END
    FROM pg_temp.shorten(pg_get_function_arguments(p.oid)) arguments,
         regexp_replace(arguments, '(?<=^|, )IN |, OUT .*', '', 'g') inputs,
         coalesce('(' || replace(substring(arguments, ', OUT (.*)'), 'OUT ', '') || ')',
                  pg_temp.shorten(pg_get_function_result(p.oid))) result;
END;

CREATE FUNCTION pg_temp.columns(relation oid) RETURNS text
RETURN (SELECT pg_temp.shorten(string_agg(attname || ' ' || format_type(atttypid, NULL), ', ' ORDER BY attnum))
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0);

CREATE TEMP VIEW members AS
SELECT classid AS tableoid, objid AS oid, description
FROM pg_depend
JOIN pg_extension e ON (refclassid, refobjid) = (e.tableoid, e.oid)
JOIN pg_description ON (classoid, objoid, pg_description.objsubid) = (classid, objid, 0)
WHERE extname = 'sqm' AND deptype = 'e';

CREATE TEMP VIEW objects (name, kind, declaration, description) AS
SELECT proname::text,
       CASE prokind WHEN 'a' THEN 'Aggregate' WHEN 'p' THEN 'Procedure'
            ELSE CASE provolatile WHEN 'i' THEN 'Immutable' WHEN 's' THEN 'Stable' ELSE 'Volatile' END
                 || ' function' END
       || CASE proparallel WHEN 's' THEN ', parallel safe' ELSE '' END,
       pg_temp.signature(p), description
FROM pg_proc p JOIN members m ON (m.tableoid, m.oid) = (p.tableoid, p.oid)
UNION ALL
SELECT oprname, 'Operator',
       format('%s %s %s → %s', oprleft::regtype, oprname, oprright::regtype, oprresult::regtype), description
FROM pg_operator o JOIN members m ON (m.tableoid, m.oid) = (o.tableoid, o.oid)
UNION ALL
SELECT typname, 'Type', pg_temp.wrap(typname || ' (' || pg_temp.columns(typrelid) || ')'), description
FROM pg_type t JOIN members m ON (m.tableoid, m.oid) = (t.tableoid, t.oid)
UNION ALL
SELECT relname, 'View', pg_temp.wrap(relname || ' (' || pg_temp.columns(c.oid) || ')'), description
FROM pg_class c JOIN members m ON (m.tableoid, m.oid) = (c.tableoid, c.oid)
UNION ALL
SELECT name, 'Setting',
       format('%s = %L  -- %s', name, boot_val || coalesce(unit, ''),
              CASE vartype WHEN 'bool' THEN 'on, off' WHEN 'enum' THEN array_to_string(enumvals, ', ')
                           ELSE concat_ws(' ', min_val, 'to', max_val, unit) END),
       concat_ws(' ', short_desc, extra_desc)
FROM pg_settings WHERE name LIKE 'sqm.%';

-- One entry for each public name, with all of its forms.
CREATE TEMP TABLE entries AS
SELECT name COLLATE "C" AS name,
       (SELECT min(place) FROM topics WHERE regexp_replace(name, '^sqm[_.]', '') ~ pattern) AS place,
       string_agg(concat(E'```\n' || declaration || E'\n```\n\n', '*', kind, '.* ',
                         regexp_replace(description, '\m([a-z]+_\w+)', '`\1`', 'g')),
                  E'\n\n' ORDER BY kind COLLATE "C", length(declaration), declaration COLLATE "C") AS forms
FROM objects WHERE name !~ '^_'
GROUP BY name;

SELECT $$# SQL reference

<!-- "make reference" writes this page. To change it, edit the COMMENTs in src. -->

Every public object of sqm, with the comment that psql's `\df+`, `\dT+` and `\dv+` show. `=` gives a
default. Functions take their arguments by position or by name, and aggregates by position only.

| Topic | Objects |
|---|---|$$;

SELECT format('| [%s](#%s) | %s |', title, replace(lower(title), ' ', '-'),
              string_agg(CASE WHEN name ~ '^sqm' THEN format('[`%s`](#%s)', name, replace(name, '.', '')) END,
                         ', ' ORDER BY name))
FROM topics JOIN entries USING (place)
GROUP BY place, title ORDER BY place;

SELECT format(E'\n## %s\n\nExplained in [%s](%s).\n\n%s', title, split_part(page, '#', 1), page,
              string_agg(format(E'### `%s`\n\n%s', name, forms), E'\n\n' ORDER BY name))
FROM topics JOIN entries USING (place)
GROUP BY place, title, page ORDER BY place;
