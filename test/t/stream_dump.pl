# pg_dump and pg_restore bring streams back whole, and still following writes.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds);
use Test::More;

my $node = start_node('main', bare => 1);
my $folder = PostgreSQL::Test::Utils::tempdir;

$node->safe_psql(
	'postgres', q{
	CREATE ROLE keeper;
	CREATE ROLE dashboard;
	ALTER ROLE ALL SET search_path = public, "Geo Tools", "Quantile Tools";
	CREATE SCHEMA "Geo Tools";
	CREATE SCHEMA "Quantile Tools";
	GRANT ALL ON SCHEMA public, "Geo Tools", "Quantile Tools" TO PUBLIC;
	CREATE EXTENSION postgis SCHEMA "Geo Tools";
	CREATE EXTENSION sqm SCHEMA "Quantile Tools"});
create_readings($node);
add_readings($node, 1, 100);
$node->safe_psql('postgres', "ALTER TABLE $_ OWNER TO keeper") for qw(readings early late);
create_stream($node);

# Stored, pending, dirty and sealed readings; a filter; a dropped column; a stream without a source.
$node->safe_psql(
	'postgres', q{
	SET ROLE keeper;
	INSERT INTO readings SELECT * FROM oracle.readings(101, 110);
	DELETE FROM readings WHERE id <= 10;

	CREATE FUNCTION plausible(speed float8) RETURNS bool IMMUTABLE RETURN speed < 100;
	CREATE TABLE "old; ones" (gone int, LIKE readings);
	ALTER TABLE "old; ones" DROP COLUMN gone;
	INSERT INTO "old; ones" SELECT * FROM oracle.readings(1, 300);
	CREATE TABLE truth AS SELECT * FROM "old; ones" WHERE value < 100;
	SELECT sqm_create_stream('sealed', 10, '10 minutes', '"old; ones"', filter => 'plausible(value)',
		retention => '100 years');
	SELECT sqm_create_monitor('Sealed Park', 'sealed', oracle.park(), '1 hour', '{0.1}', 0.05);
	GRANT SELECT ON "Sealed Park" TO dashboard;
	SELECT sqm_seal('sealed', '2024-01-01 02:00Z');
	DELETE FROM "old; ones" WHERE ts < '2024-01-01 02:00Z';
	ALTER TABLE "old; ones" RENAME value TO speed;

	SELECT sqm_create_stream('fed', 10, '10 minutes');
	SELECT sqm_ingest('fed', '{2024-01-01Z,2024-01-01Z}', '{1,2}', '{1,2}', '{1,2}');
	SELECT sqm_create_alert('too fast', 'park', 0.95, above => 120)});

my $definitions = q{
	SELECT * FROM sqm_streams ORDER BY name;
	SELECT * FROM sqm_monitors ORDER BY name;
	SELECT * FROM sqm_alerts};
my $original = $node->safe_psql('postgres', $definitions);

sub check_restored
{
	my ($database) = @_;
	my $sealed = q{SELECT oracle.audit('sealed', 'truth', bound => 1) = 'true of ' || count(*) FROM truth};

	is($node->safe_psql($database, $definitions), $original, "$database: settings and state");
	stream_holds($node, 100, "$database: the same readings", $database);
	is($node->safe_psql($database, $sealed), 't', "$database: sealed sketches");
	is($node->safe_psql($database, q{SET ROLE dashboard; SELECT phi FROM "Sealed Park"}),
		'0.1', "$database: grants");

	add_readings($node, 111, 111, $database);
	stream_holds($node, 101, "$database: one more", $database);
	$node->safe_psql(
		$database, q{
		SET ROLE keeper;
		TRUNCATE late;
		CALL sqm_maintain();
		ALTER TABLE readings DETACH PARTITION early;
		INSERT INTO early SELECT * FROM oracle.readings(201, 210, span => '1 hour');
		INSERT INTO readings SELECT * FROM oracle.readings(301, 320, '2024-01-01 02:00Z');
		INSERT INTO "old; ones" SELECT * FROM oracle.readings(301, 400);
		INSERT INTO truth SELECT * FROM oracle.readings(301, 400) WHERE value < 100;
		SELECT sqm_ingest('fed', '{2024-01-01Z}', '{3}', '{3}', '{3}')});
	stream_holds($node, 20, "$database: changes to partitions are followed", $database);
	is($node->safe_psql($database, $sealed), 't', "$database: the filter and the seal hold");
	is($node->safe_psql($database, q{SELECT readings FROM sqm_query('fed', NULL, '(,)', '{1}')}),
		3, "$database: the stream without a source");

	$node->safe_psql($database, 'DROP TABLE readings, "old; ones" CASCADE');
	is($node->safe_psql($database, 'SELECT name FROM sqm_streams ORDER BY name'),
		"fed\nsealed_detached", "$database: only sealed history outlives its table");
	$node->safe_psql($database, q{SELECT sqm_drop_stream('sealed_detached')});
	return;
}

$node->safe_psql('postgres', "CREATE DATABASE $_") for qw(plain parallel single partial);

$node->command_ok([ 'pg_dump', '-f', "$folder/plain.sql", 'postgres' ], 'dump as text');
$node->command_checks_all([ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', "$folder/plain.sql", 'plain' ],
	0, [qr//], [qr/^$/], 'restore with psql');
check_restored('plain');

$node->command_ok([ 'pg_dump', '-Fd', '-j', 2, '-f', "$folder/archive", 'postgres' ], 'dump with -j');
$node->command_checks_all([ 'pg_restore', '-j', 4, '-d', 'parallel', "$folder/archive" ],
	0, [qr//], [qr/^$/], 'restore with -j');
check_restored('parallel');

$node->command_ok([ 'pg_restore', '-1', '-d', 'single', "$folder/archive" ],
	'restore in one transaction');
check_restored('single');

$node->command_ok([ 'pg_restore', '--clean', '--if-exists', '-d', 'single', "$folder/archive" ],
	'restore over an older copy');

# pg_restore cannot clean the primary keys of partitions, with or without sqm.
$node->safe_psql('single', 'ALTER TABLE readings DROP CONSTRAINT readings_pkey');
$node->command_ok([ 'pg_restore', '--clean', '--if-exists', '-d', 'single', "$folder/archive" ],
	'restore over a whole copy');
check_restored('single');

# A dump that lacks one source still restores the other streams.
$node->command_ok([ 'pg_dump', '-T', '"old; ones"', '-f', "$folder/partial.sql", 'postgres' ],
	'dump without one source');
$node->psql('partial', slurp_file("$folder/partial.sql"), on_error_stop => 0, stderr => \my $errors);
add_readings($node, 111, 111, 'partial');
$node->safe_psql('partial', 'CALL sqm_maintain()');
stream_holds($node, 101, 'the other streams work', 'partial');

done_testing();
