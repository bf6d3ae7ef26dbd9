# A coordinator and its nodes are reshaped one at a time, and answer truly in between.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use SqmCluster qw(start_coordinator start_edge declare_server fill_edge);
use SqmTest qw(fails_like);
use Test::More;

my $hub = start_coordinator();
my $edge = start_edge('edge');

sub as_hub
{
	my ($sql) = @_;

	return $hub->safe_psql('postgres', "SET ROLE hub; $sql");
}

declare_server($hub, $edge, 'hub');
as_hub(q{SELECT sqm_add_node('speeds', 'edge'), sqm_create_monitor('park', 'speeds', oracle.park(), '1 hour')});
fill_edge($hub, 1, 2000, $edge);
$edge->safe_psql('postgres',
	q{SELECT sqm_seal('speeds', '2024-01-01 01:00Z'); DELETE FROM readings WHERE ts < '2024-01-01 01:00Z'});
as_hub(
	q{
	WITH own AS (INSERT INTO truth SELECT * FROM oracle.readings(3001, 3300, span => '1 hour') RETURNING *)
	SELECT sqm_ingest('speeds', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value), label)
	FROM own GROUP BY label});

# A fault in any cell of the coordinator's map, or else whether all of their counts are sure.
sub map_verdict
{
	my ($during) = @_;

	return as_hub(
		qq{
		SELECT coalesce(min(oracle.fault(sketch, coalesce(exact, '{}'))), bool_and(low = high)::text)
		FROM (SELECT sqm_cell(ST_Centroid(geom), cell_size) AS cell, sketch, (sqm_count_bounds(sketch)).*
		      FROM sqm_streams, sqm_map('speeds', cell_size, during => $during)) map
		FULL JOIN (SELECT sqm_cell(geom, cell_size) AS cell, array_agg(value ORDER BY value) AS exact
		           FROM truth, sqm_streams WHERE ts <\@ $during GROUP BY 1) exact USING (cell)});
}

sub answers_hold
{
	my ($when, $history_is_sure) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is(as_hub(q{SELECT oracle.audit('speeds', 'truth', 1)}), 'true of 2300', "answers hold $when");
	is( as_hub(q{SELECT oracle.judge(sqm_monitor_sketch('park', '(,)'), oracle.exact('truth', oracle.park(), '(,)'))}),
		as_hub(q{SELECT 'true of ' || count(*) FROM truth WHERE ST_Intersects(geom, oracle.park())}),
		'the monitor is still exact');
	is(map_verdict('oracle.hours(1, 4)'), 'true', 'a map of recent time is exact');
	return is(map_verdict('oracle.hours(0, 4)'), $history_is_sure, 'and one of all time is true');
}

as_hub(q{CALL sqm_reshape_stream('speeds', 7, '20 minutes')});
answers_hold('once the coordinator has smaller cells', 'false');

$edge->safe_psql('postgres', q{CALL sqm_reshape_stream('speeds', 25, '30 minutes', measures => '{value,id}')});
answers_hold('once the node has larger ones', 'false');

as_hub(q{CALL sqm_reshape_stream('speeds', 50, '30 minutes'); CALL sqm_maintain('speeds')});
answers_hold('once the coordinator has cells that hold all older ones', 'true');
is(as_hub('SELECT count(*) FROM sqm_health'), 0, 'mirroring goes on');

$edge->stop;
fails_like(
	$hub, q{SET ROLE hub; CALL sqm_reshape_stream('speeds', 5)},
	qr/node "edge" of stream "speeds" failed/, 'a reshape needs to know that every shard can answer it');
is(as_hub('SELECT cell_size FROM sqm_streams'), 50, 'and leaves the stream as it was');

done_testing();
