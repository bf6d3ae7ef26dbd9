#!/usr/bin/env bash
# make soak: everything at once for DURATION seconds, on a throwaway server. It is crashed at random
# for the first half. The second half is calm, so that processes live long enough to show a leak.
set -euo pipefail
source "$(dirname "$0")/server.sh"

duration=${DURATION:-600}
logs=build/soak

# The clients and the transactions a second of each folder in test/soak: about one core in all.
declare -A clients=([writers]=4 [readers]=2 [ddl]=1 [maintenance]=1)
declare -A rates=([writers]=40 [readers]=8 [ddl]=2 [maintenance]=2)

# What clients that run into one another, or into a crash, must expect.
expected='deadlock detected|lock timeout|could not serialize|already moved to another partition'
expected+='|the database system is|canceling autovacuum|connection to client lost'
expected+='|due to a concurrent change|due to administrator command|postmaster exit'
expected+='|loses its exact border|cannot yet take a unit_window'
# A late batch can by chance be as large as all that a sparse, purged window holds.
expected+='|seem to have been loaded again'

fail() {
	echo "FAILED: $1 (see $logs)" >&2
	exit 1
}

clean_up() {
	jobs -p | xargs -r kill 2>/dev/null || true
	cp "$SCRATCH/main.log" "$logs/server.log"
	remove_scratch
}

# start_clients SECONDS
start_clients() {
	local role scripts

	for role in "${!clients[@]}"; do
		scripts=("test/soak/$role"/*.sql)
		PGAPPNAME=$role pgbench -n -T "$1" -c "${clients[$role]}" --rate "${rates[$role]}" \
			--latency-limit 2000 "${scripts[@]/#/--file=}" >>"$logs/$role.log" 2>&1 &
	done
}

# Stop the whole server dead, or kill one of its processes, which makes it restart the others.
crash() {
	local victim

	if ((RANDOM % 3 == 0)); then
		as_server_user pg_ctl -s -w -D "$SCRATCH/main" -l "$SCRATCH/main.log" -m immediate restart
	else
		victim=$(run_sql -At -c "SELECT pid FROM pg_stat_activity
			WHERE pid <> pg_backend_pid() AND backend_type <> 'autovacuum worker'
			ORDER BY random() LIMIT 1")
		kill -KILL "$victim"
	fi
	wait
	pg_isready -q || for _ in {1..600}; do
		sleep 0.2
		! pg_isready -q || break
	done
}

check_log() {
	if grep -E ' (WARNING|ERROR|FATAL|PANIC): |terminated by signal ([^9]|9[0-9])' "$SCRATCH/main.log" |
		grep -Ev "$expected" >"$logs/unexpected.log"; then
		head -n 20 "$logs/unexpected.log" >&2
		fail "the server logged what it should not"
	fi
}

# glibc would otherwise keep as much as a process has ever freed at once, and a reshape takes more as
# history grows. Memory that is not freed still shows.
export MALLOC_MMAP_THRESHOLD_=131072 MALLOC_TRIM_THRESHOLD_=131072

start_sqm "shared_preload_libraries = sqm" "sqm.worker_interval = 500ms" "max_prepared_transactions = 4" \
	"deadlock_timeout = 100ms" "autovacuum_naptime = 5s" "checkpoint_timeout = 30s" \
	"log_checkpoints = off" "max_parallel_workers_per_gather = 0" "sqm.step_rows = 1500"
trap clean_up EXIT
rm -rf "$logs"
mkdir -p "$logs"
run_sql -f test/soak/setup.sql >/dev/null

SECONDS=0
for ((crashes = 1; SECONDS < duration / 2; crashes++)); do
	start_clients "$duration"
	sleep "$((1 + RANDOM % 15)).$((RANDOM % 10))"
	crash
	run_sql -f test/soak/recover.sql -f test/soak/audit.sql >>"$logs/audits.log" ||
		fail "the audit after crash $crashes"
	check_log
	echo "Crash $crashes, at $SECONDS s: every answer holds."
done

calm=$((duration / 2))
echo "No more crashes for $calm s."
start_clients "$calm"
end=$((SECONDS + calm - 1))
sleep $((calm / 5)) # New sessions fill their caches.
while ((SECONDS < end)); do
	run_sql -c 'CALL sample_memory()'
	check_log
	sleep 1
done
wait

for role in "${!clients[@]}"; do
	awk -v role="$role" '/^number of transactions actually processed/ { done += $6 }
		END { printf "%s: %d transactions\n", role, done; exit !done }' "$logs/$role.log" ||
		fail "the $role did nothing"
done
run_sql -P footer=off -f test/soak/audit.sql -c 'CALL sqm_maintain()' -f test/soak/audit.sql \
	-f test/soak/memory.sql || fail "the last checks"
check_log
echo "The soak passed."
