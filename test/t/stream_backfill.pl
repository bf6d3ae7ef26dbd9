# A backfill reports its progress, and leaves nothing half made when it is cancelled.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings add_readings stream_holds wait_until);
use Test::More;

my $node = start_node('main');
create_readings($node);
add_readings($node, 1, 200);

# In a session that sets test.stall, the filter stops at the 150th reading until it is cancelled.
$node->safe_psql(
	'postgres', q{
	CREATE FUNCTION stall(id int) RETURNS bool LANGUAGE sql IMMUTABLE AS $$
		SELECT pg_sleep(3600) WHERE id = 150 AND current_setting('test.stall', true) = 'on';
		SELECT true $$});
my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query_safe('SET test.stall = on');

sub cancel
{
	my ($sql, $what) = @_;

	$session->query_until(qr/started/, "\\echo started\n$sql;\n");
	wait_until($node,
		q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
	$session->query('SELECT');
	like($session->{stderr}, qr/canceling statement due to user request/, "$what is cancelled");
	$session->{stderr} = '';
	return;
}

my $create = q{SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', filter => 'stall(id)')};
cancel($create, 'creating a stream');
is( $node->safe_psql(
		'postgres', q{
		SELECT count(*) FROM sqm_streams
		UNION ALL SELECT count(*) FROM pg_trigger WHERE tgrelid = 'readings'::regclass}),
	"0\n0",
	'and leaves nothing');

$node->safe_psql('postgres', $create);
cancel(q{SELECT sqm_rebuild('speeds')}, 'a rebuild');
cancel(q{SELECT count(*) FROM sqm_verify('speeds')}, 'verifying');

# With detail, a new monitor would read no row.
$node->safe_psql('postgres', q{SELECT sqm_set_detail('speeds', '0')});
cancel(
	q{SELECT sqm_create_monitor('spot', 'speeds', ST_Buffer(geom, 1), '1 hour') FROM readings WHERE id = 150},
	'creating a monitor');
cancel('DELETE FROM readings WHERE id >= 150', 'a write');
is($node->safe_psql('postgres', 'SELECT count(*) FROM sqm_monitors'), 0, 'no monitor is left');
$session->query_safe('INSERT INTO readings SELECT * FROM oracle.readings(201, 210)');
stream_holds($node, 210, 'the stream is as it was, and the session can write to it');
$session->quit;

$node->safe_psql(
	'postgres', q{
	CREATE TABLE large AS
	SELECT timestamptz '2024-01-01Z' AS ts, 1 AS x, 1 AS value FROM generate_series(1, 1100000)});
for my $call (
	q{sqm_create_stream('large', 10, '1 hour', 'large', x_column => 'x', y_column => 'x', srid => 0)},
	q{sqm_rebuild('large')})
{
	my (undef, undef, $notices) = $node->psql('postgres', "SELECT $call");

	like($notices, qr/NOTICE: .*1000000/, "progress of $call");
}
is($node->safe_psql('postgres', q{SELECT readings FROM sqm_query('large', NULL, '(,)', '{1}')}),
	1100000, 'all rows are counted');

done_testing();
