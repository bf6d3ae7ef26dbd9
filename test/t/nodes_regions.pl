# A region keeps its own SRID on its way to a node.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmCluster qw(start_coordinator start_edge declare_server);
use SqmTest qw(fails_like);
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

# In place of a node on 0.1.0, one that checks the kind of a question as that does.
$edge->safe_psql(
	'postgres', q{
	ALTER FUNCTION "Edge tools"._sqm_node_answer RENAME TO newer_answer;
	CREATE FUNCTION "Edge tools"._sqm_node_answer(text, float8, bigint, int, kind text, geometry, bigint[],
	    text, timestamptz, timestamptz, float8, float8, float8, boolean, bytea,
	    OUT pack bytea, OUT covered_start timestamptz, OUT covered_end timestamptz,
	    OUT missing_shards text, OUT sources bytea, OUT load float8)
	LANGUAGE plpgsql AS $$
	BEGIN
	    IF kind NOT IN ('sketch', 'monitor', 'by_cell', 'check') THEN
	        RAISE 'kind must be one of sketch, monitor, by_cell, check, not "%"', kind;
	    END IF;
	    SELECT * INTO pack, covered_start, covered_end, missing_shards, sources, load
	    FROM "Edge tools".newer_answer($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15);
	END $$;
});
fails_like(
	$hub,
	"SET ROLE hub; SET sqm.on_missing_node = error; $query",
	qr/node "edge" .* needs sqm 0\.2\.0/,
	'an older node refuses such a region');
is( $hub->safe_psql(
		'postgres', q{
		SET ROLE hub;
		SELECT sqm_count(sqm_region_sketch('texas', ST_MakeEnvelope(0, 3e6, 1e6, 4e6, 32614), '(,)'))}),
	2000,
	q{but answers about one in the grid's SRID});

done_testing();
