# Rewriting, indexing and adding triggers to sqm's own tables.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds fails_like wait_until);
use Test::More;

my $node = start_node('main', settings => [ 'allow_in_place_tablespaces = on', 'max_prepared_transactions = 1' ]);
$node->safe_psql('postgres', q{CREATE TABLESPACE elsewhere LOCATION ''});
create_readings($node);
create_stream($node);
add_readings($node, 1, 100);

my @tables = qw(_sqm_streams _sqm_parts _sqm_monitors _sqm_pending _sqm_marks _sqm_blocks);
my $count = 100;
my $next_id = 101;

# Leaves stored, pending and dirty readings.
sub write_more
{
	$node->safe_psql('postgres', 'CALL sqm_maintain()');
	add_readings($node, $next_id, $next_id + 10);
	$node->safe_psql('postgres', "DELETE FROM readings WHERE id = $next_id");
	$next_id += 11;
	$count += 10;
	return;
}

for my $command ('VACUUM FULL %', 'CLUSTER % USING %_pkey', 'REINDEX TABLE CONCURRENTLY %',
	'ALTER TABLE % SET TABLESPACE elsewhere')
{
	write_more();
	$node->safe_psql('postgres', join ';', map { $command =~ s/%/$_/gr } @tables);
	stream_holds($node, $count, $command);
}
fails_like($node, 'ALTER TABLE _sqm_blocks SET UNLOGGED', qr/cannot be unlogged/, 'SET UNLOGGED');

my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query_safe('\set VERBOSITY sqlstate');
for my $table (@tables)
{
	write_more();
	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	$node->safe_psql(
		'postgres', qq{
		BEGIN;
		CREATE TEMPORARY TABLE kept AS TABLE $table;
		TRUNCATE $table;
		INSERT INTO $table TABLE kept;
		COMMIT});
	$session->query(q{SELECT sqm_monitor_sketch('park', '(,)') FROM sqm_query('speeds', NULL, '(,)'); ROLLBACK});
	like($session->{stderr}, qr/40001/, "$table: a snapshot older than a rewrite is refused");
	$session->{stderr} = '';
}
stream_holds($node, $count, 'a later one is not');

# A writer that has yet to read the stream's definition queues behind the rewrite.
$session->query_safe('BEGIN; CLUSTER _sqm_streams; CLUSTER _sqm_parts');
my $writer = $node->background_psql('postgres');
$writer->query_until(qr/started/, "\\echo started\nINSERT INTO readings SELECT * FROM oracle.readings(9001, 9010);\n");
wait_until($node, 'SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)');
$session->query_safe('COMMIT');
$writer->query_safe('SELECT 1');
stream_holds($node, $count += 10, 'a writer waits for a rewrite, and is counted');

$node->safe_psql(
	'postgres', q{
	CREATE INDEX by_size ON _sqm_pending (octet_length(pack)) WHERE skipped = 0;
	CREATE TABLE balance AS SELECT count(*) AS blocks FROM _sqm_blocks;
	CREATE FUNCTION keep_balance() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		UPDATE public.balance SET blocks = blocks + CASE tg_op WHEN 'INSERT' THEN 1 ELSE -1 END;
		RETURN NULL;
	END $$;
	CREATE TRIGGER keep_balance AFTER INSERT OR DELETE ON _sqm_blocks
	FOR EACH ROW EXECUTE FUNCTION keep_balance()});
write_more();
$writer->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$node->safe_psql('postgres', 'VACUUM FULL _sqm_pending');
$writer->query_safe(
	q{INSERT INTO readings SELECT * FROM oracle.readings(9011, 9020); PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'});
stream_holds($node, $count + 10, 'with an index and a trigger added, and a writer older than a rewrite');
is( $node->safe_psql(
		'postgres',
		'SET enable_seqscan = off; SELECT count(*) FROM _sqm_pending WHERE octet_length(pack) > 0 AND skipped = 0'),
	$node->safe_psql('postgres', 'SELECT count(*) FROM _sqm_pending'),
	'the index has every row');
is($node->safe_psql('postgres', 'SELECT blocks - (SELECT count(*) FROM _sqm_blocks) FROM balance'),
	0, 'the trigger saw every row');

$_->quit for $session, $writer;
done_testing();
