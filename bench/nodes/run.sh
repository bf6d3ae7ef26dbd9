#!/usr/bin/env bash
# Several servers. The method and the figures are in docs/benchmarks/nodes.md.
set -euo pipefail
coordinator="host='$PGHOST' port=$PGPORT user=$PGUSER dbname=$PGDATABASE"
source "$(dirname "$0")/../../scripts/server.sh"
export PGHOST=$SCRATCH PGUSER=postgres

[[ $SCALE == quick ]] && rows=100000 || rows=1000000
password=$(head -c 18 /dev/urandom | base64)
ports=()

on_coordinator() {
	run_sql -P footer=off -d "$coordinator" "$@"
}

# on_node NUMBER [PSQL OPTION ...]
on_node() {
	run_sql -o /dev/null -p "${ports[$1]}" -d postgres "${@:2}"
}

# The kernel counts the bytes of TCP only, so a node also listens on a free port of the loopback.
start_node() {
	local name=node$1 hba=$SCRATCH/node.hba

	printf '%s\n' 'local all all trust' 'host all all 127.0.0.1/32 scram-sha-256' >"$hba"
	chmod a+r "$hba"
	for _ in 1 2 3; do
		ports[$1]=$((20000 + RANDOM % 10000))
		start_server "$name" "${ports[$1]}" "listen_addresses = '127.0.0.1'" "hba_file = '$hba'" \
			"shared_buffers = 256MB" "max_wal_size = 8GB" "wal_level = minimal" "max_wal_senders = 0" \
			"autovacuum = off" "max_parallel_workers_per_gather = 0" && return
		rm -rf "${SCRATCH:?}/$name"
	done
	return 1
}

stop_nodes() {
	local number

	for number in "${!ports[@]}"; do
		as_server_user pg_ctl -s -D "$SCRATCH/node$number" -m immediate stop
		rm -rf "$SCRATCH/node$number"
	done
}
trap stop_nodes EXIT

on_coordinator -o /dev/null -f bench/nodes/coordinator.sql
for number in 1 2 3 4; do
	start_node "$number"
	on_node "$number" -v password="$password" -f bench/nodes/node.sql \
		-c "CALL add_readings($rows, 0.$number)" -c 'CALL sqm_maintain()' -c 'VACUUM ANALYZE'
	on_coordinator -c "CALL add_node('node$number', ${ports[number]}, '$password')"
done

on_coordinator -c "CALL measure_bytes('four', 4, $rows)" -c "CALL measure_bytes('one', 1, $rows)"

on_coordinator -c "CALL measure_time('none')"
for number in 1 2 3 4; do
	on_node "$number" -f bench/nodes/delay.sql
done
on_coordinator -c "CALL measure_time('200 ms')"

on_node 1 -c "CALL add_readings($((9 * rows)), 0.5)" -c 'CALL sqm_maintain()' -c 'ANALYZE'
on_coordinator -c "CALL measure_bytes('one', 1, $((10 * rows)))" -v rows="$rows" -f bench/nodes/report.sql
