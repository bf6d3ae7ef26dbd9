# Reads work on a hot standby, and writes once it is promoted.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds fails_like wait_until);
use Test::More;

my $primary = start_node('primary', allows_streaming => 1, settings => ['autovacuum = off']);
create_readings($primary);
add_readings($primary, 1, 200);
create_stream($primary);
$primary->backup('base');

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;
stream_holds($standby, 200, 'stored sketches');

add_readings($primary, 201, 300);
$primary->safe_psql('postgres', 'DELETE FROM readings WHERE id <= 10');
$primary->wait_for_catchup($standby);
stream_holds($standby, 290, 'pending readings and dirty keys');

my $readers = q{
	SELECT count(*) FROM park;
	SELECT sum(readings) FROM sqm_heatmap('speeds', '(,)');
	SELECT count(sketch) FROM sqm_monitor_series('park', oracle.hours(0, 6), '1 hour');
	SELECT sqm_count(sqm_cells_sketch('speeds', ARRAY(SELECT sqm_cell(geom, 10) FROM readings), '(,)'));
	SELECT pending > 0, dirty > 0 FROM sqm_streams};
is($standby->safe_psql('postgres', $readers), "3\n290\n4\n290\nt|t", 'every other reader');

my $plain = 'SELECT count(*), sqm_quantile(value, 1) = max(value) FROM readings';
like(
	$standby->safe_psql('postgres', "$plain; EXPLAIN ANALYZE $plain"),
	qr/^290\|t\n.*SqmStreamScan.*Rows from Detail: [1-9]/s,
	'plain SQL');

my $session = $standby->background_psql('postgres');
$session->query_safe(q{SELECT oracle.audit('speeds')});
$primary->safe_psql(
	'postgres', q{
	CALL sqm_maintain();
	SELECT sqm_alter_monitor('park', region => ST_MakeEnvelope(15, 15, 64, 88));
	SELECT sqm_create_monitor('south', 'speeds', ST_MakeEnvelope(0, 0, 100, 35), '1 hour')});
$primary->wait_for_catchup($standby);
is($session->query_safe(q{SELECT oracle.audit('speeds')}),
	'true of 290', 'an open session follows new definitions');
$session->quit;

# With feedback, maintenance and vacuum cancel no query, even where the vacuum truncates.
$standby->append_conf('postgresql.conf',
	"hot_standby_feedback = on\nmax_standby_streaming_delay = 1s\nwal_receiver_status_interval = 1s");
$standby->restart;
$primary->safe_psql(
	'postgres', q{
	INSERT INTO readings SELECT * FROM oracle.readings(1001, 3000, span => '10 days');
	CALL sqm_maintain()});
$primary->wait_for_catchup($standby);
$session = $standby->background_psql('postgres');
$session->query_safe(q{BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE park; SELECT FROM sqm_sketches('speeds')});
wait_until($primary, 'SELECT age(backend_xmin) = 0 FROM pg_stat_replication');
my $size = $primary->safe_psql('postgres', q{SELECT pg_relation_size('_sqm_pending')});
$primary->safe_psql('postgres', 'VACUUM _sqm_pending');
cmp_ok($primary->safe_psql('postgres', q{SELECT pg_relation_size('_sqm_pending')}), '<', $size, 'vacuum truncates');
$primary->safe_psql('postgres', 'DELETE FROM readings WHERE id > 1000; CALL sqm_maintain(); VACUUM');
$primary->wait_for_catchup($standby);
is($session->query_safe(q{SELECT oracle.audit('speeds')}), 'true of 2290', 'and a long query on the standby goes on');
$session->quit;

for my $statement (
	'CALL sqm_maintain()',
	q{SELECT sqm_rebuild('speeds')},
	q{SELECT sqm_seal('speeds', now())},
	q{SELECT sqm_create_stream('other', 10, '1 hour')},
	q{SELECT sqm_drop_monitor('park')})
{
	fails_like($standby, $statement, qr/read-only|recovery/, "refused: $statement");
}

$standby->promote;
add_readings($standby, 301, 310);
$standby->safe_psql('postgres', 'CALL sqm_maintain()');
stream_holds($standby, 300, 'a promoted standby follows its own writes');

done_testing();
