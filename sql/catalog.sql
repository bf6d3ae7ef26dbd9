-- Rules for every object of the extension. Each query lists those that break one.
CREATE VIEW members AS
SELECT classid, objid, pg_describe_object(classid, objid, 0) COLLATE "C" AS object
FROM pg_depend
WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e'
  AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'sqm')
  -- Array types, row types and sequences come with another object.
  AND (classid, objid) NOT IN (
      SELECT classid, objid FROM pg_depend WHERE deptype = 'i'
      UNION ALL SELECT tableoid, oid FROM pg_class WHERE relkind = 'S');

CREATE VIEW uncommented AS
SELECT object FROM members
LEFT JOIN pg_description ON (classoid, objoid, objsubid) = (classid, objid, 0)
WHERE coalesce(description, '') !~ '\w+ \w+';

SELECT * FROM uncommented ORDER BY object;

-- The check sees a comment go, and sees new objects of any kind.
BEGIN;
COMMENT ON FUNCTION sqm_window(timestamptz, interval) IS NULL;
CREATE TABLE added_table (id serial);
CREATE TYPE added_type AS (id int);
ALTER EXTENSION sqm ADD TABLE added_table;
ALTER EXTENSION sqm ADD TYPE added_type;
SELECT * FROM uncommented ORDER BY object;
ROLLBACK;

-- Names stay out of other extensions' way.
SELECT object FROM members, pg_identify_object(classid, objid, 0)
WHERE classid IN ('pg_proc'::regclass, 'pg_type'::regclass, 'pg_class'::regclass)
  AND identity !~ '^public\._?sqm_'
ORDER BY object;

-- A function with raised rights pins its search_path, unless it is in C and looks up no names.
SELECT object FROM members JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
WHERE prosecdef AND prolang <> (SELECT oid FROM pg_language WHERE lanname = 'c')
  AND NOT EXISTS (SELECT FROM unnest(proconfig) setting WHERE setting LIKE 'search\_path=%')
ORDER BY object;
