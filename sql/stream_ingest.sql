-- Streams without a source. The table "truth" is only for judging them.
\i test/stream_setup.sql
CREATE TABLE truth (LIKE reading_columns);
CREATE FUNCTION feed(first_id int, last_id int, start timestamptz DEFAULT '2024-01-01') RETURNS numeric
LANGUAGE sql AS $$
    INSERT INTO truth SELECT * FROM oracle.readings(first_id, last_id, start);
    SELECT sum(taken) FROM (
        SELECT sqm_ingest('speeds', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)),
                          array_agg(value), label) AS taken
        FROM oracle.readings(first_id, last_id, start) GROUP BY label) batches
$$;
SELECT sqm_create_stream('speeds', 10, '10 minutes');
SELECT source, value_column, srid FROM sqm_streams;
SELECT sqm_create_monitor('early', 'speeds', oracle.park(), '1 hour');
SELECT feed(1, 3000);
SELECT oracle.audit('speeds', 'truth', bound => 1);
CALL sqm_maintain();
SELECT oracle.audit('speeds', 'truth', bound => 1);
SELECT oracle.judge(sqm_region_sketch('speeds', NULL, '(,)', label => 'tram'), oracle.exact('truth', NULL, '(,)', 'tram'));

-- A monitor that saw the readings arrive meets its bound. A query has no rows to resolve borders with.
SELECT oracle.judge(sqm_monitor_sketch('early', '(,)'), oracle.exact('truth', oracle.park(), '(,)'));
SELECT value IS NOT NULL, error > 0.01, within_bound FROM sqm_query('speeds', oracle.park(), '(,)', '{0.5}');
SELECT within_bound FROM sqm_query('speeds', oracle.park(), '(,)', '{0.5}', bound => 0.5);
SELECT oracle.answer_fault(oracle.exact('truth', region, during), phi, value, low, high, error), within_bound
FROM (VALUES (ST_MakeEnvelope(41, 41, 46, 47), '(,)'), (NULL, oracle.hours(0.05, 0.1))) q(region, during),
     sqm_query('speeds', region, during, '{0.5}');

-- A later monitor carries the border of the earlier readings in its error, and only of those.
SELECT feed(3001, 3100);
SELECT sqm_create_monitor('late', 'speeds', oracle.park(), '1 hour');
SELECT feed(3101, 3200), feed(3201, 4000, '2024-01-01 04:00');
CREATE VIEW late_verdicts AS
SELECT oracle.judge(sketch, oracle.exact('truth', oracle.park(), during), 1), sqm_error(sketch, 0.5) <= 0.01
FROM unnest(ARRAY[oracle.hours(0, 4), oracle.hours(4, 8)]) during, sqm_monitor_sketch('late', during) sketch;
TABLE late_verdicts;
CALL sqm_maintain();
TABLE late_verdicts;
SELECT within_bound FROM sqm_monitor_at('late', '2024-01-01 03:00') WHERE phi = 0.5;
SELECT sqm_alter_monitor('early', region => ST_MakeEnvelope(15, 15, 64, 88));
SELECT oracle.audit('speeds', 'truth', bound => 1);

BEGIN;
SELECT feed(4001, 4100);
SAVEPOINT unwanted;
SELECT feed(4101, 4200);
SELECT oracle.audit('speeds', 'truth', bound => 1);
ROLLBACK TO unwanted;
RELEASE unwanted;
SELECT sqm_create_monitor('latest', 'speeds', oracle.park(), '1 hour', label => 'bus');
SELECT feed(4201, 4300);
COMMIT;
SELECT oracle.audit('speeds', 'truth', bound => 1);

-- What is no reading is skipped, as in a source.
SELECT sqm_ingest('speeds', '{2030-01-01,NULL,infinity,2030-01-01,2030-01-01,2030-01-01,2030-01-01}',
                  '{1,1,1,NULL,NaN,1,1}', '{1,1,1,1,1,1e30,1}', '{1,2,3,4,5,6,NULL}');
SELECT sqm_ingest('speeds', '{}', '{}', '{}', '{}');
SELECT sqm_ingest('speeds', '[5:5]={2030-01-01}', '{1}', '{1}', '{NaN}', deadline => '1 hour', max_drop => 0);
SELECT skipped, readings, value FROM sqm_streams, sqm_query('speeds', NULL, '[2030-01-01,)', '{0,1}');

SELECT sqm_create_stream('sourced', 10, '10 minutes', 'truth');
SELECT oracle.refusal('SELECT ' || call) FROM unnest(ARRAY[
    $$sqm_ingest('sppeds', '{}', '{}', '{}', '{}')$$, $$sqm_ingest('sourced', '{}', '{}', '{}', '{}')$$,
    $$sqm_ingest('speeds', '{2030-01-01}', '{1,2}', '{1}', '{1}')$$,
    $$sqm_ingest('speeds', '{2030-01-01}', '{1}', '{1}', '{}')$$,
    $$sqm_ingest('speeds', '{2030-01-01}', '{1}', NULL, '{1}')$$,
    $$sqm_ingest('speeds', '{2030-01-01}', '{{1}}', '{1}', '{1}')$$,
    $$sqm_ingest('speeds', '{2030-01-01}', '{1}', '{1}', '{1}', max_drop => 2)$$,
    $$sqm_ingest('speeds', '{2030-01-01}', '{1}', '{1}', '{1}', deadline => '-1 s')$$,
    $$sqm_rebuild('speeds')$$]) call;
BEGIN READ ONLY;
SELECT oracle.refusal($$SELECT sqm_ingest('speeds', '{2030-01-01}', '{1}', '{1}', '{1}')$$);
COMMIT;
SELECT readings FROM sqm_query('speeds', NULL, '[2030-01-01,)', '{0}');

SELECT sqm_drop_stream('speeds', cascade => true), sqm_drop_stream('sourced');
SELECT oracle.traces();
