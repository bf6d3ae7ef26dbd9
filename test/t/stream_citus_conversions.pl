# Converting a source keeps its stream and history. What cannot be followed is refused by name.
use strict;
use warnings FATAL => 'all';

use SqmCitus qw(start_cluster write_readings history_holds);
use SqmTest qw(load_oracle create_stream fails_like);
use Test::More;

my ($node, $worker) = start_cluster('citus', 'citus');

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }

load_oracle($node);
sql(q{
	CREATE ROLE viewer;
	CREATE TABLE shape (id int, ts timestamptz, geom geometry(Point), value float8, label text);
	CREATE TABLE labels (LIKE shape, PRIMARY KEY (label));
	SELECT create_reference_table('labels');
	INSERT INTO labels (label) VALUES ('bus'), ('tram');
	CREATE TABLE managed (LIKE shape);
	SELECT citus_add_local_table_to_metadata('managed');
	CREATE TABLE ranged (LIKE shape);
	SELECT create_distributed_table('ranged', 'id', 'range');
	CREATE EXTENSION IF NOT EXISTS citus_columnar;
	CREATE TABLE columns (LIKE shape) USING columnar;
	SELECT create_distributed_table('columns', 'id', colocate_with => 'none');
	SELECT citus_set_node_property(nodename, nodeport, 'shouldhaveshards', true) FROM pg_dist_node;
	CREATE TABLE doubled (LIKE shape);
	SET citus.shard_replication_factor = 2;
	SELECT create_distributed_table('doubled', 'id');
});
my $shard_id = sql(q{SELECT shardid FROM pg_dist_shard WHERE logicalrelid = 'managed'::regclass});

for my $case (
	[ 'labels', 'a reference table of Citus' ],
	[ 'ranged', 'a table that Citus distributes by range' ],
	[ 'doubled', 'a table of Citus whose shards can have replicas' ],
	[ "managed_$shard_id", 'a shard of a Citus table' ],
	[ 'columns', 'a table with the access method "columnar"' ])
{
	my ($table, $kind) = @$case;

	fails_like($node, "SELECT sqm_create_stream('s', 10, '10 minutes', '$table')",
		qr/source cannot be "$table", which is $kind/, "$table is refused");
}
fails_like(
	$node, q{BEGIN; SET LOCAL citus.enable_version_checks = off; UPDATE pg_extension SET extversion = '99.1-1' WHERE extname = 'citus';
	SELECT sqm_create_stream('s', 10, '10 minutes', 'managed')},
	qr/which is a table of Citus 99.1-1, a version that sqm does not know/,
	'and so is an unknown version');

sql(q{CREATE TABLE readings (LIKE shape, PRIMARY KEY (id)); CREATE TABLE truth (LIKE shape);} . write_readings(1, 1000));
create_stream($node);
sql('GRANT SELECT ON park TO viewer');

# Each step writes everywhere, and then seals and purges another ten minutes.
my ($count, $minutes) = (1000, 60);

sub converts
{
	my ($conversion) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my ($status, undef, $messages) = $node->psql('postgres', "SET client_min_messages = warning; $conversion");

	is("$status $messages", '0 ', $conversion);
	sql(write_readings($count + 1, $count + 60, $minutes - 20));
	$count += 60;
	history_holds($node, 'keeps the stream');
	$minutes += 10;
	my $horizon = "timestamptz '2024-01-01 00:00Z' + interval '$minutes minutes'";

	return sql("SELECT sqm_seal('speeds', $horizon); DELETE FROM readings WHERE ts < $horizon - interval '20 minutes' AND id % 2 = 0");
}

# Without the library, Citus refuses a table that has triggers, unless it is told not to.
my $load = 'SELECT count(*) FROM sqm_streams;';

converts($load);
fails_like($node, q{SELECT create_distributed_table('readings', 'id')}, qr/because it has triggers/, 'a session without sqm is refused by Citus');
converts(q{SET citus.enable_unsafe_triggers = on; SELECT create_distributed_table('readings', 'id')});
converts(q{BEGIN; UPDATE readings SET value = value WHERE ts > '2024-01-01 03:00Z'; CALL sqm_maintain('speeds'); COMMIT});
converts(q{ALTER TABLE readings ADD CONSTRAINT known FOREIGN KEY (label) REFERENCES labels});
converts(q{SELECT alter_distributed_table('readings', shard_count => 3, cascade_to_colocated => true)});
converts(q{ALTER TABLE readings DROP CONSTRAINT known; SELECT undistribute_table('readings')});
converts(q{ALTER TABLE readings ADD CONSTRAINT known FOREIGN KEY (label) REFERENCES labels});
converts(q{ALTER TABLE readings DROP CONSTRAINT known});
converts(qq{$load BEGIN; SELECT create_distributed_table('readings', 'id'); SELECT sqm_create_monitor('all', 'speeds', NULL, '1 hour'); COMMIT});
fails_like($node, q{CALL sqm_reshape_stream('speeds', cell_size => 20)}, qr/cannot be reshaped, because its source is a table of Citus/, 'a reshape is refused');
converts(q{SELECT update_distributed_table_colocation('readings', 'none'); CALL sqm_maintain('speeds')});
converts(qq{$load SELECT undistribute_table('readings'); SELECT citus_add_local_table_to_metadata('readings')});
converts(qq{$load SELECT create_distributed_table_concurrently('readings', 'id')});
converts(qq{$load SELECT undistribute_table('readings'); SELECT create_distributed_table('readings', NULL)});
converts(q{SELECT sqm_set_source('speeds', NULL); SELECT undistribute_table('readings');
	SELECT create_distributed_table('readings', 'id'); SELECT sqm_set_source('speeds', 'readings')});

is(sql(q{SELECT has_table_privilege('viewer', 'park', 'SELECT'), ARRAY(SELECT h FROM sqm_health h),
		(SELECT count(*) FROM pg_class WHERE relname ~ '^_sqm_store_\d+$')}), 't|{}|1',
	'with its grants, no problem and one store table');

# A dump of a coordinator that holds shards, restored in the way that Citus recommends.
my $dump = $node->basedir . '/dump';
my @restore = ('pg_restore', '--exit-on-error', '-d', $node->connstr('restored'), $dump);

$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, '-T', 'columns', '-e', 'postgis', '-e', 'sqm', '-d', $node->connstr('postgres') ], 'pg_dump');
sql('CREATE DATABASE restored');
$node->safe_psql('restored', 'CREATE EXTENSION citus');
$node->command_ok([ @restore, '--section=pre-data' ], 'the schema is restored');
$node->safe_psql('restored', q{SELECT create_distributed_table('readings', 'id')});
$node->command_ok([ @restore, '--section=data', '--section=post-data' ], 'and the rest, into a distributed table');
$node->safe_psql('restored', q{CALL sqm_maintain('speeds');} . write_readings(5001, 5050, $minutes - 20));
history_holds($node, 'where maintenance lays the stream out again', 'restored');

sql(q{SELECT undistribute_table('readings'); CREATE TRIGGER other BEFORE UPDATE ON readings FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()});
fails_like($node, "$load SELECT create_distributed_table('readings', 'id')", qr/because it has triggers/, "a user's trigger is not let through");
sql('DROP TRIGGER other ON readings');

my $hint = qr/.*sqm_set_source\('speeds', NULL\)/s;

for my $case (
	[ qq{$load SELECT create_reference_table('readings')}, qr/cannot become a reference table of Citus$hint/ ],
	[ q{SET citus.enable_unsafe_triggers = on; SELECT create_reference_table('readings')}, qr/cannot become a reference table of Citus$hint/ ],
	[ q{SELECT alter_table_set_access_method('readings', 'columnar')}, qr/be replaced with a copy by Citus$hint/ ],
	[ q{ALTER TABLE readings SET ACCESS METHOD columnar}, qr/access method "columnar"$hint/ ],
	[ q{BEGIN; ALTER TABLE readings ADD FOREIGN KEY (label) REFERENCES labels; TABLE park}, qr/Commit first/ ])
{
	fails_like($node, @$case, "refused: $case->[0]");
}
history_holds($node, 'and the stream goes on');

sql(q{CALL sqm_reshape_stream('speeds', cell_size => 5); SELECT create_distributed_table('readings', 'id')});
history_holds($node, 'a stream that has a former shape is distributed with it');

sql(q{SELECT sqm_seal('speeds', '2024-01-01 03:50Z');
	DROP TABLE readings CASCADE});
is( sql(q{SELECT oracle.judge(sqm_region_sketch('speeds_detached', NULL, '(,)'), oracle.exact('truth', NULL, '(,2024-01-01 03:50Z)')) ~ '^true of [1-9]',
		(SELECT count(*) FROM pg_class WHERE relname ~ '^_sqm_store_')}),
	't|0', 'dropping a distributed source keeps the sealed history');

# Keys that cannot be counted through, in the transaction that makes the table.
for my $case ([ 'text', 'id::text' ], [ 'uuid', 'md5(id::text)::uuid' ], [ 'bool', 'id % 2 = 0' ])
{
	my ($type, $key) = @$case;

	like(
		sql(qq{
			BEGIN;
			CREATE TABLE keyed_$type (LIKE shape, key $type);
			SELECT create_distributed_table('keyed_$type', 'key');
			SELECT sqm_create_stream('$type', 10, '10 minutes', 'keyed_$type', '{value}'::name[], backfill => false);
			COMMIT;
			INSERT INTO keyed_$type SELECT *, $key FROM oracle.readings(1, 200);
			SELECT oracle.audit('$type');
			SELECT sqm_seal('$type', '2024-01-02');
			TRUNCATE keyed_$type;
			SELECT sqm_count(sqm_region_sketch('$type', NULL, '(,)'))}),
		qr/true of 200\s+200$/, "a table that is distributed by $type");
}

done_testing();
