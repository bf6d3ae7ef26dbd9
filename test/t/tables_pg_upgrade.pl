# pg_upgrade, with sqm preloaded, a worker wanted and a rebuild outstanding.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use List::Util qw(uniq);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds wait_until);
use Test::More;

my @settings = ('shared_preload_libraries = sqm', 'sqm.worker_interval = 50ms');
my $old = start_node('old');
create_readings($old);
create_stream($old);
add_readings($old, 1, 2000);
$old->safe_psql(
	'postgres', q{
	CREATE ROLE analyst;
	CALL sqm_maintain();
	SELECT sqm_start_worker();
	SELECT pg_terminate_backend(pid, 60000) FROM sqm_workers;
	UPDATE readings SET value = value + 1});
$old->stop;

my $new = PostgreSQL::Test::Cluster->new('new');
$new->init;
$_->append_conf('postgresql.conf', join "\n", @settings, 'log_min_messages = debug1') for $old, $new;

# It writes its scripts to the current folder.
chdir $PostgreSQL::Test::Utils::tmp_check or die "cannot change folder: $!";
my ($programs) = grep { -x "$_/pg_upgrade" } split /:/, $ENV{PATH};
command_ok(
	[
		'pg_upgrade', '--no-sync', '--retain', '-b', $programs, '-B', $programs, '-s', $new->host,
		'-d', $old->data_dir, '-D', $new->data_dir, '-p', $old->port, '-P', $new->port
	],
	'pg_upgrade');
my $log = join '', map { slurp_file($_) } glob $new->data_dir . '/pg_upgrade_output.d/*/log/pg_upgrade_server.log';
is(join('; ', uniq $log =~ /(loaded library "sqm"|background worker "sqm[^"]*")/g),
	'loaded library "sqm"', 'its servers loaded sqm, and had no worker of it');

$new->start;
stream_holds($new, 2000, 'every reading is there');
wait_until($new, 'SELECT pending = 0 AND dirty = 0 FROM sqm_streams');
add_readings($new, 2001, 2100);
stream_holds($new, 2100, 'the worker is back, and writes are followed');
is( $new->safe_psql(
		'postgres', q{
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO analyst;
		SELECT has_table_privilege('analyst', '_sqm_blocks', 'SELECT')}),
	'f', 'the tables are still private');

done_testing();
