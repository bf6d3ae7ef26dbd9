-- The paper's load, :readings a window, through the real worker, against sum() over as many rows.

CREATE UNLOGGED TABLE stored AS SELECT n::float8 AS x FROM generate_series(1, :readings) n;
VACUUM (FREEZE) stored;

CREATE TABLE boxes AS
SELECT n, 0.01 + 0.04 * u[5] AS bound,
       ST_MakeEnvelope(5000 * least(u[1], u[2]), 5000 * least(u[3], u[4]),
                       5000 * greatest(u[1], u[2]), 5000 * greatest(u[3], u[4])) AS region
FROM generate_series(1, 50) n,
     LATERAL (SELECT array_agg((hashint8extended(n, draw) & 4294967295) / 4294967296::float8)
              FROM generate_series(1, 5) draw) draws (u);

CREATE TABLE peaks (name text, windows bigint, megabytes float8);

CREATE PROCEDURE start_city(name text, readings bigint, borders text) LANGUAGE sql AS $$
    SELECT sqm_sim_start(name, readings_per_window => readings, paused => true,
                         options => jsonb_build_object('borders', borders, 'flat_out', true));
    SELECT sqm_create_monitor(name || n, name, region, '10 s', bound => bound) FROM boxes;
$$;

-- The peak is the kernel's, so it has the libraries and the shared buffers touched in it too.
CREATE PROCEDURE play(simulation text, count int) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sqm_sim_resume(simulation, count);
    COMMIT;
    PERFORM sqm_sim_wait(simulation);
    INSERT INTO peaks
    SELECT name, windows_done,
           substring(pg_read_file(format('/proc/%s/status', pid)) FROM 'VmHWM:\s*(\d+)')::float8 / 1024
    FROM sqm_simulations WHERE name = simulation;
END $$;

CALL start_city('whole', :readings, 'paper');
CALL start_city('exact', :readings, 'exact');
SELECT $$CALL bench.race('{{sum, SELECT sum(x) FROM stored}}', 1)$$,
       $$CALL play('whole', 1)$$, $$CALL play('exact', 1)$$
FROM generate_series(1, 3) \gexec

CALL start_city('fourfold', 4 * :readings, 'paper');
CALL play('fourfold', 1);
CALL start_city('long', 10000, 'exact');
CALL play('long', 5 * :windows);

CREATE TABLE loads AS
SELECT name, max(readings) AS readings, count(*) AS windows,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY 1000 * date_part('epoch', sketching_time)) AS sketching,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY 1000 * date_part('epoch', total_time)) AS total,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY 1000 * date_part('epoch', l_ds)) AS l_ds,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY 1000 * date_part('epoch', planning_time)) AS planning,
       max(worker_memory) / 1048576.0 AS allocated,
       (SELECT max(megabytes) FROM peaks WHERE peaks.name = w.name) AS peak
FROM sqm_sim_windows w GROUP BY name;

SELECT clock_timestamp() AS started \gset
CALL play('exact', 3);
SELECT date_part('epoch', clock_timestamp() - :'started') / 3 AS seconds \gset

SELECT round(bench.ms('sum')) AS "sum(x) ms";
SELECT name, readings, windows, round(sketching) AS "sketching ms", round(total) AS "window ms",
       round(l_ds::numeric, 1) AS "L_DS ms", round(planning::numeric, 1) AS "planning ms",
       round(allocated, 1) AS "allocated MB", round(peak) AS "peak resident MB"
FROM loads ORDER BY name DESC;

SELECT whole.sketching / bench.ms('sum') AS sketching, whole.total / bench.ms('sum') AS whole,
       exact.total / bench.ms('sum') AS exact, greatest(whole.peak, exact.peak) AS peak,
       fourfold.allocated / whole.allocated AS by_readings,
       (SELECT avg(worker_memory) FILTER (WHERE number > 4 * :windows)
               / avg(worker_memory) FILTER (WHERE number BETWEEN :windows + 1 AND 2 * :windows)
        FROM sqm_sim_windows WHERE name = 'long') AS by_windows
FROM loads whole, loads exact, loads fourfold
WHERE (whole.name, exact.name, fourfold.name) = ('whole', 'exact', 'fourfold') \gset

CALL bench.target('sketching at all stations, x sum(x)', :sketching, '<=', 0.5);
CALL bench.target('a whole window, x sum(x)', :whole, '<=', 1.2);
CALL bench.target('a whole window, x sum(x): the aim', :whole, '<=', 0.7);
CALL bench.target('a whole window with exact borders, x sum(x)', :exact, '<=', 1);
CALL bench.target('the same by the clock, with its commit and maintenance, s', :seconds, '<=', 2);
CALL bench.target('the worker''s peak memory, MB', :peak, '<=', 256);
CALL bench.target('memory with four times the readings, x', :by_readings, '<=', 1.1);
CALL bench.target('memory in the last fifth of a run, x the second', :by_windows, '<=', 1.1);

SELECT count(sqm_sim_stop(name)) FROM sqm_simulations \g /dev/null
DROP TABLE stored;
