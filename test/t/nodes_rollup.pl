# The plain-SQL way: a rollup table of sketches, sharded over postgres_fdw partitions.
use strict;
use warnings FATAL => 'all';

use SqmCluster qw(start_coordinator);
use SqmTest qw(start_node load_oracle);
use Test::More;

my $hub = start_coordinator();
my $first_id = 1;

$hub->safe_psql('postgres',
	'CREATE TABLE rollup (site text, cell bigint, period timestamptz, sketch sqm_sketch)
	 PARTITION BY LIST (site)');
for my $site (qw(north south west))
{
	my $edge = start_node($site);
	my ($host, $port) = ($edge->host, $edge->port);
	my $rows = "oracle.readings($first_id, $first_id + 1999)";

	load_oracle($edge);
	$edge->safe_psql(
		'postgres', qq{
		CREATE TABLE rollup AS
		SELECT '$site' AS site, sqm_cell(geom, 10) AS cell, sqm_window(ts, '1 hour') AS period,
		       sqm_agg(value) AS sketch
		FROM $rows GROUP BY 2, 3;
	});
	$hub->safe_psql(
		'postgres', qq{
		INSERT INTO truth SELECT * FROM $rows;
		CREATE SERVER $site FOREIGN DATA WRAPPER postgres_fdw
			OPTIONS (host '$host', port '$port', dbname 'postgres', extensions 'sqm', async_capable 'true');
		CREATE USER MAPPING FOR CURRENT_USER SERVER $site;
		CREATE FOREIGN TABLE rollup_$site PARTITION OF rollup FOR VALUES IN ('$site')
			SERVER $site OPTIONS (table_name 'rollup');
	});
	$first_id += 2000;
}

my $merged = q{
	SELECT sqm_merge(sketch) FROM (
		SELECT sqm_merge(sketch) AS sketch FROM rollup
		WHERE period >= '2024-01-01 01:00Z' GROUP BY site) sites};
my $setup = 'SET enable_partitionwise_aggregate = on; ANALYZE rollup';

my $plan = $hub->safe_psql('postgres', "$setup; EXPLAIN (VERBOSE, COSTS OFF) $merged");
is(scalar(() = $plan =~ /Remote SQL: SELECT .*sqm_merge\(sketch\).* GROUP BY/g),
	3, 'sqm_merge runs on every remote')
  or diag($plan);
is( $hub->safe_psql(
		'postgres',
		"$setup; SELECT oracle.judge(($merged), oracle.exact('truth', NULL, oracle.hours(1, 4)))"),
	$hub->safe_psql('postgres', q{SELECT 'true of ' || count(*) FROM truth WHERE ts >= '2024-01-01 01:00Z'}),
	'the merged sketch is true of the union');

done_testing();
