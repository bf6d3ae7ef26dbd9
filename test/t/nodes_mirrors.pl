# No mirror is left on a node after its coordinator's stream goes in a cascade, or is restored.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmCluster qw(start_coordinator start_edge declare_server fill_edge);
use SqmTest qw(start_node fails_like);
use Test::More;

my $hub = start_coordinator();
my $north = start_edge('north');

declare_server($hub, $north, 'hub');
fill_edge($hub, 1, 1000, $north);
$hub->safe_psql(
	'postgres', q{
	SELECT sqm_drop_stream('speeds');
	CREATE SCHEMA fleet AUTHORIZATION hub;
	SET ROLE hub;
	CREATE TABLE fleet.readings (LIKE truth);
	CREATE TABLE fleet.districts AS SELECT 1 AS id, ST_MakeEnvelope(3, 3, 57, 57) AS geom;
	SELECT sqm_create_stream('speeds', 10, '10 minutes', 'fleet.readings', srid => 0);
});
$hub->safe_psql('postgres', 'CREATE DATABASE pattern TEMPLATE postgres');

# Monitors and the tables of groups.
sub mirrors
{
	return $north->safe_psql('postgres',
		q{SELECT count(*) FILTER (WHERE relkind = 'v'), count(*) FILTER (WHERE relkind = 'r')
		  FROM pg_class WHERE relname ~ '^_sqm_g?[0-9a-f]{16}_'});
}

sub mirror_ids
{
	return $north->safe_psql('postgres', 'SELECT id FROM _sqm_monitors ORDER BY id');
}

sub create_coordinator
{
	my ($database) = @_;

	$hub->safe_psql('postgres', "CREATE DATABASE $database TEMPLATE pattern");
	$hub->safe_psql(
		$database, q{
		SET ROLE hub;
		SELECT sqm_add_node('speeds', 'north'), sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
		SELECT sqm_create_monitor_group('districts', 'speeds', 'fleet.districts', '1 hour');
		CALL sqm_maintain();
	});
	mirrors() eq '2|1' or BAIL_OUT('unexpected mirrors: ' . mirrors());
	return;
}

for my $cascade (
	'DROP TABLE fleet.readings CASCADE',
	'ALTER TABLE fleet.readings DROP COLUMN value CASCADE',
	'DROP SCHEMA fleet CASCADE',
	'DROP OWNED BY hub CASCADE',
	'DROP EXTENSION sqm CASCADE',
	'DROP EXTENSION postgis CASCADE',
	q{SELECT sqm_seal('speeds', '2024-01-01Z'); DROP VIEW park; DROP TABLE fleet.readings CASCADE})
{
	create_coordinator('doomed');
	my $before = mirror_ids();

	$hub->safe_psql('doomed', "BEGIN; $cascade; ROLLBACK; BEGIN; SAVEPOINT s; $cascade; ROLLBACK TO s; COMMIT");
	is(mirror_ids(), $before, "rolled back, it leaves the mirrors alone: $cascade");
	$hub->safe_psql('doomed', $cascade);
	is(mirrors(), '0|0', 'and committed, it drops them');
	$hub->safe_psql('postgres', 'DROP DATABASE doomed');
}

create_coordinator('original');
my $originals = mirror_ids();
my $dump = $hub->basedir . '/dump';
my $health = q{SELECT problem, remedy FROM sqm_health WHERE problem ~ 'mirror'};
my $inherited = q{mirrors_inherited|SELECT sqm_adopt_mirrors('speeds')};

command_ok([ 'pg_dump', '-Fc', '-f', $dump, $hub->connstr('original') ], 'pg_dump');

sub restore
{
	my ($server, $database) = @_;

	$server->safe_psql('postgres', "CREATE DATABASE $database TEMPLATE template0");
	command_ok([ 'pg_restore', '--exit-on-error', '-d', $server->connstr($database), $dump ], "restore $database");
	$server->safe_psql($database, 'CALL sqm_maintain()');
	return;
}

is($hub->safe_psql('original', $health), '', 'an original has inherited nothing');
restore($hub, 'staging');
is(mirrors(), '4|2', 'a copy beside its original makes mirrors of its own');
is($hub->safe_psql('staging', $health), $inherited, 'and says that there are others');
$hub->safe_psql('staging', q{SELECT sqm_adopt_mirrors('speeds', false)});
is($hub->safe_psql('staging', $health), '', 'until it is told to leave those');
$hub->safe_psql('staging', 'DROP SCHEMA fleet CASCADE');
is(mirror_ids(), $originals, 'it drops only its own');

$hub->safe_psql('postgres', 'DROP DATABASE original');
restore($hub, 'recovered');
is(mirror_ids(), $originals, 'once the original database is dropped, a copy takes over its mirrors');
is($hub->safe_psql('recovered', $health), '', 'with nothing to report');
$hub->stop;

my $moved = start_node('moved', bare => 1);

$moved->safe_psql('postgres', 'CREATE ROLE hub; CREATE ROLE stranger');
restore($moved, 'moved');
is(mirrors() . ' ' . $moved->safe_psql('moved', $health), "4|2 $inherited",
	'on another server it cannot tell that the original is gone');
fails_like($moved, q{SET ROLE stranger; SELECT sqm_adopt_mirrors('speeds')}, qr/must be owner/,
	'only the owner may say so', database => 'moved');
$north->stop;
$moved->safe_psql('moved', q{SELECT sqm_adopt_mirrors('speeds')});
is($moved->safe_psql('moved', $health), $inherited, 'a node that is down stays to be done');
$north->start;
$moved->safe_psql('moved', q{SELECT sqm_adopt_mirrors('speeds'); CALL sqm_maintain()});
is(mirror_ids() . $moved->safe_psql('moved', $health), $originals, 'the remedy leaves only the first mirrors');
$moved->safe_psql('moved', q{SELECT sqm_drop_stream('speeds', cascade => true)});
is(mirrors(), '0|0', 'which now go with the copy');

done_testing();
