-- Answers follow every way of writing to a table.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns, note text, PRIMARY KEY (id));
INSERT INTO readings SELECT * FROM oracle.readings(1, 500);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT sqm_create_monitor('trams', 'speeds', ST_MakeEnvelope(15, 15, 64, 88), '1 hour', label => 'tram');
:audit;

-- Into windows that are maintained already, also with a row from the future present.
INSERT INTO readings SELECT * FROM oracle.readings(501, 600);
:audit;
INSERT INTO readings VALUES (601, '2999-01-01', 'POINT(20 20)', 7, 'bus');
:audit;
INSERT INTO readings VALUES (602, '2024-01-01 00:05', 'POINT(20 20)', 8, 'bus'),
                            (603, '1969-12-31 23:59:59.999999', 'POINT(-0.5 -0.5)', 9, 'bus');
:audit;

COPY readings (id, ts, geom, value, label) FROM STDIN (FORMAT csv);
604,2024-01-01 01:00,POINT(10 10),1,tram
605,2024-01-01 01:00,POINT(3 7),2,
606,2024-01-01 01:09:59.999999,POINT(40 40),3,""
\.
:audit;

INSERT INTO readings SELECT * FROM oracle.readings(591, 620) ON CONFLICT DO NOTHING;
:audit;
INSERT INTO readings SELECT * FROM oracle.readings(611, 630)
ON CONFLICT (id) DO UPDATE SET value = excluded.value + 1000;
:audit;

-- Updates of each column that matters, to NULL and back.
UPDATE readings SET value = -value WHERE id % 7 = 0;
:audit;
UPDATE readings SET geom = ST_Point(ST_Y(geom), ST_X(geom)) WHERE id % 7 = 1;
:audit;
UPDATE readings SET geom = ST_Point(floor(ST_X(geom) / 10) * 10 + 1, ST_Y(geom)) WHERE id % 7 = 2;
:audit;
UPDATE readings SET ts = ts + '47 minutes' WHERE id % 7 = 3;
:audit;
UPDATE readings SET label = CASE label WHEN 'bus' THEN NULL WHEN 'tram' THEN 'bus' ELSE 'tram' END
WHERE id % 7 = 4;
:audit;
UPDATE readings SET value = NULL WHERE id <= 30;
:audit;
UPDATE readings SET value = id WHERE id <= 30;
:audit;

-- A change of nothing that the stream reads leaves it no work.
UPDATE readings SET note = 'seen', value = value;
SELECT pending, dirty FROM sqm_streams;

DELETE FROM readings WHERE id % 10 = 0;
SELECT dirty > 0 FROM sqm_streams;
:audit;
SELECT pending, dirty FROM sqm_streams;

MERGE INTO readings r USING oracle.readings(601, 700) new ON r.id = new.id
WHEN MATCHED AND r.id % 2 = 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET value = 0
WHEN NOT MATCHED THEN INSERT VALUES (new.id, new.ts, new.geom, new.value, new.label);
:audit;

-- Several kinds of write in one statement, and several writes to one row in one transaction.
WITH gone AS (DELETE FROM readings WHERE id <= 50 RETURNING *),
     changed AS (UPDATE readings SET value = value + 1 WHERE id BETWEEN 51 AND 99)
INSERT INTO readings SELECT id + 1000, ts, geom, value * 2, label FROM gone;
:audit;
BEGIN;
INSERT INTO readings SELECT * FROM oracle.readings(2001, 2020);
UPDATE readings SET value = 5 WHERE id > 2005;
UPDATE readings SET ts = ts - interval '1 hour' WHERE id > 2010;
DELETE FROM readings WHERE id > 2015;
SELECT oracle.audit('speeds');
COMMIT;
:audit;

-- What other triggers make of a row is what counts, whatever their names.
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_WHEN = 'AFTER' THEN
        UPDATE readings SET value = value + 0.5 WHERE id = NEW.id AND id % 3 = 0;
        DELETE FROM readings WHERE id = NEW.id AND id % 5 = 0;
    END IF;
    NEW.value := 500;
    RETURN CASE WHEN NEW.id % 2 = 0 THEN NEW END;
END $$;
CREATE TRIGGER zzz BEFORE INSERT ON readings FOR EACH ROW EXECUTE FUNCTION meddle();
CREATE TRIGGER "AAA" AFTER INSERT ON readings FOR EACH ROW EXECUTE FUNCTION meddle();
INSERT INTO readings SELECT * FROM oracle.readings(3001, 3100);
:audit;
DROP FUNCTION meddle CASCADE;

-- Writes through a view, by a foreign key's cascade, and by a deferred trigger.
CREATE VIEW simple AS SELECT * FROM readings;
INSERT INTO simple SELECT * FROM oracle.readings(4001, 4010);
CREATE TABLE sensors AS SELECT id FROM readings;
ALTER TABLE sensors ADD PRIMARY KEY (id);
ALTER TABLE readings ADD CONSTRAINT sensor FOREIGN KEY (id) REFERENCES sensors ON DELETE CASCADE;
DELETE FROM sensors WHERE id % 11 = 0;
:audit;
ALTER TABLE readings DROP CONSTRAINT sensor;
CREATE FUNCTION first_reading() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO readings SELECT * FROM oracle.readings(NEW.id, NEW.id);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER first_reading AFTER INSERT ON sensors INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION first_reading();
INSERT INTO sensors SELECT generate_series(5001, 5010);
:audit;

SET session_replication_role = replica;
INSERT INTO readings SELECT * FROM oracle.readings(6001, 6010);
DELETE FROM readings WHERE id = 6001;
RESET session_replication_role;
:audit;

-- Rewrites move rows without changing them.
VACUUM FULL readings;
CLUSTER readings USING readings_pkey;
ALTER TABLE readings ADD COLUMN serial_number serial;
:audit;

-- A second stream on the same table is followed apart from the first.
SELECT sqm_create_stream('coarse', 25, '1 hour', 'readings');
UPDATE readings SET value = value / 2 WHERE id < 200;
SELECT oracle.audit('speeds'), oracle.audit('coarse');

BEGIN;
INSERT INTO readings SELECT * FROM oracle.readings(7001, 7010);
TRUNCATE readings;
SELECT oracle.audit('speeds');
INSERT INTO readings SELECT * FROM oracle.readings(1, 40);
COMMIT;
:audit;
TRUNCATE readings;
:audit;
SELECT oracle.audit('coarse');

-- More keys than memory holds, with a read in the middle.
SET maintenance_work_mem = '1MB';
SET work_mem = '64kB';
BEGIN;
INSERT INTO readings SELECT * FROM oracle.readings(1, 20000, span => '2 days');
SELECT oracle.audit('speeds');
DELETE FROM readings WHERE id > 5000;
COMMIT;
:audit;
