# Rows that arrive by logical replication are counted once.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds);
use Test::More;

my $publisher = start_node('publisher', allows_streaming => 'logical',
	settings => ['logical_decoding_work_mem = 64kB']);
my $subscriber = start_node('subscriber');

# Both have a stream of the same name, and FOR ALL TABLES publishes sqm's own tables too.
for my $node ($publisher, $subscriber)
{
	create_readings($node);
	create_stream($node);
}
add_readings($publisher, 1, 200);
$publisher->safe_psql(
	'postgres', q{
	SELECT sqm_create_stream('only_here', 10, '1 hour', 'readings');
	CALL sqm_maintain();
	CREATE PUBLICATION everything FOR ALL TABLES});

# Both filled PostGIS's table for themselves.
$subscriber->safe_psql('postgres', 'TRUNCATE spatial_ref_sys');
my $connection = $publisher->connstr('postgres') =~ s/'/''/gr;
$subscriber->safe_psql('postgres',
	"CREATE SUBSCRIPTION copy CONNECTION '$connection' PUBLICATION everything WITH (streaming = on)");
$subscriber->wait_for_subscription_sync($publisher, 'copy');
stream_holds($subscriber, 200, 'the first copy');

sub replicate
{
	my ($sql, $count, $test_name) = @_;

	$publisher->safe_psql('postgres', $sql);
	$publisher->wait_for_catchup('copy');
	stream_holds($subscriber, $count, $test_name);
	return;
}

replicate('INSERT INTO readings SELECT * FROM oracle.readings(201, 300)', 300, 'INSERT');
replicate('UPDATE readings SET value = -value WHERE id % 3 = 0', 300, 'UPDATE');
$subscriber->safe_psql('postgres', 'CALL sqm_maintain()');
replicate(q{UPDATE readings SET ts = ts + '1 hour' WHERE id % 4 = 0}, 300, 'across partitions');
replicate('DELETE FROM readings WHERE id <= 10', 290, 'DELETE');
replicate(
	q{
	CALL sqm_maintain();
	SELECT sqm_rebuild('speeds');
	SELECT sqm_alter_monitor('park', region => ST_MakeEnvelope(15, 15, 64, 88));
	SELECT sqm_drop_stream('only_here')},
	290, q{the publisher's maintenance and definitions change nothing});
is($subscriber->safe_psql('postgres', 'SELECT name FROM sqm_streams'),
	'speeds', q{the publisher's streams do not appear});

$subscriber->safe_psql('postgres',
	q{SELECT sqm_create_monitor('south', 'speeds', ST_MakeEnvelope(0, 0, 100, 35), '1 hour')});
replicate(
	q{
	BEGIN;
	INSERT INTO readings SELECT * FROM oracle.readings(1001, 2000);
	SAVEPOINT unwanted;
	INSERT INTO readings SELECT * FROM oracle.readings(2001, 3000);
	ROLLBACK TO unwanted;
	COMMIT},
	1290, 'a streamed transaction, and a monitor that is newer than the apply worker');
replicate('TRUNCATE readings; INSERT INTO readings SELECT * FROM oracle.readings(1, 50)',
	50, 'TRUNCATE');
stream_holds($publisher, 50, 'the publisher is right too');

# Through the root, the subscriber routes rows to partitions itself.
$publisher->safe_psql('postgres', 'ALTER PUBLICATION everything SET (publish_via_partition_root)');
$subscriber->safe_psql('postgres',
	'ALTER SUBSCRIPTION copy REFRESH PUBLICATION WITH (copy_data = false)');
replicate(
	q{
	INSERT INTO readings SELECT * FROM oracle.readings(51, 100);
	UPDATE readings SET ts = ts - interval '1 hour' WHERE id % 4 = 0;
	DELETE FROM readings WHERE id <= 10},
	90, 'writes through the root');
replicate('TRUNCATE readings', 0, 'TRUNCATE through the root');

# The apply worker makes a statement of each row.
replicate('INSERT INTO readings SELECT * FROM oracle.readings(1, 50)', 50, 'rows to purge');
$subscriber->safe_psql('postgres', q{SELECT sqm_alter_stream('speeds', seal_after => '1 day')});
replicate('DELETE FROM readings WHERE id <= 20', 30, 'a purge ahead of the seal');
replicate('DELETE FROM readings WHERE id <= 40', 10, 'and another');
is(scalar(() = slurp_file($subscriber->logfile) =~ /WARNING: .* not sealed yet/g),
	2, 'each gets one warning');

done_testing();
