# Rows written while the library of a filter's function cannot be loaded are counted once it can.
use strict;
use warnings FATAL => 'all';

use File::Copy qw(copy);
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node fails_like need_extension);
use Test::More;

need_extension('fuzzystrmatch');

my $node = start_node('main');
my ($libraries) = run_command([ 'pg_config', '--pkglibdir' ]);
my $file = PostgreSQL::Test::Utils::tempdir_short . '/sounds.so';
my %filters = (direct => q{sound(label) = 'B200'}, nested => 'is_bus(label)');
my $buses = 0;

sub restore_library
{
	unlink $file;
	copy("$libraries/fuzzystrmatch.so", $file) or die "cannot copy: $!";
	return;
}

sub count_in
{
	my ($stream) = @_;

	return "SELECT sqm_count(sqm_region_sketch('$stream', NULL, '(,)'))";
}

# Each call is a new process, which has yet to load the library. Returns its messages.
sub insert
{
	my (undef, undef, $messages) = $node->psql(
		'postgres', q{
		INSERT INTO r SELECT '2024-01-01Z', 'POINT(1 1)', i, label
		FROM generate_series(1, 10) i, unnest('{bus,tram}'::text[]) label},
		on_error_die => 1);

	$buses += 10;
	return $messages;
}

restore_library();
$node->safe_psql(
	'postgres', qq{
	CREATE FUNCTION sound(text) RETURNS text LANGUAGE c IMMUTABLE STRICT AS '$file', 'soundex';
	CREATE FUNCTION is_bus(label text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE
	AS \$\$ BEGIN RETURN public.sound(label) = 'B200'; END \$\$;
	CREATE TABLE r (ts timestamptz, geom geometry(Point), value float8, label text)});
$node->safe_psql('postgres', "SELECT sqm_create_stream('$_', 10, '1 hour', 'r', filter => \$\$$filters{$_}\$\$)")
  for keys %filters;
is(insert(), '', 'with the library, rows are read');

for my $fault (qw(missing damaged))
{
	unlink $file;
	append_to_file($file, 'no library' x 100) if $fault eq 'damaged';
	my $messages = insert();

	for my $stream (sort keys %filters)
	{
		like($messages, qr/WARNING: +stream "$stream" cannot read the rows written/, "$fault: a write warns of $stream");
		fails_like($node, $_, qr/stream "$stream" cannot read its source/, "refused: $_")
		  for count_in($stream), "CALL sqm_maintain('$stream')", "SELECT sqm_seal('$stream', '2024-02-01Z')";
	}
	restore_library();
	is($node->safe_psql('postgres', count_in($_)), $buses, "$_ has all rows once it is back") for sort keys %filters;
	$node->safe_psql('postgres', 'CALL sqm_maintain()');
	is($node->safe_psql('postgres', count_in($_) . ", skipped, dirty FROM sqm_streams WHERE name = '$_'"),
		"$buses|0|0", 'and maintenance stores them')
	  for sort keys %filters;
}

done_testing();
