-- requires: stream/catalog/tables.sql

CREATE TABLE _sqm_simulations (
    stream bigint PRIMARY KEY,
    stations int NOT NULL,
    readings_per_window bigint NOT NULL,
    extent float8 NOT NULL,
    windows int,
    seed bigint NOT NULL,
    deadline interval,
    max_drop float8 NOT NULL,
    objective text NOT NULL,
    replay text,
    record_to _sqm_relation,
    options jsonb NOT NULL,
    pause_after bigint,
    finished boolean NOT NULL DEFAULT false,
    failure text,
    worker int -- the pid that was last told to run it
);
COMMENT ON TABLE _sqm_simulations IS 'Internal: the settings and state of each simulation.';

-- The worker only reads these rows, so a user's open transaction never holds it up.
CREATE TABLE _sqm_sim_stations (
    stream bigint,
    station int,
    x float8 NOT NULL,
    y float8 NOT NULL,
    radius float8 NOT NULL,
    error float8 NOT NULL,
    link_delay float8 NOT NULL,
    lag float8 NOT NULL,
    up boolean NOT NULL DEFAULT true,
    PRIMARY KEY (stream, station)
);
COMMENT ON TABLE _sqm_sim_stations IS 'Internal: the base stations of each simulation.';

-- Times are in seconds, and arrays are by station.
CREATE TABLE _sqm_sim_windows (
    stream bigint,
    number bigint,
    period tstzrange NOT NULL,
    readings bigint NOT NULL,
    shed bigint NOT NULL,
    lost bigint NOT NULL,
    planning_time float8 NOT NULL,
    l_ds float8 NOT NULL,
    sketching_time float8 NOT NULL,
    total_time float8 NOT NULL,
    bytes_sent bigint NOT NULL,
    memory bigint NOT NULL,
    worker_memory bigint NOT NULL,
    station_times float8[] NOT NULL,
    unit_latencies float8[] NOT NULL,
    received bigint[] NOT NULL,
    sketched bigint[] NOT NULL,
    down int[] NOT NULL,
    stragglers int[] NOT NULL,
    merged_by jsonb NOT NULL,
    PRIMARY KEY (stream, number)
);
COMMENT ON TABLE _sqm_sim_windows IS 'Internal: what each simulated window cost.';

CALL _sqm_keep_table('_sqm_simulations');
CALL _sqm_keep_table('_sqm_sim_stations');
CALL _sqm_keep_table('_sqm_sim_windows');
CALL _sqm_cascade('_sqm_streams', '_sqm_simulations', 'stream');
CALL _sqm_cascade('_sqm_streams', '_sqm_sim_stations', 'stream');
CALL _sqm_cascade('_sqm_streams', '_sqm_sim_windows', 'stream');

CREATE FUNCTION sqm_sim_start(name text, stations int DEFAULT 16,
    readings_per_window bigint DEFAULT 1000000, unit_window interval DEFAULT '2 s',
    cell_size float8 DEFAULT 1000, extent float8 DEFAULT 5000, windows int DEFAULT NULL,
    seed bigint DEFAULT 0, deadline interval DEFAULT NULL, max_drop float8 DEFAULT 0.5,
    objective text DEFAULT 'min_max', replay text DEFAULT NULL, record_to regclass DEFAULT NULL,
    paused boolean DEFAULT false, options jsonb DEFAULT '{}')
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_sim_start IS
    'Creates the stream name, and starts a background worker that feeds it from a simulated city of '
    'devices and base stations. The worker begins when the transaction commits.';

CREATE FUNCTION sqm_sim_resume(name text, windows int DEFAULT NULL)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_sim_resume IS
    'Lets a paused, stopped or failed simulation go on from its next window. Given windows, it '
    'pauses again after that many.';

CREATE FUNCTION sqm_sim_wait(name text, windows int DEFAULT NULL)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_sim_wait IS
    'Waits until a simulation no longer runs or, given windows, has done that many in all. It '
    'raises the error of one that has failed.';

CREATE FUNCTION sqm_sim_stop(name text)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_sim_stop IS
    'Ends a simulation''s worker at once, discarding the window in progress. The stream stays, and '
    'sqm_drop_stream removes both.';

CREATE FUNCTION sqm_sim_set_station(name text, station int, up boolean DEFAULT NULL,
    lag float8 DEFAULT NULL)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_sim_set_station IS
    'Fails or repairs a base station, or sets the factor by which it is slow, from the next window '
    'on. Stations are numbered from 1.';

CREATE FUNCTION _sqm_sim_pid(stream bigint) RETURNS int
LANGUAGE c VOLATILE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_sim_pid';
COMMENT ON FUNCTION _sqm_sim_pid IS 'Internal: the process id of a simulation''s worker, or NULL.';

CREATE VIEW _sqm_sim_states AS
SELECT sim.*, s.name, s.unit_window, s.cell_size, anchor.relowner AS owner, pid, windows_done,
       CASE WHEN pid IS NOT NULL AND failure IS NULL THEN
                CASE WHEN windows_done >= pause_after AND NOT finished THEN 'paused'
                     ELSE 'running' END
            WHEN finished THEN 'finished'
            WHEN failure IS NOT NULL THEN 'failed'
            ELSE 'stopped' END AS state
FROM _sqm_simulations sim
JOIN _sqm_streams s ON s.id = sim.stream
LEFT JOIN pg_class anchor ON anchor.oid = s.anchor::oid,
     _sqm_sim_pid(sim.stream) pid,
     LATERAL (SELECT coalesce(max(number), 0) FROM _sqm_sim_windows w
              WHERE w.stream = sim.stream) done(windows_done);
COMMENT ON VIEW _sqm_sim_states IS 'Internal: every simulation, with its progress and its state.';

CREATE VIEW sqm_simulations WITH (security_barrier) AS
SELECT name, state, windows_done, pid, failure, stations, readings_per_window, unit_window,
       cell_size, extent, windows, seed, deadline, max_drop, objective, replay,
       record_to::oid::regclass AS record_to, state = 'paused' AS paused, options,
       pg_get_userbyid(owner) AS owner
FROM _sqm_sim_states
WHERE pg_has_role(owner, 'USAGE');
COMMENT ON VIEW sqm_simulations IS
    'The settings and progress of the current role''s simulations. The state is running, paused, '
    'finished, stopped or failed.';

CREATE VIEW sqm_sim_stations WITH (security_barrier) AS
SELECT s.name, station, ST_MakePoint(x, y) AS geom, radius, error, lag,
       make_interval(secs => link_delay) AS link_delay, up,
       latest.unit_latencies[station] AS unit_latency, latest.received[station] AS received,
       latest.sketched[station] AS sketched,
       make_interval(secs => latest.station_times[station]) AS busy_time
FROM _sqm_sim_stations st
JOIN _sqm_streams s ON s.id = st.stream
JOIN pg_class anchor ON anchor.oid = s.anchor::oid
LEFT JOIN LATERAL (SELECT * FROM _sqm_sim_windows w WHERE w.stream = st.stream
                   ORDER BY number DESC LIMIT 1) latest ON true
WHERE pg_has_role(anchor.relowner, 'USAGE');
COMMENT ON VIEW sqm_sim_stations IS
    'The base stations of the current role''s simulations, with their work in the latest window. '
    'The unit latency is measured, in seconds a reading.';

CREATE VIEW sqm_sim_windows WITH (security_barrier) AS
SELECT s.name, number, period, readings, shed, lost,
       make_interval(secs => planning_time) AS planning_time, make_interval(secs => l_ds) AS l_ds,
       ARRAY(SELECT make_interval(secs => unnest(station_times))) AS station_times,
       bytes_sent, memory, make_interval(secs => sketching_time) AS sketching_time,
       make_interval(secs => total_time) AS total_time, worker_memory, down, stragglers, merged_by
FROM _sqm_sim_windows w
JOIN _sqm_streams s ON s.id = w.stream
JOIN pg_class anchor ON anchor.oid = s.anchor::oid
WHERE pg_has_role(anchor.relowner, 'USAGE');
COMMENT ON VIEW sqm_sim_windows IS
    'What each window of the current role''s simulations brought and cost. A row commits together '
    'with its window''s sketches.';

-- This grant's event trigger also takes back what default privileges gave on _sqm_sim_states.
GRANT SELECT ON sqm_simulations, sqm_sim_stations, sqm_sim_windows TO PUBLIC;
