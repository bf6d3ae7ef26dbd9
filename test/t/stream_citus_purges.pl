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

# Rows that come back with another key reach a shard that never held them.
sql(q{
	SELECT sqm_drop_stream('speeds', cascade => true);
	TRUNCATE readings;
	INSERT INTO readings TABLE truth;
	SELECT create_distributed_table('readings', 'id');
});
create_stream($node);
sql(q{SELECT sqm_set_detail('speeds', '100 years'); SELECT sqm_seal('speeds', '2024-01-01 04:00Z')});

# The deletion and the insertion that move one row of a period to another shard.
sub rekey
{
	my ($period) = @_;
	my $id = sql("SELECT min(id) FROM truth WHERE ts <@ $period AND ST_Intersects(geom, oracle.park())");
	my $shard = q{get_shard_id_for_distribution_column('readings', %s)};
	my $other = sql(sprintf "SELECT min(n) FROM generate_series(9001, 9100) n WHERE $shard <> $shard", 'n', $id);

	return "DELETE FROM readings WHERE id = $id;",
	  "INSERT INTO readings SELECT $other, ts, geom, value, label FROM truth WHERE id = $id;";
}

# The readings too many, how many are in doubt, and whether the monitor's error is true.
sub surplus
{
	my ($period) = @_;

	return qq{
		SELECT sqm_count(s) - (SELECT count(*) FROM truth WHERE ts <@ $period), sqm_inspect(s) ->> 'extra',
			oracle.fault(sqm_monitor_sketch('park', '(,)'), oracle.exact('truth', oracle.park(), '(,)'), 1)
		FROM sqm_region_sketch('speeds', NULL, $period) s;};
}

sql($_) for rekey(period(0, 1));
is(sql(surplus(period(0, 1))), '1|1|', 'a purged row that returns on another shard is in doubt');
sql(q{CALL sqm_maintain('speeds')});
is(sql(surplus(period(0, 1))), '1|1|', 'also after maintenance');
is(sql(q{SELECT readings FROM sqm_health WHERE problem = 'sealed_rows_repeated'}), 1, 'which reports it');
sql(q{SELECT sqm_reload('speeds', } . period(0, 1) . ')');
is(sql(surplus(period(0, 1))), '0|0|', 'and a reload makes it exact');

is(sql(join ' ', 'BEGIN;', rekey(period(1, 2)), surplus(period(1, 2)), 'COMMIT'), '1|1|', 'within one transaction');
is(sql(surplus(period(1, 2))), '1|1|', 'and after its commit');

sql('BEGIN; DELETE FROM readings WHERE ts <@ ' . period(2, 3) . ';
	INSERT INTO readings SELECT id + 10000, ts, geom, value, label FROM truth WHERE ts <@ ' . period(2, 3) . '; COMMIT');
like(sql(surplus(period(2, 3))), qr/^([1-9]\d*)\|\1\|$/, 'a whole period under new keys');
sql(q{CALL sqm_maintain('speeds')});
late_rows_are_exact('beside those');

sql(join ' ', q{CALL sqm_maintain('speeds');}, rekey(period(3, 4)), q{SELECT undistribute_table('readings')});
is(sql(surplus(period(3, 4))), '1|1|', 'undistributing before maintenance keeps the doubt');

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
