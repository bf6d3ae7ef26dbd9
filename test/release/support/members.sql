-- List what belongs to the extension, then cut it loose, so that pg_dump prints every definition.
SELECT oid AS sqm, extversion FROM pg_extension WHERE extname = 'sqm' \gset
SELECT :'extversion' AS version;

SELECT pg_describe_object(classid, objid, 0) COLLATE "C" AS member
FROM pg_depend WHERE deptype = 'e' AND refobjid = :sqm ORDER BY member;

SELECT relation::regclass::text COLLATE "C" AS dumped, condition
FROM pg_extension, unnest(extconfig, extcondition) tables(relation, condition)
WHERE oid = :sqm ORDER BY dumped;

WITH members AS (DELETE FROM pg_depend WHERE deptype = 'e' AND refobjid = :sqm RETURNING classid, objid)
DELETE FROM pg_init_privs WHERE (classoid, objoid) IN (TABLE members);
UPDATE pg_extension SET extconfig = NULL, extcondition = NULL WHERE oid = :sqm;
