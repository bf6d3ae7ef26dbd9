-- Single inserts and their maintenance, while an idle transaction keeps every dead row from vacuum.
CREATE EXTENSION dblink;
SET synchronous_commit = off;

CREATE PROCEDURE insert_singly(source regclass, count int, spread interval) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..count LOOP
        EXECUTE format('INSERT INTO %s VALUES ($1, ST_Point(random() * 32000, random() * 32000), random())', source)
        USING upper(hours(0, 100)) - spread * (count - i + 1) / count;
        COMMIT;
    END LOOP;
END $$;

CREATE PROCEDURE make_stream(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (ts timestamptz, geom geometry(Point), value float8)', name);
    PERFORM sqm_create_stream(name, 1000, '1 hour', name::regclass);
    PERFORM sqm_create_monitor(name || '_area', name, area(), '100 hours');
END $$;

CALL make_stream('recent');
CALL make_stream('spread');
SELECT dblink_connect(format('host=%s port=%s dbname=%s user=%s', :'HOST', :PORT, :'DBNAME', :'USER')) AS a,
       dblink_exec('BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE TEMPORARY TABLE held ()') AS b \gset
CALL insert_singly('recent', :inserts, '1 hour');
CALL insert_singly('spread', :inserts, '100 hours');
CALL sqm_maintain();

CREATE PROCEDURE time_monitors(circumstance text) LANGUAGE sql AS $$
    CALL bench.race(ARRAY[['recent, ' || circumstance, 'SELECT * FROM sqm_monitor_at(''recent_area'', lower(hours(99, 100)))'],
                          ['spread, ' || circumstance, 'SELECT * FROM sqm_monitor_at(''spread_area'', lower(hours(99, 100)))']], 200)
$$;
CALL time_monitors('old snapshot');
SELECT dblink_disconnect() \gset
SELECT pg_sleep(0.5) \gset
VACUUM;
CALL time_monitors('vacuumed');
CALL bench.target('a monitor behind an old snapshot / without', bench.ms('recent, old snapshot') / bench.ms('recent, vacuumed'), '<=', 3);
CALL bench.target('the same for rows in 100 windows', bench.ms('spread, old snapshot') / bench.ms('spread, vacuumed'), '<=', 3);
