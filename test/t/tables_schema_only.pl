# A dump of the schema alone brings views and triggers without their streams.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds fails_like);
use Test::More;

my $node = start_node('main');
my $folder = PostgreSQL::Test::Utils::tempdir;
create_readings($node);
create_stream($node);
$node->safe_psql(
	'postgres', q{
	CREATE ROLE dashboard;
	SELECT sqm_create_stream('second', 20, '1 hour', 'readings');
	SELECT sqm_create_stream('fed', 10, '10 minutes');
	SELECT sqm_create_monitor('Fed''s', 'fed', NULL, '1 hour');
	ALTER VIEW park SET (security_barrier);
	GRANT SELECT ON park TO dashboard;
	CREATE VIEW report AS SELECT phi FROM park});
$node->command_ok([ 'pg_dump', '--schema-only', '-f', "$folder/schema.sql", 'postgres' ], 'dump');
$node->safe_psql('postgres', 'CREATE DATABASE restored');
$node->safe_psql('restored', slurp_file("$folder/schema.sql"));
$node->safe_psql('postgres', "CREATE DATABASE $_ TEMPLATE restored") for qw(again dropped cascaded);

my $objects = q{
	SELECT (SELECT count(*) FROM pg_class WHERE relname ~ '^_sqm_stream_\d'),
	       (SELECT count(*) FROM pg_trigger WHERE tgname ~ '^_sqm_.*_\d+$')};
my $before = $node->safe_psql('restored', $objects);
$node->safe_psql('restored', 'CREATE TABLE other (); DROP TABLE other; ALTER TABLE readings ADD note text');
fails_like($node, 'SET ROLE dashboard; DROP TABLE readings', qr/must be owner of table/,
	'a stranger drops nothing', database => 'restored');
is($node->safe_psql('restored', $objects), $before, 'other DDL leaves the orphans for a restore of the data');

create_stream($node, 'again');
$node->safe_psql(
	'again', q{
	SELECT sqm_create_stream('fed', 10, '10 minutes');
	SELECT sqm_create_monitor('Fed''s', 'fed', NULL, '1 hour')});
add_readings($node, 1, 100, 'again');
stream_holds($node, 100, 'the stream and its monitor are made again', 'again');
is( $node->safe_psql(
		'again', q{
		SELECT count(*) FROM pg_class WHERE relname ~ '^_sqm_stream_\d' AND oid NOT IN (SELECT anchor FROM _sqm_streams)
		UNION ALL SELECT count(*) FROM pg_trigger
		WHERE substring(tgname FROM '^_sqm_.*_(\d+)$')::bigint NOT IN (SELECT id FROM _sqm_streams)}),
	"0\n0", 'no orphan is left');
for my $query ('TABLE report', 'SET ROLE dashboard; SELECT phi FROM park',
	q{SELECT reloptions FROM pg_class WHERE relname = 'park'})
{
	is($node->safe_psql('again', $query), $node->safe_psql('postgres', $query), "as in the original: $query");
}
$node->safe_psql('again', q{SELECT sqm_drop_stream('speeds', cascade => true); DROP TABLE readings});
is($node->safe_psql('again', q{SELECT to_regclass('park')}), '', 'the view goes with its new stream');

$node->safe_psql('dropped', 'DROP TABLE readings');
is($node->safe_psql('dropped', $objects), '1|0', 'the table can be dropped with no stream made');
fails_like($node, 'TABLE report', qr/monitor "park" does not exist/, 'views stay, and give no answer',
	database => 'dropped');
$node->safe_psql('cascaded', 'DROP TABLE readings CASCADE');
is($node->safe_psql('cascaded', $objects), '1|0', 'and with CASCADE');

$node->safe_psql('restored', 'ALTER VIEW park OWNER TO dashboard');
fails_like(
	$node, q{
	SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings');
	SELECT sqm_create_monitor('park', 'speeds', NULL, '1 hour')},
	qr/"park" already exists/, q{a stranger's view is not adopted}, database => 'restored');
fails_like($node, q{SELECT sqm_create_monitor('report', 'speeds', NULL, '1 hour')},
	qr/"report" already exists/, 'nor is any other view', database => 'restored');

done_testing();
