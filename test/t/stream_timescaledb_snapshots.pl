# TimescaleDB plans by its latest catalog. An older snapshot must still get all its rows, or an error.
use strict;
use warnings FATAL => 'all';

use SqmTest qw(start_timescaledb);
use Test::More;

my $node = start_timescaledb('main', 'timescaledb.enable_chunk_skipping = on');

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }

# Time is neither a dimension nor the order of compression, so only metadata can exclude rows by it.
sql(q{
	CREATE TABLE readings (id int NOT NULL, ts timestamptz, geom geometry(Point), value float8, label text);
	SELECT create_hypertable('readings', by_range('id', 1000));
	SELECT enable_chunk_skipping('readings', 'ts');
	ALTER TABLE readings SET (timescaledb.compress, timescaledb.orderby = 'id', timescaledb.segmentby = 'label',
		timescaledb.sparse_index = 'minmax(ts)');
	INSERT INTO readings SELECT * FROM oracle.readings(1, 400);
	SELECT compress_chunk(c) FROM show_chunks('readings') c;
	SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings');
	CALL sqm_maintain()});

my $reader = $node->background_psql('postgres', on_error_stop => 0);

# The period must be dirty, so that it is read from the source.
sub answer_after
{
	my ($change, $period) = @_;
	my $exact = sql("SELECT count(*) FROM readings WHERE ts <@ $period");

	$reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	sql($change);
	my ($count) = $reader->query("SELECT sqm_count(sqm_region_sketch('speeds', NULL, $period))");
	my $error = $reader->{stderr};

	$reader->{stderr} = '';
	$reader->query_safe('ROLLBACK');
	return $error || ($count eq $exact ? 'right' : "$count of $exact");
}

sub make_dirty
{
	my ($period) = @_;

	return sql(qq{
		CALL sqm_maintain();
		UPDATE readings SET value = value + 1 WHERE ts <@ $period;
		SELECT compress_chunk(c) FROM show_chunks('readings') c});
}

make_dirty('oracle.hours(3, 4)');
is( answer_after(
		q{DELETE FROM readings WHERE ts >= '2024-01-01 02:00Z'; SELECT compress_chunk(c) FROM show_chunks('readings') c},
		'oracle.hours(3, 4)'),
	'right',
	'a chunk is read although its range has since been narrowed');

make_dirty('oracle.hours(1, 2)');
like(
	answer_after(q{SELECT _timescaledb_functions.rebuild_sparse_index(c, true) FROM show_chunks('readings') c}, 'oracle.hours(1, 2)'),
	qr/due to a concurrent change/,
	'older batches have no values in a new sparse index');

$reader->quit;
done_testing();
