# An alert never outlives its monitor, whichever of its creation and the drop comes first.

setup
{
    SELECT sqm_create_stream('noise', 10, '1 hour');
    SELECT count(sqm_create_monitor('square', 'noise', NULL, '1 day'));
}

teardown
{
    DO $$ BEGIN PERFORM sqm_drop_stream('noise'); END $$;
}

session creator
setup { BEGIN; }
step create_alert { DO $$ BEGIN PERFORM sqm_create_alert('loud', 'square', 0.5, above => 1); END $$; }
step creator_commits { COMMIT; }

session dropper
setup { BEGIN; }
step drop_monitor { DROP VIEW square; }
step dropper_commits { COMMIT; }
step count_alerts { SELECT count(*) FROM _sqm_alerts; }

permutation create_alert drop_monitor creator_commits dropper_commits count_alerts
permutation drop_monitor create_alert dropper_commits creator_commits count_alerts
