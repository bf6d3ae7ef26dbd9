# A region keeps its own SRID on its way to a node.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmCluster qw(start_coordinator start_edge declare_server);
use Test::More;

my $hub = start_coordinator();
my $edge = start_edge('edge');
my $north = 'ST_MakeEnvelope(-180, 30.3, 180, 90, 4326)';
my $query = qq{SELECT sqm_count(sqm_region_sketch('texas', $north, '(,)'))};

declare_server($hub, $edge, 'hub');
$edge->safe_psql(
	'postgres', q{
	SET ROLE collector;
	CREATE TABLE texas AS
	SELECT ts, ST_SetSRID(ST_TransScale(geom, -4950, 1450, 0.02, 0.02), 4326) AS geom, value
	FROM oracle.readings(1, 2000);
	SELECT sqm_create_stream('texas', 10000, '1 hour', 'texas', srid => 32614);
});
$hub->safe_psql(
	'postgres', qq{
	SET ROLE hub;
	SELECT sqm_create_stream('texas', 10000, '1 hour', srid => 32614);
	SELECT sqm_add_node('texas', 'edge');
	SELECT sqm_create_monitor('north', 'texas', $north, '1 hour');
});
my $exact = $edge->safe_psql('postgres', "SELECT count(*) FROM texas WHERE ST_Intersects($north, geom)");

ok($exact > 0 && $exact < 2000, 'the region holds some of the readings');
is($hub->safe_psql('postgres', "SET ROLE hub; $query"), $exact, 'a query counts them');
$edge->safe_psql('postgres', q{SELECT sqm_seal('texas', '2024-01-02')});
is($hub->safe_psql('postgres', q{SET ROLE hub; SELECT sqm_count(sqm_monitor_sketch('north', '(,)'))}),
	$exact, 'and so does a mirror, once they are sealed');

done_testing();
