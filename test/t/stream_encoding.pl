# Labels keep their meaning when a dump is restored into another encoding.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node install_sqm fails_like);
use Test::More;

my $node = start_node('main', bare => 1);
my $folder = PostgreSQL::Test::Utils::tempdir;
my $zurich = q{U&'Z\00FCrich'};
my $euro = q{U&'\20AC'};

sub create_database
{
	my ($name, $encoding) = @_;

	$node->safe_psql('postgres',
		"CREATE DATABASE $name ENCODING '$encoding' LOCALE 'C' TEMPLATE template0");
	return;
}

# With "as_released", the dump loses what 0.1.0 did not record. Options go to pg_dump.
sub copy_database
{
	my ($from, $to, $encoding, $as_released, @options) = @_;
	my $file = "$folder/$to.sql";

	create_database($to, $encoding);
	system_or_bail('pg_dump', '-f', "$file.whole", @options, $node->connstr($from));
	my $dump = slurp_file("$file.whole");
	if ($as_released)
	{
		$dump =~ s/(COPY \S+_sqm_streams .*), label_encoding/$1/ or die 'no such column';
		$dump =~ s/\t(?:LATIN1|UTF8)(?=[\t\n])//g;
	}
	append_to_file($file, $dump);
	system_or_bail('psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-o', "$file.out", '-f', $file,
		$node->connstr($to));
	return;
}

# Ten readings in each of two hours, to the table and to the stream without one. A late batch
# would be in doubt if it had the values or the size of what its purged hour holds.
my $hundreds = 0;

sub add
{
	my ($database, $label) = @_;

	$hundreds += 100;
	$node->safe_psql(
		$database, qq{
		INSERT INTO r SELECT '2024-01-01Z'::timestamptz + i % 2 * interval '1 hour', ST_Point(i, 1), $hundreds + i, $label
		FROM generate_series(1, 20) i;
		SELECT sqm_ingest('fed', '{2024-01-01Z}', '{1}', '{1}', '{1}', $label)});
	return;
}

sub count_of
{
	my ($stream, $label) = @_;

	return "sqm_count(sqm_region_sketch('$stream', NULL, '(,)', label => $label))";
}

sub holds
{
	my ($database, $label, $batches, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(
		$node->safe_psql(
			$database,
			'SELECT ' . join ', ',
			count_of('s', $label),
			count_of('fed', $label),
			q{(SELECT count(*) FROM sqm_verify('s'))}),
		20 * $batches . "|$batches|0",
		$name);
}

create_database('latin', 'LATIN1');
install_sqm($node, 'latin');
$node->safe_psql(
	'latin', qq{
	SET client_encoding = 'UTF8';
	CREATE TABLE r (ts timestamptz, geom geometry(Point), value float8, label text);
	SELECT sqm_create_stream('s', 10, '1 hour', 'r', label_column => 'label');
	SELECT sqm_create_stream('fed', 10, '1 hour');
	SELECT sqm_create_monitor('m', 's', ST_MakeEnvelope(0, 0, 14.5, 5), '1 hour', label => $zurich)});
add('latin', $_) for $zurich, q{'Bern'};
$node->safe_psql('latin',
	q{SELECT sqm_seal('s', '2024-01-01 01:00Z'); DELETE FROM r WHERE ts < '2024-01-01 01:00Z'});
add('latin', $zurich);

for my $case (
	[ 'utf', 'UTF8', 0 ],
	[ 'windows', 'WIN1252', 0, '-E', 'UTF8' ],
	[ 'released', 'UTF8', 1 ])
{
	my $database = $case->[0];

	copy_database('latin', @$case);
	holds($database, $zurich, 2, "$database: sealed, stored and pending readings");
	add($database, $_) for $zurich, $euro;
	$node->safe_psql($database, q{UPDATE r SET value = 0 WHERE value::int % 100 = 19; CALL sqm_maintain()});
	holds($database, $zurich, 3, "$database: new readings join the old");
	holds($database, $euro, 1, "$database: a label that LATIN1 cannot hold");
	is($node->safe_psql($database, q{SELECT sqm_count(sqm_monitor_sketch('m', '(,)'))}),
		3 * 14, "$database: a monitor of the label, with its border");
}

copy_database('utf', 'again', 'WIN1252', 0);
holds('again', $_->[0], $_->[1], 'a second restore') for [ $zurich, 3 ], [ $euro, 1 ];
is( $node->safe_psql(
		'again', qq{
		UPDATE pg_trigger SET tgenabled = 'D' WHERE tgrelid = 'r'::regclass;
		UPDATE pg_class SET relhastriggers = true WHERE oid = 'r'::regclass;
		UPDATE r SET value = -1 WHERE value::int % 100 = 1;
		UPDATE pg_trigger SET tgenabled = 'A' WHERE tgrelid = 'r'::regclass;
		SELECT count(*) FROM sqm_verify('s') WHERE label IN ($zurich, $euro)}),
	2,
	'sqm_verify gives labels in the encoding of the database');

copy_database('latin', 'misled', 'UTF8', 1, '-E', 'UTF8');
fails_like(
	$node,
	'SELECT ' . count_of('s', $zurich),
	qr/holds labels that are not in its encoding, UTF8/,
	'a dump of 0.1.0 in another encoding than its labels is refused',
	database => 'misled');
$node->safe_psql('misled', q{UPDATE _sqm_streams SET label_encoding = 'LATIN1'});
holds('misled', $zurich, 2, 'and the hint mends it');

$node->safe_psql(
	'utf', qq{
	CREATE TABLE recent AS SELECT now() AS ts, ST_Point(1, 1) AS geom, 1.0::float8 AS value, $zurich AS label;
	SELECT sqm_create_stream('recent', 10, '1 hour', 'recent', '{value}'::name[], '{label}');
	UPDATE _sqm_streams SET label_encoding = 'LATIN1' WHERE name = 'recent'});
fails_like(
	$node,
	'SELECT ' . count_of('recent', $zurich),
	qr/holds labels that are not in its encoding, LATIN1/,
	'labels in detail are checked too',
	database => 'utf');

done_testing();
