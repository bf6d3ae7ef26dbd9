# What the tests on Citus share: a cluster whose nodes talk over private sockets, and its readings.
package SqmCitus;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use SqmTest qw(need_extension start_node install_sqm);
use Test::More;

our @EXPORT_OK = qw(start_citus start_cluster add_worker write_readings history_holds);

sub start_citus
{
	my ($name, $libraries) = @_;
	my $node = start_node(
		$name,
		bare => 1,
		allows_streaming => 'logical',
		settings => [
			"shared_preload_libraries = '$libraries'",
			'max_connections = 60',
			'max_worker_processes = 16',
			'shared_buffers = 32MB',
			'log_statement = none',
			'citus.enable_statistics_collection = off',
			q{citus.node_conninfo = 'sslmode=disable'},
			q{citus.local_hostname = '} . $ENV{PGHOST} . q{'},
			# The tests clean up after moves themselves, and would pass over what the daemon is at.
			'citus.defer_shard_delete_interval = -1',
			'citus.shard_count = 4'
		]);

	# Newer servers let replication use only the plugins that are listed, and a split uses Citus's.
	$node->safe_psql(
		'postgres', q{
		CREATE EXTENSION citus;
		SELECT 'ALTER SYSTEM SET output_plugin_libraries = pgoutput, citus' FROM pg_settings
		WHERE name = 'output_plugin_libraries' \gexec
		SELECT pg_reload_conf()});
	return $node;
}

sub add_worker
{
	my ($coordinator, $worker) = @_;

	$coordinator->safe_psql('postgres', sprintf q{SELECT citus_add_node('%s', %d)}, $worker->host, $worker->port);
	return $worker;
}

# A coordinator and its workers, with sqm. Each argument is one node's shared_preload_libraries.
sub start_cluster
{
	my ($libraries, @of_workers) = @_;

	need_extension('citus');
	my $node = start_citus('coordinator', $libraries);

	$node->safe_psql('postgres', sprintf q{SELECT citus_set_coordinator_host('%s', %d)}, $node->host, $node->port);
	my @workers = map { add_worker($node, start_citus("worker_$_", $of_workers[$_])) } 0 .. $#of_workers;

	install_sqm($node, 'postgres');
	return ($node, @workers);
}

# SQL that adds rows to "readings", and to "truth", which also keeps those that are purged. A shard
# doubts late rows in purged time, so the rows can begin at a later minute.
sub write_readings
{
	my ($first_id, $last_id, $from_minute) = @_;
	my $rows = "SELECT * FROM oracle.readings($first_id, $last_id)";

	$rows = "SELECT * FROM oracle.readings($first_id, $last_id, timestamptz '2024-01-01 00:00Z' + '$from_minute minutes',
		interval '4 hours' - '$from_minute minutes')" if $from_minute;

	return "INSERT INTO truth $rows; INSERT INTO readings $rows;";
}

# Test "speeds" against "truth". A sealed border cannot be read, but a monitor's must stay exact.
sub history_holds
{
	my ($node, $test_name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $count = $node->safe_psql($database // 'postgres', 'SELECT count(*) FROM truth');

	return is(
		$node->safe_psql(
			$database // 'postgres', q{
			SELECT oracle.audit('speeds', 'truth', 1),
				oracle.fault(sqm_monitor_sketch('park', '(,)'), oracle.exact('truth', oracle.park(), '(,)'), 0.01)}),
		"true of $count|",
		$test_name);
}

1;
