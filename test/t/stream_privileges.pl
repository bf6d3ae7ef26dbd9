# Rights, with roles that log in for themselves, and that change under open sessions.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings fails_like);
use Test::More;

my $node = start_node('main');
create_readings($node);
$node->safe_psql('postgres', "CREATE ROLE $_ LOGIN") for qw(keeper sensor analyst dashboard heir);
$node->safe_psql('postgres', "ALTER TABLE $_ OWNER TO keeper") for qw(readings early late);
$node->safe_psql(
	'postgres', q{
	GRANT CREATE ON SCHEMA public TO PUBLIC;
	ALTER DEFAULT PRIVILEGES FOR ROLE keeper REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC});

my %session =
  map { $_ => $node->background_psql('postgres', on_error_stop => 0, extra_params => [ '-U', $_ ]) }
  qw(keeper sensor analyst dashboard);

# What a role's session prints for a statement, errors included.
sub as
{
	my ($role, $sql) = @_;
	my $output = $session{$role}->query($sql) . $session{$role}{stderr};

	$session{$role}{stderr} = '';
	return $output;
}

# The filter lets rows pass only for the table's owner.
unlike(
	as( keeper => q{
		CREATE FUNCTION runs_as_owner(id int) RETURNS bool LANGUAGE sql IMMUTABLE AS $$
			SELECT current_user = relowner::regrole::name FROM pg_class WHERE relname = 'readings' $$;
		GRANT EXECUTE ON FUNCTION runs_as_owner TO heir;
		SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', filter => 'runs_as_owner(id)');
		SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
		GRANT INSERT ON readings TO sensor;
		GRANT SELECT ON readings TO analyst;
		GRANT SELECT ON park TO dashboard}),
	qr/ERROR/,
	q{a table's owner streams it});

is(as(sensor => 'INSERT INTO readings SELECT * FROM oracle.readings(1, 100)'),
	'', q{a writer needs no right to the filter's function});
is(as(keeper => 'DELETE FROM readings WHERE id <= 10'), '', 'the owner deletes');

my $query = q{SELECT readings FROM sqm_query('speeds', NULL, '(,)', '{0.5}')};
my $monitor = q{SELECT sqm_count(sqm_monitor_sketch('park', '(,)'))};
my $in_park =
  $node->safe_psql('postgres', 'SELECT count(*) FROM readings WHERE ST_Intersects(oracle.park(), geom)');

is(as(analyst => $query), 90, 'a reader of the source reads the stream');
is(as(dashboard => $monitor), $in_park, 'a reader of the view reads the monitor');
like(as(sensor => $query), qr/permission denied/, 'a writer does not read');
like(as(dashboard => $query), qr/permission denied/, 'a monitor does not open its stream');
fails_like($node, q{CALL sqm_maintain('speeds')}, qr/must be owner/, 'only the owner maintains',
	extra_params => [ '-U', 'analyst' ]);

# A reader's own functions and tables do not stand in for those that sqm uses.
is( as( dashboard => qq{
		CREATE TEMPORARY TABLE readings (id int);
		CREATE TEMPORARY TABLE _sqm_marks (id int);
		CREATE FUNCTION never(timestamptz, timestamptz) RETURNS bool RETURN false;
		CREATE OPERATOR >= (LEFTARG = timestamptz, RIGHTARG = timestamptz, FUNCTION = never);
		SET search_path = public, pg_catalog;
		$monitor}),
	$in_park,
	q{a reader's search path changes nothing});

as(keeper => 'REVOKE SELECT ON readings FROM analyst; REVOKE SELECT ON park FROM dashboard');
like(as(analyst => $query), qr/permission denied/, 'a revoke reaches an open session');
like(as(dashboard => $monitor), qr/permission denied/, 'also for a monitor');

$node->safe_psql('postgres', 'CALL sqm_maintain()');
is(as(keeper => q{SELECT oracle.audit('speeds')}),
	'true of 90', q{a superuser's maintenance runs the filter as the owner});

$node->safe_psql('postgres', 'REASSIGN OWNED BY keeper TO heir');
is(as(sensor => 'INSERT INTO readings SELECT * FROM oracle.readings(101, 110)'),
	'', 'a writer carries on under a new owner');
is($node->safe_psql('postgres', q{SELECT owner, oracle.audit(name) FROM sqm_streams}),
	'heir|true of 100', 'for whom the filter now runs');
like(as(keeper => q{SELECT sqm_rebuild('speeds')}), qr/must be owner/, 'the old owner is out');

$_->quit for values %session;
done_testing();
