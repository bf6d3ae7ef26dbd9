-- Alerts. Up to 100 distinct values are sketched exactly, so their bounds are a single value.
\set VERBOSITY terse
CREATE TABLE noise (ts timestamptz DEFAULT now(), geom geometry DEFAULT 'POINT(5 5)', value float8);
SELECT sqm_create_stream('noise', 10, '1 hour', 'noise');
SELECT sqm_create_monitor('square', 'noise', ST_MakeEnvelope(1, 1, 19, 19), '1 day');

-- Replace the readings, evaluate, and list the states.
CREATE FUNCTION states(VARIADIC readings float8[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM noise;
    INSERT INTO noise (value) SELECT unnest(readings);
    CALL sqm_maintain('noise');
    RETURN (SELECT string_agg(name || ' ' || state, ', ' ORDER BY name) FROM sqm_alerts);
END $$;

SELECT sqm_create_alert('loud', 'square', 0.5, above => 70, clear_at => 60);
SELECT sqm_create_alert('quiet', 'square', 0.5, below => 30, clear_at => 40, min_readings => 3);
SELECT sqm_create_alert('odd', 'square', 0.5, above => 70, below => 30);
SELECT name, monitor, phi, above, below, hold, clear_at, min_readings, owner = current_user AS mine,
       state, changed_at
FROM sqm_alerts ORDER BY name;

-- A threshold must be passed, and clear_at only reached. NaN is above everything.
\pset format unaligned
SELECT states(VARIADIC '{}');
SELECT states(49, 50, 51);
SELECT states(69, 70, 99);
SELECT states(0, 71, 72);
SELECT states(61, 61, 61);
SELECT states(60, 60, 60);
SELECT states(29, 29);
SELECT states(29, 29, 29);
SELECT states(39, 39, 39);
SELECT states(40, 40, 40);
SELECT states('NaN', 'NaN', 'NaN');
SELECT states(VARIADIC '{}');
\pset format aligned
SELECT old_state, state, value, low, high FROM sqm_alert_log WHERE alert = 'loud' ORDER BY at;
SELECT changed_at = (SELECT max(at) FROM sqm_alert_log WHERE alert = name) AS dated
FROM sqm_alerts WHERE name = 'loud';
SELECT sqm_drop_alert('quiet'), sqm_drop_alert('odd'), sqm_drop_alert('loud');
SELECT count(*) FROM sqm_alert_log;

-- The true median of 1 to 20,001 is 10,001. Its bounds lie on both sides of a near threshold.
SELECT sqm_create_alert('far_above', 'square', 0.5, above => 11000),
       sqm_create_alert('far_below', 'square', 0.5, above => 9000),
       sqm_create_alert('near', 'square', 0.5, above => 10000.5);
SELECT states(VARIADIC array_agg(n::float8 ORDER BY hashint4(n))) FROM generate_series(1, 20001) n;
SELECT low < 10000.5 AND 10001 <= high AS straddles FROM sqm_alert_log WHERE alert = 'near';

-- Doubt does not clear an alert that fires.
SELECT states(20000);
SELECT states(VARIADIC array_agg(n::float8 ORDER BY hashint4(n))) FROM generate_series(1, 20001) n;
SELECT count(sqm_drop_alert(name)) FROM sqm_alerts;

-- A hold starts anew when the proof lapses.
SELECT sqm_create_alert('patient', 'square', 0.5, above => 70, hold => '1 hour');
SELECT states(50);
SELECT states(80);
SELECT crossed_since AS first_crossed FROM sqm_alerts \gset
SELECT states(90);
SELECT crossed_since = :'first_crossed' AS kept FROM sqm_alerts;
SELECT states(50);
SELECT crossed_since FROM sqm_alerts;
SELECT states(80);
UPDATE _sqm_alerts SET crossed_since = crossed_since - interval '50 minutes';
SELECT states(80);
UPDATE _sqm_alerts SET crossed_since = crossed_since - interval '10 minutes';
SELECT states(80);
SELECT old_state, state FROM sqm_alert_log ORDER BY at;

-- A rollback takes back the change and its entry.
BEGIN;
SELECT states(50);
ROLLBACK;
SELECT state, (SELECT count(*) FROM sqm_alert_log) AS changes FROM sqm_alerts;

-- The log keeps an alert's latest 1,000 changes.
INSERT INTO _sqm_alert_changes (alert, change, at, old_state, state)
SELECT id, change, now(), 'ok', 'firing' FROM _sqm_alerts, generate_series(3, 1000) change;
UPDATE _sqm_alerts SET changes = 1000;
SELECT states(50);
SELECT count(*), count(*) FILTER (WHERE old_state = 'no_data') AS oldest,
       count(*) FILTER (WHERE old_state = 'firing') AS newest
FROM sqm_alert_log;

-- Bad input.
SELECT sqm_create_alert('patient', 'square', 0.5, above => 1);
SELECT sqm_create_alert(NULL, 'square', 0.5, above => 1);
SELECT sqm_create_alert('', 'square', 0.5, above => 1);
SELECT sqm_create_alert('bad', 'circle', 0.5, above => 1);
SELECT sqm_create_alert('bad', 'square', 1.5, above => 1);
SELECT sqm_create_alert('bad', 'square', NULL, above => 1);
SELECT sqm_create_alert('bad', 'square', 0.5);
SELECT sqm_create_alert('bad', 'square', 0.5, above => 'NaN');
SELECT sqm_create_alert('bad', 'square', 0.5, above => 1, below => 2);
SELECT sqm_create_alert('bad', 'square', 0.5, above => 2, below => 1, clear_at => 1.5);
SELECT sqm_create_alert('bad', 'square', 0.5, above => 1, clear_at => 2);
SELECT sqm_create_alert('bad', 'square', 0.5, below => 1, clear_at => 0);
SELECT sqm_create_alert('bad', 'square', 0.5, above => 1, hold => '-1 s');
SELECT sqm_create_alert('bad', 'square', 0.5, above => 1, hold => '1 month');
SELECT sqm_create_alert('bad', 'square', 0.5, above => 1, min_readings => 0);
SELECT sqm_drop_alert('bad');

-- A role sees the alerts of the monitors that it may read, and changes none.
CREATE ROLE regress_alert_reader;
SET ROLE regress_alert_reader;
SELECT (SELECT count(*) FROM sqm_alerts) AS alerts, (SELECT count(*) FROM sqm_alert_log) AS log;
RESET ROLE;
GRANT SELECT ON square TO regress_alert_reader;
SET ROLE regress_alert_reader;
SELECT (SELECT count(*) FROM sqm_alerts) AS alerts, (SELECT count(*) FROM sqm_alert_log) AS log;
SELECT sqm_create_alert('mine', 'square', 0.5, above => 1);
SELECT sqm_drop_alert('patient');
RESET ROLE;
DROP OWNED BY regress_alert_reader;
DROP ROLE regress_alert_reader;

-- Alerts outlive a change to their monitor, and go with it however it goes.
SELECT sqm_alter_monitor('square', region => ST_MakeEnvelope(11, 11, 19, 19));
SELECT states(50);
SELECT sqm_drop_monitor('square');
SELECT count(*) FROM _sqm_alerts;
SELECT sqm_create_monitor('square', 'noise', NULL, '1 day');
SELECT sqm_create_alert('it''s "loud"; or not', 'square', 0.5, above => 1);
SELECT states(50);
SELECT sqm_drop_stream('noise', cascade => true);
SELECT (SELECT count(*) FROM _sqm_alerts) AS alerts, (SELECT count(*) FROM _sqm_alert_changes) AS log;
