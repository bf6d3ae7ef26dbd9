#!/usr/bin/env bash
# ALTER EXTENSION sqm UPDATE from 0.1.0 on a Citus cluster. A user's distributed views keep their
# answers and come to run on the workers, a stream goes on, and every node ends as a fresh install.
set -euo pipefail
source scripts/server.sh

if [[ ! -e $("$PG_CONFIG" --sharedir)/extension/citus.control ]]; then
	echo "citus is not installed"
	exit 77
fi
commit=$(sed -n 's/^0\.1\.0 //p' upgrades/releases.txt)
if [[ ! -e .git ]] || ! git -c safe.directory="$PWD" cat-file -e "$commit^{commit}"; then
	echo "the git history does not reach back to 0.1.0"
	exit 77
fi

# expect TEXT SQL
expect() {
	run_sql -Atc "$2" | diff -u --label expected --label "$2" <(echo "$1") -
}

answers_hold() {
	expect 0 'SELECT count(*) FROM medians FULL JOIN exact_medians e USING (team, median, quartiles, rows)
	          WHERE medians IS NULL OR e IS NULL'
	expect 2000 'TABLE total'
	expect "true of $(run_sql -Atc 'SELECT count(*) FROM truth')" "SELECT oracle.audit('speeds', 'truth', 1)"
}

write() {
	run_sql -c "INSERT INTO truth SELECT * FROM oracle.readings($1, $2)" \
		-c "INSERT INTO readings SELECT * FROM oracle.readings($1, $2)"
}

stage_postgres
git -c safe.directory="$PWD" archive --prefix=old/ "$commit" | tar -x -C "$SCRATCH"
COPT=-O0 install_staged "$SCRATCH/old"
export PGDATABASE=postgres PGPORT=5432 PGOPTIONS='-c client_min_messages=warning'
ports=(5432 5433)
for port in "${ports[@]}"; do
	start_server "$port" "$port" "shared_preload_libraries = 'citus'" "citus.enable_statistics_collection = off" \
		"citus.node_conninfo = 'sslmode=disable'" "citus.local_hostname = '$PGHOST'" "citus.shard_count = 2"
	run_sql -p "$port" -c 'CREATE EXTENSION citus'
done

echo "Storing with 0.1.0."
run_sql -o /dev/null -c "SELECT citus_set_coordinator_host('$PGHOST', 5432)" -c "SELECT citus_add_node('$PGHOST', 5433)" \
	-c 'CREATE EXTENSION postgis' -c 'CREATE EXTENSION sqm' \
	-f "$SCRATCH/old/test/oracle.sql" -f test/release/support/cluster.sql
answers_hold

echo "The new library, before the update."
find "$SCRATCH/root" -name 'sqm*' -type f -delete
install_staged .
for port in "${ports[@]}"; do
	as_server_user pg_ctl -s -w -D "$SCRATCH/$port" -l "$SCRATCH/$port.log" -m fast restart
done
write 501 600
answers_hold

echo "Updating."
run_sql -c 'ALTER EXTENSION sqm UPDATE'
write 601 700
answers_hold
run_sql -Atc 'EXPLAIN (ANALYZE, VERBOSE) TABLE medians' | grep -F 'worker_partial_agg' >/dev/null
PGPORT=5433 expect 2000 'TABLE total'

echo "Distributing the stream's source."
run_sql -o /dev/null -c "LOAD 'sqm'" -c "SELECT create_distributed_table('readings', 'id')"
write 701 800
answers_hold

echo "Comparing with a fresh install."
createdb -T template0 fresh
run_sql -d fresh -c 'CREATE EXTENSION postgis' -c 'CREATE EXTENSION sqm'
run_sql -o /dev/null -c "SELECT sqm_drop_stream('speeds', cascade => true)"
run_sql -d fresh -A -f test/release/support/members.sql >"$SCRATCH/fresh"
for port in "${ports[@]}"; do
	run_sql -p "$port" -A -f test/release/support/members.sql | diff -U 2 "$SCRATCH/fresh" -
done
