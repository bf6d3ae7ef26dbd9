# TimescaleDB's tables are refused by name, and converting a source loses no history.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmTest qw(need_extension start_node load_oracle create_stream add_readings stream_holds
  fails_like);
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

done_testing();
