-- A timestamp column's zone means the same in every session.
\i test/stream_setup.sql
CREATE TABLE readings (id int, ts timestamp, geom geometry(Point), value float8);
CREATE TABLE zones (name text, given text, abbreviations text);
INSERT INTO zones VALUES ('central', 'CST', 'Default'), ('sydney', 'EST', 'Australia'), ('india', 'IST', 'India'),
    ('moscow', 'msk', 'Default'), ('no summer', 'CET', 'Default'), ('berlin', 'Europe/Berlin', 'Default'),
    ('posix', 'UTC+3', 'Default'), ('only there', 'SAT', 'Australia');
CREATE TABLE times AS
SELECT id, timestamp '2010-01-01 00:30' + id * interval '19 days 1 hour' AS ts FROM generate_series(1, 100) id;
-- What each zone means to the session that creates its stream.
CREATE TABLE truth (name text, id int, instant timestamptz);
DO $$
DECLARE
    z zones;
BEGIN
    FOR z IN TABLE zones LOOP
        PERFORM set_config('timezone_abbreviations', z.abbreviations, true);
        PERFORM sqm_create_stream(z.name, 10, '1 minute', 'readings', timezone => z.given);
        INSERT INTO truth SELECT z.name, id, ts AT TIME ZONE z.given FROM times;
    END LOOP;
END $$;
CREATE VIEW verdicts AS
SELECT name, timezone, sqm_count(sqm_region_sketch(name, NULL, '(,)')) AS readings,
       (SELECT sum(sqm_count(sqm_region_sketch(name, NULL, tstzrange(instant, instant + '1 minute'))))
        FROM truth t WHERE t.name = s.name) AS in_their_minute,
       (SELECT count(*) FROM sqm_verify(name)) AS differences
FROM sqm_streams s ORDER BY name COLLATE "C";
INSERT INTO readings SELECT id, ts, 'POINT(1 1)', id FROM times;

-- Here CST is Adelaide's, or on PostgreSQL 18 China's.
SET timezone_abbreviations = 'Australia';
SET timezone = 'Asia/Shanghai';
DELETE FROM readings WHERE id % 10 <> 0;
TABLE verdicts;
SET timezone_abbreviations = 'India';
SET timezone = 'Europe/Dublin';
CALL sqm_maintain();
TABLE verdicts;

SELECT oracle.refusal(format($$SELECT sqm_create_stream('s', 10, '1 hour', 'readings', timezone => %L)$$, zone))
FROM unnest('{UTC+30,SAT,""}'::text[]) zone;
