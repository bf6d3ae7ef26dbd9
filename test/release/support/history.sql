-- A small database with something in every stored state, made through the public interface.
-- answers.sql judges it, after an upgrade or a restore. Needs test/oracle.sql.

CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point), value float8, label text)
PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-01 02:00Z');
CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-01 02:00Z') TO (MAXVALUE);
INSERT INTO readings SELECT * FROM oracle.readings(1, 800, '2023-12-31 23:00Z', '5 hours');
INSERT INTO readings VALUES (0, '2024-01-01 03:00Z', NULL, 1, 'bus');

SELECT sqm_create_stream('speeds', 25, '10 minutes', 'readings', label_column => 'label',
                         filter => 'value < 1000');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT sqm_create_monitor('buses', 'speeds', NULL, '2 hours', '{0.25,0.75}', 0.05, 'bus');
SELECT sqm_create_alert('slow', 'park', 0.5, below => 20, hold => '5 minutes', clear_at => 25);

-- Expired before hour 0, coarsened before hour 1 and sealed before hour 2. There the horizons stay.
SELECT sqm_alter_stream('speeds', seal_after => oracle.age_of(2), coarsen_after => oracle.age_of(1),
                        retention => oracle.age_of(0));
CALL sqm_maintain('speeds');
SELECT sqm_alter_stream('speeds', reset => '{seal_after, coarsen_after, retention}');

-- The sealed rows leave the source, so only their sketches can answer for them.
CREATE TABLE purged AS SELECT * FROM readings WHERE ts <@ oracle.hours(0, 2);
DELETE FROM early;
CREATE VIEW truth AS TABLE readings UNION ALL TABLE purged;

-- A stream with no source, whose sketches are too large to be exact: the values 1 to 6,000.
CREATE PROCEDURE pg_temp.feed(first int, last int) LANGUAGE sql AS $$
    SELECT sqm_ingest('sensors', array_agg(timestamptz '2024-01-01 00:00Z' + i % 2 * interval '1 hour'),
                      array_agg(-5::float8), array_agg(5::float8), array_agg(i::float8))
    FROM generate_series(first, last) i
$$;
SELECT sqm_create_stream('sensors', 10, '1 hour', srid => 0);
CALL pg_temp.feed(1, 4000);
CALL sqm_maintain();

SELECT sqm_sim_start('city', stations => 2, readings_per_window => 100, unit_window => '100 ms',
                     cell_size => 2500, windows => 1);
SELECT sqm_sim_wait('city');

-- Pending rows and marks.
CALL pg_temp.feed(4001, 6000);
INSERT INTO readings SELECT * FROM oracle.readings(801, 860, '2024-01-01 02:00Z', '2 hours');
UPDATE readings SET value = value + 40 WHERE id % 50 = 1;
DELETE FROM readings WHERE id % 50 = 2;

-- Values of each type, in a user's table.
CREATE TABLE kept AS
SELECT sqm_agg(i) AS sketch,
       sqm_latency_train(i, (1000 + 2 * i) * interval '1 microsecond') AS latency,
       sqm_allocation_train(i % 7 / 7.0, 1 + i % 5, i % 11 / 11.0, i % 13 / 13.0, 1 + i % 3,
                            1 - i % 13 / 13.0) FILTER (WHERE i <= 40) AS allocation
FROM generate_series(1, 1000) i;
