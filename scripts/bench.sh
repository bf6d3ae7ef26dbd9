#!/usr/bin/env bash
# make bench: every benchmark, or those whose name matches the regular expression in ONLY.
# SCALE=quick shrinks the workloads; the targets are stated for the full scale.
set -euo pipefail
source "$(dirname "$0")/server.sh"

export SCALE=${SCALE:-full}
need_build_packages
need_server_packages postgresql-%-tdigest
start_sqm "shared_buffers = 2GB" "work_mem = 64MB" "max_parallel_workers_per_gather = 0" \
	"max_wal_size = 20GB" "checkpoint_timeout = 1h" "autovacuum = off"
build build/sqm_bench.so
install -m 755 build/sqm_bench.so "$SCRATCH/root$("$PG_CONFIG" --pkglibdir)"
run_sql -f bench/harness.sql
mkdir -p build/bench

for script in bench/*/run.sh; do
	name=$(basename "$(dirname "$script")")
	[[ -e $script && $name =~ ${ONLY:-.} ]] || continue
	echo "== $name =="
	createdb -T sqm "bench_$name"
	PGDATABASE=bench_$name "$script" 2>&1 | tee "build/bench/$name.txt"
	run_sql -c "DROP DATABASE bench_$name WITH (FORCE)"
done
