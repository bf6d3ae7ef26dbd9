# Generated columns whose values no row trigger sees. Older servers have no such thing.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib $FindBin::RealBin;
use SqmTest qw(start_node fails_like);
use Test::More;

my $node = start_node('main');
my $version = $node->safe_psql('postgres', 'SHOW server_version_num');

sub sql
{
	my ($statements) = @_;

	return $node->safe_psql('postgres', $statements);
}

sql(q{
	CREATE TABLE readings (ts timestamptz, geom geometry(Point), raw int,
		value float8 GENERATED ALWAYS AS (raw) STORED,
		unused float8 GENERATED ALWAYS AS (raw) STORED) PARTITION BY RANGE (raw);
	CREATE TABLE part PARTITION OF readings DEFAULT;
	INSERT INTO readings SELECT '2024-01-01Z', ST_Point(i, i), i FROM generate_series(1, 9) i;
	SELECT sqm_create_stream('whole', 10, '1 hour', 'readings');
	SELECT sqm_create_stream('part', 10, '1 hour', 'part')});
my $medians = q{SELECT value FROM sqm_streams, sqm_query(name, NULL, '(,)', '{0.5}')};
is(sql($medians), "5\n5", 'a stored column is sketched');

SKIP:
{
	skip 'SET EXPRESSION needs PostgreSQL 17', 3 if $version < 170000;

	sql('ALTER TABLE readings ALTER unused SET EXPRESSION AS (0)');
	is(sql('SELECT sum(dirty) FROM sqm_streams'), 0, 'a new expression elsewhere voids nothing');
	sql('ALTER TABLE readings ALTER value SET EXPRESSION AS (raw * 10)');
	is(sql($medians), "50\n50", 'streams follow a new expression');
	is(sql("CALL sqm_maintain(); $medians"), "50\n50", 'and so does maintenance');
}

SKIP:
{
	skip 'virtual columns need PostgreSQL 18', 2 if $version < 180000;

	sql('ALTER TABLE readings ADD computed float8 GENERATED ALWAYS AS (raw) VIRTUAL');
	for my $use (q{value_column => 'computed'}, q{filter => 'computed > 0'})
	{
		fails_like(
			$node,
			"SELECT sqm_create_stream('virtual', 10, '1 hour', 'readings', $use)",
			qr/cannot use "computed", which is a virtual generated column/,
			"$use is refused");
	}
}

done_testing();
