-- requires: stream/catalog/tables.sql

CREATE TABLE _sqm_alerts (
    id bigint PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    monitor bigint NOT NULL,
    phi float8 NOT NULL,
    above float8,
    below float8,
    hold interval NOT NULL,
    clear_at float8,
    min_readings bigint NOT NULL,
    state text NOT NULL DEFAULT 'no_data' CHECK (state IN ('ok', 'firing', 'uncertain', 'no_data')),
    crossed_since timestamptz,
    changes bigint NOT NULL DEFAULT 0
);
COMMENT ON TABLE _sqm_alerts IS 'Internal: the settings and state of each alert.';

CREATE TABLE _sqm_alert_changes (
    alert bigint,
    change bigint,
    at timestamptz NOT NULL,
    old_state text NOT NULL,
    state text NOT NULL,
    value float8,
    low float8,
    high float8,
    region text,
    key jsonb,
    PRIMARY KEY (alert, change)
);
COMMENT ON TABLE _sqm_alert_changes IS 'Internal: the latest changes of state of each alert.';

CALL _sqm_keep_table('_sqm_alerts');
CALL _sqm_keep_table('_sqm_alert_changes');
CALL _sqm_cascade('_sqm_monitors', '_sqm_alerts', 'monitor');
CALL _sqm_cascade('_sqm_alerts', '_sqm_alert_changes', 'alert');

CREATE TABLE _sqm_alert_rows (
    alert bigint,
    id bigint,
    region text NOT NULL,
    key jsonb NOT NULL,
    state text NOT NULL CHECK (state IN ('ok', 'firing', 'uncertain', 'no_data')),
    crossed_since timestamptz,
    changed_at timestamptz,
    PRIMARY KEY (alert, id)
);
COMMENT ON TABLE _sqm_alert_rows IS 'Internal: the state of each region and key of an alert on a monitor group.';
CALL _sqm_keep_table('_sqm_alert_rows');
CALL _sqm_cascade('_sqm_alerts', '_sqm_alert_rows', 'alert');

CREATE FUNCTION sqm_create_alert(name text, monitor text, phi float8, above float8 DEFAULT NULL,
    below float8 DEFAULT NULL, hold interval DEFAULT '0', clear_at float8 DEFAULT NULL,
    min_readings bigint DEFAULT 1)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_create_alert IS
    'Creates an alert that fires once a monitor''s phi-quantile has been proved above or below a '
    'threshold for the time hold. The worker and sqm_maintain evaluate it.';

CREATE FUNCTION sqm_drop_alert(name text)
RETURNS void LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sqm_drop_alert IS 'Drops an alert and its log.';

CREATE VIEW sqm_alerts WITH (security_barrier) AS
SELECT a.name COLLATE "default" AS name, m.name COLLATE "default" AS monitor,
       a.phi, a.above, a.below, a.hold, a.clear_at, a.min_readings,
       pg_get_userbyid(anchor.relowner) AS owner, a.state, latest.at AS changed_at, a.crossed_since
FROM _sqm_alerts a
JOIN _sqm_monitors m ON m.id = a.monitor
JOIN _sqm_streams s ON s.id = m.stream
JOIN pg_class anchor ON anchor.oid = s.anchor::oid
LEFT JOIN _sqm_alert_changes latest ON (latest.alert, latest.change) = (a.id, a.changes)
WHERE has_table_privilege(m.view::oid, 'SELECT');
COMMENT ON VIEW sqm_alerts IS
    'The settings and state of each alert whose monitor the current role may read.';

CREATE VIEW sqm_alert_log WITH (security_barrier) AS
SELECT a.name COLLATE "default" AS alert, c.at, c.old_state, c.state, c.value, c.low, c.high,
       c.region, c.key
FROM _sqm_alert_changes c
JOIN _sqm_alerts a ON a.id = c.alert
JOIN _sqm_monitors m ON m.id = a.monitor
WHERE has_table_privilege(m.view::oid, 'SELECT');
COMMENT ON VIEW sqm_alert_log IS
    'The latest 1,000 changes of state of each alert whose monitor the current role may read, with '
    'the quantile and its bounds at that time.';

CREATE VIEW sqm_alert_states WITH (security_barrier) AS
SELECT a.name COLLATE "default" AS alert, r.region, r.key, coalesce(r.state, a.state) AS state,
       coalesce(r.changed_at, latest.at) AS changed_at
FROM _sqm_alerts a
JOIN _sqm_monitors m ON m.id = a.monitor
LEFT JOIN _sqm_alert_rows r ON r.alert = a.id
LEFT JOIN _sqm_alert_changes latest ON (latest.alert, latest.change) = (a.id, a.changes) AND m.measure IS NULL
WHERE has_table_privilege(m.view::oid, 'SELECT') AND (m.measure IS NULL OR r.alert IS NOT NULL);
COMMENT ON VIEW sqm_alert_states IS
    'The state of each region and key of each alert whose monitor the current role may read. An alert on '
    'a plain monitor has one row, with neither.';

GRANT SELECT ON sqm_alerts, sqm_alert_log, sqm_alert_states TO PUBLIC;
