# A coordinator over three edge servers: answers, mirrors of monitors, rights and bad input.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmCluster qw(start_coordinator start_edge declare_server fill_edge $PASSWORD);
use SqmTest qw(fails_like wait_until);
use Test::More;

my $hub = start_coordinator();
my ($north, $south, $west) = my @edges = map { start_edge($_) } qw(north south west);
my $everything = q{SELECT sqm_count(sqm_region_sketch('speeds', NULL, '(,)'))};

sub as_hub
{
	return $hub->safe_psql('postgres', 'SET ROLE hub; ' . shift);
}

sub hub_fails_like
{
	my ($sql, $pattern, $test_name) = @_;

	return fails_like($hub, "SET ROLE hub; $sql", $pattern, $test_name);
}

sub answers_hold
{
	my ($count, $test_name) = @_;

	return is(as_hub(q{SELECT oracle.audit('speeds', 'truth')}), "true of $count", $test_name);
}

sub mirrors
{
	return join ' ', map { $_->safe_psql('postgres', 'SELECT count(*) FROM sqm_monitors') } @edges;
}

declare_server($hub, $_, 'hub') for @edges;
fill_edge($hub, 1, 3000, $north);
fill_edge($hub, 3001, 5000, $south);
fill_edge($hub, 5001, 6000, $west);
$north->safe_psql('postgres', 'CALL sqm_maintain()');

as_hub(q{
	SELECT sqm_add_node('speeds', 'north'), sqm_add_node('speeds', 'south');
	SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
	SELECT sqm_create_monitor('buses', 'speeds', oracle.park(), '1 hour', label => 'bus');
});
is(mirrors(), '2 2 0', 'monitors are mirrored on the nodes');
as_hub(q{SELECT sqm_add_node('speeds', 'west')});
is(mirrors(), '2 2 2', 'and on a node that is added later');
answers_hold(6000, 'queries and monitors are true of the union');

is( as_hub(q{
	SELECT count(*), count(oracle.answer_fault(exact, phi, value, low, high, error)),
	       bool_and(within_bound AND missing_nodes = '{}')
	FROM sqm_query('speeds', oracle.park(), oracle.hours(0.4, 3.3)),
	     oracle.exact('truth', oracle.park(), oracle.hours(0.4, 3.3)) exact}),
	'3|0|t',
	'sqm_query');
is( as_hub(q{
	SELECT oracle.judge(sqm_cells_sketch('speeds', array_agg(DISTINCT sqm_cell(geom, 10)), '(,)'),
	                    array_agg(value ORDER BY value)) = 'true of ' || count(*),
	       sqm_count(sqm_cells_sketch('speeds', '{}', '(,)')) > 0 IS TRUE
	FROM truth WHERE ST_X(geom) < 30}),
	't|f',
	'sqm_cells_sketch');
is( as_hub(q{
	SELECT count(*), bool_and(coalesce(readings = cardinality(exact) AND
	           oracle.answer_fault(exact, 0.5, value, '-Infinity', 'Infinity', error) IS NULL, false))
	FROM sqm_heatmap('speeds', '(,)')
	FULL JOIN (SELECT sqm_cell(geom, 10) AS cell, array_agg(value ORDER BY value) AS exact
	           FROM truth GROUP BY 1) cells USING (cell)}),
	'100|t',
	'sqm_heatmap');

my $locker = $north->background_psql('postgres');
$locker->query_safe('BEGIN; LOCK readings');
is( as_hub(q{SELECT oracle.judge(sqm_monitor_sketch('park', '(,)'), oracle.exact('truth', oracle.park(), '(,)'))
	             LIKE 'true of %'}),
	't',
	'a monitor reads no source row on a node');
is( as_hub(q{SELECT oracle.judge(sqm_region_sketch('speeds', oracle.park(), '(,)'),
	                             oracle.exact('truth', oracle.park(), '(,)')) LIKE 'true of %'}),
	't',
	'nor does a query, where there is detail');
$locker->quit;

# Writes on the nodes and on the coordinator itself.
$_->safe_psql('postgres', 'DELETE FROM readings WHERE id % 10 = 0') for @edges;
as_hub(q{
	DELETE FROM truth WHERE id % 10 = 0;
	INSERT INTO truth VALUES (0, '2024-01-01 01:05Z', 'POINT(15 15)', 1000);
	SELECT sqm_ingest('speeds', '{2024-01-01 01:05Z}', '{15}', '{15}', '{1000}');
});
answers_hold(5401, q{answers follow writes, and include the coordinator's own readings});

# Mirrors follow their monitors.
as_hub(q{SELECT sqm_alter_monitor('park', region => ST_MakeEnvelope(3, 3, 57, 57))});
is($west->safe_psql('postgres', 'SELECT ST_AsText(region) FROM sqm_monitors WHERE label IS NULL'),
	'POLYGON((3 3,3 57,57 57,57 3,3 3))', 'a new region replaces the mirror');
as_hub(q{SELECT sqm_drop_monitor('buses')});
is(mirrors(), '1 1 1', 'a dropped monitor takes its mirrors with it');
as_hub(q{BEGIN; SELECT sqm_drop_monitor('park'); ROLLBACK});
answers_hold(5401, 'a monitor is true without mirrors too');
as_hub('CALL sqm_maintain()');
is(mirrors(), '1 1 1', 'maintenance restores them');

$west->safe_psql('postgres', 'ALTER ROLE collector SET default_transaction_read_only = on');
as_hub(q{SELECT sqm_create_monitor('all', 'speeds', NULL, '1 hour')});
like(as_hub(q{SELECT server, mirror_error FROM sqm_nodes WHERE mirror_error IS NOT NULL}),
	qr/^west\|.*read-only transaction$/, 'a read-only node gets no mirror, and says so');
answers_hold(5401, 'but answers');
$west->safe_psql('postgres', 'ALTER ROLE collector RESET ALL');

# The worker mirrors, and evaluates alerts over the nodes with the owner's mappings.
as_hub(q{SELECT sqm_create_alert('fast', 'all', 0.5, above => 100), sqm_start_worker()});
$south->safe_psql('postgres', q{INSERT INTO readings VALUES (0, now(), 'POINT(1 1)', 120)});
wait_until($hub, q{SELECT state = 'firing' FROM sqm_alerts});
wait_until($hub, 'SELECT count(mirror_error) = 0 FROM sqm_nodes');
is(mirrors(), '2 2 2', 'the worker catches up with a node, and fires an alert on its readings');
as_hub('SELECT sqm_stop_worker()');

# Rights.
$hub->safe_psql('postgres',
	'CREATE ROLE dashboard; GRANT SELECT ON "all" TO dashboard; CREATE ROLE analyst IN ROLE hub');
is($hub->safe_psql('postgres', 'SET ROLE dashboard; SELECT DISTINCT value, readings FROM "all"'),
	'120|1', q{a monitor's view needs no mapping});
is($hub->safe_psql('postgres', 'SET ROLE dashboard; SELECT count(*) FROM sqm_nodes'),
	0, 'and shows nothing of the nodes');
my $as_analyst = "SET sqm.on_missing_node = partial; SET ROLE analyst; $everything";
fails_like($hub, $as_analyst, qr/user mapping not found for .*"analyst"/,
	'a role with no mapping is refused');
$hub->safe_psql('postgres', "CREATE USER MAPPING FOR analyst SERVER $_ OPTIONS (user 'trusted')")
  for qw(north south west);
$_->safe_psql('postgres', 'CREATE ROLE trusted LOGIN IN ROLE collector') for @edges;
fails_like($hub, $as_analyst, qr/password is required.*must have a password/s,
	'so is a non-superuser with no password');
$hub->safe_psql('postgres', "ALTER USER MAPPING FOR analyst SERVER $_ OPTIONS (password 'unused')")
  for qw(north south west);
fails_like($hub, $as_analyst, qr/password is required.*does not ask/s, 'or with one that is not used');
$hub->safe_psql('postgres',
	"ALTER USER MAPPING FOR analyst SERVER $_ OPTIONS (password_required 'false')")
  for qw(north south west);
is($hub->safe_psql('postgres', $as_analyst), 5402, 'unless a superuser waives that');

# An alert is not refused, since its last state would stand.
sub alert_after
{
	return $hub->safe_psql('postgres',
		shift . q{; CALL sqm_maintain(); SELECT state FROM sqm_alerts WHERE name = 'calm'});
}

as_hub(q{SELECT sqm_create_alert('calm', 'all', 0.5, above => 1000)});
$hub->safe_psql('postgres', 'CREATE ROLE heir');
is(alert_after(''), 'ok', 'an alert over all nodes');
my $mapping = 'USER MAPPING FOR hub SERVER north';
for my $case (
	[ 'a dropped mapping', "DROP $mapping", "CREATE $mapping OPTIONS (user 'collector', password '$PASSWORD')" ],
	[ 'a renamed server', 'ALTER SERVER north RENAME TO pole', 'ALTER SERVER pole RENAME TO north' ],
	[ 'an owner with no mapping', 'REASSIGN OWNED BY hub TO heir', 'REASSIGN OWNED BY heir TO hub' ],
	[ 'no password', "ALTER $mapping OPTIONS (DROP password)", "ALTER $mapping OPTIONS (password '$PASSWORD')" ],
	[ 'an unused password', map { "ALTER $mapping OPTIONS (SET user '$_')" } qw(trusted collector) ])
{
	my ($fault, $break, $repair) = @$case;

	is(alert_after($break), 'uncertain', "is in doubt with $fault");
	fails_like($hub, 'SET sqm.on_missing_node = partial; TABLE "all"',
		qr/ERROR:  (user mapping not found|server "north" does not exist|a password is required)/,
		'while its monitor is refused');
	is(alert_after($repair), 'ok', 'until that is repaired');
}

$north->safe_psql('postgres', 'REVOKE collector FROM trusted');
fails_like($hub, "SET ROLE analyst; $everything", qr/node "north" .* permission denied/,
	q{the node checks the mapped role's rights});

my (undef, $output, $messages) = $hub->psql(
	'postgres', qq{
	SET ROLE hub;
	$everything;
	BEGIN;
	ALTER USER MAPPING FOR hub SERVER north OPTIONS (SET password 'wrong $PASSWORD');
	$everything;
	ROLLBACK;
	TABLE sqm_nodes;
}, on_error_stop => 0);
like($messages, qr/node "north" .* password authentication failed/,
	'a changed mapping takes effect in a session that is connected');
unlike("$output $messages", qr/$PASSWORD|collector/, 'no message or view shows credentials');

# Bad input.
hub_fails_like(q{SELECT sqm_add_node('speeds', 'north')}, qr/already a node/, 'a node twice');
hub_fails_like(q{SELECT sqm_add_node('speeds', 'east')}, qr/server "east" does not exist/, 'no server');
hub_fails_like(q{SELECT sqm_add_node('speeds', NULL)}, qr/server must not be null/i, 'a NULL server');
hub_fails_like(q{SELECT sqm_remove_node('speeds', 'east')}, qr/not a node/, 'removing a stranger');
fails_like($hub, "SET ROLE dashboard; SELECT sqm_${_}_node('speeds', 'north')",
	qr/must be owner/, "only the owner may $_")
  for qw(add remove);

declare_server($hub, $north, 'hub', 'again');
$north->safe_psql(
	'postgres', q{
	SET ROLE collector;
	SELECT sqm_create_stream('cell_size', 20, '10 minutes', srid => 0),
	       sqm_create_stream('unit_window', 10, '5 minutes', srid => 0),
	       sqm_create_stream('srid', 10, '10 minutes', srid => 3857),
	       sqm_create_stream('unlabelled', 10, '10 minutes', 'readings', srid => 0);
});
hub_fails_like("SELECT sqm_add_node('speeds', 'again', '$_')",
	qr/node "again" .* $_ of stream "$_" must be the coordinator's/, "another $_ is refused")
  for qw(cell_size unit_window srid);
hub_fails_like(q{SELECT sqm_add_node('speeds', 'again', 'tides')},
	qr/stream "tides" does not exist/, 'so is an unknown stream');
hub_fails_like("BEGIN; SELECT sqm_add_node('speeds', 'again'); $everything",
	qr/same readings through two shards/, 'readings are never counted twice');
as_hub(q{SELECT sqm_create_stream('unlabelled', 10, '10 minutes', srid => 0), sqm_add_node('unlabelled', 'again')});
hub_fails_like(q{SELECT sqm_query('unlabelled', NULL, '(,)', label => 'bus')},
	qr/node "again" .* has no label_column/, 'a node that cannot tell labels apart is not taken as empty');

# Alerts are evaluated in the order of their monitors' random ids. The one that fails must be first.
while (1)
{
	as_hub(q{
		SELECT sqm_create_monitor('labelled', 'unlabelled', NULL, '1 hour', label => 'bus');
		SELECT sqm_create_monitor('plain', 'unlabelled', NULL, '1 hour');
	});
	last if $hub->safe_psql('postgres',
		q{SELECT name FROM _sqm_monitors WHERE name IN ('labelled', 'plain') ORDER BY id LIMIT 1}) eq 'labelled';
	as_hub(q{SELECT sqm_drop_monitor('labelled'), sqm_drop_monitor('plain')});
}
$north->safe_psql('postgres', q{INSERT INTO readings VALUES (0, now(), 'POINT(1 1)', 120)});
as_hub(q{
	SELECT sqm_create_alert(name, name, 0.5, above => 100) FROM unnest('{labelled,plain}'::text[]) name;
	CALL sqm_maintain('unlabelled');
});
is(as_hub(q{SELECT name, state FROM sqm_alerts WHERE name IN ('labelled', 'plain') ORDER BY name}),
	"labelled|uncertain\nplain|firing", 'and is still asked about other monitors');
$north->safe_psql('postgres', 'DELETE FROM readings WHERE id = 0');
as_hub(q{SELECT sqm_drop_stream('unlabelled', cascade => true)});
$hub->safe_psql('postgres', 'REVOKE USAGE ON FOREIGN SERVER again FROM hub');
hub_fails_like(q{SELECT sqm_add_node('speeds', 'again')},
	qr/permission denied for foreign server/, 'adding needs USAGE');
is(as_hub('SELECT count(*) FROM sqm_nodes'), 3, 'refusals leave no node');

# A node with a node of its own: hub -> south -> west.
as_hub(q{SELECT sqm_remove_node('speeds', 'west')});
is(mirrors(), '2 2 0', 'a removed node loses its mirrors');
is(as_hub($everything), 4502, 'and is no longer counted');
$_->safe_psql('postgres', 'CREATE EXTENSION postgres_fdw') for $south, $west;
declare_server($south, $west, 'collector');
$south->safe_psql('postgres',
	q{SET ROLE collector; DELETE FROM readings WHERE id = 0; SELECT sqm_add_node('speeds', 'west')});
is(mirrors(), '2 2 2', 'mirrors reach the nodes of a node');
answers_hold(5401, 'and so do questions');

declare_server($west, $_, 'collector') for $south, $west;
fails_like($west, "SET ROLE collector; SELECT sqm_add_node('speeds', '$_')",
	qr/form a cycle/, "a cycle through $_ is refused")
  for qw(south west);

# Retention on one node narrows the period on all.
$west->safe_psql('postgres',
	q{SELECT sqm_alter_stream('speeds', retention => oracle.age_of(2)); CALL sqm_maintain()});
is( as_hub(q{
	SELECT period = oracle.hours(2, 4), readings = (SELECT count(*) FROM truth WHERE ts <@ period),
	       readings = (SELECT sum(readings) FROM sqm_heatmap('speeds', '(,)'))
	FROM sqm_query('speeds', NULL, oracle.hours(0, 4), '{0.5}')}),
	't|t|t',
	'an answer covers the period that every node still has');

# The output, then any messages.
sub heard_by_hub
{
	my (undef, @heard) = $hub->psql('postgres', 'SET ROLE hub; SET datestyle = ISO; ' . shift);

	return join "\n", grep { $_ ne '' } @heard;
}

my $series = q{
	SELECT lower(period)::time, upper(period)::time,
	       sqm_count(sketch) = (SELECT count(*) FROM truth WHERE ts <@ period)
	FROM sqm_monitor_series('all', oracle.hours(%s, 4), '1 hour')};
my $narrowed = qr/psql:\S+ WARNING:  node "south" of stream "speeds" keeps nothing before (?!.*WARNING)/s;
is(heard_by_hub(sprintf $series, 1.5), "02:00:00|02:30:00|t\n02:30:00|03:30:00|t\n03:30:00|04:00:00|t",
	'so does a step of a series');
like(heard_by_hub(sprintf $series, 0), qr/^00:00:00\|01:00:00\|\n01:00:00\|02:00:00\|\n(.*\|t\n){2}$narrowed/,
	'steps of which nothing is left give one warning');
for my $call (
	q{sqm_region_sketch('speeds', NULL, %s)}, q{sqm_cells_sketch('speeds', '{0}', %s)},
	q{sqm_monitor_sketch('all', %s)}, q{sqm_heatmap('speeds', %s)})
{
	my ($name) = $call =~ /^(\w+)/;

	like(heard_by_hub(sprintf "SELECT FROM $call", 'oracle.hours(0, 4)'), qr/${narrowed}2024-01-01 02:00:00/,
		"$name has no period, and warns");
	unlike(heard_by_hub(sprintf "SELECT FROM $call", 'oracle.hours(2, 4)'), qr/WARNING|ERROR/,
		'but not of a period that is whole');
}

# Only a mirror that is older than the seal has these windows' borders.
$north->safe_psql('postgres', q{SELECT sqm_seal('speeds', '2024-01-01 04:00Z')});

# Dumps keep nodes.
my $dump = $hub->basedir . '/dump';
$hub->safe_psql('postgres', 'CREATE DATABASE restored');
command_ok([ 'pg_dump', '-Fc', '-f', $dump, $hub->connstr('postgres') ], 'pg_dump');
command_ok([ 'pg_restore', '--exit-on-error', '-j', 2, '-d', $hub->connstr('restored'), $dump ],
	'pg_restore');
is($hub->safe_psql('restored', "SET ROLE hub; $everything"), as_hub($everything),
	'a restored coordinator asks its nodes');

sub mirror_names
{
	return join "\n", map { $_->safe_psql('postgres', 'SELECT name FROM sqm_monitors ORDER BY 1') } @edges;
}

my $originals = mirror_names();
$hub->safe_psql('restored', q{SET ROLE hub; SELECT sqm_drop_monitor('all'); CALL sqm_maintain()});
is(mirrors(), '3 3 2', q{it has mirrors of its own, beside the original's});
is( $hub->safe_psql('restored', q{
	SET ROLE hub;
	SELECT sqm_count(sketch) = cardinality(exact), oracle.fault(sketch, exact, 0.01)
	FROM sqm_monitor_sketch('park', oracle.hours(2, 4)) sketch,
	     oracle.exact('truth', ST_MakeEnvelope(3, 3, 57, 57), oracle.hours(2, 4)) exact}),
	't|',
	'which still give it the exact borders of sealed windows');
$hub->safe_psql('restored', q{SET ROLE hub; SELECT sqm_drop_stream('speeds', cascade => true)});
is(mirror_names(), $originals, 'and it drops only its own');

$west->stop;
is( as_hub(q{SET sqm.on_missing_node = partial;
	SELECT missing_nodes, error FROM sqm_query('speeds', NULL, '(,)', '{0.5}')}),
	'{west}|1',
	'a missing node of a node is named');
(undef, undef, $messages) = $hub->psql('postgres',
	q{SET ROLE hub; SET sqm.on_missing_node = partial;
	  SELECT FROM sqm_heatmap('speeds', '(,)', region => 'POINT(5000 5000)')});
like($messages, qr/WARNING:  node "south" .* its own shards: west/, 'even when a heat map has no row to say so');

$hub->safe_psql('postgres', 'DROP SERVER north CASCADE');
hub_fails_like($everything, qr/server "north" does not exist/, 'a dropped server is an error');
as_hub(q{SELECT sqm_remove_node('speeds', 'north'); SELECT sqm_drop_stream('speeds', cascade => true)});
is($south->safe_psql('postgres', 'SELECT count(*) FROM sqm_monitors'),
	0, 'a dropped stream takes its mirrors with it');

done_testing();
