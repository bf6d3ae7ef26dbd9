-- CALL sqm_maintain(): whose streams, in which transactions, and what a failure does.
\set VERBOSITY terse
CREATE ROLE regress_maintain_ann;
CREATE ROLE regress_maintain_bob;
GRANT CREATE ON SCHEMA public TO regress_maintain_ann, regress_maintain_bob;

CREATE PROCEDURE make_stream(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (ts timestamptz DEFAULT now(),
                        geom geometry DEFAULT ''POINT(5 5)'', value float8 DEFAULT 1)', name);
    PERFORM sqm_create_stream(name, 10, '1 hour', name::regclass);
END $$;

SET ROLE regress_maintain_ann;
CALL make_stream('air');
CALL make_stream('ants');
SET ROLE regress_maintain_bob;
CALL make_stream('bees');
RESET ROLE;

CREATE PROCEDURE write_all() LANGUAGE sql AS $$
    INSERT INTO air DEFAULT VALUES;
    INSERT INTO ants DEFAULT VALUES;
    INSERT INTO bees DEFAULT VALUES;
$$;
CREATE VIEW behind AS SELECT array_agg(name ORDER BY name) AS behind FROM sqm_streams WHERE pending > 0;

-- One stream, the caller's streams, and for a superuser all.
CALL write_all();
SET ROLE regress_maintain_ann;
CALL sqm_maintain('bees');
CALL sqm_maintain('wasps');
CALL sqm_maintain('air');
RESET ROLE;
TABLE behind;
SET ROLE regress_maintain_ann;
CALL sqm_maintain();
RESET ROLE;
TABLE behind;
CALL write_all();
CALL sqm_maintain();
TABLE behind;

-- It commits transactions of its own, at READ COMMITTED whatever the default.
CALL write_all();
SET default_transaction_isolation = serializable;
CALL sqm_maintain();
TABLE behind;
CALL write_all();
DO $$
BEGIN
    CALL sqm_maintain();
    RAISE NOTICE 'the caller goes on at %', current_setting('transaction_isolation');
    ROLLBACK;
END $$;
TABLE behind;
BEGIN;
CALL sqm_maintain();
ROLLBACK;
RESET default_transaction_isolation;

-- In a transaction block, or an exception block, it commits nothing.
CALL write_all();
BEGIN;
CALL sqm_maintain();
TABLE behind;
ROLLBACK;
TABLE behind;
DO $$
BEGIN
    CALL sqm_maintain();
    RAISE division_by_zero;
EXCEPTION WHEN division_by_zero THEN
    NULL;
END $$;
TABLE behind;
BEGIN READ ONLY;
CALL sqm_maintain();
ROLLBACK;

-- One stream fails. The others are maintained, and its own alerts are still evaluated.
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE disk_full USING MESSAGE = 'no room';
END $$;
SELECT sqm_create_monitor('sky', 'air', NULL, '1 day');
SELECT sqm_create_alert('smog', 'sky', 0.5, above => 0);
CREATE TRIGGER refuse BEFORE UPDATE ON _sqm_streams
FOR EACH ROW WHEN (NEW.name = 'air') EXECUTE FUNCTION refuse();
CALL write_all();
CALL sqm_maintain('air');
\echo :LAST_ERROR_SQLSTATE
SELECT state FROM sqm_alerts;
CALL sqm_maintain();
TABLE behind;
CALL write_all();
BEGIN;
CALL sqm_maintain();
COMMIT;
TABLE behind;

-- The failure shows to the stream's owner until a round succeeds.
SET ROLE regress_maintain_ann;
SELECT pid, state, failing_streams, last_error FROM sqm_workers;
SET ROLE regress_maintain_bob;
SELECT count(*) FROM sqm_workers;
RESET ROLE;
DROP TRIGGER refuse ON _sqm_streams;
CALL sqm_maintain();
SELECT count(*) FROM sqm_workers;
TABLE behind;

SET client_min_messages = warning;
DROP OWNED BY regress_maintain_ann, regress_maintain_bob CASCADE;
DROP ROLE regress_maintain_ann, regress_maintain_bob;
