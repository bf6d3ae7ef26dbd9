# Rows written while a file of the grid's projection is missing are counted once it is there.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node fails_like wait_until);
use Test::More;

my $node = start_node('main', settings => ['sqm.worker_interval = 100ms']);
my $file = PostgreSQL::Test::Utils::tempdir_short . '/shift.ct2';
my $count = q{SELECT sqm_count(sqm_region_sketch('s', NULL, '(,)'))};

# A grid in PROJ's CTable2 format that shifts nothing: 3 by 3 nodes, 0.1 radians apart, from (0, 0.8).
append_to_file($file, pack 'a16 a80 d<4 l<2 x24 x72', 'CTABLE V2.0', '', 0, 0.8, 0.1, 0.1, 3, 3);

sub insert
{
	my ($rows, $longitude) = @_;
	my (undef, undef, $messages) = $node->psql(
		'postgres', qq{
		INSERT INTO r SELECT '2024-01-01Z', ST_Point($longitude, 50, 4326), i FROM generate_series(1, $rows) i},
		on_error_die => 1);

	return $messages;
}

$node->safe_psql(
	'postgres', qq{
	INSERT INTO spatial_ref_sys (srid, proj4text)
	VALUES (900001, '+proj=utm +zone=32 +ellps=bessel +nadgrids=$file');
	CREATE TABLE r (ts timestamptz, geom geometry(Point, 4326), value float8);
	SELECT sqm_create_stream('s', 1000, '1 hour', 'r', srid => 900001)});
is(insert(100, 9), '', 'with the file, rows are read');
is(insert(7, 40), '', 'a point off the file is only skipped');
is($node->safe_psql('postgres', "$count, skipped FROM sqm_streams"), '100|7', 'and counted as such');

# This one needs the file only for a region.
$node->safe_psql('postgres', q{SELECT sqm_create_stream('degrees', 0.1, '1 hour', 'r')});
my $in_region = q{SELECT sqm_count(sqm_region_sketch('degrees', ST_MakeEnvelope(4e5, 5e6, 6e5, 6e6, 900001), '(,)'))};
is($node->safe_psql('postgres', $in_region), 100, 'points off the file are outside a region');

rename $file, "$file.away" or die "cannot rename: $!";
fails_like($node, $in_region, qr/cannot transform from SRID 4326 to SRID 900001/, 'a region needs its file');
$node->safe_psql('postgres', q{SELECT sqm_drop_stream('degrees')});
like(insert(900, 9), qr/WARNING: +stream "s" cannot read the rows written/, 'without it, a write warns');
fails_like($node, $_, qr/stream "s" cannot read its source/, "refused: $_")
  for $count, 'CALL sqm_maintain(\'s\')', q{SELECT sqm_seal('s', '2024-02-01Z')};

# Having met the fault, the worker makes way for a new process.
my $first_worker = $node->safe_psql('postgres', q{SELECT sqm_start_worker()});
wait_until($node,
	"SELECT max(pid) <> $first_worker FROM pg_stat_activity WHERE backend_type = 'sqm maintenance worker'");

rename "$file.away", $file or die "cannot rename: $!";
is($node->safe_psql('postgres', $count), 1000, 'all rows are there once the file is');
wait_until($node, 'SELECT dirty = 0 FROM sqm_streams');
is($node->safe_psql('postgres', $count), 1000, 'and the worker stores them');

$node->safe_psql('postgres', q{UPDATE spatial_ref_sys SET proj4text = '+proj=none' WHERE srid = 900001});
like(insert(1, 9), qr/cannot read the rows written/, 'a projection that cannot be formed warns too');

done_testing();
