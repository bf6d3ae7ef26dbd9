-- Every drop of a stream that cannot reach its nodes says where mirrors stay.
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE ROLE regress_hub;

-- The node is only a row here, so nothing is contacted.
CREATE PROCEDURE create_hub() LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE IF NOT EXISTS readings (ts timestamptz, geom geometry(Point), value float8);
    ALTER TABLE readings OWNER TO regress_hub;
    PERFORM sqm_create_stream('speeds', 10, '1 hour', 'readings');
    PERFORM sqm_create_monitor('city', 'speeds', NULL, '1 hour');
    INSERT INTO _sqm_nodes SELECT id, 'south', name, 'south' FROM _sqm_streams;
END $$;

CALL create_hub();
DROP TABLE readings CASCADE;
CALL create_hub();
DROP OWNED BY regress_hub CASCADE;
CALL create_hub();
BEGIN;
DROP TABLE readings CASCADE;
ROLLBACK;
DO $$ BEGIN EXECUTE (SELECT format('DROP VIEW %s CASCADE', anchor) FROM _sqm_streams); END $$;

-- sqm_drop_stream tries the node itself. Rolled back, it silences no later drop.
CALL create_hub();
SELECT sqm_drop_stream('speeds', true);
CALL create_hub();
BEGIN;
SELECT sqm_drop_stream('speeds', true);
ROLLBACK;
DROP OWNED BY regress_hub CASCADE;
SELECT count(*) FROM _sqm_nodes;
DROP ROLE regress_hub;

-- The rename of a label does not reach nodes either, and leaves the mirrors of a coordinator alone.
CREATE TYPE vehicle AS ENUM ('bus');
CREATE TABLE fleet (ts timestamptz, geom geometry(Point), value float8, vehicle vehicle);
SELECT sqm_create_stream('fleet', 10, '1 hour', 'fleet', label_column => 'vehicle');
SELECT sqm_create_monitor(name, 'fleet', NULL, '1 hour', label => 'bus') FROM unnest('{buses,_sqm_mirror}'::text[]) name;
INSERT INTO _sqm_nodes SELECT id, 'south', name, 'south' FROM _sqm_streams;
ALTER TYPE vehicle RENAME VALUE 'bus' TO 'coach';
SELECT name, label FROM _sqm_monitors ORDER BY name;
