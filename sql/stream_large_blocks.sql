-- Blocks with labels that outgrow memory. The squares lie in two columns and two rows, about the origin.
\i test/stream_setup.sql
SET client_min_messages = warning;
SET maintenance_work_mem = '1MB';
CREATE TABLE readings AS
SELECT i AS id, timestamptz '2024-01-01' + i * interval '0.06 s' AS ts,
       ST_Point(i * 0.754877 % 1 * 32 - 16, i * 0.569841 % 1 * 32 - 16) AS geom,
       (i * 0.618034 % 1)::float8 AS value, (hashint4(i) & 255)::text AS label
FROM generate_series(0, 79999) i;
SELECT sqm_create_stream('speeds', 1, '10 minutes', 'readings', label_column => 'label', epsilon => 0.1);
CREATE VIEW verdict AS
SELECT coalesce(min(oracle.fault(sketch, exact, 0.1)), count(*) || ' sketches are true')
FROM (VALUES (-17, -17), (-17, 0), (0, -17), (0, 0)) corner(x, y),
     ST_MakeEnvelope(x, y, x + 17, y + 17) square,
     LATERAL (SELECT * FROM sqm_sketches('speeds', square, group_by => '{label}')
              FULL JOIN (SELECT jsonb_build_object('label', label) AS key, array_agg(value ORDER BY value) AS exact
                         FROM readings WHERE ST_Intersects(square, geom) GROUP BY 1) exact USING (key)) pairs;
TABLE verdict;

-- A changed row leaves most of the pieces of its square as they were. This layer has those of 16 cells a side.
CREATE VIEW pieces AS SELECT width, last_cell FROM _sqm_blocks WHERE layer = 2 ^ 32 + 2 ^ 30 + 8;
CREATE TABLE earlier AS TABLE pieces;
UPDATE readings SET value = value + 1 WHERE id = 40000;
CALL sqm_maintain();
SELECT count(*) BETWEEN 1 AND 5, (SELECT count(*) > 100 FROM earlier) FROM (TABLE pieces EXCEPT TABLE earlier) written;
TABLE verdict;

SELECT sqm_drop_stream('speeds');
SELECT oracle.traces();
