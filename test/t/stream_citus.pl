# A stream on a distributed table follows writes through any node, and Citus's work on its shards.
use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Utils;
use SqmCitus qw(start_citus start_cluster add_worker write_readings history_holds);
use SqmTest qw(load_oracle create_stream fails_like wait_until);
use Test::More;

my ($node, @workers) = start_cluster('citus', 'citus', 'citus, sqm');

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }
sub holds { my ($name) = @_; local $Test::Builder::Level = $Test::Builder::Level + 1; return history_holds($node, $name); }

my ($count, $purged_minutes) = (0, 0);
sub more_readings { my ($rows) = @_; $count += $rows; return write_readings($count - $rows + 1, $count, $purged_minutes); }

load_oracle($node);
sql(q{
	CREATE ROLE keeper LOGIN;
	CREATE ROLE clerk LOGIN;
	CREATE ROLE viewer LOGIN;
	GRANT CREATE ON SCHEMA public TO keeper;
	SET ROLE keeper;
	CREATE TABLE readings (id int, ts timestamptz, geom geometry(Point), value float8, label text,
		PRIMARY KEY (id, ts)) PARTITION BY RANGE (ts);
	CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-01 01:00Z');
	CREATE TABLE late PARTITION OF readings FOR VALUES FROM ('2024-01-01 01:00Z') TO ('2024-01-02');
	SELECT create_distributed_table('readings', 'id');
	CREATE TABLE truth (LIKE readings);
	GRANT ALL ON readings, truth TO clerk;
	CREATE TABLE districts AS
	SELECT n AS id, ST_Buffer(ST_Point(20 * n, 50), 17) AS geom FROM generate_series(1, 4) n;
} . more_readings(2000) . q{
	SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label');
	SELECT sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
	SELECT sqm_create_monitor_group('areas', 'speeds', 'districts', '1 hour', group_by => '{label}');
	GRANT SELECT ON park TO viewer;
});
is(sql(q{SELECT oracle.audit('speeds')}), 'true of 2000', 'a stream is created on a distributed table');
is( sql(q{SELECT (SELECT count(*) FROM _sqm_detail), count(*), sum(pending + dirty), bool_and(detail_bytes > 0)
		FROM sqm_streams}),
	'0|1|0|t',
	'and its readings are on the workers');

# The differences between a query's rows and those of exact SQL.
sub differences
{
	my ($asked, $exact) = @_;

	return sql("SELECT count(*) FILTER (WHERE a IS NULL OR e IS NULL), count(*) > 1 FROM ($asked) a FULL JOIN ($exact) e ON a::text = e::text");
}

sub group_holds
{
	my ($test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(
		differences(
			q{SELECT region, key ->> 'label', sqm_count(sketch), sqm_max(sketch) FROM sqm_monitor_group_sketches('areas', '(,)')},
			q{SELECT d.id, label, count(*), max(value) FROM districts d JOIN truth t ON ST_Intersects(d.geom, t.geom) GROUP BY 1, 2}),
		'0|t', $test_name);
}

group_holds('a monitor group');
is( differences(
		q{SELECT lower(period), key ->> 'label', sqm_count(sketch), sqm_min(sketch)
		  FROM sqm_sketches('speeds', oracle.park(), oracle.hours(0, 4), group_by => '{label}', step => '25 minutes', above => 50)},
		q{SELECT date_bin('25 minutes', ts, '2024-01-01'), label, count(*), min(value) FROM truth
		  WHERE ST_Intersects(oracle.park(), geom) AND value > 50 GROUP BY 1, 2}),
	'0|t',
	'steps, groups and a threshold');
is( differences(
		q{SELECT ST_XMin(geom), ST_YMin(geom), sqm_count(sketch) FROM sqm_map('speeds', 20)},
		q{SELECT 20 * floor(ST_X(geom) / 20), 20 * floor(ST_Y(geom) / 20), count(*) FROM truth GROUP BY 1, 2}),
	'0|t', 'a map');

is( sql(q{LOAD 'auto_explain'; SET auto_explain.log_analyze = on; SET auto_explain.log_nested_statements = on;
		SET auto_explain.log_min_duration = '1h'; SELECT sqm_count(sqm_region_sketch('speeds', NULL, '(,)'))}),
	2000, 'a question under auto_explain');

sql('BEGIN; ' . more_readings(200) . q{
	UPDATE readings SET value = value + 1 WHERE id % 7 = 0; UPDATE truth SET value = value + 1 WHERE id % 7 = 0;
	SAVEPOINT before; DELETE FROM readings; ROLLBACK TO before; RELEASE before;
	DELETE FROM readings WHERE id = 5; DELETE FROM truth WHERE id = 5;
	CREATE TEMPORARY TABLE seen AS SELECT oracle.audit('speeds', 'truth') AS audit;
	DO $$ BEGIN ASSERT (SELECT audit FROM seen) = 'true of 2199', (SELECT audit FROM seen); END $$;
	COMMIT;
});
holds('a transaction sees its own writes');

for my $worker (@workers)
{
	my ($truth, $readings) = split /(?<=;) /, more_readings(100);

	sql($truth . 'DELETE FROM truth WHERE id % 50 = ' . $worker->port % 50);
	$worker->safe_psql('postgres', "BEGIN; $readings DELETE FROM readings WHERE id % 50 = " . $worker->port % 50 . '; COMMIT');
}
holds('writes through the workers');

# Plain SQL is planned on each shard. It must give the table's rows, however the stream stands.
sub plain_sql_holds
{
	my ($test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(
		sql(q{
			CREATE TEMPORARY TABLE copied AS TABLE readings;
			CREATE TEMPORARY TABLE asked AS
			SELECT label, count(*), sqm_agg(value), sqm_quantile(value, 0.5), sqm_quantiles(value, '{0,1}', 0.05)
			FROM readings GROUP BY 1;
			SELECT bool_and(a.count = cardinality(exact) AND oracle.fault(sqm_agg, exact, 0.01) IS NULL
				AND oracle.answer_fault(exact, 0.5, sqm_quantile, '-Infinity', 'Infinity', 0.01) IS NULL
				AND sqm_quantiles = ARRAY[exact[1], exact[a.count]]), count(*)
			FROM asked a, LATERAL (SELECT array_agg(value ORDER BY value) AS exact FROM copied c
				WHERE c.label IS NOT DISTINCT FROM a.label) e}),
		't|3', $test_name);
}

sql(q{CALL sqm_maintain('speeds')});
like(sql(q{SET citus.explain_all_tasks = on; EXPLAIN SELECT label, sqm_quantile(value, 0.5) FROM readings GROUP BY 1}),
	qr/Custom Scan \(Citus Adaptive\).*SqmStreamScan/s, 'plain SQL uses the streams of the shards');
plain_sql_holds('and is right');

# Rights.
my $store = sql(q{SELECT store_table FROM _sqm_streams});

sub as_role { my ($role, $statements) = @_; return $node->safe_psql('postgres', $statements, extra_params => [ -U => $role ]); }

sub clerk_sees_own_writes
{
	my ($test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return like(as_role('clerk', 'BEGIN; ' . more_readings(20) . q{SELECT oracle.audit('speeds', 'truth', 1); COMMIT}),
		qr/^true of/, $test_name);
}

sql('GRANT SELECT ON park TO clerk');
clerk_sees_own_writes('a role that does not own the table sees its own writes');
is( as_role('viewer', q{SELECT sqm_count(sqm_monitor_sketch('park', '(,)'))}),
	sql('SELECT count(*) FROM truth WHERE ST_Intersects(geom, oracle.park())'),
	"SELECT on a monitor's view is enough to read it");
sql('GRANT SELECT ON ALL TABLES IN SCHEMA public TO viewer; REVOKE SELECT ON readings, early, late FROM viewer');
for my $case (
	[ $node, q{SELECT sqm_query('speeds', NULL, '(,)')} ],
	[ $node, "SELECT payload FROM $store" ],
	[ $workers[0], "SELECT payload FROM $store" ],
	[ $workers[0], 'SELECT payload FROM ' . sql("SELECT shard_name FROM citus_shards WHERE table_name = '$store'::regclass AND nodeport = " . $workers[0]->port . ' LIMIT 1') ],
	[ $node, "SELECT _sqm_shard_report(tableoid, 'bytes') FROM $store WHERE kind = 1" ],
	[ $node, "SELECT _sqm_shard_survey(tableoid, 0) FROM $store WHERE kind = 1" ])
{
	fails_like($case->[0], $case->[1], qr/permission denied|must be owner/, 'without rights: ' . $case->[1] =~ s/\d{4,}/N/gr,
		extra_params => [ -U => 'viewer' ]);
}
fails_like($node, "DROP TABLE $store", qr/keeps the readings of its shards/, 'the store table cannot be dropped');
fails_like($node, $_, qr/only sqm may change it/, 'nor changed by its owner: ' . s/ .*//r, extra_params => [ -U => 'keeper' ])
  for "TRUNCATE $store", "DELETE FROM $store WHERE kind > 1", "UPDATE $store SET a = a + 1";
fails_like($node, "BEGIN; ALTER TABLE $store $_; SELECT sqm_query('speeds', NULL, '(,)')", qr/was altered/, "nor read after $_")
  for 'SET UNLOGGED', 'ENABLE ROW LEVEL SECURITY', 'ADD extra int';
is($workers[0]->safe_psql('postgres', 'SELECT count(*) FROM sqm_streams'), 0, 'a worker lists no stream');

# From here on the first two hours are sealed, and half of their rows are purged.
sql(q{
	SELECT sqm_seal('speeds', '2024-01-01 02:00Z');
	DELETE FROM readings WHERE ts < '2024-01-01 00:30Z' OR ts BETWEEN '2024-01-01 01:00Z' AND '2024-01-01 01:30Z';
});
$purged_minutes = 100;
holds('sealed history outlives its rows');

sub first_shard
{
	return split /\|/, sql(q{
		SELECT shardid, nodeport, shardminvalue::bigint / 2 + shardmaxvalue::bigint / 2
		FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
		WHERE logicalrelid = 'readings'::regclass ORDER BY shardid LIMIT 1});
}

sub move_statement
{
	my ($mode) = @_;
	my ($shard, $port) = first_shard();
	my ($target) = grep { $_->port != $port } @workers;

	return sprintf q{SELECT citus_move_shard_placement(%d, '%2$s', %3$d, '%2$s', %4$d, '%5$s')}, $shard, $target->host, $port,
	  $target->port, $mode;
}

sub split_statement
{
	my ($mode) = @_;
	my ($shard, undef, $middle) = first_shard();

	return "SELECT citus_split_shard_by_split_points($shard, '{$middle}',
		ARRAY(SELECT nodeid FROM pg_dist_node WHERE groupid > 0 ORDER BY 1 LIMIT 2), '$mode')";
}

sub in_background
{
	my ($statement) = @_;
	my $errors = '';

	return (IPC::Run::start([ 'psql', '-XAtq', '-d', $node->connstr('postgres'), '-c', $statement ], \undef, \my $output, \$errors,
			IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default)), \$errors);
}

# Citus stops a transfer at this advisory lock when it has copied the rows. Logical ones let writes on.
sub start_paused
{
	my ($statement) = @_;
	my $holder = $node->background_psql('postgres');

	$holder->query_safe('SELECT pg_advisory_lock(44000, 55152)');
	my ($run, $errors) = in_background("SET citus.running_under_citus_test_suite = on; $statement");

	wait_until($node, q{SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted});
	return sub { $holder->quit; $run->finish; return $$errors; };
}

sql(move_statement('block_writes'));
is(sql(q{SELECT dirty FROM sqm_streams}), 0, 'a moved shard needs no rebuild');
holds('and has its history');
group_holds('and its rollups');
clerk_sees_own_writes('and is read with the same rights');

for my $operation (\&move_statement, \&split_statement)
{
	sql('CALL citus_cleanup_orphaned_resources()');
	my $finish = start_paused($operation->('force_logical'));

	sql(more_readings(200) . q{UPDATE readings SET value = 1 WHERE id % 9 = 0 AND ts > '2024-01-01 02:00Z';
		UPDATE truth SET value = 1 WHERE id % 9 = 0 AND ts > '2024-01-01 02:00Z'});
	sql(q{CALL sqm_maintain('speeds')}) if $operation == \&move_statement;
	unlike($finish->(), qr/ERROR/, 'a logical transfer goes on beside writes');
	holds('and counts each of them once');
}
sql('BEGIN; ' . more_readings(100) . 'COMMIT');
holds('new shards take late rows before any maintenance');
sql(q{CALL sqm_maintain('speeds')});
holds('and after it');

sql(split_statement('block_writes') . q{; SELECT isolate_tenant_to_new_shard('readings', 7, 'CASCADE', 'block_writes')});
holds('a blocking split, and a tenant of its own');
plain_sql_holds('plain SQL has none of the purged rows, or of another shard');
sql(q{SELECT sqm_seal('speeds', '2024-01-01 02:30Z'); DELETE FROM readings WHERE ts BETWEEN '2024-01-01 02:00Z' AND '2024-01-01 02:20Z'});
$purged_minutes = 150;
holds('and a seal straight after them');
group_holds('which leaves a group exact');
is(sql('TABLE sqm_health'), '', 'sqm_health has nothing to say');

push @workers, add_worker($node, start_citus('added', 'citus'));
sql(q{SELECT rebalance_table_shards('readings', rebalance_strategy => 'by_shard_count', shard_transfer_mode => 'block_writes')});
isnt($workers[2]->safe_psql('postgres', 'SELECT count(*) FROM _sqm_shards'), 0, 'a new node takes shards');
sql(more_readings(100));
holds('with their streams');

sql(q{INSERT INTO readings SELECT id, '2024-01-01 03:00Z', NULL, 1, 'bus' FROM generate_series(80001, 80040) id;
	CALL sqm_maintain('speeds'); CALL citus_cleanup_orphaned_resources();} . move_statement('block_writes'));
is( sql(q{SELECT count(*), sqm_count(sqm_agg(value)) FROM readings WHERE ts >= '2024-01-01 02:30Z'}),
	sql(q{SELECT count(*), count(value) FROM readings WHERE ts >= '2024-01-01 02:30Z'}),
	'plain SQL counts the rows that a moved shard has skipped');
sql(q{DELETE FROM readings WHERE id > 80000; SELECT sqm_rebuild('speeds')});

# DDL.
sql(q{
	ALTER TABLE readings RENAME value TO speed;
	CALL citus_cleanup_orphaned_resources();
} . move_statement('block_writes') . q{;
	ALTER TABLE readings RENAME speed TO value;
	CREATE TABLE later PARTITION OF readings FOR VALUES FROM ('2024-01-02') TO (MAXVALUE);
	INSERT INTO truth SELECT * FROM oracle.readings(-50, -1, '2024-01-02');
	INSERT INTO readings SELECT * FROM oracle.readings(-50, -1, '2024-01-02');
});
holds('a renamed column, and a new partition');
sql(q{DROP TABLE later; DELETE FROM truth WHERE id < 0;
	SELECT format('ALTER TABLE %s OWNER TO CURRENT_USER', relid) FROM pg_partition_tree('readings') \gexec});
holds('a dropped partition, and a new owner');

my (undef, undef, $warnings) = $node->psql('postgres', q{UPDATE readings SET value = 0 WHERE ts BETWEEN '2024-01-01 00:40Z' AND '2024-01-01 00:50Z'});
like($warnings, qr/stream "speeds": rows in sealed windows were changed/, 'a change to sealed rows is warned of');
sql(q{CALL sqm_maintain('speeds')});
my $remedy = sql(q{SELECT remedy FROM sqm_health WHERE problem = 'sealed_rows_changed'});
sql(q{DELETE FROM readings WHERE ts < '2024-01-01 00:10Z'});
fails_like($node, q{SELECT sqm_reload('speeds', oracle.hours(0, 1))}, qr/no row left/, 'a reload refuses to lose purged windows');
sql(qq{$remedy; UPDATE truth SET value = 0 WHERE ts BETWEEN '2024-01-01 00:40Z' AND '2024-01-01 00:50Z'});
holds("and sqm_health's remedy takes the change in");
is(sql('TABLE sqm_health'), '', 'which clears it');

# Failures.
sub restart_worker
{
	my ($worker) = @_;

	$worker->start;
	sql('SELECT recover_prepared_transactions(); CALL citus_cleanup_orphaned_resources()');
	return;
}

my $writer = $node->background_psql('postgres', on_error_stop => 0);
$writer->query_safe('BEGIN; ' . write_readings(90001, 90200));
$workers[0]->stop('immediate');
$writer->query('COMMIT');
$writer->quit;
fails_like($node, $_, qr/connection to the remote node|could not connect|failed/, "with a worker down: $_")
  for q{SELECT sqm_query('speeds', NULL, '(,)')}, 'TABLE park', 'TABLE areas', q{CALL sqm_maintain('speeds')};
like(sql('SELECT problem FROM sqm_health'), qr/shards_failing/, 'and sqm_health says so');
restart_worker($workers[0]);
is(sql('SELECT count(*) FROM truth WHERE id > 90000'), 0, 'a worker that is killed fails the write');
holds('which leaves no trace');

my $move = move_statement('force_logical');
my ($target) = grep { $move =~ /, ${\ $_->port}, 'force/ } @workers;
my $finish = start_paused($move);
sql(more_readings(50));
$target->stop('immediate');
like($finish->(), qr/ERROR/, 'a worker that is killed fails the move');
restart_worker($target);
holds('which leaves the history where it was');
sql(move_statement('block_writes') . q{; CALL sqm_maintain('speeds')});
holds('and can be tried again');

# The worker, and alerts.
sql(q{CREATE TABLE present PARTITION OF readings DEFAULT;
	SELECT sqm_create_monitor('recent', 'speeds', NULL, '1 hour'); SELECT sqm_create_alert('fast', 'recent', 0.5, above => 100);
	INSERT INTO readings SELECT id, now(), 'POINT(1 1)', 500 FROM generate_series(70001, 70020) id;
	INSERT INTO truth SELECT * FROM readings WHERE value = 500;
	SELECT sqm_start_worker()});
wait_until($node, q{SELECT state = 'firing' AND (SELECT pending = 0 FROM sqm_streams) FROM sqm_alerts});
sql('SELECT sqm_stop_worker()');
holds('the worker maintains the shards, and raises an alert');

# A dump has the shards' stores as one plain table.
my $dump = $node->basedir . '/dump.sql';
$node->command_ok([ 'pg_dump', '-f', $dump, '-e', 'postgis', '-e', 'sqm', '-d', $node->connstr('postgres') ], 'pg_dump');
sql('CREATE DATABASE restored');
$node->command_ok([ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', $dump, '-d', $node->connstr('restored') ], 'it restores without Citus');
fails_like($node, q{TABLE park}, qr/has yet to follow.*CALL sqm_maintain/s, 'where it is refused', database => 'restored');
$node->safe_psql('restored', q{CALL sqm_maintain('speeds')});
history_holds($node, 'until maintenance has made it a plain stream', 'restored');

sql(q{SELECT sqm_drop_stream('speeds', cascade => true); CALL citus_cleanup_orphaned_resources()});
is($_->safe_psql('postgres', q{SET citus.override_table_visibility = off;
	SELECT (SELECT count(*) FROM pg_class WHERE relname ~ '^_sqm_(store|stream)_\d') + (SELECT count(*) FROM _sqm_streams)
		+ (SELECT count(*) FROM pg_trigger WHERE tgname ~ '^_sqm_.*\d')}), 0, 'a dropped stream leaves nothing on ' . $_->name)
  for $node, @workers;

done_testing();
