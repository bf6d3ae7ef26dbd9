# What the TAP tests share: servers with sqm, a stream to write to, and checks against exact SQL.
package SqmTest;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(
  start_node install_sqm load_oracle create_readings create_stream add_readings
  stream_holds fails_like wait_until need_extension stream_is_refused only_sealed_history_is_left
  start_timescaledb
);

# A running server with PostGIS and sqm in the database "postgres". "settings" are lines of
# postgresql.conf, and "bare" leaves the extensions out. Other options go to init().
sub start_node
{
	my ($name, %options) = @_;
	my $settings = delete $options{settings} // [];
	my $bare = delete $options{bare};
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init(%options);
	$node->append_conf('postgresql.conf', join "\n", 'timezone = UTC', 'jit = off', @$settings);
	$node->start;
	install_sqm($node, 'postgres') unless $bare;
	return $node;
}

# Skip the whole test unless an extension is installed.
sub need_extension
{
	my ($name) = @_;
	my ($folder) = run_command([ 'pg_config', '--sharedir' ]);

	plan skip_all => "$name is not installed" unless -e "$folder/extension/$name.control";
	return;
}

# A server that has TimescaleDB and the oracle too, and runs no job unless "settings" allow it.
sub start_timescaledb
{
	my ($name, @settings) = @_;

	need_extension('timescaledb');
	my $node = start_node(
		$name,
		settings => [
			'shared_preload_libraries = timescaledb',
			'timescaledb.telemetry_level = off',
			'timescaledb.max_background_workers = 0', @settings
		]);

	$node->safe_psql('postgres', 'CREATE EXTENSION timescaledb');
	load_oracle($node);
	return $node;
}

sub install_sqm
{
	my ($node, $database) = @_;

	$node->safe_psql($database, 'CREATE EXTENSION postgis; CREATE EXTENSION sqm');
	return;
}

sub load_oracle
{
	my ($node, $database) = @_;

	$node->safe_psql($database // 'postgres', slurp_file(dirname(__FILE__) . '/../oracle.sql'));
	return;
}

# The oracle, and an empty table "readings" in two partitions, "early" and "late".
sub create_readings
{
	my ($node, $database) = @_;

	load_oracle($node, $database);
	$node->safe_psql(
		$database // 'postgres', q{
		CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point), value float8,
			label text, PRIMARY KEY (id, ts)) PARTITION BY RANGE (ts);
		CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-01 02:00Z');
		CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-01 02:00Z') TO (MAXVALUE);
	});
	return;
}

# The stream "speeds" on "readings", with the monitor "park".
sub create_stream
{
	my ($node, $database) = @_;

	$node->safe_psql(
		$database // 'postgres', q{
		SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
		SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
	});
	return;
}

sub add_readings
{
	my ($node, $first_id, $last_id, $database) = @_;

	$node->safe_psql($database // 'postgres',
		"INSERT INTO readings SELECT * FROM oracle.readings($first_id, $last_id)");
	return;
}

# Test that "speeds" and its monitors agree with the source, which has "count" rows.
sub stream_holds
{
	my ($node, $count, $test_name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($node->safe_psql($database // 'postgres', q{SELECT oracle.audit('speeds')}),
		"true of $count", $test_name);
}

# Test that SQL fails with a matching message. Options go to psql().
sub fails_like
{
	my ($node, $sql, $pattern, $test_name, %options) = @_;
	my $database = delete $options{database} // 'postgres';
	my ($status, undef, $message) = $node->psql($database, $sql, %options);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return like($status ? $message : 'it succeeded', $pattern, $test_name);
}

# Test that all use of "speeds" is refused, because "readings" has become some kind of table.
sub stream_is_refused
{
	my ($node, $kind) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	for my $statement (
		q{SELECT sqm_query('speeds', NULL, '(,)')},
		q{SELECT sqm_region_sketch('speeds', NULL, oracle.hours(0, 1))},
		q{SELECT sqm_heatmap('speeds', '(,)', 0.5)},
		q{TABLE park},
		q{SELECT sqm_monitor_sketch('park', '(,)')},
		q{SELECT sqm_verify('speeds')},
		q{CALL sqm_maintain('speeds')},
		q{SELECT sqm_seal('speeds', '2024-01-02')},
		q{SELECT sqm_rebuild('speeds')},
		q{SELECT sqm_reload('speeds', '(,)', force => true)})
	{
		fails_like(
			$node, $statement,
			qr/cannot follow "readings", which is $kind.*sqm_set_source\('speeds', NULL\)/s,
			"on $kind, refused: $statement");
	}
	return is(
		$node->safe_psql('postgres', q{SELECT remedy FROM sqm_health WHERE problem = 'source_unsupported'}),
		q{SELECT sqm_set_source('speeds', NULL)},
		'and sqm_health gives the remedy');
}

# Test that what a drop left of "speeds" is the first two hours of the table "truth".
sub only_sealed_history_is_left
{
	my ($node) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return like(
		$node->safe_psql(
			'postgres', q{
			SELECT oracle.judge(sqm_region_sketch('speeds_detached', NULL, '(,)'),
				oracle.exact('truth', NULL, oracle.hours(0, 2)))}),
		qr/^true of [1-9]/,
		'dropping a converted table keeps the sealed windows, and none that missed writes');
}

# Wait for a query to return true.
sub wait_until
{
	my ($node, $query, $database) = @_;

	$node->poll_query_until($database // 'postgres', $query) or die "timed out waiting for: $query";
	return;
}

1;
