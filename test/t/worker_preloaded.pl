# With shared_preload_libraries, workers come back in the databases that asked. Dumps keep alerts.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SqmTest qw(
  start_node create_readings create_stream add_readings stream_holds fails_like wait_until
);
use Test::More;

# Slots for the launcher, two workers, and one to look into the other databases with.
my $node = start_node(
	'primary',
	allows_streaming => 1,
	settings => [
		'shared_preload_libraries = sqm',
		'sqm.worker_interval = 50ms',
		'max_worker_processes = 4',
		'max_logical_replication_workers = 0',
		'restart_after_crash = on'
	]);
my $served = q{SELECT string_agg(datname, ' ' ORDER BY datname) FROM pg_stat_activity
	WHERE backend_type = 'sqm maintenance worker'};
my $alerts = 'SELECT * FROM sqm_alerts; SELECT * FROM sqm_alert_log ORDER BY at';

sub workers_settle_in
{
	my ($server, $databases, $test_name) = @_;

	return ok($server->poll_query_until('postgres', $served, $databases), $test_name);
}

$node->safe_psql('postgres', "CREATE DATABASE $_ TEMPLATE postgres") for qw(stopped asked);
$node->safe_psql('postgres', 'CREATE DATABASE plain');
create_readings($node);
create_stream($node);
$node->safe_psql($_, 'SELECT sqm_start_worker()') for qw(postgres stopped asked);
$node->safe_psql('stopped', 'SELECT sqm_stop_worker()');

$node->restart;
workers_settle_in($node, 'asked postgres', 'workers come back after a restart');
add_readings($node, 1, 1000);
wait_until($node, 'SELECT pending = 0 FROM sqm_streams');
stream_holds($node, 1000, 'and work');

my $pid = $node->safe_psql('postgres', 'SELECT pid FROM sqm_workers');
kill 'KILL', $pid;
wait_until($node, "SELECT pid <> $pid FROM sqm_workers");
workers_settle_in($node, 'asked postgres', 'they come back after a crash');

$node->safe_psql('asked', 'SELECT pg_terminate_backend(pid, 60000) FROM sqm_workers');
$node->reload;
workers_settle_in($node, 'asked postgres', 'one that was terminated comes back at a reload');

$node->safe_psql('postgres', 'DROP DATABASE asked WITH (FORCE)');
$node->reload;
workers_settle_in($node, 'postgres', 'a dropped database is forgotten');

# Alerts keep their state and log through a dump. The request for a worker stays behind.
$node->safe_psql(
	'postgres', q{
	SELECT sqm_create_alert('fast', 'park', 0.5, above => 100, clear_at => 50);
	INSERT INTO readings VALUES (0, now(), 'POINT(15 15)', 120);
});
wait_until($node, q{SELECT state = 'firing' FROM sqm_alerts});
$node->safe_psql('postgres', 'UPDATE readings SET value = 70 WHERE id = 0');
my $dump = $node->basedir . '/dump';
command_ok([ 'pg_dump', '-Fc', '-f', $dump, $node->connstr('postgres') ], 'pg_dump');
for my $jobs (1, 4)
{
	my $copy = "restored_$jobs";

	$node->safe_psql('postgres', "CREATE DATABASE $copy");
	command_ok([ 'pg_restore', '--exit-on-error', '-j', $jobs, '-d', $node->connstr($copy), $dump ],
		"pg_restore -j $jobs");
	is( $node->safe_psql($copy, "CALL sqm_maintain(); $alerts"),
		$node->safe_psql('postgres', $alerts),
		'the alert still fires between its thresholds, with its log');
	is( $node->safe_psql(
			$copy, 'UPDATE readings SET value = 1 WHERE id = 0; CALL sqm_maintain();
			SELECT state, (SELECT count(*) FROM sqm_workers) FROM sqm_alerts'),
		'ok|0',
		'it clears, and no worker is asked for');
}

$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->start;
is($standby->safe_psql('postgres', 'SELECT state FROM sqm_workers UNION ALL SELECT state FROM sqm_alerts'),
	"stopped\nfiring", q{a standby runs no worker, and shows the primary's alerts});
fails_like($standby, $_, qr/read-only transaction/, "a standby refuses $_")
  for 'SELECT sqm_start_worker()', 'CALL sqm_maintain()';

$standby->promote;
workers_settle_in($standby, 'postgres', 'the worker starts on promotion');
$standby->safe_psql('postgres', 'UPDATE readings SET value = 1 WHERE id = 0');
wait_until($standby, q{SELECT state = 'ok' FROM sqm_alerts});
stream_holds($standby, 1001, 'and carries on');

done_testing();
