# A restore of the schema and then of the data counts each row once, in whatever order they come.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings);
use Test::More;

my $node = start_node('main');
my $archive = PostgreSQL::Test::Utils::tempdir . '/archive';

# Purged, sealed, stored, pending and dirty readings.
create_readings($node);
add_readings($node, 1, 900);
create_stream($node);
$node->safe_psql(
	'postgres', q{
	SELECT sqm_seal('speeds', '2024-01-01 02:30Z');
	INSERT INTO readings SELECT * FROM oracle.readings(901, 1000);
	UPDATE readings SET value = 1 WHERE id % 9 = 0 AND ts >= '2024-01-01 03:00Z';
	CREATE TABLE truth AS TABLE readings;
	DELETE FROM readings WHERE ts < '2024-01-01 01:00Z'});
$node->command_ok([ 'pg_dump', '-Fd', '-f', $archive, 'postgres' ], 'dump');

my $audit = q{SELECT oracle.audit('speeds', 'truth', bound => 1), sqm_error(sqm_monitor_sketch('park', '(,)'), 0.5) <= 0.01};

sub restore
{
	my ($database, @options) = @_;

	$node->command_checks_all([ 'pg_restore', '-d', $database, @options, $archive ],
		0, [qr//], [qr/^$/], "$database: @options");
	return;
}

sub restore_schema
{
	my ($database) = @_;

	$node->safe_psql('postgres', "CREATE DATABASE $database");
	restore($database, '--schema-only');
	return;
}

sub check_restored
{
	my ($database) = @_;

	is($node->safe_psql($database, $audit), 'true of 1000|t', "$database: each row once");
	$node->safe_psql(
		$database, q{
		INSERT INTO readings SELECT * FROM oracle.readings(1001, 1100);
		INSERT INTO truth SELECT * FROM oracle.readings(1001, 1100)});
	is($node->safe_psql($database, $audit), 'true of 1100|t', "$database: late rows count at once");
	is($node->safe_psql($database, "CALL sqm_maintain(); $audit; TABLE sqm_health"),
		'true of 1100|t', "$database: maintained, and healthy");
	return;
}

my %ways = (serial => [], parallel => [ '-j', 4 ], disabled => ['--disable-triggers']);
for my $database (sort keys %ways)
{
	restore_schema($database);
	restore($database, '--data-only', @{ $ways{$database} });
	check_restored($database);
}

# Maintenance leaves a stream alone until the session that loads it has ended.
my ($script) = run_command([ 'pg_restore', '--data-only', '-f', '-', $archive ]);
$script =~ s/^\\(un)?restrict .*$//gmx;
my ($sketches, $rows) = $script =~ /\A (.*?) (^COPY \s public\.early \s .*)/msx;
like($sketches, qr/_sqm_streams/, 'the stream comes before its rows');
restore_schema('halting');
my $loader = $node->background_psql('halting');
$loader->query_safe($sketches . "\nSELECT 1");
$node->safe_psql('halting', 'CALL sqm_maintain()');
$loader->query_safe($rows . "\nSELECT 1");
$loader->quit;
$node->poll_query_until('postgres', q{SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = 'halting'});
check_restored('halting');

# Dropping the triggers makes the old copy look at its rows again. That must not reach the new one.
$node->safe_psql(
	'serial', q{
	INSERT INTO readings SELECT * FROM oracle.readings(2001, 2100, '2023-01-01Z');
	ALTER TABLE readings DROP CONSTRAINT readings_pkey});
$node->command_ok([ 'pg_restore', '--clean', '--if-exists', '-1', '-d', 'serial', $archive ], 'over a later state');
check_restored('serial');

done_testing();
