-- Monitor groups on the stream of detail.sql: many small regions, and large ones that all overlap.
CREATE TABLE rings AS
SELECT n AS id, ST_Expand(ST_Point(500, 500, 3857), 499 - noise(n)) AS geom FROM generate_series(1, millions(0.05)) n;
CREATE TABLE zones (LIKE plots);
CREATE FUNCTION create_group(regions regclass, group_by name[] DEFAULT '{}') RETURNS regclass LANGUAGE sql
RETURN sqm_create_monitor_group(regions || '_now', 'trips', regions, '36500 days', measure => 'speed', group_by => group_by);

CALL watch('group: create', $$SELECT create_group('plots', '{route}')$$, 2);
CALL watch('group: create, overlapping', $$SELECT create_group('rings')$$, 2);

SELECT create_group('zones', '{route}'), sqm_create_alert('slow', 'zones_now', 0.5, below => 0.5) \g /dev/null
INSERT INTO zones TABLE plots;
CALL watch('group: read before a refresh', 'SELECT count(*) FROM zones_now');
CALL watch_and_keep('group: refresh and alerts', $$CALL sqm_maintain('trips')$$);
SELECT sqm_drop_alert('slow') \g /dev/null
CALL watch('group: read', 'SELECT count(*) FROM zones_now');
CALL watch('sqm_monitor_group_sketches',
           $$SELECT count(*) FROM sqm_monitor_group_sketches('zones_now', '[2024-01-01 00:10Z, 2024-01-01 02:00Z)', '1 hour')$$);
CALL watch('group: changed rows', $$UPDATE trips SET speed = -speed WHERE vehicle % 1000 = 0; CALL sqm_maintain('trips')$$, 2);
CALL watch('group: removed regions', $$DELETE FROM zones; CALL sqm_maintain('trips')$$);

INSERT INTO zones SELECT -n, ST_Expand(ST_Point(n, -10, 3857), 1) FROM generate_series(1, millions(0.9)) n;
CALL watch('group: most regions', $$SELECT count(*) FROM sqm_monitor_group_sketches('zones_now')$$, 3);
SELECT sqm_drop_monitor('zones_now') \g /dev/null
