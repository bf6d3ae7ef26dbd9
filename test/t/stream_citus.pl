# Citus's tables are refused by name, and converting a source loses no history.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmTest qw(need_extension start_node install_sqm load_oracle create_stream add_readings
  stream_holds fails_like stream_is_refused only_sealed_history_is_left);
use Test::More;

need_extension('citus');

sub start_citus
{
	my ($name) = @_;
	my $node = start_node(
		$name,
		bare => 1,
		settings => [
			'shared_preload_libraries = citus',
			'citus.enable_statistics_collection = off',
			q{citus.node_conninfo = 'sslmode=disable'},
			q{citus.local_hostname = '} . $ENV{PGHOST} . q{'},
			'citus.shard_count = 2'
		]);

	$node->safe_psql('postgres', 'CREATE EXTENSION citus');
	return $node;
}

my $node = start_citus('coordinator');
my $worker = start_citus('worker');

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }

sql(sprintf q{SELECT citus_set_coordinator_host('%s', %d)}, $node->host, $node->port);
sql(sprintf q{SELECT citus_add_node('%s', %d)}, $worker->host, $worker->port);
install_sqm($node, 'postgres');
load_oracle($node);
sql('CREATE TABLE shape (id int, ts timestamptz, geom geometry(Point), value float8, label text)');

sql(q{
	CREATE TABLE spread (LIKE shape);
	SELECT create_distributed_table('spread', 'id');
	CREATE TABLE single (LIKE shape);
	SELECT create_distributed_table('single', NULL);
	CREATE TABLE labels (LIKE shape, PRIMARY KEY (label));
	SELECT create_reference_table('labels');
	INSERT INTO labels (label) VALUES ('bus'), ('tram');
	CREATE TABLE managed (LIKE shape);
	SELECT citus_add_local_table_to_metadata('managed');
	CREATE EXTENSION IF NOT EXISTS citus_columnar;
	CREATE TABLE columns (LIKE shape) USING columnar;
});
my $shard_id = sql(q{SELECT shardid FROM pg_dist_shard WHERE logicalrelid = 'managed'::regclass});

for my $case (
	[ 'spread', 'a distributed table of Citus' ],
	[ 'single', 'a distributed table of Citus' ],
	[ 'labels', 'a reference table of Citus' ],
	[ 'managed', 'a local table that Citus manages' ],
	[ "managed_$shard_id", 'a shard of a Citus table' ],
	[ 'columns', 'a table with the access method "columnar"' ],
	[ 'pg_dist_node', 'a system catalog' ])
{
	my ($table, $kind) = @$case;

	fails_like(
		$node,
		"SELECT sqm_create_stream('s', 10, '10 minutes', '$table')",
		qr/source cannot be "$table", which is $kind/,
		"$table is refused");
}

# The first two hours are sealed, and their rows are only in "truth".
sql('CREATE TABLE readings (LIKE shape, PRIMARY KEY (id))');
add_readings($node, 1, 1000);
create_stream($node);
stream_holds($node, 1000, 'a plain table beside them is followed');
sql(q{
	CREATE TABLE truth AS TABLE readings;
	SELECT sqm_seal('speeds', '2024-01-01 02:00Z');
	DELETE FROM readings WHERE ts < '2024-01-01 02:00Z';
});

# A sealed border cannot be read, so any stated error is allowed.
sub history_holds
{
	my ($count, $test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(sql(q{SELECT oracle.audit('speeds', 'truth', 1)}), "true of $count", $test_name);
}

sub add_late_readings
{
	my ($first_id, $last_id) = @_;
	my $rows = "SELECT * FROM oracle.readings($first_id, $last_id, '2024-01-01 03:00Z')";

	return sql("INSERT INTO truth $rows; INSERT INTO readings $rows");
}

my $hint = qr/.*sqm_set_source\('speeds', NULL\)/s;
my $managed = qr/"speeds" follows "readings", .* become a table that Citus manages$hint/;
my $replaced = qr/"speeds" follows "readings", .* be replaced with a copy by Citus$hint/;
my $count = 1000;

for my $case (
	[ q{SELECT create_distributed_table('readings', 'id')}, qr/"readings" because it has triggers/ ],
	[ q{SELECT create_reference_table('readings')}, qr/"readings" because it has triggers/ ],
	[ q{SELECT create_distributed_table_concurrently('readings', 'id')}, $managed ],
	[ q{SELECT citus_add_local_table_to_metadata('readings')}, $managed ],
	[ q{SET citus.next_shard_id = 7; SELECT citus_add_local_table_to_metadata('readings')}, $managed ],
	[ q{ALTER TABLE readings ADD FOREIGN KEY (label) REFERENCES labels}, $managed ],
	[ q{SELECT alter_table_set_access_method('readings', 'columnar')}, $replaced ],
	[ q{ALTER TABLE readings SET ACCESS METHOD columnar}, qr/access method "columnar"$hint/ ])
{
	my ($conversion, $refusal) = @$case;

	fails_like($node, $conversion, $refusal, "refused: $conversion");
	add_late_readings($count + 1, $count + 10);
	history_holds($count += 10, 'and the stream goes on');
}

sql(qq{
	SELECT nextval('pg_dist_shardid_seq');
	ALTER TABLE readings RENAME TO readings_$shard_id;
	CREATE TABLE readings_202401 (LIKE shape);
});
history_holds($count, 'names that only look like those of Citus are allowed');
sql("ALTER TABLE readings_$shard_id RENAME TO readings");

# No event trigger sees these two. Each is undone in the way that the hints give.
for my $case (
	[ q{create_distributed_table('readings', 'id')}, 'a distributed table of Citus' ],
	[ q{create_reference_table('readings')}, 'a reference table of Citus' ])
{
	my ($conversion, $kind) = @$case;

	sql("SET citus.enable_unsafe_triggers = on; SELECT $conversion");
	add_late_readings($count + 1, $count + 10);
	$count += 10;
	stream_is_refused($node, $kind);
	fails_like($node, q{SELECT undistribute_table('readings')}, $replaced, 'and undistributing too');

	sql(q{SELECT sqm_set_source('speeds', NULL)});
	history_holds($count, 'detached, it has its history and the rows that it missed');
	sql(q{SELECT undistribute_table('readings'); SELECT sqm_set_source('speeds', 'readings')});
	add_late_readings($count + 1, $count + 10);
	history_holds($count += 10, 'and follows the table once that is plain again');
}

sql(q{
	SELECT sqm_set_source('speeds', NULL);
	SELECT citus_add_local_table_to_metadata('readings');
	SELECT create_distributed_table('readings', 'id');
});
is($worker->safe_psql('postgres', q{SELECT count(*) FROM pg_class WHERE relname ~ '^(_sqm_stream_\d|park$)'}),
	0, 'no view of the stream is left on a worker');
history_holds($count, "a detached stream's table can be converted");
fails_like(
	$node,
	q{SELECT sqm_set_source('speeds', 'readings')},
	qr/source cannot be "readings", which is a distributed table of Citus/,
	'and is refused as its new source');

sql(q{
	SELECT undistribute_table('readings');
	SELECT sqm_set_source('speeds', 'readings');
	SET citus.enable_unsafe_triggers = on;
	SELECT create_distributed_table('readings', 'id');
	DROP TABLE readings CASCADE;
});
only_sealed_history_is_left($node);

sql(q{
	CREATE TABLE recent (LIKE shape);
	SELECT sqm_create_stream('unsealed', 10, '10 minutes', 'recent');
	SET citus.enable_unsafe_triggers = on;
	SELECT create_distributed_table('recent', 'id');
	INSERT INTO recent SELECT * FROM oracle.readings(1, 300);
	SELECT sqm_set_source('unsealed', NULL);
});
is(sql(q{SELECT oracle.audit('unsealed', 'recent', 1)}),
	'true of 300', 'a scan of all time, which has no parameters, does not crash Citus');

done_testing();
