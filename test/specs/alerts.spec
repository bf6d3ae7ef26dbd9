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
step evaluate
{
    DO $$ BEGIN
        PERFORM sqm_ingest('noise', ARRAY[now()], ARRAY[1], ARRAY[1], ARRAY[2]);
        CALL sqm_maintain();
    END $$;
    SELECT state FROM sqm_alert_log;
}

session dropper
setup { BEGIN; }
step old_snapshot { SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM FROM pg_am; END $$; }
step drop_monitor { DROP VIEW square; }
step dropper_commits { COMMIT; }
step count_alerts { SELECT count(*) FROM _sqm_alerts; }
step count_changes { SELECT count(*) FROM _sqm_alert_changes; }

permutation create_alert drop_monitor creator_commits dropper_commits count_alerts
permutation drop_monitor create_alert dropper_commits creator_commits count_alerts

# The drop takes the alert and its log even if its own snapshot shows neither.
permutation old_snapshot create_alert evaluate creator_commits drop_monitor dropper_commits count_alerts count_changes
permutation old_snapshot create_alert drop_monitor creator_commits dropper_commits count_alerts
