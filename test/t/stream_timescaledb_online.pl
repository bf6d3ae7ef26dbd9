# A backfill in steps and a reshape, on a hypertable with compressed and dropped chunks.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use SqmTest qw(start_timescaledb);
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

done_testing();
