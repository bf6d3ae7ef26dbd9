# A crash or a cancel at each phase of a backfill in steps and of a reshape, and a dump amid one.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings add_readings wait_until);
use Test::More;

my $node = start_node('main', settings => [ 'sqm.step_rows = 400', 'autovacuum = off' ]);
create_readings($node);
add_readings($node, 1, 1600);

sub query
{
	my ($sql, $database) = @_;

	return $node->safe_psql($database // 'postgres', $sql);
}

# Each phase ends by writing its progress. A session stops there, before the commit, if test.stop_at matches.
query(
	q{
	CREATE TABLE truth AS TABLE readings;
	CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_sleep(3600)
		WHERE concat_ws(' ', TG_OP, CASE WHEN OLD.lacks_triggers THEN 'triggers' WHEN OLD.is_converting THEN 'history'
		                                 WHEN OLD.rows_done > 0 THEN 'later' WHEN OLD.rows_done = 0 THEN 'first' END)
		      = current_setting('test.stop_at', true);
		RETURN NULL;
	END $$;
	CREATE TRIGGER stop AFTER INSERT OR UPDATE OR DELETE ON _sqm_backfills FOR EACH ROW EXECUTE FUNCTION stop()});

my $last_id = 1600;

# Rows for sealed and unsealed windows. The commit also flushes the steps before it to disk.
sub write_more
{
	my $first_id = $last_id + 1;

	$last_id += 30;
	query(
		"WITH added AS (INSERT INTO readings SELECT * FROM oracle.readings($first_id, $last_id) RETURNING *)
		 INSERT INTO truth TABLE added");
	return;
}

sub answers_hold
{
	my ($when, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(query(q{SELECT oracle.audit('speeds', 'truth', 1)}, $database), "true of $last_id", "answers hold $when");
}

sub run_until
{
	my ($sql, $phase) = @_;
	my $session = $node->background_psql('postgres', on_error_stop => 0);

	$session->query_until(qr/started/, "SET test.stop_at = '$phase';\n\\echo started\n$sql;\n");
	wait_until($node, q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
	return $session;
}

sub crash_at
{
	my ($sql, $phase) = @_;
	my $session = run_until($sql, $phase);

	$node->stop('immediate');
	$session->{run}->kill_kill;
	$node->start;
	return;
}

my $progress = q{SELECT task, phase, rows_done > 0, pid FROM sqm_progress};
my $create = q{SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', measures => '{value}',
	dimensions => '{label}', backfill => false)};
my $maintain = q{CALL sqm_maintain('speeds')};

crash_at($create, 'UPDATE triggers');
is(query(q{SELECT count(*) FROM sqm_streams UNION ALL SELECT count(*) FROM pg_trigger WHERE tgrelid = 'late'::regclass}),
	"0\n0", 'a crash during creation leaves nothing');

query("BEGIN; $create; SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour'); COMMIT");
for my $case (
	[ 'UPDATE triggers', 'backfill|waiting for writers|f|' ],
	[ 'UPDATE first', 'backfill|reading the source|f|' ],
	[ 'UPDATE later', 'backfill|reading the source|t|' ],
	[ 'DELETE later', 'backfill|reading the source|t|' ])
{
	crash_at($maintain, $case->[0]);
	is(query($progress), $case->[1], "a backfill that crashes at $case->[0] keeps the steps before");
	write_more();
	answers_hold('then');
}
cmp_ok(query('SELECT rows_done FROM sqm_progress'), '<=', $last_id, 'no step was done twice');
query($maintain);
is(query('SELECT dirty, (SELECT count(*) FROM sqm_progress) FROM sqm_streams'), '0|0', 'maintenance finishes it');
answers_hold('after the backfill');

query(q{SELECT sqm_seal('speeds', '2024-01-01 02:30Z'); DELETE FROM readings WHERE ts < '2024-01-01 00:30Z'});
my $reshape = q{CALL sqm_reshape_stream('speeds', 4, '5 minutes', measures => '{value,id}')};
for my $case (
	[ 'INSERT', '10|{value}', '' ],
	[ 'UPDATE first', '4|{value,id}', 'reshape|reading the source|f|' ],
	[ 'UPDATE later', '4|{value,id}', 'reshape|reading the source|t|' ],
	[ 'UPDATE history', '4|{value,id}', 'reshape|converting history|t|' ])
{
	crash_at($reshape, $case->[0]);
	is(query('SELECT cell_size, measures FROM sqm_streams'), $case->[1], "a reshape that crashes at $case->[0] leaves one shape");
	is(query($progress), $case->[2], 'and its progress');
	write_more();
	answers_hold('then');
}

my $dump = $node->basedir . '/dump';
$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'a dump amid a reshape');
query('CREATE DATABASE restored');
$node->command_ok([ 'pg_restore', '-d', 'restored', $dump ], 'is restored');
answers_hold('in the restored database', 'restored');

my $session = run_until($reshape, 'DELETE history');
is(query('SELECT pg_cancel_backend(pid) FROM sqm_progress'), 't', 'sqm_progress names the session');
$session->query('SELECT');
like($session->{stderr}, qr/canceling statement/, 'which is cancelled in its last step');
answers_hold('after that');

# Every row that the purge left has the added measure.
my $ids = q{SELECT oracle.judge(sketch, ARRAY(SELECT id::float8 FROM readings WHERE ts >= '2024-01-01 00:30Z' ORDER BY 1)),
	(SELECT count(*) FROM sqm_progress) FROM sqm_sketches('speeds', during => '[2024-01-01 00:30Z,)', measure => 'id')};
query($reshape);
$session->quit;
like(query($ids), qr/^true of \d+\|0$/, 'another session can go on from there');
answers_hold('in the end');

crash_at(q{CALL sqm_reshape_stream('speeds', 20)}, 'DELETE history');
query('SELECT sqm_start_worker()');
wait_until($node, 'SELECT count(*) = 0 FROM sqm_progress');
answers_hold('once the worker has finished a reshape');

query($maintain, 'restored');
like(query($ids, 'restored'), qr/^true of \d+\|0$/, 'maintenance finishes the restored one');
answers_hold('there too', 'restored');

done_testing();
