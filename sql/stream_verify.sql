-- Writes that the stream did not see: sqm_verify lists them, and a seal mends them first.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns);
-- Row 10000 * h + i is in hour h, and has the value i. Odd and even rows are in two cells.
CREATE PROCEDURE add(first_hour int, last_hour int, first_row int, last_row int) LANGUAGE sql AS $$
    INSERT INTO readings
    SELECT 10000 * h + i, '2024-01-01'::timestamptz + h * interval '1 hour', ST_Point(5 + i % 2 * 10, 5), i, 'bus'
    FROM generate_series(first_hour, last_hour) h, generate_series(first_row, last_row) i
$$;
CREATE VIEW differences AS
SELECT extract(hour FROM lower(period)) AS hour, sqm_cell_geometry(cell, 10) && ST_Point(15, 5) AS is_odd,
       label, sketched, source
FROM sqm_verify('speeds');
SELECT sqm_create_stream('speeds', 10, '1 hour', 'readings', label_column => 'label', coarsen_to => '4 hours');
SELECT sqm_create_monitor('strip', 'speeds', ST_MakeEnvelope(0, 0, 17, 10), '1 hour');

-- Hours 0 to 7 have compressed sketches, merged from compressed and exact ones. 8 to 15 have exact ones.
CALL add(0, 7, 1, 20);
CALL sqm_maintain();
CALL add(0, 7, 21, 3000);
CALL add(0, 7, 3001, 3010);
CALL sqm_maintain();
CALL add(0, 7, 3011, 4000);
CALL add(8, 15, 1, 40);
INSERT INTO readings SELECT -1, '2024-01-01 05:00', 'POINT(5 5)', unnest('{NaN,Infinity,-Infinity,-0,0}'::float8[]), 'bus';
UPDATE readings SET value = 0 WHERE value = 0;
TABLE differences;

-- In each half: changes that cancel, the last bit, a NaN, a swap of cells, of labels and of hours, and none.
CALL oracle.unseen($$UPDATE readings SET value = CASE id % 80000
        WHEN 12 THEN 13 WHEN 16 THEN 15
        WHEN 10016 THEN 16 + 2 ^ -48
        WHEN 20012 THEN 'NaN'
        WHEN 30012 THEN 13 WHEN 30013 THEN 12
        WHEN 50012 THEN 14 WHEN 60014 THEN 12
        ELSE value END,
    label = CASE WHEN id % 80000 = 40012 THEN NULL ELSE label END$$);
TABLE differences;
CALL sqm_maintain();
SELECT count(*) FROM differences;

-- A seal mends its own windows, and no others.
SELECT sqm_seal('speeds', '2024-01-01 01:00');
SELECT min(hour), count(*) FROM differences;
SELECT sqm_seal('speeds', '2024-01-01 07:00');
SELECT sqm_seal('speeds', '2024-01-01 08:00');
SELECT sqm_seal('speeds', '2024-01-01 17:00');
CREATE VIEW wrong_hours AS
SELECT hour FROM (SELECT ts AS hour, count(*), avg(value), max(value) FROM readings GROUP BY ts) exact,
     LATERAL (VALUES (sqm_region_sketch('speeds', NULL, tstzrange(hour, hour + '1 hour'))),
                     (sqm_monitor_sketch('strip', tstzrange(hour, hour + '1 hour')))) held (sketch)
WHERE (sqm_count(sketch), sqm_quantile(sketch, 1)) IS DISTINCT FROM (count, max)
   OR avg <> 'NaN' AND abs(sqm_mean(sketch) - avg) > 1e-9;
TABLE wrong_hours;
SELECT sqm_quantile(sqm_region_sketch('speeds', NULL, oracle.hours(9, 10)), 0.4) = 16 + 2 ^ -48;

-- Rows in a window that the stream has nothing for, and a window that lost all of its rows.
CALL add(18, 18, 1, 10);
CALL oracle.unseen('CALL add(17, 17, 1, 7); DELETE FROM readings WHERE id / 10000 = 18');
TABLE differences;
SELECT sqm_seal('speeds', '2024-01-01 21:00');
SELECT sqm_count(sqm_region_sketch('speeds', NULL, oracle.hours(17, 21)));

-- Coarsening seals the rest of a run, so it checks that. Checksums outlive it.
CALL add(22, 31, 1, 500);
CALL oracle.unseen('UPDATE readings SET value = 1000 WHERE id = 230012');
SELECT sqm_alter_stream('speeds', coarsen_after => '1 day');
CALL sqm_maintain();
SELECT sealed_before, sqm_quantile(sqm_region_sketch('speeds', NULL, oracle.hours(20, 24)), 1) FROM sqm_streams;
TABLE differences;
CALL oracle.unseen('UPDATE readings SET value = value + 4 WHERE id = 290020');
TABLE differences;

-- So does seal_after.
SELECT sqm_alter_stream('speeds', seal_after => '1 day');
CALL sqm_maintain();
DROP VIEW differences, wrong_hours;
SELECT sqm_drop_stream('speeds', cascade => true);

-- Compressed sketches of 0.1.0 have no checksum. They go by their extremes and sum, and a seal rebuilds them.
TRUNCATE readings;
CALL add(0, 6, 1, 1000);
DELETE FROM readings WHERE id % 2 = 1;
UPDATE readings SET value = CASE id / 10000 WHEN 3 THEN value * 1e305 WHEN 4 THEN value * 1e-280 WHEN 5 THEN value / 7 - 70
                                            WHEN 6 THEN coalesce(nullif(value, 2), 'Infinity') ELSE value END;
UPDATE readings SET geom = ST_Translate(geom, id % 1000 / 1e4, 0);
SELECT sqm_create_stream('speeds', 10, '1 hour', 'readings'), sqm_set_detail('speeds', '0');
-- Each pack has one entry. Put back the version, and cut out the checksum.
UPDATE _sqm_blocks SET pack = '\x01'::bytea || substr(pack, 11) WHERE substr(pack, 1, 2) = '\x0200';
SELECT count(*) FROM _sqm_key_counts('speeds') WHERE NOT has_checksum;
SELECT count(*) FROM sqm_verify('speeds');
CALL oracle.unseen($$UPDATE readings SET value = CASE id WHEN 12 THEN 12.001 WHEN 10002 THEN 1 WHEN 10012 THEN 13
                                                  WHEN 21000 THEN 1001 WHEN 20012 THEN 11 ELSE value END$$);
SELECT lower(period), sketched, source FROM sqm_verify('speeds');
SELECT sqm_seal('speeds', '2024-01-01 07:00');
SELECT sqm_quantile(sketch, 0), sqm_quantile(sketch, 1) FROM sqm_region_sketch('speeds', NULL, oracle.hours(0, 3)) sketch;
