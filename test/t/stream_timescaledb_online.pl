# A backfill in steps and a reshape, on a hypertable with compressed and dropped chunks.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use SqmTest qw(fails_like start_timescaledb);
use Test::More;

my $node = start_timescaledb('main');

sub holds_after
{
	my ($sql, $what) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$node->safe_psql('postgres', "SET sqm.step_rows = 300; $sql");
	return is(
		$node->safe_psql('postgres', q{SELECT oracle.audit('speeds', 'truth', 1)}),
		$node->safe_psql('postgres', q{SELECT 'true of ' || count(*) FROM truth}), $what);
}

sub add
{
	my ($first_id, $last_id) = @_;

	return "INSERT INTO readings SELECT * FROM oracle.readings($first_id, $last_id);
		INSERT INTO truth SELECT * FROM oracle.readings($first_id, $last_id);";
}

$node->safe_psql(
	'postgres', q{
	CREATE TABLE readings (id int, ts timestamptz NOT NULL, geom geometry(Point), value float8, label text);
	CREATE TABLE truth (LIKE readings);
	SELECT create_hypertable('readings', 'ts', chunk_time_interval => interval '1 hour');
	ALTER TABLE readings SET (timescaledb.compress, timescaledb.compress_segmentby = 'label');}
	  . add(1, 2000)
	  . q{SELECT compress_chunk(c) FROM show_chunks('readings', older_than => timestamptz '2024-01-01 03:00Z') c});

holds_after(
	q{BEGIN;
	SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', measures => '{value}', dimensions => '{label}',
		backfill => false), sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour');
	COMMIT;} . add(2001, 2100),
	'answers hold before there are triggers');
holds_after(q{CALL sqm_maintain('speeds');} . add(2101, 2200), 'and after the backfill');
is($node->safe_psql('postgres', 'SELECT dirty, pending > 0, (SELECT count(*) FROM sqm_health) FROM sqm_streams'),
	'0|t|0', 'which leaves every chunk followed');

holds_after(
	q{SELECT sqm_seal('speeds', '2024-01-01 02:00Z');
	SELECT drop_chunks('readings', older_than => timestamptz '2024-01-01 01:00Z');
	CALL sqm_reshape_stream('speeds', 4, '4 minutes', measures => '{value,id}')},
	'a reshape keeps the history of a dropped chunk');
is( $node->safe_psql(
		'postgres', q{
		SELECT sqm_count(sketch) = (SELECT count(*) FROM readings), (SELECT count(*) FROM sqm_health)
		FROM sqm_sketches('speeds', measure => 'id')}),
	't|0',
	'and reads the added measure from all others');
holds_after(
	q{SELECT drop_chunks('readings', newer_than => timestamptz '2024-01-01 03:00Z');
	DELETE FROM truth WHERE ts >= '2024-01-01 03:00Z'},
	'chunks are known by the new windows');

# The policy drops the first hour, whose last ten minutes are unsealed, after one step of a reshape.
$node->safe_psql(
	'postgres', q{
	SELECT sqm_drop_stream('speeds', cascade => true);
	TRUNCATE readings, truth;} . add(1, 2400) . q{
	SELECT oracle.age_of(0.9) AS age \gset
	SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label', seal_after => :'age');
	SELECT add_retention_policy('readings', :'age'::interval, initial_start => now() + '1 day');
	CALL sqm_maintain();
	CALL oracle.ration_rounds();
	CALL oracle.allow_rounds(1)});
fails_like($node, q{SET sqm.step_rows = 300; CALL sqm_reshape_stream('speeds', 5)},
	qr/cut short/, 'a reshape is cut short');
is($node->safe_psql('postgres', 'SELECT rows_done BETWEEN 1 AND 600 FROM sqm_progress'), 't', 'after one step');
holds_after(
	q{DROP TRIGGER ration ON _sqm_streams;
	SELECT drop_chunks('readings', older_than => timestamptz '2024-01-01 01:00Z');
	CALL sqm_maintain()},
	'which has saved the windows that the policy was about to reach');

# TimescaleDB gives all compressed rows for any TABLESAMPLE, and keeps them outside the chunk's pages.
$node->safe_psql(
	'postgres', q{
	SELECT sqm_drop_stream('speeds');
	TRUNCATE readings;
	INSERT INTO readings SELECT i, timestamptz '2024-01-01Z' + i * interval '0.2 s', ST_Point(i % 100, i % 97), i % 50
	FROM generate_series(0, 71999) i});
for my $compressed_hours (2, 4)
{
	$node->safe_psql('postgres',
		"SELECT compress_chunk(c) FROM show_chunks('readings', older_than => upper(oracle.hours(0, $compressed_hours))) c");
	cmp_ok(abs($node->safe_psql('postgres', q{SELECT readings FROM sqm_suggest_stream('readings')}) - 72000),
		'<', 3600, "a suggestion counts the rows when $compressed_hours of 4 chunks are compressed");
}
is( $node->safe_psql(
		'postgres', q{
		SET sqm.step_rows = 20000;
		SELECT FROM sqm_create_stream('speeds', 10, '1 minute', 'readings', measures => '{value}', backfill => false);
		CREATE TRIGGER ration AFTER UPDATE ON _sqm_streams
		FOR EACH ROW WHEN (NEW.maintained_at IS DISTINCT FROM OLD.maintained_at) EXECUTE FUNCTION oracle.use_round();
		CALL oracle.allow_rounds(1);
		CALL sqm_maintain();
		SELECT rows_done BETWEEN 10000 AND 30000, rows_total BETWEEN 64000 AND 80000 FROM sqm_progress}),
	't|t',
	'a backfill of compressed chunks goes in steps');

done_testing();
