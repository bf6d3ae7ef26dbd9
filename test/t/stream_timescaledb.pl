# TimescaleDB's tables are refused by name, and converting a source loses no history.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmTest qw(need_extension start_node load_oracle create_stream add_readings stream_holds
  fails_like stream_is_refused only_sealed_history_is_left);
use Test::More;

need_extension('timescaledb');

my $node = start_node(
	'main',
	settings => [
		'shared_preload_libraries = timescaledb',
		'timescaledb.telemetry_level = off',
		'timescaledb.max_background_workers = 0'
	]);

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }

load_oracle($node);
sql(q{
	CREATE EXTENSION timescaledb;
	CREATE TABLE shape (id int, ts timestamptz NOT NULL, geom geometry(Point), value float8, label text);
	CREATE TABLE hyper (LIKE shape);
	SELECT create_hypertable('hyper', 'ts', associated_schema_name => 'public');
	INSERT INTO hyper SELECT * FROM oracle.readings(1, 10);
	CREATE MATERIALIZED VIEW hourly WITH (timescaledb.continuous) AS
	SELECT time_bucket('1 hour', ts), sqm_agg(value) FROM hyper GROUP BY 1 WITH NO DATA;
});

for my $case (
	[ 'hyper', 'a hypertable of TimescaleDB' ],
	[ sql(q{SELECT show_chunks('hyper')}), 'a chunk of a TimescaleDB hypertable' ],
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

sql('CREATE TABLE readings (LIKE shape)');
add_readings($node, 1, 1000);
create_stream($node);
stream_holds($node, 1000, 'a plain table beside them is followed');

# The first two hours are sealed, and the rows of the first are only in "truth".
sql(q{
	CREATE TABLE truth AS TABLE readings;
	SELECT sqm_seal('speeds', '2024-01-01 02:00Z');
	DELETE FROM readings WHERE ts < '2024-01-01 01:00Z';
	SELECT create_hypertable('readings', 'ts', chunk_time_interval => interval '1 hour',
		migrate_data => true);
	INSERT INTO readings SELECT * FROM oracle.readings(1001, 1200, '2024-01-01 03:00Z');
	INSERT INTO truth SELECT * FROM oracle.readings(1001, 1200, '2024-01-01 03:00Z');
	ALTER TABLE readings ADD COLUMN note text;
	ALTER TABLE readings SET (timescaledb.compress);
	SELECT compress_chunk(chunk) FROM show_chunks('readings', newer_than => '2024-01-01 03:00Z') chunk;
});
stream_is_refused($node, 'a hypertable of TimescaleDB');

my (undef, undef, $warning) = $node->psql('postgres', q{SELECT sqm_set_source('speeds', NULL)});
like($warning, qr/WARNING: +sealed windows of stream "speeds" may lack rows/, 'detaching warns');

# A sealed border cannot be read, so any stated error is allowed.
is(sql(q{SELECT oracle.audit('speeds', 'truth', 1)}),
	'true of 1200', 'detached, it has its history and the rows that it missed');
is(sql(q{SELECT count(*) FROM pg_trigger WHERE tgname ~ '^_sqm_(capture|truncate)_\d'}),
	0, 'and leaves no trigger on a chunk');

# Without migrate_data the table must be empty.
sql(q{
	CREATE TABLE later (LIKE shape);
	DROP TABLE readings;
	ALTER TABLE later RENAME TO readings;
	SELECT sqm_set_source('speeds', 'readings');
});
like(
	(   $node->psql(
			'postgres', q{
			SELECT count(*) FROM sqm_query('speeds', NULL, '(,)');
			SELECT create_hypertable('readings', 'ts');
			SELECT count(*) FROM sqm_query('speeds', NULL, '(,)');
		}))[2],
	qr/:4: ERROR: +stream "speeds" cannot follow "readings"/,
	'a session that has just read the stream sees the conversion');
add_readings($node, 2001, 2100);
stream_is_refused($node, 'a hypertable of TimescaleDB');
sql('DROP TABLE readings CASCADE');
only_sealed_history_is_left($node);

done_testing();
