# pg_partman moves rows, some of them sealed, and drops old partitions.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use SqmTest qw(start_node need_extension load_oracle create_stream);
use Test::More;

need_extension('pg_partman');
my $node = start_node('main');

load_oracle($node);
$node->safe_psql(
	'postgres', q{
	CREATE SCHEMA partman;
	CREATE EXTENSION pg_partman SCHEMA partman;
	CREATE TABLE readings (id int, ts timestamptz NOT NULL, geom geometry(Point), value float8, label text)
	PARTITION BY RANGE (ts)});
my ($type, $interval) =
  $node->safe_psql('postgres', q{SELECT extversion < '5' FROM pg_extension WHERE extname = 'pg_partman'}) eq 't'
  ? qw(native daily)
  : ('range', '1 day');
$node->safe_psql(
	'postgres', qq{
	SELECT partman.create_parent('public.readings', 'ts', p_type => '$type', p_interval => '$interval');
	INSERT INTO readings SELECT * FROM oracle.readings(1, 7200, span => '5 days');
	CREATE TABLE truth AS TABLE readings});
create_stream($node);
$node->safe_psql('postgres', q{SELECT sqm_seal('speeds', '2024-01-03 06:00Z')});

sub quietly_holds_all
{
	my ($sql, $test_name) = @_;
	my (undef, undef, $messages) = $node->psql('postgres', $sql, on_error_die => 1);

	unlike($messages, qr/WARNING/, "$test_name: no warning");
	is($node->safe_psql('postgres', q{SELECT oracle.audit('speeds', 'truth', bound => 1); TABLE sqm_health}),
		'true of 7200', $test_name);
	return;
}

quietly_holds_all(q{CALL partman.partition_data_proc('public.readings', p_wait => 0)}, 'out of the default');
is($node->safe_psql('postgres', 'SELECT count(*) FROM readings_default'), 0, 'which is now empty');
quietly_holds_all(
	q{SELECT partman.drop_partition_time('public.readings', now() - '2024-01-03 01:00Z', p_keep_table => false)},
	'retention');
is($node->safe_psql('postgres', 'SELECT min(ts)::date FROM readings'), '2024-01-03', 'which dropped two days');

done_testing();
