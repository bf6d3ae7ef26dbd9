-- requires: stream/catalog/tables.sql

CREATE TABLE _sqm_failures (
    stream bigint,
    step text,
    error text NOT NULL,
    since timestamptz NOT NULL,
    PRIMARY KEY (stream, step)
);
COMMENT ON TABLE _sqm_failures IS 'Internal: the steps of upkeep whose latest attempt failed.';

CALL _sqm_cascade('_sqm_streams', '_sqm_failures', 'stream');
CALL _sqm_keep_table('_sqm_failures');
SELECT pg_extension_config_dump('_sqm_failures', 'WHERE false');

CREATE PROCEDURE sqm_maintain(stream text DEFAULT NULL) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE sqm_maintain IS
    'Maintains a stream and evaluates its alerts, as one round of the worker does. With no name, '
    'it does so for every stream that the caller owns.';

CREATE PROCEDURE sqm_maintain_job(job_id int, config jsonb) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON PROCEDURE sqm_maintain_job IS
    'sqm_maintain in the form that TimescaleDB''s add_job takes. The config may name a "stream".';
