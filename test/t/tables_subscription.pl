# Subscriptions to all tables leave those of sqm out.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node install_sqm create_readings create_stream add_readings stream_holds wait_until);
use Test::More;

my $publisher = start_node('publisher', allows_streaming => 'logical');
my $subscriber = start_node('subscriber', bare => 1, settings => ['wal_retrieve_retry_interval = 50ms']);
my $folder = PostgreSQL::Test::Utils::tempdir;
my $connection = $publisher->connstr('postgres') =~ s/'/''/gr;

create_readings($publisher);
create_stream($publisher);
add_readings($publisher, 1, 100);
$publisher->command_ok([ 'pg_dump', '-Fc', '-f', "$folder/dump", 'postgres' ], 'dump');
$publisher->safe_psql(
	'postgres', q{
	CREATE PUBLICATION everything FOR ALL TABLES;
	CREATE PUBLICATION one_schema FOR TABLES IN SCHEMA public});
my $count = 100;

sub follow
{
	my ($database, $publication, $options) = @_;

	$subscriber->safe_psql($database,
		"CREATE SUBSCRIPTION $database CONNECTION '$connection' PUBLICATION $publication WITH ($options)");
	wait_until($subscriber, q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel}, $database);
	for my $when ('at first', 'after a refresh')
	{
		add_readings($publisher, $count + 1, $count + 10);
		$count += 10;
		$publisher->safe_psql('postgres', 'UPDATE readings SET value = value + 1 WHERE id < 5; CALL sqm_maintain()');
		add_readings($publisher, $count + 1, $count + 10);
		$count += 10;
		$publisher->wait_for_catchup($database);
		stream_holds($subscriber, $count, "$database: each row counts once, $when", $database);
		is( $subscriber->safe_psql(
				$database, q{SELECT count(*) FROM pg_subscription_rel WHERE srrelid::regclass::text ~ '_sqm_'}),
			0, "$database: no table of sqm is subscribed, $when");

		# With this, the apply worker writes pending rows by SQL, past the trigger that discards.
		$subscriber->safe_psql($database, 'CREATE INDEX ON _sqm_pending (id)');
		$subscriber->safe_psql($database, "ALTER SUBSCRIPTION $database REFRESH PUBLICATION");
	}
	$subscriber->safe_psql($database, "DROP SUBSCRIPTION $database");
	return;
}

$subscriber->safe_psql('postgres', "CREATE DATABASE $_") for qw(restored in_binary in_text);
$subscriber->command_ok([ 'pg_restore', '--schema-only', '-d', 'restored', "$folder/dump" ], 'restore the schema');
$subscriber->command_ok([ 'pg_restore', '--data-only', '--disable-triggers', '-d', 'restored', "$folder/dump" ],
	'and the data, without triggers');
is( $subscriber->safe_psql(
		'restored', q{SELECT DISTINCT tgenabled FROM pg_trigger WHERE tgname = 'ignore_replication'}),
	'R', 'which are replica triggers again');
follow('restored', 'everything', 'copy_data = false');

for my $case ([ 'in_binary', 'everything', 'binary = true' ], [ 'in_text', 'one_schema', 'binary = false' ])
{
	my ($database) = @$case;

	install_sqm($subscriber, $database);
	create_readings($subscriber, $database);
	create_stream($subscriber, $database);
	$subscriber->safe_psql($database, 'TRUNCATE spatial_ref_sys');
	follow(@$case);
}
unlike(slurp_file($subscriber->logfile), qr/conflict detected|ERROR/, 'the subscriber logs no conflict or error');

is( $publisher->safe_psql(
		'postgres', qq{
		CREATE TABLE copied (LIKE _sqm_parts);
		\\copy _sqm_parts TO '$folder/parts' (FORMAT binary)
		\\copy copied FROM '$folder/parts' (FORMAT binary)
		SELECT string_agg(relation::text, ' ' ORDER BY relation::text) FROM copied}),
	'public.early public.late public.readings',
	'binary COPY carries relations by name');

done_testing();
