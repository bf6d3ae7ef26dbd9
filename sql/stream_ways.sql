-- The ways into and out of a table that docs/operations.md lists, and that no other test takes.
\i test/stream_setup.sql
CREATE TABLE sensors AS SELECT generate_series(1, 1000) AS id;
ALTER TABLE sensors ADD PRIMARY KEY (id);
CREATE TABLE readings (LIKE reading_columns, note int);
INSERT INTO readings SELECT * FROM oracle.readings(1, 300);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');

-- A rule that sends rows elsewhere, one that brings them in, and a view's own trigger.
CREATE TABLE inbox (LIKE reading_columns);
CREATE RULE divert AS ON INSERT TO readings WHERE NEW.id % 2 = 0 DO INSTEAD INSERT INTO inbox (id) VALUES (NEW.id);
INSERT INTO readings SELECT * FROM oracle.readings(301, 400);
:audit;
DROP RULE divert ON readings;
CREATE RULE forward AS ON INSERT TO inbox DO ALSO INSERT INTO readings VALUES (NEW.*);
INSERT INTO inbox SELECT * FROM oracle.readings(401, 450);
:audit;
CREATE VIEW front AS SELECT DISTINCT * FROM inbox;
CREATE FUNCTION store() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO readings VALUES (NEW.*);
    RETURN NEW;
END $$;
CREATE TRIGGER store INSTEAD OF INSERT ON front FOR EACH ROW EXECUTE FUNCTION store();
INSERT INTO front SELECT * FROM oracle.readings(451, 500);
:audit;

-- Foreign keys that change a column which the stream reads.
CREATE TABLE labels (label text PRIMARY KEY);
INSERT INTO labels VALUES ('bus'), ('tram'), ('unknown');
ALTER TABLE readings ALTER label SET DEFAULT 'unknown',
    ADD FOREIGN KEY (label) REFERENCES labels ON UPDATE CASCADE ON DELETE SET DEFAULT,
    ADD FOREIGN KEY (id) REFERENCES sensors;
CREATE VIEW labelled AS
SELECT label, count(*) AS rows, sqm_count(sqm_region_sketch('speeds', NULL, '(,)', label => label)) AS readings
FROM readings WHERE label IS NOT NULL GROUP BY 1 ORDER BY 1;
UPDATE labels SET label = 'coach' WHERE label = 'bus';
DELETE FROM labels WHERE label = 'tram';
TABLE labelled;
:audit;
TABLE labelled;

-- Retyping a column that it does not read rewrites the table. Retyping one that it reads is refused.
DROP VIEW labelled;
DROP RULE forward ON inbox;
ALTER TABLE readings ALTER note TYPE text USING id;
:audit;
SELECT left(oracle.refusal('ALTER TABLE readings ALTER value TYPE float8 USING value + 1'), 5);

-- Truncation through a foreign key, and COPY FREEZE, which needs one.
BEGIN;
TRUNCATE sensors CASCADE;
SELECT oracle.audit('speeds');
INSERT INTO sensors VALUES (1), (2), (3);
COPY readings (id, ts, geom, value) FROM STDIN (FORMAT csv, FREEZE);
1,2024-01-01 01:00,POINT(10 10),1
2,2024-01-01 01:00,POINT(30 30),2
3,2024-01-01 02:00,POINT(40 40),3
\.
COMMIT;
:audit;
TABLE oracle.health;
