#!/usr/bin/env bash
# Streams and aggregates on Citus. The method and the figures are in docs/benchmarks/citus.md.
set -euo pipefail
source "$(dirname "$0")/../../scripts/server.sh"
export PGHOST=$SCRATCH PGUSER=postgres PGPORT=5440 PGDATABASE=postgres

if [[ ! -e $("$PG_CONFIG" --sharedir)/extension/citus.control ]]; then
	echo "skipped: citus is not installed"
	exit 0
fi
[[ $SCALE == quick ]] && rows=1000000 || rows=10000000
nodes=()

stop_nodes() {
	local node

	for node in "${nodes[@]}"; do
		as_server_user pg_ctl -s -D "$SCRATCH/$node" -m immediate stop
		rm -rf "${SCRATCH:?}/$node"
	done
}
trap stop_nodes EXIT

for number in 0 1 2 3 4; do
	start_server "citus$number" $((PGPORT + number)) "shared_preload_libraries = 'citus, sqm'" \
		"citus.enable_statistics_collection = off" "citus.node_conninfo = 'sslmode=disable'" \
		"citus.local_hostname = '$PGHOST'" "shared_buffers = 600MB" "work_mem = 64MB" \
		"max_parallel_workers_per_gather = 0" "max_wal_size = 20GB" "wal_level = minimal" \
		"max_wal_senders = 0" "checkpoint_timeout = 1h" "autovacuum = off"
	nodes+=("citus$number")
	run_sql -p $((PGPORT + number)) -c 'CREATE EXTENSION citus'
done
run_sql -o /dev/null -c 'SET client_min_messages = error' \
	-c "SELECT citus_set_coordinator_host('$PGHOST', $PGPORT)" \
	-c "SELECT citus_add_node('$PGHOST', $PGPORT + number) FROM generate_series(1, 4) number" \
	-c 'CREATE EXTENSION sqm CASCADE' -f bench/harness.sql -f bench/region.sql -f bench/citus/tables.sql

# Citus counts the bytes of a query that is explained, and auto_explain reaches the one that sqm runs.
# It cannot then read a binary row value, so these bytes are of text.
bytes_received() {
	run_sql -o /dev/null -c "LOAD 'auto_explain'" -c 'SET citus.enable_binary_protocol = off' \
		-c 'SET auto_explain.log_nested_statements = on' \
		-c 'SET auto_explain.log_analyze = on' -c 'SET auto_explain.log_level = notice' \
		-c 'SET auto_explain.log_min_duration = 0' \
		-c "SELECT * FROM sqm_query('$1', area(), hours(0, 100), '{0.5,0.95}')" 2>&1 |
		sed -n 's/.*Tuple data received from nodes: //p'
}

run_sql -o /dev/null -c 'SET client_min_messages = error' -v rows="$rows" -f bench/citus/measure.sql
run_sql -P footer=off -v small="$(bytes_received two)" -v large="$(bytes_received large)" -f bench/citus/report.sql
