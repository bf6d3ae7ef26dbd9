-- A table of :rows rows over 100 hours, and the means to time its writers.
CREATE TABLE readings (id int, ts timestamptz NOT NULL, geom geometry(Point), value float8, load float8);
INSERT INTO readings
SELECT id, timestamptz '2024-01-01Z' + id * (interval '100 hours' / :rows),
       ST_Point(random() * 32000, random() * 32000), random(), id % 100
FROM generate_series(0, :rows - 1) id;
CREATE INDEX ON readings USING brin (ts) WITH (pages_per_range = 16);
ANALYZE readings;
CREATE TABLE districts AS
SELECT id, ST_Buffer(ST_Point(1600 + id % 10 * 3200, 1600 + id / 10 * 3200), 1500) AS geom FROM generate_series(0, 99) id;

CREATE TABLE operations (name text, started timestamptz, ended timestamptz);
CREATE TABLE writes (started timestamptz, ended timestamptz);

-- Inserts a row and updates it, each in a transaction of its own, until an operation is called "end".
CREATE PROCEDURE keep_writing() LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
    written tid;
BEGIN
    WHILE NOT EXISTS (SELECT FROM operations WHERE name = 'end') LOOP
        started := clock_timestamp();
        INSERT INTO readings VALUES (0, '2024-01-05 05:00Z', ST_Point(random() * 32000, random() * 32000), random(), 0)
        RETURNING ctid INTO written;
        COMMIT;
        UPDATE readings SET value = random() WHERE ctid = written;
        COMMIT;
        INSERT INTO writes VALUES (started, clock_timestamp());
        COMMIT;
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;

CREATE VIEW waits AS
SELECT name AS operation, round(extract(epoch FROM o.ended - o.started), 1) AS seconds, count(w.*) AS writes,
       round(1000 * extract(epoch FROM max(w.ended - w.started))) AS longest_ms
FROM operations o LEFT JOIN writes w ON (o.started, o.ended) OVERLAPS (w.started, w.ended)
WHERE name <> 'end' GROUP BY name, o.started, o.ended ORDER BY o.started;
