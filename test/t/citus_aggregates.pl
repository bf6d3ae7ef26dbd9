# On Citus the aggregates run on the workers, only sketches travel, and the answers hold.
use strict;
use warnings FATAL => 'all';

use SqmCitus qw(start_cluster);
use SqmTest qw(fails_like);
use Test::More;

# One worker calls the aggregates directly, and the other starts each session in Citus's wrapper.
my ($node, @workers) = start_cluster('citus', 'citus, sqm', 'citus');

sub sql { my ($statements) = @_; return $node->safe_psql('postgres', $statements); }

# A value is its own rank. A team has 20 rows, so its answers are exact.
sql(q{
	CREATE TABLE here AS
	SELECT n AS id, n::float8 AS x, n % 5000 AS team FROM generate_series(1, 100000) n ORDER BY hashint4(n + 1);
	CREATE TABLE spread (LIKE here);
	SELECT create_distributed_table('spread', 'id', shard_count => 8);
	INSERT INTO spread SELECT * FROM here;
});

sub plan_of
{
	my ($call) = @_;

	return sql("SET citus.explain_all_tasks = on; EXPLAIN (VERBOSE) SELECT $call FROM spread");
}

# The size of the results of the plan's queries on shards, which are run here one by one.
sub bytes_received
{
	my ($call) = @_;
	my %tasks = plan_of($call) =~ /Query: (.*)\n\s*Node: .* port=(\d+)/g;
	my %by_port = map { $_->port => $_ } @workers;
	my $bytes = 0;

	BAIL_OUT("$call does not ask eight shards") if keys %tasks != 8;
	$bytes += length $by_port{ $tasks{$_} }->safe_psql('postgres', $_) for keys %tasks;
	return $bytes;
}

cmp_ok(bytes_received('sqm_quantile(x, 0.5 ORDER BY x)'), '>', 400_000, 'values are seen to travel');
for my $case (
	[ 'sqm_agg(x)', 'sqm_quantile(a, 0.5)' ],
	[ 'sqm_agg(x, 0.02)', 'sqm_quantile(a, 0.5)', 0.02 ],
	[ 'sqm_agg(x, 0.01, 3)', 'sqm_quantile(a, 0.5) + sqm_count(a) - 300000' ],
	[ 'sqm_quantile(x, 0.5)', 'a' ],
	[ 'sqm_quantile(x, 0.5, 0.02)', 'a', 0.02 ],
	[ q{sqm_quantiles(x, '{0.1, 0.5}')}, 'a[2]' ],
	[ q{sqm_quantiles(x, '{0.1, 0.5}', 0.02)}, 'a[2]', 0.02 ])
{
	my ($call, $median, $epsilon) = @$case;
	my ($name) = $call =~ /(\w+)/;
	my $plan = plan_of($call);

	cmp_ok(bytes_received($call), '<', 40_000, "$call sends eight sketches");
	like($plan, qr/Output: \S*_sqm_state_out\(\S*_${name}_state\(/, "$call runs directly on a shard");
	like($plan, qr/Output: worker_partial_agg\(/, "$call runs wrapped on another");
	cmp_ok(sql("SELECT abs($median - 50000) FROM (SELECT (SELECT $call FROM spread)) s (a)"),
		'<=', 100000 * ($epsilon // 0.01) + 1, "$call keeps its promise");
}

# Each query has %s for its table, and %s for the median of x.
for my $case (
	[ 'groups', 'SELECT team, %2$s FROM %1$s GROUP BY team ORDER BY team' ],
	[ 'groups within a shard', 'SELECT id, %2$s FROM %1$s WHERE id < 50 GROUP BY id ORDER BY id' ],
	[ 'FILTER', 'SELECT %2$s FILTER (WHERE team = 7), count(*) FROM %1$s' ],
	[ 'HAVING', 'SELECT team FROM %1$s GROUP BY team HAVING %2$s < 45010 ORDER BY %2$s DESC LIMIT 5' ],
	[ 'no rows', 'SELECT %2$s IS NULL FROM %1$s WHERE x < 0' ],
	[ 'one row', 'SELECT %2$s FROM %1$s WHERE x = 7' ],
	[ 'only NULLs', 'SELECT %2$s IS NULL FROM (SELECT NULL::float8 AS x FROM %1$s) r' ])
{
	my ($name, $query) = @$case;

	is( sql(sprintf $query, 'spread', 'sqm_quantile(x, 0.5)'),
		sql(sprintf $query, 'here', 'percentile_disc(0.5) WITHIN GROUP (ORDER BY x)'), $name);
}

# Team 0 has 5,000, 10,000 ... 100,000.
for my $call (
	'sqm_quantile(id, 0.5)', 'sqm_quantile(id::numeric, 0.5::float4)',
	'sqm_quantile(sqm_agg(id), 0.5)', 'sqm_quantile(sqm_agg(id, 0.01, team + 2), 0.5)',
	'sqm_quantile(DISTINCT x, 0.5)', 'sqm_quantile(sqm_agg(DISTINCT id), 0.5)',
	'(sqm_quantiles(x, ARRAY[0.5]))[1]', 'sqm_quantile(x, (SELECT 0.5))')
{
	is(sql("SELECT $call FROM spread WHERE team = 0"), 50000, $call);
}
is( sql(q{PREPARE asked AS SELECT sqm_quantile(x, $1) FROM spread WHERE team = $2;}
		  . 'EXECUTE asked(0.5, 0);' x 8),
	join("\n", (50000) x 8),
	'a prepared statement');
is($workers[0]->safe_psql('postgres', 'SELECT sqm_quantile(x, 0.5) FROM spread WHERE team = 0'),
	50000, 'asked of a worker');

# Each is the first statement of its session.
my $auto_explain = q{LOAD 'auto_explain'; SET auto_explain.log_analyze = on; SET auto_explain.log_min_duration = '1h';};
for my $case (
	[ 'SELECT sqm_quantile(x, 0.5) FROM spread WHERE team = 0', 50000 ],
	[ 'SELECT sqm_count(sqm_merge(sqm_from_array(ARRAY[x]))) FROM spread WHERE team = 0', 20 ],
	[ 'SELECT count(*), sqm_count(sqm_agg(x)), team FROM spread WHERE team < 2 GROUP BY team ORDER BY team', "20|20|0\n20|20|1" ],
	[ 'SELECT team FROM spread WHERE team < 3 GROUP BY team HAVING sqm_quantile(x, 0) = 2', 2 ],
	[ 'SELECT count(*) FROM spread WHERE x <= (SELECT sqm_quantile(x, 0) FROM spread WHERE team = 7)', 7 ])
{
	my ($query, $answer) = @$case;

	like(sql("EXPLAIN ANALYZE $query"), qr/Node: .*\n.*Aggregate .*actual time/, "EXPLAIN ANALYZE $query");
	is(sql("$auto_explain $query"), $answer, 'and its answer under auto_explain');
}

fails_like($node, 'SELECT sqm_quantile(x, 2) FROM spread', qr/phi must be between/, 'a bad phi');
fails_like($node, 'SELECT sqm_quantile(x, NULL) FROM spread', qr/phi must not be NULL/, 'no phi');
fails_like(
	$node,
	'SELECT sqm_quantile(x, id / 10.0) FROM spread WHERE id IN (1, 2)',
	qr/phi must be the same for all rows of a group/,
	'shards that disagree');

# Citus lets a final function take the state for its own.
sql(q{
	CREATE FUNCTION counted(state _sqm_state) RETURNS bigint LANGUAGE plpgsql
	AS 'BEGIN RETURN sqm_count(_sqm_agg_final(state)); END';
	CREATE FUNCTION counted(state sqm_sketch) RETURNS bigint LANGUAGE plpgsql
	AS 'BEGIN RETURN sqm_count(state); END';
	CREATE AGGREGATE own_count(float8) (
		SFUNC = _sqm_agg_step, STYPE = _sqm_state, COMBINEFUNC = _sqm_state_combine, FINALFUNC = counted);
	CREATE AGGREGATE own_count(sqm_sketch) (
		SFUNC = _sqm_merge_step, STYPE = sqm_sketch, COMBINEFUNC = _sqm_merge_step, FINALFUNC = counted);
});
for my $call ('own_count(x)', 'own_count(sqm_from_array(ARRAY[x]))', 'sqm_count(sqm_merge(sqm_from_array(ARRAY[x])))')
{
	is(sql("SELECT $call FROM spread WHERE team < 200 GROUP BY team"), join("\n", (20) x 200), $call);
}

done_testing();
