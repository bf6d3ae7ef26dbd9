#!/usr/bin/env bash
# Streams on hypertables. The method and the figures are in docs/benchmarks/timescaledb.md.
set -euo pipefail
source "$(dirname "$0")/../../scripts/server.sh"
export PGHOST=$SCRATCH PGUSER=postgres PGPORT=5433 PGDATABASE=postgres

if [[ ! -e $("$PG_CONFIG" --sharedir)/extension/timescaledb.control ]]; then
	echo "skipped: timescaledb is not installed"
	exit 0
fi
[[ $SCALE == quick ]] && rows=1000000 || rows=10000000

stop_server() {
	as_server_user pg_ctl -s -D "$SCRATCH/timescaledb" -m immediate stop
	rm -rf "$SCRATCH/timescaledb" "$SCRATCH/hours.copy"
}

# The engine must be preloaded, so it gets a server of its own.
start_server timescaledb "$PGPORT" "shared_preload_libraries = timescaledb" \
	"timescaledb.telemetry_level = off" "timescaledb.max_background_workers = 0" \
	"shared_buffers = 2GB" "work_mem = 64MB" "max_parallel_workers_per_gather = 0" \
	"max_wal_size = 20GB" "checkpoint_timeout = 1h" "autovacuum = off" "max_locks_per_transaction = 256"
trap stop_server EXIT

run_sql -P footer=off -v rows="$rows" -v file="$SCRATCH/hours.copy" -c 'SET client_min_messages = error' \
	-c 'CREATE EXTENSION timescaledb' -c 'CREATE EXTENSION sqm CASCADE' \
	-f bench/harness.sql -f bench/region.sql -f bench/timescaledb/hypertables.sql
