# A restart or a crash at any moment loses nothing and counts nothing twice.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds wait_until);
use Test::More;

my $node = start_node('main', settings => ['max_prepared_transactions = 2']);
create_readings($node);
add_readings($node, 1, 200);
create_stream($node);

sub crash
{
	my @sessions = @_;

	$node->stop('immediate');
	$_->{run}->finish for @sessions;
	$node->start;
	return;
}

add_readings($node, 201, 300);
$node->safe_psql('postgres', 'DELETE FROM readings WHERE id <= 10');
$node->restart;
stream_holds($node, 290, 'pending readings and dirty keys survive a restart');

add_readings($node, 301, 400);
crash();
stream_holds($node, 390, 'and a crash');

$node->safe_psql('postgres', 'CALL sqm_maintain()');
add_readings($node, 401, 410);
crash();
stream_holds($node, 400, 'so does maintenance');

my $session = $node->background_psql('postgres');
$session->query_safe(
	q{
	SET maintenance_work_mem = '1MB';
	BEGIN;
	INSERT INTO readings SELECT * FROM oracle.readings(1001, 21000, span => '10 days');
	DELETE FROM readings WHERE id <= 100;
	CHECKPOINT});
crash($session);
stream_holds($node, 400, 'an open transaction leaves no trace');

# Maintenance stops at its last write, having moved everything else.
$node->safe_psql('postgres', 'DELETE FROM readings WHERE id <= 20');
my $holder = $node->background_psql('postgres');
$holder->query_safe('BEGIN; SELECT FROM _sqm_streams FOR UPDATE');
$session = $node->background_psql('postgres');
$session->query_until(qr/started/, "\\echo started\nCALL sqm_maintain();\n");
wait_until($node, 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
$node->safe_psql('postgres', 'CHECKPOINT');
crash($holder, $session);
stream_holds($node, 390, 'nor does half a round of maintenance');

$node->safe_psql(
	'postgres', q{
	BEGIN;
	INSERT INTO readings SELECT * FROM oracle.readings(501, 550);
	DELETE FROM readings WHERE id BETWEEN 21 AND 30;
	SAVEPOINT open;
	INSERT INTO readings SELECT * FROM oracle.readings(551, 560);
	PREPARE TRANSACTION 'kept';
	BEGIN;
	INSERT INTO readings SELECT * FROM oracle.readings(601, 700);
	PREPARE TRANSACTION 'abandoned';
	INSERT INTO readings SELECT * FROM oracle.readings(701, 710);
	CALL sqm_maintain()});
stream_holds($node, 400, 'prepared transactions are unseen, and hold up no maintenance');
crash();
$node->safe_psql('postgres', q{COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'abandoned'});
stream_holds($node, 450, 'after a crash they commit or roll back whole');
$node->safe_psql('postgres', 'CALL sqm_maintain()');
stream_holds($node, 450, 'and are maintained');

# Writers and maintainers at full speed. Each client keeps to rows of its own.
$node->safe_psql('postgres', 'CREATE SEQUENCE ids START 100000');
my %scripts = (
	'write.sql@10' => q{
		SELECT nextval('ids') * 10 AS id \gset
		INSERT INTO readings SELECT * FROM oracle.readings(:id, :id + 9);
		UPDATE readings SET ts = ts + '1 hour', value = -value WHERE id = :id;
		DELETE FROM readings WHERE id = :id + 1;},
	'maintain.sql@2' => 'CALL sqm_maintain();',
	'read.sql@1' => q{SELECT 1 / (oracle.audit('speeds') ~ '^true')::int;});
my @pgbench = ('pgbench', '-n', '-c', 4, '-T', $PostgreSQL::Test::Utils::timeout_default);
for my $script (sort keys %scripts)
{
	append_to_file($node->basedir . '/' . ($script =~ s/@.*//r), $scripts{$script});
	push @pgbench, '-f', $node->basedir . "/$script";
}
for my $round (1 .. 3)
{
	my $output = '';
	my $load = IPC::Run::start([ @pgbench, $node->connstr('postgres') ], '>&', \$output);
	my $goal = 100000 + 100 * $round;

	wait_until($node, "SELECT last_value > $goal FROM ids");
	crash({ run => $load });
	unlike($output, qr/ERROR/, "round $round: no write, maintenance or read went wrong");
	stream_holds(
		$node,
		$node->safe_psql('postgres', 'SELECT count(*) FROM readings'),
		"round $round: the stream is right after a crash under load");
}

done_testing();
