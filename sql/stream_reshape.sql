-- Reshaping: what takes the new shape, what is kept in the old, and that every answer stays true.
\i test/stream_setup.sql
SET client_min_messages = warning;
CREATE TABLE readings (LIKE reading_columns, load float8, side text);
CREATE TABLE truth (LIKE readings);
CREATE PROCEDURE add(first_id int, last_id int, hours tstzrange DEFAULT oracle.hours(0, 4)) LANGUAGE sql AS $$
    WITH added AS (
        INSERT INTO readings SELECT *, 1000 + id % 97, (ARRAY['left', 'right'])[1 + id % 2]
        FROM oracle.readings(first_id, last_id, lower(hours), upper(hours) - lower(hours)) RETURNING *)
    INSERT INTO truth TABLE added
$$;
CREATE TABLE districts (id, geom) AS VALUES ('park', oracle.park()), ('disc', ST_Buffer('POINT(60 40)', 33));
CREATE PROCEDURE start(detail_for interval DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqm_drop_stream(name, cascade => true) FROM sqm_streams;
    TRUNCATE readings, truth;
    CALL add(1, 2400);
    PERFORM sqm_create_stream('speeds', 20, '10 minutes', 'readings', measures => '{value}', dimensions => '{label}',
                              detail_for => detail_for),
            sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour'),
            sqm_create_monitor_group('by_district', 'speeds', 'districts', '1 hour', group_by => '{label}'),
            sqm_seal('speeds', '2024-01-01 02:00Z');
END $$;

-- Each gives the first fault, or else how many sketches it judged and how many of those have a doubtful count.
CREATE FUNCTION is_exact(sketch sqm_sketch) RETURNS bool RETURN (SELECT low = high FROM sqm_count_bounds(sketch)) IS NOT FALSE;
CREATE FUNCTION cells(during tstzrange) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(min(oracle.fault(sketch, coalesce(exact, '{}'))),
                    format('%s cells, %s in doubt', count(*), count(*) FILTER (WHERE NOT is_exact(sketch))))
    FROM (SELECT sqm_cell(ST_Centroid(geom), cell_size) AS cell, sketch
          FROM sqm_streams, sqm_map('speeds', cell_size, during => during, measure => 'value')) map
    FULL JOIN (SELECT sqm_cell(geom, cell_size) AS cell, array_agg(value ORDER BY value) AS exact
               FROM truth, sqm_streams WHERE ts <@ during GROUP BY 1) exact USING (cell)
$$;
CREATE FUNCTION groups() RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(min(oracle.fault(sketch, coalesce(exact, '{}'), 0.05)),
                    format('%s groups, %s in doubt', count(*), count(*) FILTER (WHERE NOT is_exact(sketch))))
    FROM sqm_monitor_group_sketches('by_district', '(,)')
    FULL JOIN (SELECT d.id AS region, jsonb_build_object('label', label) AS key, array_agg(value ORDER BY value) AS exact
               FROM truth t JOIN districts d ON ST_Intersects(d.geom, t.geom) GROUP BY 1, 2) exact USING (region, key)
$$;
CREATE FUNCTION sides(measure name) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(min(oracle.fault(sketch, coalesce(exact, '{}'), 0.01)),
                    string_agg(format('%s %s', key, sqm_count(sketch)), ', ' ORDER BY key))
    FROM sqm_sketches('speeds', measure => measure, group_by => '{side}')
    FULL JOIN (SELECT jsonb_build_object('side', side) AS key, array_agg(v ORDER BY v) AS exact
               FROM truth, LATERAL (SELECT CASE measure WHEN 'load' THEN load ELSE value END) picked(v)
               WHERE v IS NOT NULL GROUP BY 1) exact USING (key)
$$;
CREATE VIEW verdict AS
SELECT oracle.audit('speeds', 'truth', 1), is_exact(sqm_monitor_sketch('park', '(,)')), groups(),
       (SELECT count(*) FROM _sqm_shapes) AS former_shapes, (SELECT count(*) FROM sqm_progress) AS tasks;

-- While the source has every row, all of history takes the new shape. Monitors, alerts and grants stay.
CALL start();
CREATE ROLE regress_reshape_reader;
GRANT SELECT ON park TO regress_reshape_reader;
CREATE VIEW on_park AS TABLE park;
SELECT sqm_create_alert('fast', 'park', 0.5, above => 70);
CALL sqm_reshape_stream('speeds', 10, '5 minutes', 0.005, '{value,load}', '{label,side}');
SELECT cell_size, unit_window, epsilon, measures, dimensions, sealed_before FROM sqm_streams;
TABLE verdict;
SELECT cells('(,)'), cells(oracle.hours(0.25, 0.5)), sides('load');
SELECT name, monitor FROM sqm_alerts;
SET ROLE regress_reshape_reader;
SELECT count(*) FROM park;
CALL sqm_reshape_stream('speeds', 5);
RESET ROLE;
DROP VIEW on_park;

-- Writes go on in the new shape, and a column that is no longer used can go.
CALL add(2401, 2600);
UPDATE readings SET load = -load WHERE ts >= '2024-01-01 02:00Z' AND id % 5 = 0;
UPDATE truth SET load = -load WHERE ts >= '2024-01-01 02:00Z' AND id % 5 = 0;
SELECT sides('load');
CALL sqm_reshape_stream('speeds', measures => '{value}', dimensions => '{label}');
BEGIN;
ALTER TABLE readings DROP load, DROP side;
ROLLBACK;
TABLE verdict;

-- The first hour is purged, and a row of the second was changed after its seal. Those keep their shape.
CALL start();
DELETE FROM readings WHERE ts < '2024-01-01 01:00Z';
UPDATE readings SET value = 5000 WHERE id = (SELECT min(id) FROM readings WHERE ts <@ oracle.hours(1.5, 1.6));
UPDATE truth SET load = NULL, side = NULL WHERE ts < '2024-01-01 01:00Z' OR ts <@ '[2024-01-01 01:30Z, 2024-01-01 01:40Z)'::tstzrange;
CALL sqm_reshape_stream('speeds', 10, '5 minutes', measures => '{value,load}', dimensions => '{label,side}');
TABLE verdict;
SELECT cells(oracle.hours(0, 1)), cells(oracle.hours(1, 1.5)), cells(oracle.hours(2, 4));
SELECT sides('value'), sides('load');
SELECT sqm_count(sketch) = (SELECT count(*) FROM truth WHERE side = 'left')
FROM sqm_sketches('speeds', measure => 'value', matching => '{"side": "left"}');
SELECT sqm_count(sketch) = (SELECT count(*) FROM truth WHERE side IS DISTINCT FROM 'right' AND label = 'bus')
FROM sqm_sketches('speeds', measure => 'value', matching => '{"side": ["left", null], "label": "bus"}');
-- Four new cells make an old one, and one of them is in doubt. Steps come as wide as history allows.
SELECT is_exact(sketch), oracle.judge(sketch, oracle.exact('truth', box, oracle.hours(0, 1)), 1)
FROM (VALUES (ST_MakeEnvelope(20, 20, 39.9999, 39.9999)), (ST_MakeEnvelope(20, 20, 29.9999, 29.9999))) boxes(box),
     sqm_cells_sketch('speeds', ARRAY(SELECT cell FROM sqm_cover(box, 10)), oracle.hours(0, 1)) sketch;
SELECT period, sqm_count(sketch) = (SELECT count(*) FROM truth WHERE ts <@ period), is_exact(sketch)
FROM sqm_sketches('speeds', during => '[2024-01-01 00:45Z, 2024-01-01 01:10Z)', step => '5 minutes', measure => 'value');

-- Another reshape, to cells that hold the oldest ones whole. Late rows, and new monitors and regions, count.
CALL add(2401, 2500, oracle.hours(0, 0.5));
CALL sqm_reshape_stream('speeds', 40, '30 minutes', dimensions => '{label}');
SELECT sqm_create_monitor('late', 'speeds', ST_Buffer('POINT(50 50)', 30), '1 hour', label => 'bus');
SELECT oracle.audit('speeds', 'truth', 1), cells('(,)'), (SELECT count(*) FROM _sqm_shapes);
INSERT INTO districts VALUES ('all', ST_MakeEnvelope(-1, -1, 121, 121));
SELECT groups();
CALL sqm_maintain();
SELECT groups();
DELETE FROM districts WHERE id = 'all';
SELECT sqm_drop_monitor('late');

-- A reload replaces what former shapes hold, and will not empty a window of theirs unless forced.
SELECT oracle.refusal($$SELECT sqm_reload('speeds', oracle.hours(0.5, 1))$$);
UPDATE truth t SET value = r.value FROM readings r WHERE r.id = t.id;
SELECT sqm_reload('speeds', oracle.hours(1.5, 1.6)) = (SELECT count(*) FROM truth WHERE ts <@ oracle.hours(1.5, 2));
TABLE verdict;

-- Former shapes age with their stream, and go when nothing is left of them.
SELECT sqm_alter_stream('speeds', coarsen_after => oracle.age_of(3));
CALL sqm_maintain();
SELECT oracle.audit('speeds', 'truth', 1), coarsened_before > -1e9 FROM _sqm_shapes;
SELECT sqm_alter_stream('speeds', retention => oracle.age_of(1));
CALL sqm_maintain();
DELETE FROM truth WHERE ts < '2024-01-01 01:00Z';
TABLE verdict;

-- With detail, purged windows take the new shape too. An added column is NULL just where the row is gone.
CALL start('100 years');
DELETE FROM readings WHERE ts < '2024-01-01 00:30Z' OR (ts < '2024-01-01 02:00Z' AND id % 3 = 0);
UPDATE truth SET load = NULL, side = NULL WHERE id NOT IN (SELECT id FROM readings);
CALL sqm_reshape_stream('speeds', 7, '4 minutes', measures => '{value,load}', dimensions => '{label,side}');
SELECT oracle.audit('speeds', 'truth'), groups(), cells(oracle.hours(0.1, 1.3)), (SELECT count(*) FROM _sqm_shapes);
SELECT sides('value'), sides('load');

-- Cut short after each step, with late rows in between. Added columns are refused until history has them.
CALL start();
SET sqm.step_rows = 500;
CALL oracle.ration_rounds();
CALL oracle.allow_rounds(0);
CALL sqm_reshape_stream('speeds', 10, '20 minutes', measures => '{value,load}', dimensions => '{label,side}');
SELECT oracle.refusal($$SELECT sides('value')$$);
CREATE TABLE steps (phase text, rows_done bigint, audit text, groups text);
DO $$
DECLARE
    id int := 3000;
BEGIN
    WHILE EXISTS (TABLE sqm_progress) LOOP
        INSERT INTO steps SELECT phase, rows_done, audit, groups FROM sqm_progress, verdict;
        CALL add(id, id + 19);
        id := id + 20;
        CALL oracle.allow_rounds(1);
        SET client_min_messages = error;
        CALL sqm_maintain();
    END LOOP;
END $$;
SET client_min_messages = warning;
SELECT phase, count(*) > 1, count(DISTINCT rows_done) = count(*), bool_and(audit LIKE 'true of %'), min(groups), max(groups)
FROM steps GROUP BY phase ORDER BY min(rows_done);
SELECT audit LIKE 'true of %', former_shapes, sides('load') LIKE '{"side": "left"} ____, {"side": "right"} ____' FROM verdict;
-- If nobody goes on with it, sqm_health says so.
CALL oracle.allow_rounds(0);
CALL sqm_reshape_stream('speeds', 20);
DO $$ BEGIN
    SET client_min_messages = error;
    WHILE (SELECT phase FROM sqm_progress) <> 'converting history' LOOP
        CALL oracle.allow_rounds(1);
        CALL sqm_maintain();
    END LOOP;
    SET client_min_messages = warning;
END $$;
DROP TRIGGER ration ON _sqm_streams;
UPDATE _sqm_streams SET maintained_at = now() - interval '1 hour';
SELECT remedy FROM sqm_health WHERE problem = 'maintenance_absent';
RESET sqm.step_rows;

-- The seal moves up to the end of a new window, a bound rises with epsilon, and expired time stays so.
CALL start();
SELECT sqm_seal('speeds', '2024-01-01 02:10Z'), sqm_alter_stream('speeds', retention => oracle.age_of(0.5));
CALL sqm_maintain();
DELETE FROM truth WHERE ts < '2024-01-01 00:30Z';
RESET client_min_messages;
CALL sqm_reshape_stream('speeds', unit_window => '1 hour', epsilon => 0.02);
SET client_min_messages = warning;
SELECT sealed_before, expired_before, (SELECT array_agg(bound) FROM sqm_monitors) FROM sqm_streams;
SELECT period, readings = (SELECT count(*) FROM truth), error <= 0.02 FROM sqm_query('speeds', NULL, '(,)', '{0.5}');

-- Partitions are known by the new windows. An archive that comes back is known though it is in a former shape.
SELECT sqm_drop_stream('speeds', cascade => true);
TRUNCATE truth;
INSERT INTO truth SELECT * FROM oracle.readings(1, 2400);
CREATE TABLE parts (LIKE truth) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF parts FOR VALUES FROM ('2024-01-01 00:00Z') TO ('2024-01-01 02:00Z');
CREATE TABLE late PARTITION OF parts FOR VALUES FROM ('2024-01-01 02:00Z') TO ('2024-01-01 04:00Z');
INSERT INTO parts TABLE truth;
SELECT sqm_create_stream('speeds', 20, '10 minutes', 'parts', label_column => 'label'), sqm_seal('speeds', '2024-01-01 02:00Z');
ALTER TABLE parts DETACH PARTITION early;
CALL sqm_reshape_stream('speeds', 10, '2 minutes');
ALTER TABLE parts ATTACH PARTITION early FOR VALUES FROM ('2024-01-01 00:00Z') TO ('2024-01-01 02:00Z');
SELECT oracle.audit('speeds', 'truth', 1), (SELECT count(*) FROM sqm_health);
-- So it is when late rows have put some of its readings in the new shape, whose cells lie across the old.
INSERT INTO parts SELECT * FROM oracle.readings(2401, 2700, span => '2 hours');
INSERT INTO truth SELECT * FROM oracle.readings(2401, 2700, span => '2 hours');
ALTER TABLE parts DETACH PARTITION early;
CALL sqm_reshape_stream('speeds', 7);
ALTER TABLE parts ATTACH PARTITION early FOR VALUES FROM ('2024-01-01 00:00Z') TO ('2024-01-01 02:00Z');
SELECT oracle.audit('speeds', 'truth', 1), (SELECT count(*) FROM sqm_health), (SELECT count(*) FROM _sqm_shapes);
-- One with a row that no shape holds is told from it.
BEGIN;
ALTER TABLE parts DETACH PARTITION early;
INSERT INTO early VALUES (0, '2024-01-01 00:05Z', 'POINT(5 5)', 9000, 'bus');
ALTER TABLE parts ATTACH PARTITION early FOR VALUES FROM ('2024-01-01 00:00Z') TO ('2024-01-01 02:00Z');
COMMIT;
SELECT problem, period FROM sqm_health;
DROP TABLE late;
DELETE FROM truth WHERE ts >= '2024-01-01 02:00Z';
SELECT oracle.audit('speeds', 'truth', 1);
-- Such history outlives its table too.
DROP TABLE parts CASCADE;
SELECT oracle.audit('speeds_detached', 'truth', 1);
SELECT sqm_drop_stream('speeds_detached');

-- Fixed stations keep their places, so a map of purged history is exact on any grid, also a projected one.
CREATE TABLE stations AS
SELECT id, ts, ST_Point(-97.7 + id % 7 / 100.0, 30.2 + id % 5 / 100.0, 4326)::geometry(Point, 4326) AS geom, value
FROM oracle.readings(1, 700);
SELECT sqm_create_stream('fixed', 3000, '1 hour', 'stations', measures => '{value}', srid => 32614, detail_for => oracle.age_of(2)),
       sqm_seal('fixed', '2024-01-02');
CREATE TABLE counts AS SELECT sqm_cell(ST_Transform(geom, 32614), 700) AS cell, count(*) FROM stations GROUP BY 1;
TRUNCATE stations;
CALL sqm_reshape_stream('fixed', 700);
SELECT count(*), bool_and(readings IS NOT DISTINCT FROM count AND error <= 0.01)
FROM sqm_heatmap('fixed', '(,)') FULL JOIN counts USING (cell);
SELECT sqm_drop_stream('fixed');

-- A stream without a source keeps all that it has, and its monitors stay exact. In a transaction too.
TRUNCATE truth;
INSERT INTO truth SELECT * FROM oracle.readings(1, 1200);
CREATE PROCEDURE feed(condition int) LANGUAGE sql AS $$
    SELECT sqm_ingest('speeds', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value), label)
    FROM truth WHERE id % 2 = condition GROUP BY label
$$;
SELECT sqm_create_stream('speeds', 20, '10 minutes', srid => 0), sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
BEGIN;
CALL feed(0);
CALL sqm_reshape_stream('speeds', 8, '15 minutes');
CALL feed(1);
COMMIT;
SELECT oracle.audit('speeds', 'truth', 1), is_exact(sqm_monitor_sketch('park', '(,)'));
SELECT oracle.refusal($$CALL sqm_reshape_stream('speeds', measures => '{value,load}')$$);

-- A group follows its columns to their new places, and a renamed label changes in a former shape too.
SELECT sqm_drop_stream('speeds', cascade => true);
CREATE TYPE vehicle AS ENUM ('bus', 'tram');
CREATE TABLE typed AS SELECT id, ts, geom, value, label::vehicle, id % 2 AS parity FROM truth;
SELECT sqm_create_stream('speeds', 20, '1 hour', 'typed', measures => '{id,value}', dimensions => '{parity,label}'),
       sqm_create_monitor_group('by_district', 'speeds', 'districts', '1 hour', measure => 'value', group_by => '{label}'),
       sqm_seal('speeds', '2024-01-01 02:00Z');
DELETE FROM typed WHERE ts < '2024-01-01 01:00Z';
CALL sqm_reshape_stream('speeds', measures => '{value}', dimensions => '{label}');
ALTER TYPE vehicle RENAME VALUE 'bus' TO 'coach';
UPDATE truth SET label = 'coach' WHERE label = 'bus';
SELECT groups(), (SELECT count(*) FROM _sqm_shapes);

-- Bad input changes nothing.
CALL start();
SELECT sqm_alter_stream('speeds', coarsen_after => '100 years');
SELECT oracle.refusal(format('CALL sqm_reshape_stream(%s)', arguments)) FROM (VALUES
    ($$NULL$$), ($$'tides', 5$$), ($$'speeds', 0$$), ($$'speeds', 'NaN'$$), ($$'speeds', 1e-9$$),
    ($$'speeds', unit_window => '0'$$), ($$'speeds', unit_window => '1 month'$$), ($$'speeds', unit_window => '25 minutes'$$),
    ($$'speeds', unit_window => '2 hours'$$), ($$'speeds', epsilon => 2$$),
    ($$'speeds', measures => '{}'$$), ($$'speeds', measures => '{value,value}'$$), ($$'speeds', measures => '{value,wind}'$$),
    ($$'speeds', measures => '{value,side}'$$), ($$'speeds', measures => '{load}'$$), ($$'speeds', measures => '{load,value}'$$),
    ($$'speeds', dimensions => '{side}'$$), ($$'speeds', dimensions => '{label,load}'$$)) bad(arguments);
SELECT sqm_alter_stream('speeds', reset => '{coarsen_after}'), sqm_drop_monitor('park'), sqm_drop_monitor('by_district');
SELECT oracle.refusal($$CALL sqm_reshape_stream('speeds', unit_window => '601 seconds')$$);
SELECT sqm_seal('speeds', date_bin('1 day', now(), '2000-01-01') - interval '10 minutes');
SELECT left(oracle.refusal($$CALL sqm_reshape_stream('speeds', unit_window => '3660 days')$$), 90);
BEGIN ISOLATION LEVEL REPEATABLE READ;
CALL sqm_reshape_stream('speeds', 5);
ROLLBACK;
BEGIN;
CALL sqm_reshape_stream('speeds', 5, measures => '{load}');
ROLLBACK;
CALL sqm_reshape_stream('speeds', 20);
SELECT cell_size, unit_window, measures, oracle.audit(name, 'truth', 1), (SELECT store FROM _sqm_streams) FROM sqm_streams;

DELETE FROM readings;
CALL sqm_reshape_stream('speeds', 5);
SELECT sqm_drop_stream('speeds');
DROP ROLE regress_reshape_reader;
SELECT oracle.traces();
