-- Detail: any region and period within epsilon, with an exact count and no source row.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns);
CREATE TABLE truth (LIKE reading_columns);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
SELECT detail_for, detail_since, detail_bytes, measures, dimensions FROM sqm_streams;

CREATE PROCEDURE add(query text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('INSERT INTO readings %1$s; INSERT INTO truth %1$s', query);
END $$;
CREATE TABLE regions (name, region) AS VALUES
    ('park', oracle.park()),
    ('hole', ST_Difference(ST_MakeEnvelope(3, 3, 97, 97), ST_Buffer(ST_Point(50, 50), 31))),
    ('vertices on readings', 'POLYGON((5 5, 85 15, 45 45, 75 95, 15 65, 5 5))'),
    ('sliver', 'POLYGON((0 0, 100 100, 100 100.0001, 0 0))'),
    ('line', 'LINESTRING(0 35, 100 35)'),
    ('point', 'POINT(35 35)'),
    ('everywhere', NULL);

-- The count must be exact, which fault() alone does not ask.
CREATE VIEW verdict AS
SELECT count(*) AS questions, sum(cardinality(exact)) AS readings,
       min(name || ' ' || during || ' ' ||
           CASE WHEN coalesce((sqm_count_bounds(sketch)).low, 0) <> cardinality(exact)
                  OR coalesce((sqm_count_bounds(sketch)).high, 0) <> cardinality(exact) THEN 'inexact count'
                ELSE oracle.fault(sketch, exact, 0.01) END) AS fault
FROM regions, unnest(ARRAY['(,)', oracle.hours(0.13, 2.71), oracle.hours(1.01, 1.02)]) during,
     unnest('{NULL,tram}'::text[]) label, oracle.exact('truth', region, during, label) exact,
     sqm_region_sketch('speeds', region, during, label => label) sketch;

-- In this transaction's memory, with a savepoint rolled back; pending; and maintained.
BEGIN;
CALL add('SELECT * FROM oracle.readings(1, 4000)');
CALL add($$SELECT 0, timestamptz '2024-01-01 01:01', ST_Point(x, y), x - y, 'tram'
           FROM generate_series(-5, 100, 5) x, generate_series(-5, 100, 5) y$$);
SAVEPOINT regretted;
CALL add('SELECT * FROM oracle.readings(4001, 4500)');
ROLLBACK TO regretted;
TABLE verdict;
COMMIT;
TABLE verdict;
CALL sqm_maintain();
TABLE verdict;

-- Two cells grow dense in many rounds. Their chunks stay few, and overlap only at their ends.
DO $$ BEGIN
    FOR round IN 1..40 LOOP
        CALL add(format($q$SELECT i, timestamptz '2024-01-01 01:00' + i %% 600 * interval '1 s',
                                  ST_Point(35 + 10 * (i %% 2) + 4.9 * sin(i), 35 + 4.9 * cos(i * 3)), ln(i), 'tram'
                           FROM generate_series(%s * 100, %1$s * 100 + 99) i$q$, round));
        CALL add(format('SELECT * FROM oracle.readings(%s, %1$s + 19)', 10000 + round * 20));
        CALL sqm_maintain();
    END LOOP;
END $$;
TABLE verdict;
SELECT count(*) FILTER (WHERE first_cell = last_cell AND octet_length(chunk) > 4000) BETWEEN 8 AND 40,
       avg(octet_length(chunk)) > 600, bool_and(first_cell >= before)
FROM (SELECT *, lag(last_cell) OVER (PARTITION BY unit_window ORDER BY last_cell, first_cell) AS before
      FROM _sqm_detail) chunks;

-- Changes renew the detail of their keys.
UPDATE readings SET geom = ST_Point(ST_Y(geom), ST_X(geom)), value = -value WHERE id % 97 = 1;
UPDATE truth SET geom = ST_Point(ST_Y(geom), ST_X(geom)), value = -value WHERE id % 97 = 1;
TABLE verdict;
CALL sqm_maintain();

-- With the rows hidden from the source, only detail can give these answers.
CALL oracle.unseen('DELETE FROM readings');
TABLE verdict;
CALL oracle.unseen('INSERT INTO readings TABLE truth');

-- Damage is named, and the remedy works.
UPDATE _sqm_detail SET chunk = set_byte(chunk, 20, get_byte(chunk, 20) # 1);
SELECT oracle.refusal('TABLE verdict');
SELECT sqm_rebuild('speeds');
TABLE verdict;
SELECT sqm_set_detail('speeds', '0');
SELECT detail_for, detail_since, detail_bytes FROM sqm_streams;
SELECT sqm_set_detail('speeds', NULL);
CALL add('SELECT * FROM oracle.readings(20001, 20100)');
UPDATE _sqm_pending SET pack = set_byte(pack, 20, get_byte(pack, 20) # 1);
SELECT oracle.refusal('TABLE verdict');
SELECT sqm_rebuild('speeds');
TABLE verdict;

-- By default it goes with the seal. Borders are then doubtful, within finite bounds.
SELECT sqm_seal('speeds', '2024-01-01 02:00');
SELECT detail_since, (SELECT timestamptz '2000-01-01' + min(unit_window) * interval '10 minutes' FROM _sqm_detail)
FROM sqm_streams;
SELECT phi, oracle.answer_fault(exact, phi, value, low, high, error), low > '-infinity' AND high < 'infinity', error > 0.002
FROM oracle.exact('truth', oracle.park(), '(,)') exact, sqm_query('speeds', oracle.park(), '(,)', '{0.01,0.5,0.99}');
SELECT low < cardinality(exact), cardinality(exact) < high, oracle.fault(sketch, exact), sqm_error(sketch, 0.99) < sqm_error(sketch, 0.5) / 2
FROM oracle.exact('truth', oracle.park(), '(,)') exact, sqm_region_sketch('speeds', oracle.park(), '(,)') sketch,
     sqm_count_bounds(sketch);

-- Raising it fills in sealed windows, back to the last one that has lost a row.
DELETE FROM readings WHERE ts < '2024-01-01 00:25';
SELECT sqm_set_detail('speeds', '100 years');
SELECT detail_since FROM sqm_streams;
CALL oracle.unseen($$INSERT INTO readings SELECT * FROM truth WHERE ts < '2024-01-01 00:25'$$);
SELECT sqm_set_detail('speeds', '100 years');
SELECT detail_since < '2000-01-01' FROM sqm_streams;

-- Sealed and purged, it still answers, and gives a new monitor an exact past.
SELECT sqm_seal('speeds', '2024-01-02');
TRUNCATE readings;
TABLE verdict;
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT oracle.judge(sqm_monitor_sketch('park', during), oracle.exact('truth', oracle.park(), during))
FROM unnest(ARRAY['(,)', oracle.hours(0.13, 2.71)]) during;

-- It expires by age, and the monitor stays exact.
SELECT sqm_set_detail('speeds', oracle.age_of(3));
SELECT detail_since, detail_bytes > 0 FROM sqm_streams;
SELECT sqm_set_detail('speeds', '1 day');
SELECT detail_bytes, oracle.judge(sqm_monitor_sketch('park', '(,)'), oracle.exact('truth', oracle.park(), '(,)'))
FROM sqm_streams;

SELECT oracle.refusal($$SELECT sqm_set_detail('speeds', '-1 hour')$$);
SELECT oracle.refusal($$SELECT sqm_set_detail('speeds', '2000 years')$$);
CREATE ROLE regress_stranger;
GRANT USAGE ON SCHEMA oracle TO regress_stranger;
SET ROLE regress_stranger;
SELECT oracle.refusal($$SELECT sqm_set_detail('speeds', NULL)$$);
RESET ROLE;
DROP OWNED BY regress_stranger;
DROP ROLE regress_stranger;
SELECT sqm_drop_stream('speeds', cascade => true);

-- Fixed stations stay exact for any region without detail, until a cell has had more than 16.
TRUNCATE truth;
CALL add($$SELECT i, timestamptz '2024-01-01' + i / 80 * interval '5 minutes', ST_Point(21 + i % 16 / 2.0, 1 + i % 5 * 20), ln(i + 1) * (i % 16), 'tram'
           FROM generate_series(0, 15999) i$$);
SELECT sqm_create_stream('stations', 10, '10 minutes', 'readings', '{value}'::name[], coarsen_after => oracle.age_of(8));
CREATE VIEW cut AS
SELECT low = high AS is_exact, oracle.judge(sketch, oracle.exact('truth', region, '(,)'), CASE WHEN low = high THEN 0.01 ELSE 1 END)
FROM ST_MakeEnvelope(0, 0, 24, 100) region, sqm_region_sketch('stations', region, '(,)') sketch, sqm_count_bounds(sketch);
TABLE cut;
SELECT sqm_seal('stations', '2024-01-02');
CALL sqm_maintain();
TRUNCATE readings;
SELECT detail_bytes, cut.* FROM sqm_streams, cut;
SELECT sqm_create_monitor('cut_monitor', 'stations', ST_MakeEnvelope(0, 0, 24, 100), '1 hour');
CALL add($$SELECT 0, timestamptz '2024-01-03', ST_Point(29.9, 1), 5, 'tram'$$);
CALL sqm_maintain();
TABLE cut;
SELECT oracle.judge(sqm_monitor_sketch('cut_monitor', '(,)'), oracle.exact('truth', ST_MakeEnvelope(0, 0, 24, 100), '(,)'));
SELECT count(*) FILTER (WHERE places = '') AS forgotten, count(*) FROM _sqm_places;
SELECT sqm_drop_stream('stations', cascade => true);

-- Points in three SRIDs on a projected grid, and regions in two.
CREATE TABLE mixed AS
SELECT id, ts, ST_Transform(ST_Point(-97.8 + ST_X(geom) / 1000, 30.2 + ST_Y(geom) / 1000, 4326),
                            (ARRAY[4326, 32614, 3857])[id % 3 + 1]) AS geom, value
FROM oracle.readings(1, 3000);
SELECT sqm_create_stream('mixed', 2000, '1 hour', 'mixed', srid => 32614), sqm_set_detail('mixed', '100 years');
SELECT sqm_seal('mixed', '2024-01-02'), (SELECT array_agg(DISTINCT srid) FROM _sqm_detail);
SELECT srid, oracle.judge(sqm_region_sketch('mixed', region, '(,)'),
                          ARRAY(SELECT value FROM mixed WHERE ST_Intersects(region, ST_Transform(geom, srid)) ORDER BY 1))
FROM unnest('{4326,32614}'::int[]) srid, ST_Transform(ST_Buffer(ST_Point(-97.75, 30.25, 4326), 0.031), srid) region;
SELECT sqm_drop_stream('mixed');

-- A stream without a source keeps none unless asked, and then from its next window on.
SELECT sqm_create_stream('fed', 10, '1 hour');
SELECT sqm_ingest('fed', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value))
FROM truth WHERE ts < '2024-01-01 01:00';
SELECT detail_for, detail_since FROM sqm_streams;
SELECT sqm_set_detail('fed', '100 years');
SELECT sqm_ingest('fed', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value))
FROM truth WHERE ts >= '2024-01-01 01:00';
SELECT detail_since, oracle.judge(sqm_region_sketch('fed', oracle.park(), during), oracle.exact('truth', oracle.park(), during))
FROM sqm_streams, oracle.hours(1.3, 9) during;
SELECT sqm_drop_stream('fed');
SELECT oracle.traces();
