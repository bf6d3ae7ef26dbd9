# Nodes that are down, frozen or killed, and replicas that stand in for them.
use strict;
use warnings FATAL => 'all';

use IO::Socket::INET;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SqmCluster qw(start_coordinator start_edge declare_server fill_edge);
use SqmTest qw(fails_like wait_until);
use Test::More;

my $hub = start_coordinator();
my ($north, $south, $west) = my @edges =
  map { start_edge($_, allows_streaming => 1) } qw(north south west);
my $median = q{SELECT readings, error = 1, within_bound, missing_nodes
	FROM sqm_query('speeds', NULL, '(,)', '{0.5}')};
my $whole = '3000|f|t|{}';
my $visitors = q{FROM pg_stat_activity WHERE application_name = 'sqm'};
my @frozen;

declare_server($hub, $_, 'hub') for @edges;
fill_edge($hub, 1000 * $_ + 1, 1000 * $_ + 1000, $edges[$_]) for 0 .. $#edges;
$hub->safe_psql(
	'postgres', q{
	SET ROLE hub;
	SELECT sqm_add_node('speeds', server) FROM unnest('{north,south,west}'::name[]) server;
	SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
	SELECT sqm_create_alert('fast', 'park', 0.5, above => 100);
});

# One session throughout, so that its connections outlive each failure.
my $session = $hub->background_psql('postgres', on_error_stop => 0);
$session->query_safe(q{SET ROLE hub; SET sqm.node_timeout = '2 min'});
my $session_pid = $session->query_safe('SELECT pg_backend_pid()');

# The output, then any messages.
sub ask
{
	my $output = $session->query(shift);
	my $messages = $session->{stderr};

	$session->{stderr} = '';
	return $output . $messages;
}

# The same, for a node that is expected to hang.
sub ask_briefly
{
	my ($sql) = @_;

	return ask("BEGIN; SET LOCAL sqm.node_timeout = '1 s'; $sql; COMMIT");
}

# Start the query, and return once it waits on each of these nodes. The result releases them.
sub hang_on
{
	my @nodes = @_;
	my @lockers = map { $_->background_psql('postgres') } @nodes;

	$_->query_safe('BEGIN; LOCK _sqm_streams') for @lockers;
	$session->query_until(qr/sent/, "\\echo sent\n$median;\n");
	wait_until($_, "SELECT count(*) = 1 $visitors AND wait_event_type = 'Lock'") for @nodes;
	return @lockers;
}

# Stop a node's postmaster, and its backends that serve the coordinator.
sub freeze
{
	my ($node) = @_;
	my ($postmaster) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;

	push @frozen, $postmaster, split /\n/, $node->safe_psql('postgres', "SELECT pid $visitors");
	kill 'STOP', @frozen;
	return;
}

sub thaw
{
	kill 'CONT', splice @frozen;
	return;
}

END { thaw(); }

# Have a node run a statement, which sees the arguments of _sqm_node_steps, before it answers.
sub before_each_answer
{
	my ($node, $statement) = @_;

	$node->safe_psql(
		'postgres', q{
		SELECT 'ALTER FUNCTION _sqm_node_steps RENAME TO prompt_answer'
		WHERE to_regproc('prompt_answer') IS NULL \gexec
		SELECT format($f$CREATE OR REPLACE FUNCTION "Edge tools"._sqm_node_steps(%s) RETURNS record
				LANGUAGE sql AS $$ %s; SELECT * FROM "Edge tools".prompt_answer(%s) $$$f$,
			pg_get_function_arguments(oid), :'statement', array_to_string(proargnames[:pronargs], ', '))
		FROM pg_proc WHERE proname = 'prompt_answer' \gexec
	}, extra_params => [ '-v', "statement=$statement" ]);
	return;
}

is(ask($median), $whole, 'all nodes answer');
wait_until($north, "SELECT count(*) = 1 $visitors");
my $visitor = $north->safe_psql('postgres', "SELECT pid $visitors");
ask($median);
is($north->safe_psql('postgres', "SELECT pid $visitors"), $visitor, 'connections are kept');
is(ask('SELECT count(*) FROM sqm_nodes WHERE load BETWEEN 0 AND 1 AND speed > 0'),
	3, 'load and speed are observed');

$_->quit for hang_on(@edges);
is(ask(''), $whole, 'all nodes are asked at once');

my @lockers = hang_on(@edges);
$hub->safe_psql('postgres', "SELECT pg_cancel_backend($session_pid)");
like(ask(''), qr/canceling statement/, 'a query that waits can be cancelled');
wait_until($_, "SELECT count(*) = 0 $visitors") for @edges;
pass('which leaves no connection and no work on the nodes');
$_->quit for @lockers;
is(ask($median), $whole, 'and the next query is whole');

$south->restart;
is(ask($median), $whole, 'a restart between queries goes unnoticed');

# Down.
$south->stop;
like(ask($median), qr/ERROR:  node "south" of stream "speeds" failed: .*refused/,
	'a node that is down is an error that names it');
like(ask('TABLE park'), qr/ERROR:  node "south"/, 'in a monitor too');
like(ask(q{CALL sqm_maintain(); SELECT state FROM sqm_alerts}), qr/^uncertain/, 'its alert is in doubt');
ask('SET sqm.on_missing_node = partial');
like(ask($median), qr/^\Q2000|t|f|{south}\E.*WARNING:  node "south"/s, 'a partial answer says so');
like(ask(q{SELECT sqm_error(sqm_region_sketch('speeds', NULL, '(,)'), 0.5)}), qr/^1\D/, 'so does a sketch');
like(ask(q{SELECT min(error) FROM sqm_heatmap('speeds', '(,)')}), qr/^1\D/, 'and a heat map');
like(ask('SELECT DISTINCT value, low, high, error, within_bound, missing_nodes FROM park'),
	qr/^\|[^|]*\|[^|]*\|\Q1|f|{south}/, 'and a monitor with no readings');

# Each attempt on a node that fails gives one warning.
my $series = q{SELECT count(*) FILTER (WHERE sqm_error(sketch) = 1)
	FROM sqm_monitor_series('park', oracle.hours(0, 4), '30 minutes')};
my $one_attempt = qr/psql:\S+ WARNING:  node "south"(?!.*WARNING)/s;
like(ask($series), qr/^8$one_attempt/, 'a series tries it once, and all its steps say so');
ask(q{SELECT sqm_create_monitor('all', 'speeds', NULL, '1 hour'),
	sqm_create_alert('slow', 'all', 0.5, below => 1)});
like(ask(q{CALL sqm_maintain(); SELECT count(*) FROM sqm_alerts WHERE state = 'uncertain'}),
	qr/^2$one_attempt/, 'and so do the alerts of two monitors');
$south->start;
is(ask($series), 0, 'the next series asks it again');

$south->safe_psql('postgres',
	q{CREATE FUNCTION conflict() RETURNS void LANGUAGE plpgsql AS 'BEGIN RAISE serialization_failure; END'});
before_each_answer($south, q{SELECT public.conflict() WHERE '2024-01-01 00:30Z' = ANY (steps)});
like(ask($series), qr/^8$one_attempt/, 'an error that it raises costs the whole series');
ask('RESET sqm.on_missing_node');
is(ask($median), $whole, 'a node that returns is used again');

# Frozen, first with a connection open and then without.
freeze($_) for $north, $west;
like(ask_briefly($median), qr/node "north" .* no answer within 1 s.*"west" failed too/s,
	"frozen nodes time out $_")
  for 'while asked', 'while connecting';
like(ask_briefly("SET LOCAL sqm.on_missing_node = partial; $median"),
	qr/^\Q1000|t|f|{north,west}/, 'or are listed');
thaw();
is(ask($median), $whole, 'thawed nodes are used again');

# The first of a node's hosts takes connections and never answers.
my $silent = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 16) or die "cannot listen: $!";
my ($silent_port, $north_port) = ($silent->sockport, $north->port);
for my $case (
	[ "'127.0.0.1,127.0.0.1'", "'$silent_port,$north_port', ADD connect_timeout '1'", '1 h' ],
	[ "'127.0.0.1,127.0.0.1,127.0.0.1'", "'$silent_port,$silent_port,$north_port', DROP connect_timeout", '6 s' ])
{
	my ($hosts, $ports, $timeout) = @$case;

	$hub->safe_psql('postgres', "ALTER SERVER north OPTIONS (SET host $hosts, SET port $ports)");
	is(ask("BEGIN; SET LOCAL sqm.node_timeout = '$timeout'; $median; COMMIT"),
		$whole, "a host that hangs gives way to the next, with a timeout of $timeout");
}
$hub->safe_psql('postgres', "ALTER SERVER north OPTIONS (SET port '$silent_port')");
like(ask_briefly($median), qr/node "north" .* no answer within 1 s/, 'hosts that all hang share one timeout');
$hub->safe_psql('postgres', "ALTER SERVER north OPTIONS (SET host '127.0.0.1', SET port '$north_port')");
$silent->close;

# Killed in the middle of a query.
@lockers = hang_on($west);
$west->stop('immediate');
like(ask(''), qr/ERROR:  node "west"/, 'a node that is killed mid-query is an error');
$_->quit for @lockers;
$west->start;
is(ask($median), $whole, 'and comes back');

# A hot standby as a replica.
$north->backup('backup');
my $spare = PostgreSQL::Test::Cluster->new('spare');
$spare->init_from_backup($north, 'backup', has_streaming => 1);
$spare->append_conf('postgresql.conf', "listen_addresses = '127.0.0.1'");
$spare->start;
declare_server($hub, $spare, 'hub');
is(ask(q{SELECT sqm_add_node('speeds', 'spare', shard => 'north')}), '', 'a standby has its mirrors');
is(ask($median), $whole, 'a shard is counted once');

# Ask in a new session, which knows nothing of the replicas and starts with "north".
sub ask_anew
{
	my ($sql) = @_;

	return $hub->safe_psql('postgres', "SET ROLE hub; SET sqm.node_timeout = '3 s'; $sql");
}

my $failed = 'SELECT server, last_error FROM sqm_nodes WHERE last_error IS NOT NULL';
freeze($north);
is(ask_anew("$median; $failed"), "$whole\nnorth|no answer within 3 s", 'a frozen replica is passed over');
is(ask_anew("$median; SET sqm.node_timeout = '1 h'; SET statement_timeout = '1 min'; $median"),
	"$whole\n$whole", 'and is not the first choice next time');
thaw();

my $states = 'CALL sqm_maintain(); SELECT DISTINCT state FROM sqm_alerts';
$hub->safe_psql('postgres', 'ALTER SERVER north RENAME TO pole');
is(ask_anew($states), 'no_data', 'alerts pass over a replica that has lost its server');
$hub->safe_psql('postgres', 'ALTER SERVER spare RENAME TO other');
like(ask($states), qr/^uncertain.*WARNING:  node "north" [^\n]* does not exist(?!.*WARNING:  node)/s,
	'and warn once of a shard that has lost all');
$hub->safe_psql('postgres', 'ALTER SERVER pole RENAME TO north; ALTER SERVER other RENAME TO spare');

# A slow replica is asked once, and then its faster twin. Only a primary is slowed.
$north->safe_psql('postgres', 'CREATE SEQUENCE slow_calls; GRANT ALL ON slow_calls TO collector');
before_each_answer($north, q{SELECT pg_sleep(1), nextval('public.slow_calls') WHERE NOT pg_is_in_recovery()});
$north->wait_for_catchup($spare);
ask_anew("SET sqm.node_timeout = '1 min'; " . "$median;" x 5);
is($north->safe_psql('postgres', "SELECT nextval('slow_calls') - 1"), 1, 'a slow replica loses to a fast one');

$north->stop;
is(ask_anew(q{SELECT oracle.audit('speeds', 'truth')}), 'true of 3000', 'the standby answers for a primary that is down');
$spare->stop;
like(ask($median), qr/(?=.*"north")(?=.*"spare").*failed too/s, 'with both down, the error names both');
like(ask("SET sqm.on_missing_node = partial; $median"), qr/^\Q2000|t|f|{north}/, 'and the shard is missing');
$session->quit;

# Retention on one shard makes the coordinator ask the others again.
$_->start for $north, $spare;
$north->safe_psql('postgres', 'CREATE SEQUENCE hung_calls; GRANT ALL ON hung_calls TO collector');
before_each_answer($north, q{SELECT nextval('public.hung_calls'), pg_sleep(3600) WHERE NOT pg_is_in_recovery()});
$west->safe_psql('postgres',
	q{SELECT sqm_alter_stream('speeds', retention => oracle.age_of(2)); CALL sqm_maintain()});
is( ask_anew(q{
	SELECT period = oracle.hours(2, 4), readings = (SELECT count(*) FROM truth WHERE ts <@ period)
	FROM sqm_query('speeds', NULL, oracle.hours(0, 4), '{0.5}')}),
	't|t',
	'a replica answers for a period that shrinks');
is($north->safe_psql('postgres', "SELECT nextval('hung_calls') - 1"), 1, 'and its hung twin is waited for once');

done_testing();
