#!/usr/bin/env bash
# make demo-cluster: one monitor over three servers, while one of them stops and returns.
set -euo pipefail
source "$(dirname "$0")/server.sh"

declare -A ports=([north]=5433 [south]=5434 [west]=5435)

# show TEXT [STATEMENT ...]: say what happens, and run statements on the coordinator. They may fail.
show() {
	local statement statements=()

	printf '\n== %s\n\n' "$1"
	for statement in "${@:2}"; do
		statements+=(-c "$statement")
	done
	psql -X -q -e -P pager=off -P footer=off "${statements[@]}" 2>&1 || true
}

echo "Starting a coordinator and three edge servers, with 200,000 bus speeds each."
start_sqm "autovacuum = off"
run_sql -o /dev/null -f demo/cluster/coordinator.sql
for node in north south west; do
	start_server "$node" "${ports[$node]}"
	run_sql -o /dev/null -p "${ports[$node]}" -d postgres -v port="${ports[$node]}" -f demo/cluster/edge.sql
	run_sql -o /dev/null -v node="$node" -v host="$SCRATCH" -v port="${ports[$node]}" -f demo/cluster/add_node.sql
done

answer='SELECT phi, value, low, high, readings, error::numeric(5, 4), within_bound, missing_nodes FROM downtown'

show "A monitor on the coordinator. Each node sends it one sketch." \
	"SELECT sqm_create_monitor('downtown', 'speeds', ST_Buffer(ST_Point(5000, 5000), 3000), '1 hour')" \
	"$answer"
show "The exact answer, for which every reading in the region crosses the wire." \
	"SELECT percentile_disc('{0.5,0.95,0.99}'::float8[]) WITHIN GROUP (ORDER BY value), count(*)
FROM all_readings WHERE ST_Intersects(geom, (SELECT region FROM sqm_monitors))"

as_server_user pg_ctl -s -D "$SCRATCH/south" -m fast stop
show "The node \"south\" has stopped. By default that is an error." "$answer"
show "On request it is a partial answer, which says so." "SET sqm.on_missing_node = partial" "$answer"

as_server_user pg_ctl -s -w -D "$SCRATCH/south" -l "$SCRATCH/south.log" start
show "It has started again, and the answer is whole." "$answer"
