-- Steps shorter than what is kept of a period give that period once.
\i test/stream_setup.sql
CREATE TABLE readings (LIKE reading_columns);
INSERT INTO readings SELECT * FROM oracle.readings(1, 2000);
SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', coarsen_to => '1 hour');
SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
SELECT sqm_alter_stream('speeds', seal_after => oracle.age_of(2.5), coarsen_after => oracle.age_of(2));
CALL sqm_maintain('speeds');

CREATE FUNCTION series(during tstzrange, step interval) RETURNS TABLE (first time, last time, verdict text)
LANGUAGE sql AS $$
    SELECT lower(period)::time, upper(period)::time,
           oracle.judge(sketch, oracle.exact('readings', oracle.park(), period))
    FROM sqm_monitor_series('park', during, step)
$$;

-- Coarsened hours, then sealed windows, then rows.
SELECT * FROM series(oracle.hours(0.25, 2.75), '5 minutes');
SELECT * FROM series(oracle.hours(0, 1.5), '15 minutes');
SELECT * FROM series(oracle.hours(0, 3), '40 minutes');
SELECT * FROM series(oracle.hours(0, 4), '2 hours');
