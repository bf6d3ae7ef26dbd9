-- Alerts on a monitor group. Few values are sketched exactly, so their bounds are a single value.
\set VERBOSITY terse
\pset format unaligned
CREATE TABLE noise (ts timestamptz DEFAULT now(), geom geometry, value float8, kind text);
CREATE TABLE zones (id text, geom geometry);
INSERT INTO zones VALUES ('east', ST_MakeEnvelope(21, 1, 39, 19)), ('west', ST_MakeEnvelope(1, 1, 19, 19));
SELECT sqm_create_stream('noise', 10, '1 hour', 'noise', measures => '{value}', dimensions => '{kind}');
SELECT sqm_create_monitor_group('by_kind', 'noise', 'zones', '1 day', group_by => '{kind}'),
       sqm_create_monitor_group('whole', 'noise', 'zones', '1 day'),
       sqm_create_monitor('city', 'noise', NULL, '1 day');

-- Replace the readings of one kind at one place.
CREATE PROCEDURE hear(x float8, of_kind text, VARIADIC readings float8[]) LANGUAGE sql AS $$
    DELETE FROM noise WHERE ST_X(geom) = x AND kind IS NOT DISTINCT FROM of_kind;
    INSERT INTO noise (geom, kind, value) SELECT ST_Point(x, 5), of_kind, unnest(readings);
$$;

-- Evaluate, and give an alert's state and those of its rows.
CREATE FUNCTION states(of_alert text = 'loud') RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL sqm_maintain('noise');
    RETURN (SELECT state FROM sqm_alerts WHERE name = of_alert) || ': ' || coalesce((
        SELECT string_agg(concat_ws(' ', region, key, state), ', ' ORDER BY region, key)
        FROM sqm_alert_states WHERE alert = of_alert), '');
END $$;

SELECT sqm_create_alert('loud', 'by_kind', 0.5, above => 70, clear_at => 60, min_readings => 2),
       sqm_create_alert('any', 'whole', 0.5, above => 70), sqm_create_alert('plain', 'city', 0.5, above => 70);
SELECT states(), states('any'), states('plain');

-- clear_at and min_readings hold for each row, and a key that loses its readings stays.
CALL hear(5, 'bus', 50, 50);
CALL hear(5, NULL, 90);
CALL hear(25, 'bus', 80, 80);
SELECT states(), states('any'), states('plain');
CALL hear(5, 'bus', 65, 65);
CALL hear(25, 'bus', 65, 65);
SELECT states();
CALL hear(25, 'bus', 60, 60);
SELECT states();
CALL hear(5, 'bus', VARIADIC '{}');
SELECT states();
SELECT region, key, old_state, state, value FROM sqm_alert_log WHERE alert = 'loud' ORDER BY at, region;
SELECT alert, region, key, changed_at IS NOT DISTINCT FROM (
           SELECT max(at) FROM sqm_alert_log l WHERE (l.alert, l.region, l.key) IS NOT DISTINCT FROM (s.alert, s.region, s.key)) AS dated
FROM sqm_alert_states s ORDER BY 1, 2, 3;

-- An evaluation that changes nothing writes nothing.
CREATE VIEW versions(writer, place) AS
SELECT xmin::text, ctid FROM _sqm_alerts UNION ALL SELECT xmin::text, ctid FROM _sqm_alert_rows
UNION ALL SELECT xmin::text, ctid FROM _sqm_alert_changes;
CREATE TABLE earlier AS TABLE versions;
CALL sqm_maintain();
SELECT count(*) AS written FROM (TABLE versions EXCEPT TABLE earlier) rows;

-- Each row has its own hold.
SELECT sqm_create_alert('patient', 'whole', 0.5, above => 70, hold => '1 hour');
SELECT states('patient');
UPDATE _sqm_alert_rows SET crossed_since = crossed_since - interval '40 minutes';
CALL hear(25, 'bus', 80, 80);
SELECT states('patient');
SELECT now() - crossed_since BETWEEN '40 minutes' AND '50 minutes' AS oldest FROM sqm_alerts WHERE name = 'patient';
UPDATE _sqm_alert_rows SET crossed_since = crossed_since - interval '20 minutes';
SELECT states('patient');
SELECT sqm_drop_alert('patient');

-- A region with a fault is in doubt, and the others go on.
CALL hear(5, 'bus', 50, 50);
SELECT states();
INSERT INTO zones VALUES ('west', ST_MakeEnvelope(51, 1, 59, 9)), ('none', NULL), (NULL, ST_MakeEnvelope(1, 1, 9, 9));
CALL hear(25, 'bus', 50, 50);
SELECT states(), states('any');
DELETE FROM zones WHERE id IS NULL OR geom IS NULL OR ST_XMin(geom) = 51;
CALL hear(25, 'bus', 80, 80);
SELECT states();

-- A group that cannot be read is in doubt as a whole, and stops no other.
BEGIN;
CREATE OR REPLACE VIEW whole AS SELECT 'x' AS region, a.* FROM _sqm_group_answers('whole', 'x') a;
SELECT states('any'), states();
ROLLBACK;

-- A deleted region's rows go, and the log says that they no longer fire.
DELETE FROM zones WHERE id = 'east';
SELECT states();
SELECT region, old_state, state FROM sqm_alert_log WHERE alert = 'loud' ORDER BY at DESC LIMIT 1;

-- Notifications are JSON whatever the text, and leave out what does not fit.
DELETE FROM noise;
CALL sqm_maintain();
SELECT sqm_drop_alert('any');
INSERT INTO zones VALUES (E'a "b"\n\\', ST_MakeEnvelope(21, 1, 29, 9)), (repeat('r', 9000), ST_MakeEnvelope(31, 1, 39, 9));
CALL hear(25, E'"\t}', 90, 90);
CALL hear(5, repeat('k', 9000), 90, 90);
CALL hear(35, 'bus', 90, 90);
\getenv folder PG_ABS_BUILDDIR
\set heard :folder '/results/group_alerts.heard'
LISTEN sqm_alert;
\o :heard
CALL sqm_maintain();
\o
UNLISTEN sqm_alert;
\set payloads `sed -E 's/.* with payload "(.*)" received from .*/\1/' :'heard'`
SELECT payload::json FROM string_to_table(:'payloads', E'\n') payload ORDER BY payload COLLATE "C";
SELECT length(region) AS region, length(key ->> 'kind') AS kind FROM sqm_alert_states
WHERE alert = 'loud' AND state = 'firing' ORDER BY 1;

-- More changes at once than the log keeps.
INSERT INTO zones SELECT n, ST_MakeEnvelope(31, 1, 39, 9) FROM generate_series(1, 1500) n;
CALL sqm_maintain();
SELECT (SELECT count(*) FROM sqm_alert_states WHERE alert = 'loud' AND state = 'firing') AS firing,
       (SELECT count(*) FROM sqm_alert_log WHERE alert = 'loud') AS logged;

-- States are for those who may read the group, and go with it.
CREATE ROLE regress_group_alert_reader;
GRANT SELECT ON city TO regress_group_alert_reader;
SET ROLE regress_group_alert_reader;
SELECT alert, region, key, state FROM sqm_alert_states;
RESET ROLE;
DROP OWNED BY regress_group_alert_reader;
DROP ROLE regress_group_alert_reader;
SELECT sqm_drop_monitor('by_kind');
SELECT count(*) FROM _sqm_alert_rows;
