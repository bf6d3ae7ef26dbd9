# A call that waits behind a change of the source's owner is judged by the new owner.

setup
{
	CREATE ROLE regress_former;
	CREATE ROLE regress_next;
	CREATE SCHEMA shared;
	GRANT ALL ON SCHEMA shared TO PUBLIC;
	SET LOCAL ROLE regress_former;
	SET LOCAL search_path = shared, public;
	CREATE TABLE readings (ts timestamptz, geom geometry(Point), value float8);
	DO $$ BEGIN
		PERFORM sqm_create_stream('speeds', 10, '1 hour', 'readings');
		PERFORM sqm_create_monitor('city', 'speeds', NULL, '1 hour');
	END $$;
}

teardown
{
	SET client_min_messages = warning;
	DROP SCHEMA shared CASCADE;
	DROP ROLE regress_former, regress_next;
}

session admin
setup				{ BEGIN; }
step give			{ ALTER TABLE shared.readings OWNER TO regress_next; }
step read			{ SELECT count(*) FROM shared.city; }
step truncate		{ TRUNCATE shared.readings; }
step commit			{ COMMIT; }
step rollback		{ ROLLBACK; }

session former
setup				{ SET ROLE regress_former; SET search_path = shared, public; }
step create_monitor	{ SELECT sqm_create_monitor('mine', 'speeds', NULL, '1 hour'); }
step alter_monitor	{ SELECT sqm_alter_monitor('city', span => '2 hours'); }
step drop_monitor	{ SELECT sqm_drop_monitor('city'); }
step create_stream	{ SELECT sqm_create_stream('mine', 10, '1 hour', 'readings'); }
step alter_stream	{ SELECT sqm_alter_stream('speeds', retention => '1 day'); }
step seal			{ SELECT sqm_seal('speeds', '2024-01-01Z'); }
step drop_stream	{ SELECT sqm_drop_stream('speeds', true); }
teardown			{ RESET ROLE; }

permutation give create_monitor commit
permutation give alter_monitor commit
permutation give drop_monitor commit
permutation give create_stream commit
permutation give alter_stream commit
permutation give seal commit
permutation give drop_stream commit
permutation give create_monitor rollback

# While it waits for a reader of the view, a drop does not hold the source.
permutation read drop_monitor truncate commit
