# What maintenance writes and what writers hold, counted in bytes and rows, never in time.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node create_readings create_stream add_readings stream_holds wait_until);
use Test::More;

my $node = start_node('main', settings => [ 'autovacuum = off', 'full_page_writes = off', 'sqm.worker_interval = 1h' ]);
create_readings($node);

sub run
{
	return $node->safe_psql('postgres', shift);
}

sub wal_of
{
	my ($statements) = @_;

	return run(qq{
		SELECT pg_current_wal_insert_lsn() AS started \\gset
		$statements;
		SELECT pg_current_wal_insert_lsn() - :'started'});
}

# One old row changes, among 2,000 labels whose sketches of a cell take far more than a page.
run(q{
	INSERT INTO readings SELECT id, ts, ST_Point(ST_X(geom) / 4, ST_Y(geom) / 4), id % 7, 'label ' || id % 2000
	FROM oracle.readings(1, 100000)});
create_stream($node);
run(q{SELECT sqm_create_monitor('corner', 'speeds', ST_Buffer(ST_Point(10, 10), 8), '1 hour')});
my $pieces = 'SELECT coalesce(sum(length(pack)), 0) FROM _sqm_blocks WHERE layer >= 2 ^ 32';
my $unlisted = q{
	SELECT count(*) FILTER (WHERE layer >= 2 ^ 32) - sum(length(pack) / 8) FILTER (WHERE layer < 2 ^ 32 AND substr(pack, 1, 1) = '\x20')
	FROM _sqm_blocks};
my $misgrouped = q{
	SELECT count(*) FROM sqm_sketches('speeds', group_by => '{label}')
	FULL JOIN (SELECT label, count(*), min(value), max(value) FROM readings GROUP BY 1) exact ON key ->> 'label' = label
	WHERE (sqm_count(sketch), sqm_quantile(sketch, 0), sqm_quantile(sketch, 1)) IS DISTINCT FROM (count, min, max)};
my $left = 100000;

for my $detail ('NULL', q{'0'})
{
	run("SELECT sqm_set_detail('speeds', $detail); VACUUM");
	cmp_ok(run($pieces), '>', 50_000, "detail $detail: long rows are in pieces");
	for my $change ('UPDATE readings SET value = value + 1000', 'DELETE FROM readings')
	{
		cmp_ok(
			wal_of("$change WHERE id = (SELECT min(id) FROM readings WHERE ST_DWithin(geom, ST_Point(5, 5), 1)); CALL sqm_maintain()"),
			'<', 100_000, "detail $detail: $change writes little");
		cmp_ok(run("$pieces AND xmin = (SELECT xmin FROM _sqm_streams)"), '<', run($pieces) / 3, 'and leaves most pieces alone');
	}
	stream_holds($node, --$left, 'and the stream is right');
	is(run($misgrouped), 0, 'for each label');
	is(run($unlisted), 0, 'and no piece is left over');
}
run(q{UPDATE readings SET value = 5, geom = ST_Point(12, 3) WHERE id % 997 = 0; CALL sqm_maintain()});
stream_holds($node, $left, 'rows that move in many windows without detail');
is(run(q{SELECT sqm_count(sqm_monitor_sketch('corner', '(,)'))}),
	run('SELECT count(*) FROM readings WHERE ST_Intersects(geom, ST_Buffer(ST_Point(10, 10), 8))'), 'keep borders exact');
run('TRUNCATE readings; CALL sqm_maintain()');
is(run($pieces), 0, 'pieces go with their blocks');

run(q{SELECT sqm_set_detail('speeds', NULL)});
add_readings($node, 1, 500);
run('CALL sqm_maintain()');
is(run('BEGIN; CALL sqm_maintain(); SELECT pg_current_xact_id_if_assigned() IS NULL; COMMIT'),
	't', 'a round over idle streams writes nothing');

# The scans of the store that one more monitor costs, after some others in the same transaction.
sub cost_of_monitor_after
{
	my ($count) = @_;
	my $create = q{SELECT sqm_create_monitor('watch_' || i, 'speeds', ST_Buffer(ST_Point(i % 100, 50), 20), '1 hour')};
	my $scans = q{SELECT pg_stat_get_xact_numscans('_sqm_blocks_pkey'::regclass)};

	return run(qq{
		BEGIN;
		SELECT count(*) FROM ($create FROM generate_series(1, $count) i) made \\gset
		INSERT INTO readings SELECT * FROM oracle.readings(501, 600);
		$scans AS before \\gset
		$create AS last FROM (VALUES (0)) v(i) \\gset
		$scans - :before;
		ROLLBACK});
}
cmp_ok(cost_of_monitor_after(200), '<=', 1.2 * cost_of_monitor_after(2), 'a monitor costs the same after many others');
run(q{
	BEGIN;
	SELECT sqm_create_monitor('first', 'speeds', ST_MakeEnvelope(5, 5, 55, 55), '1 hour');
	INSERT INTO readings SELECT * FROM oracle.readings(501, 600);
	DELETE FROM readings WHERE id <= 50;
	SELECT sqm_create_monitor('second', 'speeds', ST_MakeEnvelope(25, 25, 85, 95), '1 hour');
	COMMIT});
stream_holds($node, 550, 'one that is made while rows are pending and dirty is right');
run('CALL sqm_maintain()');
stream_holds($node, 550, 'after maintenance too');

# A region of 200,000 vertices takes about 90 MB once it is ready for tests.
my $huge = 'ST_Buffer(ST_Point(50, 50), 33, 50000)';
run(qq{
	SELECT sqm_create_stream('fed', 10, '10 minutes');
	SELECT sqm_create_monitor('huge', 'speeds', $huge, '1 hour'), sqm_create_monitor('huge_fed', 'fed', $huge, '1 hour')});
for my $write ('INSERT INTO readings SELECT * FROM oracle.readings(601, 700)',
	q{SELECT sqm_ingest('fed', array_agg(ts), array_agg(ST_X(geom)), array_agg(ST_Y(geom)), array_agg(value)) FROM readings \gset})
{
	cmp_ok(run("$write\n; SELECT sum(total_bytes) FROM pg_backend_memory_contexts"), '<', 5 << 20,
		'a writer does not load a huge region: ' . substr $write, 0, 17);
}
for my $state (qw(pending stored))
{
	is(run(q{SELECT sqm_count(sqm_monitor_sketch('huge_fed', '(,)')), sqm_count(sqm_monitor_sketch('huge', '(,)'))}),
		run("SELECT count(*), count(*) FROM readings WHERE ST_Intersects($huge, geom)"), "and its monitor is exact, $state");
	run('CALL sqm_maintain()');
}
run(q{SELECT sqm_drop_monitor('huge'), sqm_drop_stream('fed', cascade => true)});

# A worker that runs, but too seldom.
my $problems = 'SELECT problem FROM sqm_health';
run('INSERT INTO readings SELECT * FROM oracle.readings(701, 701); SELECT sqm_start_worker()');
wait_until($node, 'SELECT pending = 0 FROM sqm_streams');
run(q{INSERT INTO readings SELECT * FROM oracle.readings(1001, 4000, span => '30 days')});
is(run($problems), '', 'many batches that are new are no problem while a worker runs');
run(q{CALL oracle.age_backlog('2 minutes')});
is(run($problems), 'maintenance_behind', 'but they are once they have waited');
run(run('SELECT remedy FROM sqm_health'));
is(run($problems), '', 'until the remedy has run');

done_testing();
