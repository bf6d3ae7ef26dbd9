# Simulations through crashes, restarts and dumps, and short of worker slots.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmTest qw(start_node fails_like wait_until);
use Test::More;

my $node = start_node(
	'main',
	settings => [
		'max_worker_processes = 2',
		'max_logical_replication_workers = 0',
		'max_parallel_workers = 0'
	]);

sub sql
{
	my ($statement, $database) = @_;

	return $node->safe_psql($database // 'postgres', $statement);
}

# Test that the windows' rows, the sketches and the recorded readings are of the same whole windows.
sub windows_are_whole
{
	my ($test_name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(
		sql(q{
		SELECT count(*) = max(number), sum(readings) = (SELECT count(*) FROM recorded),
			sum(readings) = sqm_count(sqm_region_sketch('city', NULL, '(,)')),
			sqm_count(sqm_monitor_sketch('park', '(,)')) =
				(SELECT count(*) FROM recorded, sqm_monitors WHERE ST_Intersects(region, geom))
		FROM sqm_sim_windows WHERE name = 'city'}, $database), 't|t|t|t', $test_name);
}

# Resume, and return once the worker has recorded part of a window and waits at the gate.
sub run_into_gate
{
	sql(q{UPDATE gate SET closed = true; SELECT sqm_sim_resume('city')});
	wait_until($node,
		q{SELECT wait_event = 'PgSleep' FROM pg_stat_activity WHERE backend_type = 'sqm simulator'});
	return;
}

my $state = q{SELECT state, windows_done FROM sqm_simulations WHERE name = 'city'};
my $step = q{UPDATE gate SET closed = false; SELECT sqm_sim_resume('city', 2); SELECT sqm_sim_wait('city')};

sql(q{
	CREATE TABLE recorded (ts timestamptz, geom geometry, value float8);
	CREATE TABLE gate AS SELECT false AS closed;
	CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_sleep(600) FROM public.gate WHERE closed;
		RETURN NULL;
	END $$;
	CREATE TRIGGER gate AFTER INSERT ON recorded EXECUTE FUNCTION pass_gate();
	SELECT sqm_sim_start('city', readings_per_window => 3000, record_to => 'recorded',
		paused => true, options => '{"flat_out": true}');
	SELECT sqm_create_monitor('park', 'city', ST_Buffer('POINT(2000 2000)', 1500), '10 s');
});
sql($step);

run_into_gate();
sql(q{SELECT sqm_sim_stop('city')});
is(sql($state), 'stopped|2', 'stopping ends the window in progress');
windows_are_whole('and leaves nothing of it');

sql(q{UPDATE gate SET closed = false});
for my $undo ('ROLLBACK', 'ROLLBACK TO before; COMMIT')
{
	sql(qq{BEGIN; SAVEPOINT before; SELECT sqm_sim_resume('city', 2); $undo});
	wait_until($node, q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'sqm simulator'});
	is(sql($state), 'stopped|2', "a resume is undone by $undo");
}

sql(q{SELECT sqm_sim_set_station('city', 3, up => false)});
sql($step);
sql(q{SELECT sqm_sim_set_station('city', 3, lag => 2)});
my $lost = sql(q{SELECT sum(lost) FROM sqm_sim_windows});
cmp_ok($lost, '>', 0, 'a station that failed meanwhile loses readings');

run_into_gate();
$node->stop('immediate');
$node->start;
is(sql($state), 'stopped|4', 'after a crash it shows as stopped');
sql($step);
is(sql($state), 'paused|6', 'and can be resumed');
is(sql(q{SELECT sum(lost) FROM sqm_sim_windows}), $lost, 'knowing which stations are down');
is( sql(q{
	SELECT count(*) FILTER (WHERE readings = (SELECT count(*) FROM recorded WHERE ts <@ period)
		AND readings - lost = sqm_count(sqm_region_sketch(name, NULL, period))),
		sum(readings) = (SELECT count(*) FROM recorded)
	FROM sqm_sim_windows}), '6|t', 'with every window written once');

# An undisturbed twin gives the same readings.
sql(q{
	CREATE TABLE twin_recorded (LIKE recorded);
	SELECT sqm_sim_start('twin', readings_per_window => 3000, record_to => 'twin_recorded',
		windows => 6, options => '{"flat_out": true}');
	SELECT sqm_sim_wait('twin');
});
my $digest = q{SELECT md5(string_agg(geom::text || value, ',' ORDER BY ts)) FROM };
is(sql($digest . 'recorded'), sql($digest . 'twin_recorded'), 'the crash changed no reading');

# A dump brings it back stopped.
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
$node->command_ok([ 'pg_dump', '-Fd', '-f', $dump, 'postgres' ], 'it is dumped');
sql('CREATE DATABASE restored');
$node->command_ok([ 'pg_restore', '-j', 4, '-d', 'restored', $dump ], 'and restored in parallel');
is(sql(q{SELECT count(*) FROM pg_constraint WHERE contype = 'f'}), 0, 'with no key that a load order could break');
is(sql($state, 'restored'), 'stopped|6', 'as stopped');
sql($step, 'restored');
is(sql('SELECT count(*) FROM recorded', 'restored'), 24000, 'and goes on there');

# Both slots are now taken.
fails_like($node, q{SELECT sqm_sim_start('third')}, qr/max_worker_processes/, 'no free slot is refused');
is(sql(q{SELECT count(*) FROM sqm_streams WHERE name = 'third'}), 0, 'and leaves no stream');
sql('DROP DATABASE restored WITH (FORCE)');

my $workers = q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'sqm simulator'};
sql(q{SELECT sqm_sim_resume('city'); SELECT sqm_sim_wait('city', 9); SELECT sqm_drop_stream('city', true)});
ok($node->poll_query_until('postgres', $workers), 'dropping the stream ends its worker');
is( sql(q{
	SELECT count(DISTINCT stream) FROM (SELECT stream FROM _sqm_simulations
		UNION ALL SELECT stream FROM _sqm_sim_stations UNION ALL SELECT stream FROM _sqm_sim_windows) kept}),
	1, q{and leaves only the twin's rows});

sql(q{BEGIN; SELECT sqm_sim_start('undone'); ROLLBACK});
ok($node->poll_query_until('postgres', $workers), 'and so does rolling back its start');

# A window of minutes can be stopped, and waiting for it can be cancelled.
sql(q{SELECT sqm_sim_start('huge', readings_per_window => 10000000000)});
fails_like($node, q{SET statement_timeout = '500 ms'; SELECT sqm_sim_wait('huge')},
	qr/statement timeout/, 'waiting can be cancelled');
is(sql(q{SELECT FROM sqm_sim_stop('huge'); SELECT state, windows_done FROM sqm_simulations WHERE name = 'huge'}),
	'stopped|0', 'a long window is stopped part-way');

# Monitors come and go while it runs, and its alerts are evaluated with no other worker.
sql(q{
	TRUNCATE recorded;
	UPDATE gate SET closed = false;
	SELECT sqm_sim_start('city', readings_per_window => 500, unit_window => '100 ms', record_to => 'recorded');
	SELECT sqm_sim_wait('city', 2);
	SELECT sqm_create_monitor('park', 'city', ST_Buffer('POINT(2000 2000)', 1500), '1 minute');
	SELECT sqm_create_monitor('all_of_it', 'city', NULL, '1 minute');
	SELECT sqm_create_alert('moving', 'all_of_it', 0.5, above => 1);
});
wait_until($node, q{SELECT state = 'firing' FROM sqm_alerts});
is(sql(q{SELECT bool_and(readings > 0 AND within_bound) FROM all_of_it}), 't', 'a view is alive');
sql(q{SELECT sqm_drop_monitor('all_of_it')});
ok( $node->poll_query_until(
		'postgres',
		q{SELECT merged_by ? 'park' AND NOT merged_by ? 'all_of_it' FROM sqm_sim_windows
		  WHERE name = 'city' ORDER BY number DESC LIMIT 1}),
	'a dropped monitor leaves the plan');

$node->stop;
done_testing();
