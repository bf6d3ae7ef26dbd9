# Each way that rows come and go in a hypertable. Every statement has a session of its own, in which
# sqm's library is not loaded beforehand.
use strict;
use warnings FATAL => 'all';

use SqmTest qw(start_timescaledb create_stream fails_like);
use Test::More;

my $node = start_timescaledb('main', 'allow_in_place_tablespaces = on');

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }

# The chunk of "readings" that holds an hour of the day.
sql(q{
	CREATE TABLE shape (id int, ts timestamptz NOT NULL, geom geometry(Point), value float8, label text);
	CREATE VIEW chunks AS
	SELECT format('%I.%I', chunk_schema, chunk_name) AS chunk, tstzrange(range_start, range_end) AS period
	FROM timescaledb_information.chunks WHERE hypertable_name = 'readings';
	CREATE TABLESPACE elsewhere LOCATION '';
});
sub chunk { my ($hour) = @_; return sql("SELECT min(chunk) FROM chunks WHERE period @> lower(oracle.hours($hour, NULL))"); }

sub start_over
{
	my ($dimension) = @_;

	$dimension //= q{by_range('ts', interval '1 hour')};
	sql(qq{
		SELECT sqm_drop_stream(name, cascade => true) FROM sqm_streams;
		DROP TABLE IF EXISTS readings CASCADE;
		CREATE TABLE readings (LIKE shape);
		SELECT create_hypertable('readings', $dimension);
		ALTER TABLE readings SET (timescaledb.compress, timescaledb.compress_segmentby = 'label');
	});
	create_stream($node);
	return;
}

# Test the answers after a change, and again after maintenance. A change that is "at once" leaves
# nothing unfollowed, and one that is "later" leaves that to maintenance.
sub follows
{
	my ($when, $test_name, $statements) = @_;
	my $problems = q{SELECT coalesce(string_agg(problem, ','), 'healthy') FROM sqm_health};
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sql($statements);
	my ($count, @found) = split /\n/, sql(qq{
		SELECT count(*) FROM readings;
		SELECT oracle.audit('speeds'); $problems;
		CALL sqm_maintain('speeds');
		SELECT oracle.audit('speeds'); $problems});

	return is_deeply(\@found,
		[ "true of $count", $when eq 'later' ? 'unfollowed_writes' : 'healthy', "true of $count", 'healthy' ],
		$test_name);
}

sub insert
{
	my ($first_id, $hour, $hours, $table) = @_;

	return sprintf q{INSERT INTO %s SELECT * FROM oracle.readings(%d, %d, lower(oracle.hours(%s, NULL)), '%s hours');},
	  $table // 'readings', $first_id, $first_id + 99, $hour, $hours // 1;
}

sub copy
{
	my ($first_id, $hour, $hours) = @_;
	my $rows = sql(insert($first_id, $hour, $hours) =~ s/INSERT INTO readings (.*);/COPY ($1) TO STDOUT/r);

	return "COPY readings FROM STDIN;\n$rows\n\\.\n";
}

start_over();
follows('at once', 'new chunks', insert(1, 0, 4) . insert(101, 0, 4));
follows('at once', 'COPY, with one chunk open at a time',
	'SET timescaledb.max_open_chunks_per_insert = 1;' . copy(201, 2, 5));
follows('at once', 'writes straight to a chunk',
	insert(301, 1, 1, chunk(1)) . sprintf('UPDATE %1$s SET value = 0 WHERE id %% 9 = 0; DELETE FROM %1$s WHERE id %% 7 = 0', chunk(1)));
follows('at once', 'a chunk that is made twice, after a rollback',
	'BEGIN; SAVEPOINT s;' . insert(401, 8) . 'ROLLBACK TO s;' . insert(501, 8) . insert(601, 8) . 'COMMIT');
follows('at once', 'a chunk made at REPEATABLE READ, with event triggers, by a mere writer',
	'CREATE ROLE writer; GRANT INSERT ON readings TO writer; SET timescaledb.enable_event_triggers = on;'
	  . 'SET ROLE writer; BEGIN ISOLATION LEVEL REPEATABLE READ;' . insert(701, 9) . 'COMMIT');
follows('later', 'a replica session makes a chunk, and then writes as an ordinary one',
	'BEGIN; SET session_replication_role = replica;' . insert(801, 9, 2) . 'RESET session_replication_role;' . insert(901, 10) . 'COMMIT');
follows('at once', 'new columns', 'ALTER TABLE readings ADD note text;' . insert(1001, 11) . 'ALTER TABLE readings DROP note;' . insert(1101, 12));
follows('at once', 'reorder_chunk and move_chunk', sprintf q{
	SELECT reorder_chunk('%s', 'readings_ts_idx');
	SELECT move_chunk('%s', 'elsewhere', 'elsewhere', 'readings_ts_idx')}, chunk(0), chunk(1));

# The rollback left a gap among the numbers of chunks, as a second compression does.
follows('later', 'compression', q{SELECT compress_chunk(c) FROM show_chunks('readings') c});
follows('at once', 'a first compression', insert(1151, 40) . q{SELECT compress_chunk(c) FROM show_chunks('readings') c});
follows('at once', 'DML on compressed chunks', insert(1201, 0, 3) . q{
	UPDATE readings SET value = value + 50 WHERE id % 11 = 0;
	DELETE FROM readings WHERE id % 13 = 0});
follows('at once', 'deleting whole batches', sprintf q{
	SELECT compress_chunk(c) FROM show_chunks('readings') c; CALL sqm_maintain();
	DELETE FROM readings WHERE label = 'tram'; DELETE FROM %s WHERE label = 'bus'}, chunk(3));
follows('at once', 'direct compression',
	'SET timescaledb.enable_direct_compress_copy = on; SET timescaledb.enable_direct_compress_insert = on;'
	  . copy(1301, 12, 2) . insert(1401, 13, 2) . insert(1501, 2, 1, chunk(2)));
follows('later', 'TRUNCATE of a compressed chunk', 'TRUNCATE ' . chunk(4));
follows('at once', 'TRUNCATE of another', 'TRUNCATE ' . chunk(14));
for my $behaviour ('truncate_only', 'truncate_disabled')
{
	my $hour = $behaviour eq 'truncate_only' ? 15 : 16;

	sql(insert(1601, $hour));
	follows('later', "a truncation between two compressions, with $behaviour", sprintf q{
		SET timescaledb.compress_truncate_behaviour = %2$s;
		SELECT compress_chunk('%1$s'); TRUNCATE %1$s; %3$s
		SELECT decompress_chunk('%1$s'); SELECT compress_chunk('%1$s')}, chunk($hour), $behaviour, insert(1701, $hour));
}
follows('later', 'decompression', sprintf q{SELECT decompress_chunk('%s')}, chunk(2));

follows('later', 'drop_chunks', q{SELECT drop_chunks('readings', older_than => timestamptz '2024-01-01 01:00Z')});
follows('later', 'DROP TABLE of a chunk', 'DROP TABLE ' . chunk(5));
follows('later', 'split_chunk, and a write to the new half', sprintf(q{SELECT decompress_chunk('%1$s'); CALL split_chunk('%1$s');}, chunk(1)) . insert(1801, 1));
follows('later', 'merge_chunks', sprintf q{CALL merge_chunks('%s', '%s')}, chunk(1), chunk(1.9));
follows('later', 'merge_chunks_concurrently', sprintf q{CALL merge_chunks_concurrently('{%s, %s}')}, chunk(8), chunk(9));

my $loose = chunk(2);
my $attach = qq{CALL attach_chunk('readings', '%s', '{"ts": ["2024-01-01 %s:00Z", "2024-01-01 %s:00Z"]}');};
follows('later', 'detach_chunk, and a write to the table', "CALL detach_chunk('$loose');" . insert(1901, 3, 1, $loose));
is(sql("SELECT count(*) FROM pg_trigger WHERE tgrelid = '$loose'::regclass"), 0, 'which keeps no trigger');
follows('later', 'attach_chunk', "DELETE FROM $loose WHERE id > 1900;" . sprintf $attach, $loose, 2, 3);
follows('later', 'a chunk that is attached, written and dropped between two rounds',
	'CREATE TABLE brief (LIKE shape);' . sprintf($attach, 'brief', 20, 21) . insert(2001, 20) . 'DROP TABLE brief');
follows('later', 'one that is merged into another, which is then written and dropped',
	'CREATE TABLE brief (LIKE shape);' . sprintf($attach, 'brief', 17, 18)
	  . sprintf(q{CALL merge_chunks('%1$s', 'brief'); %2$s DROP TABLE %1$s}, chunk(16), insert(2101, 17)));
follows('later', 'compression that rolls chunks up', insert(2201, 21, 3) . q{
	ALTER TABLE readings SET (timescaledb.compress_chunk_time_interval = '3 hours');
	SELECT compress_chunk(c) FROM show_chunks('readings', newer_than => timestamptz '2024-01-01 21:00Z') c});
follows('later', 'triggers that are off for part of a transaction',
	'BEGIN;' . insert(2301, 30) . 'ALTER TABLE readings DISABLE TRIGGER USER;' . insert(2401, 30, 2)
	  . 'ALTER TABLE readings ENABLE TRIGGER USER; COMMIT');
follows('later', 'a dropped trigger', q{
	SELECT format('DROP TRIGGER %I ON readings', min(tgname)) FROM pg_trigger WHERE tgrelid = 'readings'::regclass \gexec
	DELETE FROM readings WHERE label = 'bus';} . insert(2501, 33));

sql('ALTER TABLE readings DISABLE TRIGGER USER;' . insert(2601, 3) . 'CALL sqm_maintain()');
is(sql('SELECT problem FROM sqm_health'), 'triggers_disabled', 'maintenance leaves disabled triggers so');
follows('later', 'and the remedy works', sql('SELECT remedy FROM sqm_health'));
follows('at once', 'TRUNCATE of the hypertable', 'TRUNCATE readings;' . insert(1, 0, 4));

# Other sessions, which have read the stream before.
my $count = q{SELECT sqm_count(sqm_region_sketch('speeds', NULL, '(,)'))};
my ($one, $other) = map { $node->background_psql('postgres', on_error_stop => 0) } 1, 2;

$one->query_safe('BEGIN;' . insert(101, 5));
is($one->query_safe($count), 200, 'a transaction sees its own new chunk');
is($other->query_safe($count), 100, 'and no other does');
sql('CALL sqm_maintain()');
$other->query_until(qr/sent/, "\\echo sent\n" . insert(201, 5, 2) . "\n");
$one->query_safe('COMMIT');
is($other->query_safe($count), 300, 'a session writes to the chunk that it waited for');
follows('at once', 'chunks of concurrent sessions', 'SELECT');

sql(sprintf q{SET timescaledb.compress_truncate_behaviour = truncate_disabled; SELECT compress_chunk('%s')}, chunk(6));
sql('CALL sqm_maintain()');
$other->query_safe($count);
$one->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; $count");
sql('TRUNCATE ' . chunk(6));
is($other->query_safe($count), sql('SELECT count(*) FROM readings'), 'a session hears of a truncated compressed chunk');
sql('CALL sqm_maintain()');
is($one->query_safe($count), 300, 'while an older snapshot keeps its readings');
$one->query_safe('COMMIT');

sql(sprintf q{SELECT compress_chunk('%s')}, chunk(1));
sql(insert(401, 1));
for my $change (
	sprintf(q{SELECT compress_chunk('%s')}, chunk(1)),
	sprintf(q{SELECT decompress_chunk('%s')}, chunk(1)),
	sprintf(q{CALL detach_chunk('%s')}, chunk(2)))
{
	sql(q{CALL sqm_maintain(); UPDATE readings SET value = value + 1 WHERE id % 10 = 0});
	$one->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	sql($change);
	$one->query(q{SELECT sqm_region_sketch('speeds', oracle.park(), '(,)')});
	like($one->{stderr}, qr/due to a concurrent change/, "an older snapshot cannot read rows after $change");
	$one->{stderr} = '';
	$one->query_safe('ROLLBACK');
}

sql(sprintf(q{CALL split_chunk('%s');}, chunk(3)));
$one->query_safe('BEGIN;' . insert(301, 3));
sql('SET lock_timeout = 5000; CALL sqm_maintain()');
$one->query_safe('COMMIT');
follows('later', 'maintenance leaves a busy chunk to a later round', 'SELECT');
$_->quit for $one, $other;

follows('at once', 'a session that would leave out compressed rows', q{
	SELECT compress_chunk(c) FROM show_chunks('readings') c;
	SET timescaledb.enable_columnarscan = off; SELECT sqm_rebuild('speeds'); CALL sqm_maintain()});
fails_like($node, q{SET timescaledb.restoring = on; SELECT sqm_rebuild('speeds')},
	qr/cannot read its hypertable while TimescaleDB is restoring/, 'and one that cannot read them');

follows('later', 'a drop after a change of shape', q{
	CALL sqm_reshape_stream('speeds', cell_size => 20, unit_window => '5 minutes');
	SELECT drop_chunks('readings', older_than => timestamptz '2024-01-01 04:00Z')});
sql(q{
	SELECT sqm_drop_stream('speeds', cascade => true);
	SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', '{value}'::name[], '{label}', backfill => false);}
	  . insert(501, 6, 2) . 'CALL sqm_maintain()');
follows('at once', 'a stream that began without a backfill', insert(601, 6, 3));

# Other dimensions. Where the time is not one of them, any chunk can hold any window.
for my $case (
	[ q{by_range('id', 300)}, 'older_than => 300' ],
	[   q{by_range('ts', interval '2 hours')); SELECT add_dimension('readings', by_hash('label', 3)},
		q{older_than => timestamptz '2024-01-01 02:00Z'}
	])
{
	start_over($case->[0]);
	follows('at once', "writes with $case->[0]", join '', map { insert($_, 0, 4) } 1, 251, 551);
	follows('later', 'and drops',
		qq{SELECT compress_chunk(c) FROM show_chunks('readings') c; SELECT drop_chunks('readings', $case->[1])});
}

# Local times, and dimensions of other types.
for my $dimension (q{by_range('local', interval '1 hour')}, q{by_range('day', interval '1 day')})
{
	is( sql(qq{
			CREATE TABLE locals (local timestamp NOT NULL, day date NOT NULL, geom geometry(Point), value float8);
			SELECT FROM create_hypertable('locals', $dimension);
			SELECT FROM sqm_create_stream('locals', 10, '10 minutes', 'locals', time_column => 'local',
				timezone => 'Pacific/Auckland');
			INSERT INTO locals SELECT ts, ts, geom, value FROM oracle.readings(1, 300, span => '30 hours');
			CALL sqm_maintain('locals');
			SELECT FROM drop_chunks('locals', older_than => date '2024-01-02');
			SELECT oracle.judge(sqm_region_sketch('locals', NULL, '(,)'), ARRAY(SELECT value FROM locals ORDER BY 1));
			SELECT FROM sqm_drop_stream('locals'); DROP TABLE locals}) =~ s/\s+/ /gr =~ s/^ | $//gr,
		sql(q{SELECT 'true of ' || count(*) FROM oracle.readings(1, 300, span => '30 hours') WHERE ts >= '2024-01-02'}),
		"a timestamp column, with $dimension");
}

sql(q{
	CREATE MATERIALIZED VIEW hourly WITH (timescaledb.continuous) AS
	SELECT time_bucket('1 hour', ts), sqm_agg(value) AS sketch FROM readings GROUP BY 1;
	UPDATE readings SET value = -value WHERE id % 2 = 0;
	SET timescaledb.enable_merge_on_cagg_refresh = on;
	CALL refresh_continuous_aggregate('hourly', NULL, NULL);
});
like(sql(q{SELECT oracle.judge(sqm_merge(sketch), oracle.exact('readings', NULL, '(,)')) FROM hourly}),
	qr/^true of [1-9]/, 'a continuous aggregate refreshes by merge');

for my $case (
	[ chunk(3), 'a chunk of a TimescaleDB hypertable' ],
	[ 'hourly', 'a continuous aggregate of TimescaleDB' ],
	[ '_timescaledb_catalog.dimension', 'internal to TimescaleDB' ])
{
	my ($table, $kind) = @$case;

	fails_like(
		$node,
		"SELECT sqm_create_stream('s', 10, '10 minutes', '$table')",
		qr/source cannot be "\w+", which is $kind/,
		"$table is refused");
}

sql(q{SELECT sqm_drop_stream('speeds', cascade => true)});
is(sql(q{SELECT count(*) FROM pg_trigger WHERE tgname ~ '^_sqm_(capture|truncate)_\d' AND tgrelid IN (SELECT chunk::regclass FROM chunks)}),
	0, 'a dropped stream leaves no trigger on a chunk');

done_testing();
