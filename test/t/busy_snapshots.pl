# Reads behind an old snapshot, whose dead pending rows no vacuum can remove; and serializable ones.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds);
use Test::More;

my $node = start_node('main', settings => [ 'autovacuum = off', 'max_prepared_transactions = 2' ]);
create_readings($node);
create_stream($node);

sub run
{
	return $node->safe_psql('postgres', shift);
}

# Each row has a transaction of its own.
sub add_singly
{
	my ($first, $last) = @_;

	run(qq{
		DO \$\$ BEGIN
			FOR id IN $first..$last LOOP
				INSERT INTO readings SELECT * FROM oracle.readings(id, id);
				COMMIT;
			END LOOP;
		END \$\$});
	return;
}

sub open_transaction
{
	my ($isolation, $statements) = @_;
	my $session = $node->background_psql('postgres', on_error_stop => 0);

	$session->query_safe("BEGIN ISOLATION LEVEL $isolation; $statements");
	return $session;
}

# The index entries that a monitor's read looks at.
sub entries_read
{
	return run(q{
		BEGIN;
		SELECT FROM sqm_monitor_sketch('park', '(,)');
		SELECT pg_stat_get_xact_tuples_returned('_sqm_pending_pkey'::regclass)
			 + pg_stat_get_xact_tuples_returned('_sqm_marks_pkey'::regclass);
		COMMIT}) =~ s/\s//gr;
}

add_singly(1, 100);
my $old = open_transaction('REPEATABLE READ', 'SELECT 1');

# Writers that are older than all the dead rows: one has appended, one will, and one is prepared.
my $appended = open_transaction('READ COMMITTED',
	'SAVEPOINT s; INSERT INTO readings SELECT * FROM oracle.readings(9001, 9100); DELETE FROM readings WHERE id = 1; RELEASE s');
add_singly(101, 200);
my $waiting = open_transaction('READ COMMITTED', 'SELECT pg_current_xact_id()');
add_singly(201, 300);
run(q{BEGIN; INSERT INTO readings SELECT * FROM oracle.readings(9101, 9200); PREPARE TRANSACTION 'early'});
add_singly(301, 8000);
run(q{DO $$ BEGIN FOR i IN 101..2000 LOOP UPDATE readings SET value = value + 1 WHERE id = i; COMMIT; END LOOP; END $$});
cmp_ok(entries_read(), '>', 8000, 'a read meets every pending row');

run('CALL sqm_maintain()');
cmp_ok(entries_read(), '<', 1000, 'but few once they are dead');
stream_holds($node, 8000, 'and is right');
is($old->query_safe(q{SELECT oracle.audit('speeds')}), 'true of 100', 'the old snapshot still has its pending rows');

$appended->query_safe('COMMIT');
stream_holds($node, 8099, 'rows that were appended before maintenance, and committed after');
$waiting->query_safe('INSERT INTO readings SELECT * FROM oracle.readings(9201, 9300); DELETE FROM readings WHERE id = 2; COMMIT');
stream_holds($node, 8198, 'rows that an old transaction appends after it');
run(q{CALL sqm_maintain(); COMMIT PREPARED 'early'});
stream_holds($node, 8298, 'rows of a prepared transaction that outlived two rounds');
run(q{
	BEGIN;
	INSERT INTO readings SELECT * FROM oracle.readings(9301, 9400);
	CALL sqm_maintain();
	INSERT INTO readings SELECT * FROM oracle.readings(9401, 9500);
	COMMIT});
stream_holds($node, 8498, 'rows that the maintaining transaction adds');
add_readings($node, 9501, 9600);
run('BEGIN; CALL sqm_maintain(); ROLLBACK');
stream_holds($node, 8598, 'a round that rolls back');

# Rows with the ids of version 0.1.0, among the dead.
run('UPDATE _sqm_pending SET id = id & 4294967295');
stream_holds($node, 8598, 'ids that name no transaction');
run('CALL sqm_maintain()');
is(run('SELECT pending + dirty FROM sqm_streams'), 0, 'maintenance has missed none');
stream_holds($node, 8598, 'and has stored them');
$_->quit for $old, $appended, $waiting;

# Two serializable transactions each read one monitor, and then write one table.
for my $name (qw(a b))
{
	run(qq{
		CREATE TABLE $name (LIKE readings);
		CREATE INDEX ON $name (id);
		INSERT INTO $name SELECT * FROM oracle.readings(1, 100);
		SELECT sqm_create_stream('$name', 10, '10 minutes', '$name');
		SELECT sqm_create_monitor('watch_$name', '$name', oracle.park(), '1 hour')});
}

sub commits
{
	my ($write, @pairs) = @_;
	my @sessions = map { open_transaction('SERIALIZABLE', "SELECT FROM sqm_monitor_sketch('watch_$_->[0]', '(,)')") } @pairs;
	my @states;

	$sessions[$_]->query(sprintf $write, $pairs[$_][1]) for 0, 1;
	for my $session (@sessions)
	{
		push @states, $session->query("COMMIT;\n\\echo :LAST_ERROR_SQLSTATE") =~ s/\s//gr;
		$session->quit;
	}
	return "@states";
}

my $insert = 'INSERT INTO %s SELECT * FROM oracle.readings(101, 110)';
for my $state ('maintained', 'with many pending rows')
{
	is(commits($insert, [qw(a a)], [qw(b b)]), '00000 00000', "$state: each writes the stream that it read");
	is(commits($insert, [qw(a b)], [qw(b a)]), '00000 40001', "$state: each writes the one that the other read");
	run(q{INSERT INTO a SELECT * FROM oracle.readings(1, 5000, span => '30 days');
		INSERT INTO b SELECT * FROM oracle.readings(1, 5000, span => '30 days')});
}
run('CALL sqm_maintain(); ANALYZE');
my $delete = 'DELETE FROM %s WHERE id = 5';
is(commits($delete, [qw(a b)], [qw(b a)]), '00000 40001', 'so with deletes');
run('CALL sqm_maintain()');
is(commits($delete =~ s/5/6/r, [qw(a a)], [qw(b b)]), '00000 00000', 'which conflict no more than inserts do');

# The write comes before the other's read.
my $first = open_transaction('SERIALIZABLE', 'SELECT 1');
run(q{BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM sqm_monitor_sketch('watch_a', '(,)'); } . sprintf($insert, 'b') . '; COMMIT');
run('CALL sqm_maintain()');
$first->query(q{SELECT FROM sqm_monitor_sketch('watch_b', '(,)'); } . sprintf($insert, 'a') . '; COMMIT');
is($first->query('\echo :LAST_ERROR_SQLSTATE'), '40001', 'a reader notices a row that its snapshot hides');
$first->quit;

done_testing();
