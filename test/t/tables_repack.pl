# pg_repack copies a table while it is written, and learns of the writes by a trigger.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use IPC::Run;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds wait_until);
use Test::More;

my $node = start_node('main');
if (!$node->safe_psql('postgres', q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_repack'}))
{
	plan skip_all => 'pg_repack is not installed for this PostgreSQL';
}
$node->safe_psql('postgres', 'CREATE EXTENSION pg_repack');
create_readings($node);
create_stream($node);
add_readings($node, 1, 100);

my @repack = ('pg_repack', '--no-kill-backend', '-d', 'postgres', '-p', $node->port);
my $holder = $node->background_psql('postgres');
my $reader = $node->background_psql('postgres', on_error_stop => 0);
my $count = 100;

for my $table (qw(_sqm_pending _sqm_blocks _sqm_marks _sqm_streams early))
{
	my $file = "SELECT pg_relation_filenode('$table')";
	my $old_file = $node->safe_psql('postgres', $file);
	my ($first, $last) = ($count * 10 + 1, $count * 10 + 910);

	# pg_repack waits, between its copy and its swap, for the transactions that were open.
	$holder->query_safe('BEGIN; SELECT pg_current_xact_id()');
	my $run = IPC::Run::start([ @repack, '-t', $table ], '>', \my $output, '2>&1');
	wait_until($node,
		q{SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = 'repack'::regnamespace AND relname ~ '^index_')});

	add_readings($node, $first, $last - 400);
	$node->safe_psql('postgres', 'CALL sqm_maintain()');
	$node->safe_psql(
		'postgres', qq{
		BEGIN;
		SAVEPOINT flushed_at_release;
		INSERT INTO readings SELECT * FROM oracle.readings($last - 399, $last);
		RELEASE flushed_at_release;
		DELETE FROM readings WHERE id BETWEEN $first AND $first + 9;
		COMMIT});
	$count += 900;
	is($node->safe_psql('postgres', $file), $old_file, "$table: the writes came before the swap");

	$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	$holder->query_safe('COMMIT');
	ok($run->finish, "$table: pg_repack ends") or diag $output;
	isnt($node->safe_psql('postgres', $file), $old_file, "$table: with a new file");
	stream_holds($node, $count, "$table: every write is kept");

	$reader->query(q{SELECT sqm_monitor_sketch('park', '(,)') FROM sqm_query('speeds', NULL, '(,)'); ROLLBACK});
	like($reader->{stderr}, qr/due to a concurrent/, "$table: a snapshot from before the swap is refused");
	$reader->{stderr} = '';
}
$_->quit for $holder, $reader;

$node->command_ok(\@repack, 'the whole database');
$node->command_ok([ @repack, '--only-indexes', '-t', '_sqm_blocks' ], 'indexes alone');
add_readings($node, 101, 200);
$node->safe_psql('postgres', 'CALL sqm_maintain()');
stream_holds($node, $count + 100, 'writes are followed afterwards');

done_testing();
