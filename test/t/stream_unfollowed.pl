# Rows that leave a source with no trigger firing, and snapshots that stay too long.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds wait_until);
use Test::More;

my $node = start_node('main');

create_readings($node);
add_readings($node, 1, 1000);
create_stream($node);

my $problems = 'SELECT string_agg(problem, $$,$$) FROM sqm_health';
my $judge = q{
	SELECT oracle.judge(sqm_region_sketch('speeds', NULL, during), oracle.exact('readings', NULL, during)),
	       oracle.judge(sqm_monitor_sketch('park', during), oracle.exact('readings', oracle.park(), during)) ~ '^true'
	FROM oracle.hours(-0.05, 4.05) during};
my $early = $node->safe_psql('postgres', 'SELECT count(*) FROM early');

# A reader holds up the second half of the detach, which is then cancelled.
my $reader = $node->background_psql('postgres');
my $detacher = $node->background_psql('postgres', on_error_stop => 0);
$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM readings');
$detacher->query_until(qr/sent/, "\\echo sent\nALTER TABLE readings DETACH PARTITION late CONCURRENTLY;\n");
wait_until($node, 'SELECT bool_or(inhdetachpending) FROM pg_inherits');
$node->safe_psql('postgres', q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^ALTER.*DETACH'});
$detacher->quit;
is($reader->query_safe($judge), 'true of 1000|t', 'an older snapshot still sees the partition');
$reader->quit;
is($node->safe_psql('postgres', $judge), "true of $early|t", 'an unfinished detach hides its rows');
is($node->safe_psql('postgres', "CALL sqm_maintain(); $judge"), "true of $early|t", 'also after maintenance');
is($node->safe_psql('postgres', $problems), 'detach_unfinished', 'it is reported');
$node->safe_psql('postgres', $node->safe_psql('postgres', 'SELECT remedy FROM sqm_health'));
stream_holds($node, $early, 'finished');
is($node->safe_psql('postgres', $problems), '', 'and healthy');

# A crash empties an unlogged table.
$node->safe_psql('postgres', 'ALTER TABLE late SET UNLOGGED');
$node->psql(
	'postgres', q{
	ALTER TABLE readings ATTACH PARTITION late FOR VALUES FROM ('2024-01-01 02:00Z') TO (MAXVALUE);
	CALL sqm_maintain()}, on_error_die => 1, stderr => \my $warning);
$node->restart;
is($node->safe_psql('postgres', "$judge; TABLE sqm_health"), 'true of 1000|t', 'a clean restart changes nothing');
$node->stop('immediate');
$node->start;
is($node->safe_psql('postgres', $judge), "true of $early|t", 'after a crash its readings are gone too');
$node->safe_psql('postgres', 'CALL sqm_maintain()');
stream_holds($node, $early, 'also from the sketches');
is($node->safe_psql('postgres', $problems), '', 'and it is followed again');

my $idler = $node->background_psql('postgres');
my $pid = $idler->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_backend_pid()');
$node->safe_psql('postgres',
	'DO $$ BEGIN FOR i IN 1..50000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$');
is( $node->safe_psql('postgres', 'SELECT problem, remedy FROM sqm_health'),
	"old_snapshot|SELECT pg_terminate_backend($pid)",
	'a snapshot that holds back vacuum');
$idler->quit;

done_testing();
