# Grouped questions and monitor groups over a tree of nodes, against GROUP BY on all their rows.
# hub -> north, and hub -> south -> west. Each has its columns in another order; west is in LATIN1.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmCluster qw(start_coordinator start_edge declare_server);
use SqmTest qw(fails_like);
use Test::More;

local $ENV{PGCLIENTENCODING} = 'UTF8';
my $hub = start_coordinator(extra => [qw(--encoding=UTF8 --locale=C)]);
my ($north, $south) = map { start_edge($_, extra => [qw(--encoding=UTF8 --locale=C)]) } qw(north south);
my $west = start_edge('west', extra => [qw(--encoding=LATIN1 --locale=C)]);
my @edges = ($north, $south, $west);

sub as_hub
{
	return $hub->safe_psql('postgres', 'SET ROLE hub; ' . shift);
}

# A square of 0.1 degrees, in cells of 0.01.
sub trips
{
	my ($first_id, $last_id) = @_;

	return qq{
		SELECT ts, ST_SetSRID(ST_Scale(geom, 0.001, 0.001), 4326)::geometry(Point, 4326) AS geom,
		       value AS speed, nullif(id % 7, 0) * value AS load,
		       replace(label, 'tram', U&'"tr\\00E4m"') AS route, id % 4 AS lane
		FROM oracle.readings($first_id, $last_id)};
}

for my $site (
	[ $hub, 'hub', 1, '{speed,load}', '{route,lane}' ],
	[ $north, 'collector', 1001, '{load,speed}', '{lane,route}' ],
	[ $south, 'collector', 2001, '{speed,load}', '{lane,route}' ],
	[ $west, 'collector', 3001, '{load,speed}', '{route,lane}' ])
{
	my ($node, $role, $first_id, $measures, $dimensions) = @$site;
	my $rows = trips($first_id, $first_id + 999);

	$node->safe_psql(
		'postgres', qq{
		CREATE EXTENSION IF NOT EXISTS postgres_fdw;
		SET ROLE $role;
		CREATE TABLE trips AS $rows;
		SELECT sqm_create_stream('trips', 0.01, '10 minutes', 'trips', measures => '$measures',
		                         dimensions => '$dimensions', srid => 4326);
	});
}
declare_server($hub, $_, 'hub') for $north, $south;
declare_server($south, $west, 'collector');
$south->safe_psql('postgres', q{SET ROLE collector; SELECT sqm_add_node('trips', 'west')});
as_hub('CREATE TABLE everything AS ' . trips(1, 4000));
as_hub(q{
	SELECT sqm_add_node('trips', 'north'), sqm_add_node('trips', 'south');
	CREATE TABLE districts (id text, geom geometry);
	INSERT INTO districts SELECT id, ST_SetSRID(ST_Scale(oracle.park(), 0.001, 0.001), 4326)
	FROM unnest('{park,twin}'::text[]) id;
	INSERT INTO districts SELECT n, ST_Transform(ST_Buffer(ST_Point(n * 0.004, 0.05, 4326), 0.017), 3857)
	FROM generate_series(1, 20) n;
	SELECT sqm_create_monitor_group('zones', 'trips', 'districts', '10000 days', measure => 'load',
	                                group_by => '{route}', matching => '{"lane": [1, 2, 3]}');
});

# Both queries give a name for each group. The first has its sketch, and the second its values.
sub agrees
{
	my ($asked, $exact, $test_name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(
		as_hub(qq{
		SELECT count(*) > 0, count(*) = count(DISTINCT name), count(*) FILTER (WHERE
		       (oracle.judge(sketch, exact) = 'true of ' || cardinality(exact)) IS NOT TRUE)
		FROM ($asked) asked(name, sketch)
		FULL JOIN (SELECT name, array_agg(value ORDER BY value) AS exact FROM ($exact) rows(name, value)
		           WHERE value IS NOT NULL GROUP BY name) truth USING (name)}),
		't|t|0',
		$test_name);
}

# How often each node is asked while the code runs.
sub round_trips
{
	my ($code) = @_;
	my %offsets = map { $_->name => -s $_->logfile } @edges;

	$code->();
	return join ' ',
	  map { scalar(() = slurp_file($_->logfile, $offsets{ $_->name }) =~ /execute .*_sqm_node_/g) } @edges;
}

my $park = q{(SELECT geom FROM districts WHERE id = 'park')};
my $rush = 'tstzmultirange(oracle.hours(0.25, 0.8), oracle.hours(1.9, 3.05))';
my $centre = 'ST_Point(0.05, 0.05, 4326)::geography';
my $hour = q{date_trunc('hour', ts)};

is( round_trips(sub {
		agrees(
			qq{SELECT (lower(period), key)::text, sketch FROM sqm_sketches('trips', $park, oracle.hours(0, 4),
			   'load', '{lane,route}', step => '1 hour')},
			qq{SELECT ($hour, jsonb_build_object('route', route, 'lane', lane))::text, load FROM everything
			   WHERE ST_Intersects($park, geom)},
			'by two dimensions and by hour');
	}),
	'1 1 1',
	'in one round trip');
agrees(
	qq{SELECT key ->> 'lane', sketch FROM sqm_sketches('trips', measure => 'speed', group_by => '{lane}',
	   matching => U&'{"route": ["\\\\"tr\\00E4m\\\\"", null], "lane": [0, 3]}', periods => $rush,
	   near => $centre, distance => 4000, above => 40, below => 110)},
	qq{SELECT lane::text, speed FROM everything WHERE route IS DISTINCT FROM 'bus' AND lane IN (0, 3)
	   AND ts <@ $rush AND ST_DWithin(geom::geography, $centre, 4000) AND speed > 40 AND speed < 110},
	'with labels, periods, a radius and thresholds');
agrees(
	qq{SELECT sqm_cell(ST_Centroid(geom), 0.04), sketch
	   FROM sqm_map('trips', 0.03, ST_MakeEnvelope(0.03, 0.01, 0.05, 0.02, 4326), measure => 'load', periods => $rush)},
	qq{SELECT sqm_cell(geom, 0.04), load FROM everything WHERE ST_X(geom) < 0.08 AND ST_Y(geom) < 0.04 AND ts <@ $rush},
	'a map');

as_hub(q{SELECT sqm_create_stream('bare', 0.01, '10 minutes', srid => 4326), sqm_add_node('bare', 'north', 'trips')});
is( as_hub(q{SELECT key ->> 'label', sqm_count(sketch) FROM sqm_sketches('bare', group_by => '{label}') ORDER BY 1}),
	$north->safe_psql('postgres', 'SELECT lane, count(load) FROM trips GROUP BY 1 ORDER BY 1'),
	q{a stream without a source means a node's first measure and dimension});

sub group_agrees
{
	return agrees(
		q{SELECT (region, lower(period), key)::text, sketch
		  FROM sqm_monitor_group_sketches('zones', oracle.hours(0, 4), '1 hour')},
		qq{SELECT (d.id, $hour, jsonb_build_object('route', route))::text, load FROM everything e JOIN districts d
		   ON ST_Intersects(d.geom, ST_Transform(e.geom, ST_SRID(d.geom))) WHERE lane > 0},
		shift);
}

sub mirrored_regions
{
	return join ' ', map { $_->safe_psql('postgres', 'SELECT count(*) FROM _sqm_regions') } @edges;
}

is(round_trips(sub { group_agrees('a monitor group') }), '1 1 1', 'in one round trip');
is(round_trips(sub { is(as_hub('SELECT count(*) FROM zones WHERE within_bound'), 22 * 3 * 3, 'its view') }),
	'1 1 1', 'too');
is(mirrored_regions(), '21 21 21', 'it is mirrored down the tree');
as_hub(q{
	DELETE FROM districts WHERE id IN ('1', '2');
	UPDATE districts SET geom = ST_Translate(geom, 0, 1000) WHERE id = '7';
});
group_agrees('it follows its table at once');
$_->safe_psql('postgres', 'CALL sqm_maintain()') for $hub, @edges;
is(mirrored_regions(), '19 19 19', 'and its mirrors do with maintenance');

# Rights to columns, and columns that a node lacks.
$north->safe_psql(
	'postgres', q{
	CREATE ROLE trusted LOGIN;
	GRANT SELECT (ts, geom, speed, route) ON trips TO trusted;
});
$hub->safe_psql(
	'postgres', q{
	CREATE USER MAPPING FOR CURRENT_USER SERVER north OPTIONS (user 'trusted');
	SELECT sqm_create_stream('limited', 0.01, '10 minutes', 'trips', measures => '{speed,load}',
	                         dimensions => '{route,lane}', srid => 4326);
	INSERT INTO _sqm_nodes (stream, server, remote_stream, shard)
	SELECT id, 'north', 'trips', 'north' FROM _sqm_streams WHERE name = 'limited';
});
my $limited = q{SELECT sum(sqm_count(sketch)) FROM sqm_sketches('limited', measure => %s)};
is($hub->safe_psql('postgres', sprintf $limited, q{'speed', group_by => '{route}'}),
	2000, 'a node answers about the columns that its role may read');
fails_like($hub, sprintf($limited, $_), qr/node "north" .* permission denied/, "but not about $_")
  for q{'load'}, q{'speed', group_by => '{lane}'}, q['speed', matching => '{"lane": 1}'];
$hub->safe_psql('postgres', q{SELECT sqm_drop_stream('limited')});
$north->safe_psql('postgres', 'ALTER TABLE trips RENAME lane TO track');
fails_like($hub, q{SET ROLE hub; SELECT sqm_sketches('trips', measure => 'load', group_by => '{lane}')},
	qr/node "north" .* group_by must name dimensions .* not "lane"/, 'a column that a node lacks is refused');
$north->safe_psql('postgres', 'ALTER TABLE trips RENAME track TO lane');

# Without detail.
$_->safe_psql('postgres', q{SELECT sqm_seal('trips', '2024-01-02'); CALL sqm_maintain()}) for $hub, @edges;
group_agrees('a group stays exact once the detail has gone');
is( as_hub(qq{
	SELECT a.error > 0.01, a.low > '-Infinity' AND a.high < 'Infinity', cardinality(exact) BETWEEN c.low AND c.high,
	       oracle.fault(s, exact)
	FROM sqm_region_sketch('trips', $park, '(,)') s, sqm_answers(s, '{0.5}') a, sqm_count_bounds(s) c,
	     LATERAL (SELECT array_agg(value ORDER BY value) AS exact FROM (
	         SELECT CASE WHEN n BETWEEN 1001 AND 2000 OR n > 3000 THEN load ELSE speed END AS value
	         FROM (SELECT *, row_number() OVER (ORDER BY ctid) AS n FROM everything) numbered
	         WHERE ST_Intersects($park, geom)) firsts WHERE value IS NOT NULL) truth}),
	't|t|t|',
	q{a released function takes each node's first measure, and keeps its doubt});

# A region that one node cannot use.
as_hub(q{INSERT INTO districts SELECT 'odd', ST_Transform(geom, 3395) FROM districts WHERE id = '9'});
$west->safe_psql('postgres', 'DELETE FROM spatial_ref_sys WHERE srid = 3395');
is(as_hub('SELECT DISTINCT region, key, error FROM zones WHERE NOT within_bound'),
	'odd|{}|1', 'a region that a node cannot use says so, and the others are answered');
as_hub(q{DELETE FROM districts WHERE id = 'odd'});

# Retention.
$west->safe_psql('postgres', q{SELECT sqm_alter_stream('trips', retention => oracle.age_of(2)); CALL sqm_maintain()});
for my $case ([ 0, '1 1 1' ], [ 0.5, '2 1 1' ])
{
	my ($start, $trips) = @$case;

	is( round_trips(sub {
			agrees(
				qq{SELECT lower(period), sketch FROM sqm_sketches('trips', during => oracle.hours($start, 4),
				   measure => 'speed', step => '1 hour')},
				qq{SELECT greatest(date_bin('1 hour', ts, lower(oracle.hours($start, 4))), '2024-01-01 02:00Z'), speed
				   FROM everything WHERE ts >= '2024-01-01 02:00Z'},
				"retention on one node narrows a series from hour $start");
		}),
		$trips,
		'and others are asked again only if it cuts a step');
}

# A missing node.
as_hub(q{SELECT sqm_create_alert('heavy', 'zones', 0.5, above => 1e6); CALL sqm_maintain()});
my $states = 'CALL sqm_maintain(); SELECT state, count(*) FROM sqm_alert_states GROUP BY 1';
is(as_hub($states), 'ok|60', 'an alert on the group');
$west->stop;
my $partial = 'SET sqm.on_missing_node = partial; SELECT';
my $nowhere = 'ST_MakeEnvelope(5, 5, 6, 6, 4326)';
fails_like($hub, q{SET ROLE hub; TABLE zones}, qr/node "south" .* node "west"/, 'a missing node is an error');
is( as_hub(qq{$partial count(*), min(sqm_error(sketch, 0.5))
	FROM sqm_sketches('trips', measure => 'speed', group_by => '{route}')}),
	'3|1', 'or voids every group');
is( as_hub(qq{$partial count(*), min(key::text), min(sqm_error(sketch)) FROM sqm_sketches('trips', $nowhere,
	oracle.hours(2, 4), 'speed', '{route}', step => '1 hour')}),
	'2|{}|1', 'and each step that has none says so');
is(as_hub(qq{$partial geom, sqm_error(sketch) FROM sqm_map('trips', 1, $nowhere, measure => 'speed')}),
	'|1', 'as does a map');
is(as_hub($states), 'uncertain|60', q{the alert's rows are in doubt});
as_hub(qq{INSERT INTO districts VALUES ('empty', $nowhere)});
is( as_hub(qq{$partial DISTINCT key, error, missing_nodes FROM zones WHERE region = 'empty';
	SELECT key, sqm_error(sketch) FROM sqm_monitor_group_sketches('zones', regions => '{empty}')}),
	"{}|1|{west}\n{}|1", 'and so is a region with no readings');
$west->start;

as_hub(q{SELECT sqm_drop_monitor('zones')});
is( join(' ', map { $_->safe_psql('postgres', q{SELECT count(*) FROM pg_class WHERE relname ~ '^_sqm_g'}) } @edges),
	'0 0 0', 'a dropped group takes its mirrors and their tables with it');

# Replies that no node should send. One step with one key is asked for.
$north->safe_psql('postgres', 'ALTER FUNCTION _sqm_node_steps RENAME TO true_steps');
for my $case (
	[ 'a key that is not listed', keys => q{'[]'}, qr/not asked for/ ],
	[ 'a key of another length', keys => q{'[["a", "b"]]'}, qr/malformed/ ],
	[ 'a pack that is cut short', pack => 'substr(pack, 1, 20)', qr/invalid sketch pack/ ],
	[ 'a step too many', pack => q{'\x010502000001'::bytea || '\x00'}, qr/not asked for/ ],
	[ 'half a source', sources => q{'\x01'::bytea}, qr/malformed list of sources/ ])
{
	my ($fault, $column, $value, $pattern) = @$case;
	my $columns = join ', ',
	  map { $_ eq $column ? $value : $_ } qw(covered_start missing_shards sources load pack keys faulty_slots);

	$north->safe_psql(
		'postgres', q{
		SELECT format($f$CREATE OR REPLACE FUNCTION "Edge tools"._sqm_node_steps(%s) RETURNS record
				LANGUAGE sql AS $$ SELECT %s FROM "Edge tools".true_steps(%s) $$$f$,
			pg_get_function_arguments(oid), :'columns', array_to_string(proargnames[:pronargs], ', '))
		FROM pg_proc WHERE proname = 'true_steps' \gexec
	}, extra_params => [ '-v', "columns=$columns" ]);
	fails_like($hub, q{SET ROLE hub; SELECT sqm_sketches('bare', group_by => '{label}')}, $pattern, "refused: $fault");
}

done_testing();
