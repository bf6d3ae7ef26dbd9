# The maintenance worker with no preloading: its life, its rights and its failures.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmTest qw(
  start_node install_sqm create_readings create_stream add_readings stream_holds fails_like
  wait_until
);
use Test::More;

my $node = start_node(
	'main',
	settings => [
		'sqm.worker_interval = 50ms',
		'max_worker_processes = 2',
		'max_logical_replication_workers = 0',
		'autovacuum = off',
		'wal_level = minimal',
		'max_wal_senders = 0'
	]);
my $workers = q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'sqm maintenance worker'};
my $caught_up = 'SELECT bool_and(pending = 0 AND dirty = 0) FROM sqm_streams';

sub sql
{
	my ($statement, $database) = @_;

	return $node->safe_psql($database // 'postgres', $statement);
}

sub wait_for_rounds
{
	for (1 .. 3)
	{
		my $now = sql('SELECT now()');

		wait_until($node,
			"SELECT query_start > '$now' AND a.state = 'idle'
			 FROM sqm_workers JOIN pg_stat_activity a USING (pid)");
	}
	return;
}

create_readings($node);
create_stream($node);
is(sql('SELECT count(*) FROM sqm_workers'), 0, 'no worker runs unasked');

my $pid = sql('SELECT sqm_start_worker()');
is(sql('SELECT pid, state, last_error FROM sqm_workers'), "$pid|running|", 'the worker starts');
is(sql('SELECT sqm_start_worker()'), $pid, 'a second start finds the first');
is(sql($workers), 1, 'and only one runs');

add_readings($node, 1, 2000);
sql('DELETE FROM readings WHERE id <= 100');
wait_until($node, $caught_up);
stream_holds($node, 1900, 'it maintains the stream');

# It evaluates alerts, and listeners hear of them.
sql(q{SELECT sqm_create_alert('a "fast" one', 'park', 0.5, above => 100)});
my $listener = $node->background_psql('postgres');
$listener->query_safe('LISTEN sqm_alert');
sql(q{INSERT INTO readings VALUES (0, now(), 'POINT(15 15)', 120)});
wait_until($node, q{SELECT state = 'firing' FROM sqm_alerts});
like(
	$listener->query_safe('SELECT 1') . $listener->query_safe('SELECT 2'),
	qr/payload "\Q{"alert": "a \"fast\" one", "state": "firing"}\E" .* PID $pid/,
	'a change is announced, with the alert and its state only');
$listener->quit;

# Pages may still be pruned, or a window may close, but not in every stretch of rounds.
my $written = 'SELECT pg_snapshot_xmax(pg_current_snapshot()), pg_current_wal_insert_lsn()';
my ($before, $after);
wait_until($node, $caught_up);
for (1 .. 4)
{
	$before = sql($written);
	wait_for_rounds();
	$after = sql($written);
	last if $after eq $before;
}
is($after, $before, 'idle rounds write nothing');

# A stream that someone keeps locked fails, and the next one is maintained.
sql(q{
	CREATE ROLE ann; CREATE ROLE bob; CREATE SCHEMA ann AUTHORIZATION ann;
	SET ROLE ann;
	CREATE TABLE air (ts timestamptz DEFAULT now(), geom geometry DEFAULT 'POINT(1 1)', value float8);
	CREATE FUNCTION checked(value float8) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
	BEGIN
		IF value = 13 AND pg_backend_pid() = public._sqm_worker_pid() THEN
			RAISE 'unlucky for %', current_user USING ERRCODE = 'disk_full';
		END IF;
		RETURN true;
	END $$;
	SELECT sqm_create_stream('air', 10, '1 hour', 'air', filter => 'ann.checked(value)');
});
my $locker = $node->background_psql('postgres');
$locker->query_safe(q{BEGIN; INSERT INTO ann.air (value) VALUES (1); CALL sqm_maintain('air')});
sql('INSERT INTO ann.air (value) VALUES (2)');
wait_until($node, q{SELECT last_error ~ '"air" failed: .* lock timeout' FROM sqm_workers});
add_readings($node, 2001, 2100);
wait_until($node, q{SELECT pending = 0 FROM sqm_streams WHERE name = 'speeds'});
pass('a locked stream does not hold up the others');
$locker->query_safe('COMMIT');
$locker->quit;
wait_until($node, q{SELECT failing_streams = '{}' AND last_error IS NULL FROM sqm_workers});

# A filter that fails only in the worker tells whose rights it runs with.
sql('INSERT INTO ann.air (value) VALUES (13); DELETE FROM ann.air WHERE value = 1');
wait_until($node, 'SELECT last_error IS NOT NULL FROM sqm_workers');
is( sql('SET ROLE ann; SELECT pid, failing_streams, last_error FROM sqm_workers'),
	qq{$pid|{air}|maintenance of stream "air" failed: unlucky for ann},
	q{a filter runs as the stream's owner, who sees its error});
is(sql('SET ROLE bob; SELECT pid, failing_streams, last_error FROM sqm_workers'),
	"$pid|{}|", 'others do not see it');
wait_for_rounds();
is(scalar(() = slurp_file($node->logfile) =~ /failed: unlucky/g), 1, 'it is logged once');
sql('DELETE FROM ann.air');
wait_until($node, $caught_up);

sql("SELECT pg_cancel_backend($pid)");
wait_for_rounds();
is(sql('SELECT pid FROM sqm_workers'), $pid, 'the worker outlives a cancel');

# Rights.
fails_like($node, 'SET ROLE bob; SELECT sqm_start_worker()',
	qr/permission denied to start/, 'a role with no stream may not start it');
fails_like($node, 'SET ROLE ann; SELECT sqm_stop_worker()',
	qr/permission denied to stop/, q{nor may one stop it on others' streams});
is(sql('SELECT sqm_stop_worker(), sqm_stop_worker()'), 't|f', 'a superuser stops it');
is(sql("$workers UNION ALL SELECT count(*) FROM sqm_workers"), "0\n0", 'and it is gone');
sql('SET ROLE ann; SELECT sqm_start_worker()');
is(sql('SELECT state, requested_by FROM sqm_workers'), 'running|ann', q{a stream's owner starts it});
sql(q{SELECT sqm_drop_stream('speeds', cascade => true)});
is(sql('SET ROLE ann; SELECT sqm_stop_worker()'), 't', 'the owner of every stream stops it');

# Starting is part of the transaction.
sql('BEGIN; SELECT sqm_start_worker(); ROLLBACK');
wait_until($node, "SELECT ($workers) = 0");
pass('a start that rolls back leaves no worker');
sql('BEGIN; SELECT sqm_start_worker(); ROLLBACK; SELECT sqm_start_worker()');
wait_for_rounds();
pass('a start right after that one holds');

# Other databases, whose settings are their owners' to choose.
for my $database ('second', 'third')
{
	sql("CREATE DATABASE $database OWNER bob");
	install_sqm($node, $database);
}
create_readings($node, 'second');
create_stream($node, 'second');
add_readings($node, 1, 100, 'second');
sql(q{ALTER DATABASE second SET default_transaction_isolation = serializable});
sql('SET ROLE bob; SELECT sqm_start_worker()', 'second');
wait_until($node, $caught_up, 'second');
pass(q{a database's owner starts one, and it works at READ COMMITTED});

fails_like($node, 'SELECT sqm_start_worker()', qr/all 2 slots of max_worker_processes/,
	'no free slot is an error', database => 'third');
is(sql('SELECT count(*) FROM sqm_workers', 'third'), 0, 'that leaves no request');

sql('DROP DATABASE third');
is(sql($workers), 2, 'another database is dropped while workers run');
sql('DROP DATABASE second WITH (FORCE)');
is(sql($workers), 1, 'and its own, with FORCE');

sql('DROP EXTENSION sqm CASCADE');
wait_until($node, "SELECT ($workers) = 0");
pass('the worker exits when the extension is dropped');
sql('BEGIN; CREATE EXTENSION sqm; SELECT sqm_start_worker(); COMMIT');
wait_for_rounds();

$node->restart;
is(sql('SELECT pid, state FROM sqm_workers'), '|stopped', 'with no preloading a restart stops it');

done_testing();
