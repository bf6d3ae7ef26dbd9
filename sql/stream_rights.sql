-- Who may define, write and read. No step after CREATE EXTENSION needs a superuser.
\i test/stream_setup.sql
CREATE ROLE regress_owner;
CREATE ROLE regress_member IN ROLE regress_owner;
CREATE ROLE regress_writer;
CREATE ROLE regress_analyst;
CREATE ROLE regress_dashboard;
CREATE ROLE regress_heir;
GRANT CREATE ON SCHEMA public TO PUBLIC;
GRANT SELECT ON reading_columns TO PUBLIC;

SET SESSION AUTHORIZATION regress_owner;
CREATE TABLE readings (LIKE reading_columns, secret text) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-01 02:00');
INSERT INTO readings SELECT * FROM oracle.readings(1, 100, span => '2 hours');
-- The filter passes rows only while it runs as the owner, and says so if it ever does not.
CREATE FUNCTION as_owner(id int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF current_user <> 'regress_owner' THEN
        RAISE WARNING 'WRONG: the filter runs as %', current_user;
    END IF;
    RETURN current_user = 'regress_owner';
END $$;
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label',
                         filter => 'as_owner(id) AND as_owner(0)');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT sqm_create_stream('fed', 10, '10 minutes');
SELECT sqm_create_monitor('fed_park', 'fed', oracle.park(), '1 hour');
CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-01 02:00') TO (MAXVALUE);
GRANT INSERT, UPDATE, DELETE, TRUNCATE, SELECT (id) ON readings TO regress_writer;
GRANT SELECT (id, ts, geom, value, label) ON readings TO regress_analyst;
GRANT SELECT ON park, fed_park TO regress_dashboard;
SELECT name, owner FROM sqm_streams UNION ALL SELECT name, owner FROM sqm_monitors ORDER BY name;

-- A writer needs rights on the table alone.
SET SESSION AUTHORIZATION regress_writer;
TRUNCATE readings;
INSERT INTO readings SELECT * FROM oracle.readings(1, 200);
UPDATE readings SET value = 1 WHERE id <= 10;
DELETE FROM readings WHERE id > 190;

CREATE VIEW stream_readers AS SELECT 'SELECT ' || unnest(ARRAY[
    $$sqm_query(%L, NULL, '(,)')$$, $$sqm_region_sketch(%L, NULL, '(,)')$$, $$sqm_cells_sketch(%L, '{0}', '(,)')$$,
    $$sqm_heatmap(%L, '(,)')$$]) AS call;
CREATE VIEW monitor_readers AS SELECT 'SELECT ' || unnest(ARRAY[
    $$* FROM park$$, $$sqm_monitor_at('park', now())$$, $$sqm_monitor_sketch('park')$$,
    $$sqm_monitor_series('park', oracle.hours(0, 1), '1 hour')$$]) AS call;
GRANT SELECT ON stream_readers, monitor_readers TO PUBLIC;
SELECT DISTINCT oracle.refusal(format(call, 'speeds')) FROM stream_readers;
SELECT oracle.refusal($$SELECT sqm_verify('speeds')$$);
SELECT DISTINCT oracle.refusal(call) FROM monitor_readers ORDER BY 1;

-- SELECT on the stream's columns reads the stream, dirty keys included, and does no more.
SET SESSION AUTHORIZATION regress_analyst;
SELECT oracle.judge(sqm_region_sketch('speeds', oracle.park(), '(,)'), oracle.exact('readings', oracle.park(), '(,)'));
SELECT count(*) FROM sqm_verify('speeds');
SELECT DISTINCT oracle.refusal(format(call, 'fed')) FROM stream_readers;
SELECT oracle.refusal(call) FROM unnest(ARRAY[
    $$SELECT sqm_create_stream('mine', 10, '1 hour', 'readings')$$,
    $$SELECT sqm_create_monitor('mine', 'speeds', NULL, '1 hour')$$,
    $$SELECT sqm_alter_stream('speeds', retention => '1 day')$$, $$SELECT sqm_seal('speeds', now())$$,
    $$SELECT sqm_rebuild('speeds')$$, $$SELECT sqm_drop_stream('speeds', true)$$,
    $$SELECT sqm_alter_monitor('park', span => '2 hours')$$, $$SELECT sqm_drop_monitor('park')$$,
    $$SELECT sqm_ingest('fed', '{}', '{}', '{}', '{}')$$]) call;
SELECT relname FROM pg_class WHERE relname ~ '^_sqm_' AND relkind = 'r'
  AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE');

-- SELECT on a monitor's view is enough for all its readers, even where they need source rows.
SET SESSION AUTHORIZATION regress_dashboard;
SELECT count(*) FROM park UNION ALL SELECT count(*) FROM fed_park;
SELECT (SELECT readings FROM sqm_monitor_at('park', '2024-01-01 00:55') LIMIT 1),
       sqm_count(sqm_monitor_sketch('park', oracle.hours(0, 1))),
       (SELECT sum(sqm_count(sketch)) FROM sqm_monitor_series('park', oracle.hours(0, 1), '15 minutes'));
SELECT DISTINCT oracle.refusal(format(call, 'speeds')) FROM stream_readers;
RESET SESSION AUTHORIZATION;
SELECT cardinality(oracle.exact('readings', oracle.park(), oracle.hours(0, 1)));

-- A superuser's writes, reads, maintenance and DDL lend the filter nothing.
INSERT INTO readings SELECT * FROM oracle.readings(201, 210);
:audit;
ALTER TABLE readings DETACH PARTITION late;
ALTER TABLE readings ATTACH PARTITION late FOR VALUES FROM ('2024-01-01 02:00') TO (MAXVALUE);
SELECT sqm_rebuild('speeds'), sqm_create_monitor('by_superuser', 'speeds', oracle.park(), '1 hour');
SELECT sqm_create_stream('by_superuser', 10, '1 hour', 'readings', filter => 'as_owner(id) AND as_owner(0)');
SELECT owner, oracle.audit(name) FROM sqm_streams WHERE name = 'by_superuser';
SELECT sqm_drop_stream('by_superuser'), sqm_drop_monitor('by_superuser');

-- Nor does a function that is given a column's value only indirectly.
SET SESSION AUTHORIZATION regress_owner;
CREATE TYPE mood AS ENUM ('calm');
CREATE FUNCTION mood_number(mood) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN public.as_owner(1)::int; END';
CREATE CAST (mood AS int) WITH FUNCTION mood_number;
CREATE TABLE moody (LIKE reading_columns, moods mood[] DEFAULT '{calm}');
SELECT sqm_create_stream('moody', 10, '1 hour', 'moody', filter => 'moods::int[] IS NOT NULL');
RESET SESSION AUTHORIZATION;
INSERT INTO moody SELECT * FROM oracle.readings(1, 2);
SELECT oracle.audit('moody');

-- Nor can a filter change the role or the settings of the session in which it runs.
SET SESSION AUTHORIZATION regress_owner;
CREATE TABLE other (LIKE reading_columns);
CREATE FUNCTION meddle(id int) RETURNS bool LANGUAGE sql IMMUTABLE
AS $$SELECT CASE id WHEN 1 THEN set_config('role', 'none', false) ELSE set_config('work_mem', '77MB', false) END <> ''$$;
SELECT sqm_create_stream('meddling', 10, '1 hour', 'other', filter => 'meddle(id)');
RESET SESSION AUTHORIZATION;
INSERT INTO other SELECT * FROM oracle.readings(1, 2);
SELECT current_setting('work_mem') <> '77MB', skipped FROM sqm_streams WHERE name = 'meddling';

-- Another table cannot be made to feed the stream.
SET SESSION AUTHORIZATION regress_writer;
CREATE TABLE impostor (LIKE reading_columns, secret text);
DO $$
DECLARE
    definition text;
BEGIN
    FOR definition IN SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'readings'::regclass LOOP
        EXECUTE replace(definition, 'ON public.readings', 'ON impostor');
    END LOOP;
    INSERT INTO impostor SELECT * FROM oracle.readings(1, 10);
EXCEPTION WHEN OTHERS THEN
END $$;
DROP TABLE impostor;
RESET SESSION AUTHORIZATION;
SELECT oracle.audit('speeds');

-- Every column counts, the filter's too.
REVOKE SELECT (id) ON readings FROM regress_analyst;
SET SESSION AUTHORIZATION regress_analyst;
SELECT DISTINCT oracle.refusal(format(call, 'speeds')) FROM stream_readers;
RESET SESSION AUTHORIZATION;

-- Sketches cannot honour row-level security, so those subject to it are refused.
GRANT SELECT ON readings TO regress_analyst;
ALTER TABLE readings ENABLE ROW LEVEL SECURITY;
CREATE POLICY buses ON readings USING (label = 'bus');
DELETE FROM readings WHERE id <= 20;
SET SESSION AUTHORIZATION regress_analyst;
SELECT DISTINCT oracle.refusal(format(call, 'speeds')) FROM stream_readers;
SET SESSION AUTHORIZATION regress_member;
SELECT oracle.audit('speeds');
SELECT sqm_ingest('fed', '{2024-01-01}', '{20}', '{20}', '{1}');
SELECT readings FROM sqm_query('fed', NULL, '(,)', '{0.5}');
-- A policy that is forced on the owner does not make maintenance lose rows.
ALTER TABLE readings FORCE ROW LEVEL SECURITY;
SELECT DISTINCT oracle.refusal(format(call, 'speeds')) FROM stream_readers;
RESET SESSION AUTHORIZATION;
:audit;
ALTER TABLE readings DISABLE ROW LEVEL SECURITY;

-- A stream goes with its table to a new owner, and so do the monitors of the old one, with their grants.
SELECT sqm_create_stream('plain', 10, '1 hour', 'other');
SELECT sqm_drop_stream('meddling');
SET SESSION AUTHORIZATION regress_owner;
SELECT sqm_create_monitor('bequeathed', 'plain', NULL, '1 hour');
GRANT SELECT ON bequeathed TO regress_dashboard;
RESET SESSION AUTHORIZATION;
ALTER TABLE other OWNER TO regress_heir;
SET SESSION AUTHORIZATION regress_owner;
SELECT oracle.refusal($$SELECT sqm_rebuild('plain')$$);
SELECT oracle.refusal($$SELECT sqm_monitor_sketch('bequeathed', '(,)')$$);
SET SESSION AUTHORIZATION regress_dashboard;
SELECT count(*) FROM bequeathed;
SET SESSION AUTHORIZATION regress_heir;
DELETE FROM other WHERE id = 1;
SELECT owner, oracle.audit(name) FROM sqm_streams WHERE name = 'plain';
SELECT owner FROM sqm_monitors WHERE name = 'bequeathed';
SELECT sqm_drop_monitor('bequeathed'), sqm_drop_stream('plain');
RESET SESSION AUTHORIZATION;

\set VERBOSITY sqlstate
DROP ROLE regress_owner;
\set VERBOSITY default
SET client_min_messages = warning;
DROP OWNED BY regress_owner, regress_member, regress_writer, regress_analyst, regress_dashboard, regress_heir CASCADE;
DROP ROLE regress_owner, regress_member, regress_writer, regress_analyst, regress_dashboard, regress_heir;
SELECT oracle.traces();
