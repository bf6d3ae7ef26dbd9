# For tests of several servers: edge servers on loopback, which ask for a password.
package SqmCluster;

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use PostgreSQL::Test::Utils;
use SqmTest qw(start_node load_oracle);

our @EXPORT_OK = qw(start_coordinator start_edge declare_server fill_edge $PASSWORD);
our $PASSWORD = 'open sesame';

# The role "hub" owns the stream "speeds", which has no source. "truth" is for exact answers.
sub start_coordinator
{
	my (%options) = @_;
	my $node = start_node('coordinator', %options, settings => ['sqm.worker_interval = 50ms']);

	load_oracle($node);
	$node->safe_psql(
		'postgres', q{
		CREATE EXTENSION postgres_fdw;
		CREATE ROLE hub;
		GRANT CREATE ON SCHEMA public TO hub;
		SET ROLE hub;
		CREATE TABLE truth AS SELECT * FROM oracle.readings(1, 0);
		SELECT sqm_create_stream('speeds', 10, '10 minutes', srid => 0);
	});
	return $node;
}

# The role "collector" owns the stream "speeds", over an empty table "readings".
sub start_edge
{
	my ($name, %options) = @_;
	my $node = start_node($name, %options, bare => 1, settings => ["listen_addresses = '127.0.0.1'"]);

	unlink $node->data_dir . '/pg_hba.conf';
	$node->append_conf(
		'pg_hba.conf', join "\n",
		'local all,replication all trust',
		'host all trusted 127.0.0.1/32 trust',
		'host all all 127.0.0.1/32 scram-sha-256');
	$node->reload;
	$node->safe_psql(
		'postgres', qq{
		CREATE EXTENSION postgis;
		CREATE SCHEMA "Edge tools";
		CREATE EXTENSION sqm SCHEMA "Edge tools";
		GRANT USAGE ON SCHEMA "Edge tools" TO PUBLIC;
		ALTER ROLE CURRENT_USER SET search_path = public, "Edge tools";
	});
	load_oracle($node);
	$node->safe_psql(
		'postgres', qq{
		CREATE ROLE collector LOGIN PASSWORD '$PASSWORD';
		GRANT CREATE ON SCHEMA public TO collector;
		SET ROLE collector;
		CREATE TABLE readings AS SELECT * FROM oracle.readings(1, 0);
		SELECT sqm_create_stream('speeds', 10, '10 minutes', 'readings', label_column => 'label', srid => 0);
	});
	return $node;
}

# On "from", a foreign server for "to", with a mapping for "role".
sub declare_server
{
	my ($from, $to, $role, $server) = @_;
	my $port = $to->port;

	$server //= $to->name;
	$from->safe_psql(
		'postgres', qq{
		CREATE SERVER $server FOREIGN DATA WRAPPER postgres_fdw
			OPTIONS (host '127.0.0.1', port '$port', dbname 'postgres', extensions 'sqm');
		GRANT USAGE ON FOREIGN SERVER $server TO $role;
		CREATE USER MAPPING FOR $role SERVER $server OPTIONS (user 'collector', password '$PASSWORD');
	});
	return;
}

# Each edge gets values of its own range, so an answer that lacks one is far off.
sub fill_edge
{
	my ($coordinator, $first_id, $last_id, @replicas) = @_;
	my $rows = "SELECT id, ts, geom, value + $first_id / 50, label FROM oracle.readings($first_id, $last_id)";

	$_->safe_psql('postgres', "INSERT INTO readings $rows") for @replicas;
	$coordinator->safe_psql('postgres', "INSERT INTO truth $rows");
	return;
}

1;
