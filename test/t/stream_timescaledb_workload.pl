# The seeded random workload on a hypertable. For another history, change the arguments of play().
use strict;
use warnings FATAL => 'all';

use FindBin;
use SqmTest qw(start_timescaledb);
use Test::More;

my $node = start_timescaledb('main');

$node->safe_psql('postgres', "\\i $FindBin::RealBin/../plain_sql.sql");
is( $node->safe_psql(
		'postgres', qq{
		SET client_min_messages = error;
		\\i $FindBin::RealBin/../hypertable_workload.sql
		CALL play(3, 50, ageing => false, operating => true);
		CALL play(4, 70, ageing => true, operating => true, detailing => true);
		SELECT * FROM log WHERE fault IS NOT NULL LIMIT 10;
	}),
	'',
	'every answer is true');
is($node->safe_psql('postgres', 'SELECT count(DISTINCT kind) FROM operations'), 14, 'every operation was tried');
is( $node->safe_psql(
		'postgres', q{
		SELECT count(*) > 450, avg((readings > 200)::int) > 0.4, (SELECT sealed > '2024-01-01' FROM horizons) FROM log}),
	't|t|t',
	'many questions were about many readings, and some about sealed ones');
is($node->safe_psql('postgres', q{SELECT count(*) > 3 FROM log WHERE kind ~ '^stream'}), 't', 'plain SQL used the stream');

done_testing();
