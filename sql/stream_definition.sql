-- Creating, altering and dropping streams, and changing the tables under them.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns, note text, local timestamp, lonlat geometry(Point, 4326),
                       shape geometry(Polygon));
INSERT INTO readings SELECT * FROM oracle.readings(1, 100);
CREATE VIEW a_view AS TABLE readings;
CREATE MATERIALIZED VIEW a_copy AS TABLE readings;
CREATE TEMPORARY TABLE fleeting (LIKE readings);

SELECT oracle.refusal(format('SELECT sqm_create_stream(%s)', arguments)) FROM unnest(ARRAY[
    $$NULL, 10, '1 hour'$$, $$'', 10, '1 hour'$$, $$repeat('n', 64), 10, '1 hour'$$,
    $$'s', NULL, '1 hour'$$, $$'s', 0, '1 hour'$$, $$'s', -1, '1 hour'$$, $$'s', 'NaN', '1 hour'$$,
    $$'s', 'Infinity', '1 hour'$$, $$'s', 250, '1 hour', srid => 4326$$,
    $$'s', 250, '1 hour', 'readings', geom_column => 'lonlat'$$,
    $$'s', 10, NULL$$, $$'s', 10, '0'$$, $$'s', 10, '-1 hour'$$, $$'s', 10, '1 month'$$,
    $$'s', 10, '1 hour', 'a_view'$$, $$'s', 10, '1 hour', 'a_copy'$$, $$'s', 10, '1 hour', 'fleeting'$$,
    $$'s', 10, '1 microsecond'$$, $$'s', 10, '1 hour', 1::regclass$$,
    $$'s', 10, '1 hour', filter => 'true'$$]) arguments;

SELECT oracle.refusal(format($$SELECT sqm_create_stream('s', 10, '10 minutes', 'readings', %s)$$, arguments))
FROM unnest(ARRAY[
    $$value_column => 'speed'$$, $$value_column => 'note'$$, $$value_column => NULL$$, $$value_column => 'ctid'$$,
    $$geom_column => 'where'$$, $$geom_column => 'value'$$, $$geom_column => 'shape'$$,
    $$time_column => 'when'$$, $$time_column => 'id'$$, $$time_column => 'local'$$,
    $$time_column => 'local', timezone => 'Mars/Olympus'$$, $$label_column => 'kind'$$, $$label_column => 'local'$$,
    $$timezone => 'UTC'$$,
    $$x_column => 'id'$$, $$y_column => 'id'$$, $$x_column => 'id', y_column => 'note', srid => 0$$,
    $$epsilon => 0$$, $$epsilon => 0.6$$, $$epsilon => NULL$$, $$srid => 99999$$, $$srid => -5$$,
    $$seal_after => '-1 day'$$, $$coarsen_after => '-1 day'$$, $$retention => '-1 day'$$,
    $$coarsen_after => '1 day', coarsen_to => '25 minutes'$$, $$coarsen_after => '1 day', coarsen_to => '1 month'$$,
    $$filter => ''$$, $$filter => 'value +'$$, $$filter => 'value'$$, $$filter => 'speed > 1'$$,
    $$filter => 'random() < 0.5'$$, $$filter => 'ts > now()'$$, $$filter => 'id IN (SELECT 1)'$$,
    $$filter => 'count(*) > 1'$$, $$filter => 'generate_series(1, 2) > 1'$$, $$filter => 'xmin = ''1'''$$,
    $$filter => 'true; DROP TABLE readings'$$, $$filter => 'true) OR (true'$$, $$filter => 'true, true'$$,
    $$filter => 'true FROM readings'$$, $$filter => 'true UNION SELECT true'$$, $$filter => 'id = $1'$$]) arguments;

-- None of that left anything behind.
SELECT oracle.traces();

SELECT oracle.refusal('SELECT ' || call) FROM unnest(ARRAY[
    $$sqm_alter_stream('s')$$, $$sqm_drop_stream('s')$$, $$sqm_drop_stream(NULL)$$, $$sqm_rebuild('s')$$,
    $$sqm_verify('s')$$, $$sqm_seal('s', now())$$]) call;

SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label',
    filter => 'id > 0', epsilon => 0.005, seal_after => '100 years', coarsen_after => '200 years',
    coarsen_to => '1 day', retention => '300 years');
SELECT oracle.refusal($$SELECT sqm_create_stream('speeds', 10, '1 hour')$$);
SELECT oracle.traces() > 0;
CALL sqm_maintain();
\x on
SELECT name, cell_size, unit_window, source, value_column, geom_column, time_column, label_column,
       x_column, y_column, timezone, filter, epsilon, srid, seal_after, coarsen_after, coarsen_to, retention,
       owner::text = current_user AS owned, sealed_before < now() - interval '100 years' AS sealed,
       skipped, pending, dirty, bytes > 0 AS stored, maintained_at <= now() AS maintained
FROM sqm_streams;
\x off

-- NULL keeps a setting, and "reset" clears it.
SELECT sqm_alter_stream('speeds', seal_after => '150 years');
SELECT seal_after, coarsen_after, retention FROM sqm_streams;
SELECT sqm_alter_stream('speeds', retention => '400 years', reset => '{seal_after,coarsen_after}');
SELECT seal_after, coarsen_after, retention FROM sqm_streams;
SELECT oracle.refusal(format($$SELECT sqm_alter_stream('speeds', %s)$$, arguments)) FROM unnest(ARRAY[
    $$reset => '{epsilon}'$$, $$reset => '{NULL}'$$, $$seal_after => '-1 hour'$$, $$retention => '100000 years'$$,
    $$retention => '1 day', reset => '{retention}'$$]) arguments;
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
:audit;

-- A crash empties an unlogged table, but not its sketches.
CREATE UNLOGGED TABLE unlogged (LIKE reading_columns);
SELECT sqm_create_stream('unlogged', 10, '1 hour', 'unlogged'), sqm_drop_stream('unlogged');
ALTER TABLE unlogged SET LOGGED;
SELECT sqm_create_stream('unlogged', 10, '1 hour', 'unlogged');
ALTER TABLE unlogged SET UNLOGGED;
ALTER TABLE unlogged ADD note text;
SELECT sqm_drop_stream('unlogged');

-- The default coarsen_to need not suit a stream that does not coarsen.
SELECT sqm_create_stream('odd', 10, '7 minutes', 'readings'), sqm_create_stream('daily', 10, '1 day', 'readings'),
       sqm_create_stream('fine', 10, '1 millisecond', 'readings');
SELECT oracle.audit('odd'), oracle.audit('daily'), oracle.audit('fine');
SELECT oracle.refusal($$SELECT sqm_alter_stream('odd', coarsen_after => '1 day')$$);
SELECT sqm_drop_stream('odd'), sqm_drop_stream('daily'), sqm_drop_stream('fine');

-- Renames, also within a transaction that writes before and after them.
DROP VIEW a_view;
DROP MATERIALIZED VIEW a_copy;
CREATE VIEW truth AS SELECT id, ts, geom, value, label FROM readings WHERE id > 0;
CREATE SCHEMA "new home";
BEGIN;
INSERT INTO readings SELECT * FROM oracle.readings(101, 110);
ALTER TABLE readings RENAME value TO "speed; km/h";
ALTER TABLE readings RENAME ts TO value;
ALTER TABLE readings RENAME geom TO "the ""place""";
ALTER TABLE readings RENAME id TO "Number";
ALTER TABLE readings RENAME TO "it's; moved";
ALTER TABLE "it's; moved" SET SCHEMA "new home";
INSERT INTO truth SELECT * FROM oracle.readings(111, 120);
DELETE FROM truth WHERE id <= 5;
COMMIT;
SELECT oracle.audit('speeds', 'truth');
SELECT source, value_column, time_column, geom_column, filter FROM sqm_streams;
ALTER TABLE "new home"."it's; moved" SET SCHEMA public;
ALTER TABLE "it's; moved" RENAME TO readings;
ALTER TABLE readings DROP COLUMN note, DROP COLUMN shape, ADD COLUMN added int DEFAULT 3;
INSERT INTO truth SELECT * FROM oracle.readings(121, 130);
CALL sqm_maintain();
SELECT oracle.audit('speeds', 'truth');

-- What the stream needs cannot be dropped, retyped or switched off behind its back.
DROP VIEW truth;
\set VERBOSITY sqlstate
ALTER TABLE readings DROP COLUMN "speed; km/h";
ALTER TABLE readings DROP COLUMN "Number";
ALTER TABLE readings ALTER "speed; km/h" TYPE int;
DROP TABLE readings;
\set VERBOSITY default
SELECT oracle.refusal($$SELECT sqm_drop_stream('speeds')$$);
DO $$
BEGIN
    EXECUTE (SELECT format('DROP TRIGGER %I ON readings', min(tgname)) FROM pg_trigger WHERE tgrelid = 'readings'::regclass);
END $$;
INSERT INTO readings VALUES (1, '2030-01-01', 'POINT(1 1)', 1);
SELECT readings FROM sqm_query('speeds', NULL, '[2030-01-01,)', '{1}');

-- With CASCADE the stream and its monitors go, and the table works on.
SET client_min_messages = warning;
ALTER TABLE readings DROP COLUMN label CASCADE;
INSERT INTO readings VALUES (1, '2024-01-01', 'POINT(1 1)', 1);
SELECT oracle.traces(), to_regclass('park');
DROP TABLE readings;

CREATE TABLE readings (LIKE reading_columns);
CREATE FUNCTION plausible(speed float8) RETURNS bool IMMUTABLE RETURN speed < 1000;
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', filter => 'plausible(value)');
INSERT INTO readings SELECT * FROM oracle.readings(1, 10);
ALTER FUNCTION plausible RENAME TO likely;
SELECT oracle.audit('speeds'), filter FROM sqm_streams;
DROP FUNCTION likely CASCADE;
SELECT oracle.traces();

-- Names stay names.
CREATE TABLE "a ""table""; --" ("t s" timestamptz, "g'" geometry(Point), "v;%s" float8, "@.l\" text);
\set stream '''it''''s "a" stream; DROP TABLE readings; -- %s @.'''
SELECT sqm_create_stream(:stream, 10, '10 minutes', '"a ""table""; --"', 'v;%s', 'g''', 't s', '@.l\',
                         filter => $$"@.l\" IS DISTINCT FROM '@.%s'';'$$);
SELECT sqm_create_monitor('my "Park"; it''s.here', :stream, oracle.park(), '1 hour');
CREATE VIEW odd_truth (ts, geom, value, label) AS TABLE "a ""table""; --";
INSERT INTO odd_truth SELECT ts, geom, value, label FROM oracle.readings(1, 100);
DELETE FROM odd_truth WHERE value < 30;
CALL sqm_maintain(:stream);
SELECT sqm_rebuild(:stream);
SELECT oracle.audit(:stream, 'odd_truth'), count(*) FROM "my ""Park""; it's.here";
SELECT sqm_drop_stream(:stream, cascade => true);
-- The longest names, alike but for their last character, and names that differ in case.
SELECT count(sqm_create_stream(name, 10, '1 hour', 'readings'))
FROM unnest(ARRAY[repeat('n', 62) || 'a', repeat('n', 62) || 'b', 'case', 'CASE']) name;
INSERT INTO readings SELECT * FROM oracle.readings(11, 20);
SELECT DISTINCT oracle.audit(name) FROM sqm_streams;
DROP TABLE readings CASCADE;
SELECT oracle.traces();

-- sqm_verify finds what was written past the triggers, and sqm_rebuild mends it.
CREATE TABLE readings (LIKE reading_columns);
INSERT INTO readings VALUES (1, '2024-01-01 00:01', 'POINT(1 1)', 1, 'bus'), (2, '2024-01-01 00:02', 'POINT(2 2)', 2, 'bus'),
                            (3, '2024-01-01 00:11', 'POINT(1 21)', 3, NULL), (4, '2024-01-01 00:11', 'POINT(1 31)', 4, NULL);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
CALL oracle.unseen($$DELETE FROM readings WHERE id IN (2, 3);
                     INSERT INTO readings VALUES (5, '2024-01-01 00:21', 'POINT(15 15)', 5, 'tram')$$);
SELECT label, ST_AsText(ST_Centroid(sqm_cell_geometry(cell, 10))), period, sketched, source
FROM sqm_verify('speeds') ORDER BY period;
SELECT sqm_rebuild('speeds');
:audit;
-- ENABLE TRIGGER alone would have left replicated rows unseen.
ALTER TABLE readings ENABLE TRIGGER USER;
CALL sqm_maintain('speeds');
SET session_replication_role = replica;
INSERT INTO readings SELECT * FROM oracle.readings(11, 20);
RESET session_replication_role;
:audit;

-- A definition view that its owner has given another form is refused, and not misread.
CREATE TABLE regrouped (LIKE reading_columns);
SELECT sqm_create_stream('regrouped', 10, '10 minutes', 'regrouped');
DO $$BEGIN
    EXECUTE (SELECT format('CREATE OR REPLACE VIEW %s AS SELECT NULL::sqm_sketch AS sketch, value, ts AS time, geom '
                           'FROM regrouped GROUP BY geom, ts, value', anchor) FROM _sqm_streams WHERE name = 'regrouped');
END$$;
SELECT oracle.refusal($$INSERT INTO regrouped SELECT * FROM oracle.readings(1, 3)$$), oracle.refusal($$SELECT sqm_rebuild('regrouped')$$);
SELECT sqm_drop_stream('regrouped');
