-- requires: stream/commands/maintain.sql

CREATE TABLE _sqm_worker_request (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    requested_by text NOT NULL,
    requested_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE _sqm_worker_request IS
    'Internal: has a row while this database wants a maintenance worker.';

-- A restored request would set a worker to work on a database that is half loaded.
CALL _sqm_keep_table('_sqm_worker_request');
SELECT pg_extension_config_dump('_sqm_worker_request', 'WHERE false');

CREATE FUNCTION sqm_start_worker() RETURNS int
LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_start_worker IS
    'Starts this database''s maintenance worker unless it runs, and returns its process id. If sqm '
    'is in shared_preload_libraries, the worker also comes back after a restart.';

CREATE FUNCTION sqm_stop_worker() RETURNS boolean
LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_stop_worker IS
    'Stops this database''s maintenance worker, and returns whether one was running. It stays '
    'stopped, through restarts too, until sqm_start_worker.';

CREATE FUNCTION _sqm_worker_pid() RETURNS int
LANGUAGE c VOLATILE PARALLEL SAFE AS 'MODULE_PATHNAME', 'sqm_worker_pid';
COMMENT ON FUNCTION _sqm_worker_pid IS
    'Internal: the process id of this database''s maintenance worker, or NULL.';

-- An error can quote a source row, so only the stream's owner sees it.
CREATE VIEW sqm_workers WITH (security_barrier) AS
SELECT current_database() AS database, pid,
       CASE WHEN pid IS NULL THEN 'stopped' ELSE 'running' END AS state,
       requested_by, requested_at, failing_streams, last_error, last_error_at
FROM _sqm_worker_pid() pid
LEFT JOIN _sqm_worker_request ON true
CROSS JOIN (
    SELECT coalesce(array_agg(DISTINCT s.name), '{}') AS failing_streams,
           (array_agg(format('%s of stream "%s" failed: %s', f.step, s.name, f.error)
                      ORDER BY f.since DESC))[1] AS last_error,
           max(f.since) AS last_error_at
    FROM _sqm_failures f
    JOIN _sqm_streams s ON s.id = f.stream
    JOIN pg_class anchor ON anchor.oid = s.anchor::oid
    WHERE pg_has_role(anchor.relowner, 'USAGE')) failures
WHERE pid IS NOT NULL OR only_row OR last_error IS NOT NULL;
COMMENT ON VIEW sqm_workers IS
    'This database''s maintenance worker, and those of the current role''s streams whose latest '
    'round failed. It has no row if no worker is wanted and nothing fails.';

GRANT SELECT ON sqm_workers TO PUBLIC;
