# Purged rows that are loaded again are in doubt, whatever Citus has done to their shards since.
use strict;
use warnings FATAL => 'all';

use SqmCitus qw(start_cluster write_readings history_holds);
use SqmTest qw(load_oracle create_stream fails_like);
use Test::More;

my ($node) = start_cluster(('citus, sqm') x 3);

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }

load_oracle($node);
sql(q{CREATE TABLE readings AS SELECT id, ts, geom::geometry(Point), value, label FROM oracle.readings(1, 2400);
	CREATE TABLE truth AS TABLE readings});
create_stream($node);
sql(q{SELECT sqm_set_detail('speeds', '100 years'); SELECT sqm_seal('speeds', '2024-01-01 04:00Z')});

# A shard knows only the hull of its purges, so each is of the next ten minutes.
my ($purges, $count) = (0, 2400);

sub period { my ($first, $end) = @_; return "oracle.hours($first / 6.0, $end / 6.0)"; }

sub purge
{
	sql('DELETE FROM readings WHERE ts <@ ' . period($purges, $purges + 1));
	return $purges++;
}

sub comes_back_in_doubt
{
	my ($purge, $test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $period = period($purge, $purge + 1);
	my $rows = sql("SELECT count(*) FROM truth WHERE ts <@ $period");

	sql("INSERT INTO readings SELECT * FROM truth WHERE ts <@ $period");
	is(sql("SELECT count(*) > 0 FROM sqm_health WHERE problem = 'sealed_rows_repeated' AND period && $period"),
		't', "$test_name: sqm_health tells");
	return is(
		sql("SELECT sqm_count(s), sqm_inspect(s) ->> 'extra' FROM sqm_region_sketch('speeds', NULL, $period) s"),
		2 * $rows . "|$rows", 'and all are extra');
}

sub late_rows_are_exact
{
	my ($test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sql(write_readings($count + 1, $count + 200, 180));
	$count += 200;
	return is(
		sql(q{SELECT oracle.fault(s, oracle.exact('truth', NULL, oracle.hours(3, 4)), 0.01),
			coalesce(sqm_inspect(s) ->> 'extra', '0') FROM sqm_region_sketch('speeds', NULL, oracle.hours(3, 4)) s}),
		'|0', "$test_name: late rows in time that was not purged are exact");
}

# The SQL may use the columns of each shard's placement.
sub on_each_shard
{
	my ($call) = @_;

	return sql(qq{
		SELECT format('SELECT $call', shardid, shardminvalue::bigint / 2 + shardmaxvalue::bigint / 2, nodename, nodeport,
			(SELECT nodeport FROM pg_dist_node WHERE groupid > 0 AND nodeport <> p.nodeport),
			ARRAY(SELECT nodeid FROM pg_dist_node WHERE groupid > 0)), 'CALL citus_cleanup_orphaned_resources()'
		FROM pg_dist_shard JOIN pg_dist_shard_placement p USING (shardid) WHERE logicalrelid = 'readings'::regclass \\gexec});
}

for my $case (
	[ 'distributing', sub { sql(q{SELECT create_distributed_table('readings', 'id', shard_count => 2)}) } ],
	[ 'a move', sub { on_each_shard(q{citus_move_shard_placement(%s, %3$L, %4$s, %3$L, %5$s, ''block_writes'')}) } ],
	[ 'a split', sub { on_each_shard(q{citus_split_shard_by_split_points(%s, ARRAY[%L], %6$L, ''block_writes'')}) } ],
	[ 'new shards', sub { sql(q{SELECT alter_distributed_table('readings', shard_count => 3, cascade_to_colocated => true)}) } ])
{
	my ($name, $operation) = @$case;
	my @earlier = (purge(), purge());

	$operation->();
	comes_back_in_doubt($earlier[0], "purged before $name");
	late_rows_are_exact("after $name");
	sql(q{CALL sqm_maintain('speeds')});
	comes_back_in_doubt($earlier[1], "purged before $name, and maintained");
	comes_back_in_doubt(purge(), "purged after $name");
}

# A new shard knows the seal before it is maintained.
on_each_shard(q{citus_split_shard_by_split_points(%s, ARRAY[%L], %6$L, ''block_writes'')});
sql(q{BEGIN; DELETE FROM readings WHERE ts <@ oracle.hours(3.5, 4);
	INSERT INTO readings SELECT * FROM truth WHERE ts <@ oracle.hours(3.5, 4); COMMIT});
is(sql(q{SELECT oracle.fault(sqm_region_sketch('speeds', NULL, oracle.hours(3.5, 4)), oracle.exact('truth', NULL, oracle.hours(3.5, 4)), 0.01)}),
	'', 'rows that are deleted and inserted straight after a split count once');
comes_back_in_doubt(purge(), 'purged straight after a split');

# So narrow a shard has no witness, and learns of the purge from its coordinator.
my @earlier = (purge(), purge());

sql('SELECT isolate_tenant_to_new_shard(\'readings\', '
	  . sql('SELECT max(id) FROM truth WHERE ts <@ ' . period($_, $_ + 1))
	  . q{, 'CASCADE', 'block_writes')}) for @earlier;
comes_back_in_doubt($earlier[0], 'a tenant of its own');
sql(q{CALL sqm_maintain('speeds')});
comes_back_in_doubt($earlier[1], 'and one that was maintained');

my $purge = purge();

sql(q{SELECT undistribute_table('readings')});
comes_back_in_doubt($purge, 'purged before undistributing');
comes_back_in_doubt(purge(), 'purged after it');
is(sql(q{SELECT oracle.judge(sqm_region_sketch('speeds', NULL, '(,)'), oracle.exact('truth', NULL, '(,)'), 1) = 'true of ' || count(*) FROM truth}),
	't', 'the doubt has outlasted it all');

# A reshape that stops after its switch.
sql(q{
	SELECT sqm_drop_stream('speeds', cascade => true);
	TRUNCATE readings;
	INSERT INTO readings TABLE truth;
	CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'interrupted'; END $$;
});
create_stream($node);
sql(q{SELECT sqm_set_detail('speeds', oracle.age_of(1)); SELECT sqm_seal('speeds', '2024-01-01 03:00Z');
	CREATE TRIGGER fail BEFORE UPDATE OR DELETE ON _sqm_backfills FOR EACH ROW EXECUTE FUNCTION fail()});
fails_like($node, q{CALL sqm_reshape_stream('speeds', cell_size => 5, unit_window => '5 minutes')}, qr/interrupted/, 'a reshape is interrupted');
is(sql('DROP TRIGGER fail ON _sqm_backfills; SELECT task FROM _sqm_backfills'), 'reshape', 'in the middle');
sql(write_readings(5001, 5100) . q{SELECT create_distributed_table('readings', 'id')});
history_holds($node, 'distributing then keeps every reading');
is( sql(q{SELECT oracle.fault(sqm_region_sketch('speeds', oracle.park(), oracle.hours(1, 4)),
		oracle.exact('truth', oracle.park(), oracle.hours(1, 4)), 0.01), (SELECT count(*) FROM sqm_progress)}),
	'|0', 'and the detail, and ends the reshape');

done_testing();
