# However rights are given on all tables, a role reads and changes nothing in those of sqm.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node install_sqm create_readings create_stream add_readings stream_holds fails_like);
use Test::More;

my $node = start_node('main', bare => 1);
my $folder = PostgreSQL::Test::Utils::tempdir;
$node->safe_psql(
	'postgres', q{
	CREATE ROLE app LOGIN;
	CREATE ROLE loader LOGIN IN ROLE pg_write_all_data;
	CREATE ROLE backup LOGIN IN ROLE pg_read_all_data;
	ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app, PUBLIC});
install_sqm($node, 'postgres');

my $private = q{(SELECT * FROM pg_class WHERE relname ~ '^_sqm_(?!stream_\d)' AND relkind IN ('r', 'v')) private};

sub app_has_no_rights
{
	my ($test_name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(
		$node->safe_psql(
			$database // 'postgres', qq{
			SELECT count(*) > 10, string_agg(relname, ' ') FILTER (
				WHERE has_any_column_privilege('app', oid, 'SELECT, INSERT, UPDATE, REFERENCES')
				   OR has_table_privilege('app', oid, 'DELETE, TRUNCATE, TRIGGER'))
			FROM $private}),
		't|', $test_name);
}

app_has_no_rights('default privileges before CREATE EXTENSION');
create_readings($node);
create_stream($node);
add_readings($node, 1, 100);

for my $command (
	'GRANT SELECT ON ALL TABLES IN SCHEMA public TO app',
	'GRANT ALL ON ALL TABLES IN SCHEMA public TO app WITH GRANT OPTION',
	'GRANT SELECT (pack), UPDATE (pack) ON _sqm_blocks TO PUBLIC',
	'SET session_replication_role = replica; GRANT DELETE ON _sqm_pending TO app',
	'CREATE SCHEMA extra GRANT SELECT ON public._sqm_blocks TO app',
	'ALTER TABLE _sqm_blocks OWNER TO app')
{
	$node->safe_psql('postgres', $command);
	app_has_no_rights($command);
}
is($node->safe_psql('postgres', 'SET ROLE app; SELECT count(*) FROM readings'),
	100, 'the grants on other tables stand');

# The views that PostgreSQL can write through are among these.
my @writes = split /\n/, $node->safe_psql(
	'postgres', q{
	SELECT format(command, relname, attname)
	FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum = 1,
	     unnest('{"DELETE FROM %I", "INSERT INTO %I DEFAULT VALUES", "UPDATE %I SET %I = NULL",
	              "TRUNCATE %I"}'::text[]) command
	WHERE relname ~ '^_?sqm_' AND relkind IN ('r', 'v')});
for my $role (qw(app loader))
{
	$node->psql('postgres', join(";\n", @writes), on_error_stop => 0, extra_params => [ '-U', $role ],
		stderr => \my $errors);
	is(scalar(() = $errors =~ /ERROR: +(?:permission denied|cannot|.* is not a table)/g),
		scalar @writes, "$role: every write is refused");
}
$node->safe_psql('postgres', 'SET ROLE loader; INSERT INTO readings SELECT * FROM oracle.readings(101, 110)');
stream_holds($node, 110, 'the stream is whole, and follows their writes to its source');

$node->command_ok([ 'pg_dump', '-U', 'backup', '-f', "$folder/dump.sql", 'postgres' ], 'a dump by pg_read_all_data');
$node->safe_psql('postgres', 'CREATE DATABASE restored');
$node->safe_psql('restored',
	slurp_file("$folder/dump.sql") . 'GRANT SELECT ON TABLE public._sqm_blocks TO app;');
stream_holds($node, 110, 'is whole', 'restored');
app_has_no_rights('a grant that an older dump brings', 'restored');

$node->safe_psql('postgres', 'ALTER TABLE _sqm_pending DISABLE TRIGGER ALL; ALTER TABLE _sqm_pending ENABLE TRIGGER ALL');
fails_like($node, 'SET session_replication_role = replica; SET ROLE loader; DELETE FROM _sqm_pending',
	qr/permission denied/, 'the guard holds in a replica, also after ENABLE TRIGGER ALL');

done_testing();
