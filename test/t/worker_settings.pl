# Settings that a database's owner gives every session do not hold in the worker.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use SqmTest qw(start_node install_sqm fails_like wait_until);
use Test::More;

my $node = start_node('main', bare => 1, settings => ['sqm.worker_interval = 50ms']);
my $has_timeout = $node->safe_psql('postgres', q{SELECT current_setting('transaction_timeout', true) IS NOT NULL}) eq 't';
my %settings = (default_transaction_read_only => 'on', exit_on_error => 'on');

$settings{transaction_timeout} = '200ms' if $has_timeout;
$node->safe_psql('postgres', 'CREATE DATABASE strict');
install_sqm($node, 'strict');

# Only in the worker, the filter outlasts the timeout for one value, and fails for another.
$node->safe_psql(
	'strict', q{
	CREATE TABLE air (ts timestamptz DEFAULT now(), geom geometry DEFAULT 'POINT(1 1)', value float8);
	CREATE FUNCTION awkward(value float8) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
	BEGIN
		IF pg_backend_pid() = public._sqm_worker_pid() THEN
			PERFORM pg_sleep(0.5) WHERE value = 1;
			IF value = 13 THEN
				RAISE 'unlucky' USING ERRCODE = 'disk_full';
			END IF;
		END IF;
		RETURN true;
	END $$;
	SELECT sqm_create_stream('air', 10, '1 hour', 'air', filter => 'public.awkward(value)');
});
$node->safe_psql('postgres', "ALTER DATABASE strict SET $_ = '$settings{$_}'") for keys %settings;

SKIP:
{
	skip 'transaction_timeout needs PostgreSQL 17', 1 unless $has_timeout;
	fails_like($node, 'SELECT pg_sleep(60)', qr/transaction timeout/, 'the timeout ends a session', database => 'strict');
}

local $ENV{PGOPTIONS} = join ' ', map { "-c $_=0" } keys %settings;
my $pid = $node->safe_psql('strict', 'SELECT sqm_start_worker()');
my $same_worker = "(SELECT pid FROM sqm_workers) IS NOT DISTINCT FROM $pid";

# A delete makes the worker read the cell's other rows again.
sub worker_outlives
{
	my ($value, $outcome, $test_name) = @_;

	$node->safe_psql('strict', "INSERT INTO air (value) VALUES (0), ($value); DELETE FROM air WHERE value = 0");
	wait_until($node, "SELECT $outcome OR NOT $same_worker", 'strict');
	return is($node->safe_psql('strict', "SELECT $same_worker"), 't', $test_name);
}

worker_outlives(1, '(SELECT pending = 0 AND dirty = 0 FROM sqm_streams)',
	$has_timeout ? 'the worker writes, in a round longer than the timeout' : 'the worker writes');
worker_outlives(13, q{(SELECT last_error ~ 'unlucky' FROM sqm_workers)}, 'an error does not end it');

done_testing();
