# The seeded random workload on a cluster. For another history, change the arguments of play().
use strict;
use warnings FATAL => 'all';

use FindBin;
use SqmCitus qw(start_cluster);
use Test::More;

my ($node, @workers) = start_cluster(('citus, sqm') x 3);

is( $node->safe_psql(
		'postgres', qq{
		SET client_min_messages = error;
		\\i $FindBin::RealBin/../citus_workload.sql
		CALL play(4, 45, ageing => true, operating => true, detailing => true);
		SELECT * FROM log WHERE fault IS NOT NULL LIMIT 10;
	}),
	'',
	'every answer is true');
is($node->safe_psql('postgres', 'SELECT count(DISTINCT kind) FROM operations'), 8, 'every operation was tried');
is( $node->safe_psql(
		'postgres', q{
		SELECT count(*) > 180, avg((readings > 200)::int) > 0.3, (SELECT sealed > '2024-01-01' FROM horizons) FROM log}),
	't|t|t',
	'many questions were about many readings, and some about sealed ones');

done_testing();
