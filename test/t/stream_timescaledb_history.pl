# A stream's history outlasts a conversion to a hypertable, retention policies, dumps and drops.
use strict;
use warnings FATAL => 'all';

use SqmTest qw(start_timescaledb create_stream fails_like wait_until stream_is_refused
  only_sealed_history_is_left);
use Test::More;

my $node = start_timescaledb('main', 'timescaledb.max_background_workers = 4');
my $database = 'postgres';

sub sql { my ($statements) = @_; return $node->safe_psql($database, $statements); }

# "truth" has every row that was ever added.
sub add
{
	my ($first_id, $last_id, $hour, $hours) = @_;

	return sql(qq{
		WITH added AS (
			INSERT INTO readings SELECT * FROM oracle.readings($first_id, $last_id, lower(oracle.hours($hour, NULL)), '$hours hours')
			RETURNING *)
		INSERT INTO truth TABLE added});
}

# A sealed border cannot be read, so any stated error is allowed.
sub holds
{
	my ($count, $problems, $test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(sql(q{SELECT oracle.audit('speeds', 'truth', 1), (SELECT string_agg(problem, ',') FROM sqm_health)}),
		"true of $count|$problems", $test_name);
}

sub sealed_hours { return sql(q{SELECT extract(epoch FROM sealed_before - '2024-01-01')::int / 3600 FROM sqm_streams}); }

# Have the policy drop the chunks before an hour, where seal_after is the same age.
sub run_policy
{
	my ($hour) = @_;

	return sql(qq{
		SELECT oracle.age_of($hour) AS age \\gset
		SELECT remove_retention_policy('readings', if_exists => true);
		SELECT sqm_alter_stream('speeds', seal_after => :'age');
		SELECT add_retention_policy('readings', :'age'::interval, initial_start => now() + '1 day') AS job \\gset
		CALL run_job(:job)});
}

sql(q{
	CREATE TABLE truth (id int, ts timestamptz NOT NULL, geom geometry(Point), value float8, label text);
	CREATE TABLE readings (LIKE truth)});
add(1, 1000, 0, 4);
create_stream($node);
sql(q{SELECT sqm_seal('speeds', '2024-01-01 02:00Z'); DELETE FROM readings WHERE ts < '2024-01-01 01:00Z'});
sql(q{
	SELECT create_hypertable('readings', by_range('ts', interval '1 hour'), migrate_data => true);
	ALTER TABLE readings SET (timescaledb.compress)});
holds(1000, '', 'a conversion keeps the stream and its history');
is(sql('SELECT dirty FROM sqm_streams'), 0, 'and needs nothing read again');

add(1001, 2000, 1, 9);
holds(2000, '', 'then it follows, in sealed windows too');
sql(sprintf q{
	SELECT compress_chunk(c) FROM show_chunks('readings') c;
	CALL split_chunk('%s'); CALL sqm_maintain()}, sql(q{SELECT show_chunks('readings') LIMIT 1}));
holds(2000, '', 'splitting a sealed chunk counts nothing twice');

run_policy(4);
is(sql(q{SELECT min(ts) >= '2024-01-01 04:00Z' FROM readings}), 't', 'a policy drops rows');
is(sealed_hours(), 2, 'that are not sealed yet');
holds(2000, '', 'their readings stay');
fails_like($node, q{WITH w AS (DELETE FROM readings WHERE id = 1500 RETURNING id)
	SELECT sqm_region_sketch('speeds', NULL, oracle.hours(2, 4)) FROM w},
	qr/needs rows that a retention policy has dropped/, 'a read that needs the rows is refused');
sql(q{SELECT sqm_rebuild('speeds')});
is(sealed_hours(), 4, 'any work on the stream seals them first');
holds(2000, '', 'with their readings');

sql(q{SELECT add_job('sqm_maintain_job', '1 hour', config => '{"stream": "speeds"}', initial_start => now() + '1 day')});
run_policy(5);
sql(q{SELECT alter_job(job_id, next_start => now()) FROM timescaledb_information.jobs WHERE proc_name = 'sqm_maintain_job'});
wait_until($node, q{SELECT sealed_before >= '2024-01-01 05:00Z' FROM sqm_streams});
holds(2000, '', 'maintenance runs as a job');
sql(q{SELECT job_id FROM timescaledb_information.jobs WHERE proc_name = 'sqm_maintain_job' \gset
	CALL run_job(:job_id)});
fails_like($node, "CALL sqm_maintain_job(1, '$_')", qr/config must be/, "the config $_ is refused")
  for '{"steam": "speeds"}', '{"stream": 1}', '"speeds"';
sql(q{SELECT delete_job(job_id) FROM timescaledb_information.jobs WHERE proc_name = 'sqm_maintain_job'; CALL sqm_maintain_job(1, NULL)});

add(2001, 2003, 3, 1);
holds(2003, '', 'a late row counts in a chunk that is made again');
sql(q{
	CREATE TABLE archive (LIKE truth);
	INSERT INTO archive SELECT * FROM oracle.readings(2004, 2100, '2023-12-31 23:00Z', '1 hour');
	INSERT INTO truth TABLE archive;
	CALL attach_chunk('readings', 'archive', '{"ts": ["2023-12-31 23:00Z", "2024-01-01 00:00Z"]}');
	SELECT compress_chunk('archive');
	CALL sqm_maintain()});
holds(2100, '', 'an attached chunk counts in sealed time for which the stream held nothing');
sql(q{BEGIN; SELECT drop_chunks('readings', timestamptz '2024-01-01'); INSERT INTO readings SELECT * FROM truth WHERE id > 2003; COMMIT});
is( sql(q{SELECT oracle.judge(sqm_region_sketch('speeds', NULL, '(,)'), oracle.exact('truth', NULL, '(,)'), 1), problem
		FROM sqm_health}),
	'true of 2100|sealed_rows_repeated',
	'rows that are dropped and loaded again are doubted');
sql(q{SELECT sqm_reload('speeds', '(, 2024-01-01)')});

sql(q{SELECT sqm_alter_stream('speeds', seal_after => '100 years')});
is(sql('SELECT problem FROM sqm_health'), 'retention_before_seal', 'a policy that comes before the seal is reported');
sql(sql('SELECT remedy FROM sqm_health'));
holds(2100, '', 'with its remedy');

# A dump is taken with one drop yet to be followed.
sql(q{SELECT drop_chunks('readings', newer_than => timestamptz '2024-01-01 09:00Z'); DELETE FROM truth WHERE ts >= '2024-01-01 09:00Z'});
my $count = sql('SELECT count(*) FROM truth');
my $dump = $node->basedir . '/dump';

$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'postgres' ], 'pg_dump');
sql('CREATE DATABASE restored');
$database = 'restored';
sql('CREATE EXTENSION timescaledb; SELECT timescaledb_pre_restore()');
$node->command_ok([ 'pg_restore', '--exit-on-error', '-d', 'restored', $dump ], 'pg_restore');
fails_like($node, q{CALL sqm_maintain('speeds')}, qr/TimescaleDB is restoring/, 'maintenance waits for the end of it',
	database => 'restored');
sql('SELECT timescaledb_post_restore()');
holds($count, 'unfollowed_writes,maintenance_failing', 'the restored stream is right');
add(3001, 3100, 8, 3);
sql('CALL sqm_maintain()');
holds($count + 100, '', 'and follows');

# The dropped chunk had a change that was yet to be read.
sql(q{UPDATE readings SET value = 0 WHERE ts <@ oracle.hours(5, 6) AND id % 50 = 0});
run_policy(6);
sql('CALL sqm_maintain()');
is(sql(q{SELECT problem, period <@ oracle.hours(5, 6) FROM sqm_health}), 'readings_lost|t', 'what a policy outran is reported');

$database = 'postgres';
sql(q{
	SELECT sqm_drop_stream('speeds', cascade => true);
	DROP TABLE readings; TRUNCATE truth; CREATE TABLE readings (LIKE truth)});
create_stream($node);
sql(q{SELECT sqm_query('speeds', NULL, '(,)'); SELECT create_hypertable('readings', by_range('ts', interval '1 hour'))});
add(1, 300, 0, 4);
sql(qq{
	MERGE INTO $_ t USING oracle.readings(1, 200, span => '6 hours') new ON t.id = new.id - 50
	WHEN MATCHED AND t.id <= 50 THEN DELETE WHEN MATCHED THEN UPDATE SET value = new.value
	WHEN NOT MATCHED THEN INSERT VALUES (-new.id, new.ts, new.geom, new.value, new.label)}) for 'readings', 'truth';
holds(300, '', 'an empty table is converted, and then follows MERGE too');
sql(q{SELECT sqm_seal('speeds', '2024-01-01 02:00Z')});

# Without its library, TimescaleDB lets its version be changed.
$node->append_conf('postgresql.conf', q{shared_preload_libraries = ''});
$node->restart;
fails_like($node, q{SELECT sqm_rebuild('speeds')}, qr/TimescaleDB is restoring or not loaded/, 'rows are not read without it');
my $version = sql(q{SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'});
my $chunk = sql(q{SELECT tableoid::regclass FROM readings WHERE ts <@ oracle.hours(3, 4) LIMIT 1});

sql(q{UPDATE pg_extension SET extversion = '9.1.0' WHERE extname = 'timescaledb'});
stream_is_refused($node, 'a hypertable of TimescaleDB 9.1.0');
fails_like($node, q{SELECT sqm_create_stream('s', 10, '10 minutes', 'readings')}, qr/TimescaleDB 9\.1\.0/, 'as is a new stream');
sql(qq{
	INSERT INTO $chunk SELECT * FROM oracle.readings(301, 310, '2024-01-01 03:00Z', '1 hour');
	INSERT INTO truth SELECT * FROM $chunk WHERE id > 300;
	UPDATE pg_extension SET extversion = '$version' WHERE extname = 'timescaledb'});
$node->append_conf('postgresql.conf', 'shared_preload_libraries = timescaledb');
$node->restart;
holds(310, 'maintenance_failing', 'writes in the meantime were followed');

sql('DROP TABLE readings CASCADE');
only_sealed_history_is_left($node);

done_testing();
