-- requires: stream/commands/views.sql

CREATE FUNCTION _sqm_running_tasks()
RETURNS TABLE (id bigint, stream text, task text, is_waiting bool, rows_done bigint, rows_total bigint,
               started_at timestamptz, pid int)
LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'sqm_running_tasks';
COMMENT ON FUNCTION _sqm_running_tasks IS 'Internal: what other sessions report of their work on visible streams.';

CREATE VIEW sqm_progress WITH (security_barrier) AS
SELECT coalesce(b.name, r.stream) COLLATE "default" AS stream, coalesce(b.task, r.task) AS task,
       CASE WHEN b.lacks_triggers OR r.is_waiting THEN 'waiting for writers'
            WHEN b.is_converting THEN 'converting history'
            ELSE 'reading the source' END AS phase,
       done AS rows_done, greatest(done, coalesce(nullif(b.rows_total, 0), nullif(r.rows_total, 0))) AS rows_total,
       coalesce(b.started_at, r.started_at) AS started_at, r.pid
FROM (SELECT s.name, b.* FROM _sqm_backfills b JOIN _sqm_streams s ON s.id = b.stream
      WHERE _sqm_stream_is_visible(s.id)) b
     FULL JOIN _sqm_running_tasks() r ON r.id = b.stream,
     LATERAL (SELECT coalesce(b.rows_done, 0) + coalesce(r.rows_done, 0)) counted(done);
COMMENT ON VIEW sqm_progress IS
    'Long work on the streams that the caller owns or may read. The total is an estimate. With no pid, '
    'the work waits for maintenance to go on with it.';
GRANT SELECT ON sqm_progress TO PUBLIC;
