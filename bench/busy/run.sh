#!/usr/bin/env bash
# What streams cost a busy server. The method and the figures are in docs/benchmarks/busy.md.
# PARTS is a regular expression that picks among the functions at the end.
set -euo pipefail
source demo/load.sh

rows=1500000
inserts=200000
minute=60
if [[ $SCALE == quick ]]; then
	rows=300000
	inserts=50000
	minute=12
fi

sql() {
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off -v rows="$rows" -v scratch="$SCRATCH" \
		-v inserts="$inserts" -v minute="$minute" -c 'SET client_min_messages = warning' \
		-f bench/abbreviations.sql "$@"
}

# configure "SETTING = VALUE" ...: the other benchmarks' settings, but for these.
configure() {
	sql -c 'ALTER SYSTEM RESET ALL'
	for setting; do sql -c "ALTER SYSTEM SET $setting"; done
	sql -c 'SELECT pg_reload_conf()' >/dev/null
}
trap configure EXIT

# time_statement LABEL STATEMENT: its mean time, from one client that does not wait for the disk.
# The client and its backend share a core. Waking another takes as long as an insert, and the
# scheduler would choose that for some statements and not for others.
time_statement() {
	local postmaster cores rate

	postmaster=$(head -n 1 "$SCRATCH/main/postmaster.pid")
	cores=$(taskset -pc "$postmaster" | awk '{ print $NF }')
	taskset -pc "${cores%%[,-]*}" "$postmaster" >/dev/null
	rate=$(PGOPTIONS='-c synchronous_commit=off' taskset -c "${cores%%[,-]*}" pgbench -n -M prepared -T 1 -f - <<-SQL | awk '/^tps/ { print $3 }'
		\\set id random(1, 100000)
		$2
	SQL
	)
	taskset -pc "$cores" "$postmaster" >/dev/null
	sql -c "INSERT INTO bench.timings VALUES ('$1', 1000 / $rate)"
}

single_rows() {
	local table

	configure 'fsync = on' 'autovacuum = on'
	sql -f bench/busy/tables.sql
	for _ in 1 2 3; do
		for table in bare streamed; do
			time_statement "insert, $table" \
				"INSERT INTO $table VALUES (now(), ST_Point(random() * 32000, random() * 32000), random())"
			time_statement "update, keyed_$table" "UPDATE keyed_$table SET value = random() WHERE id = :id"
		done
		for table in located_bare projected filtered; do
			time_statement "insert, $table" \
				"INSERT INTO $table VALUES (now(), ST_Point(random() / 10 - 97.7, random() / 10 + 30.2, 4326), random())"
		done
	done
	sql -f - <<-SQL
		CALL bench.target('single-row inserts / bare rate', bench.ms('insert, bare') / bench.ms('insert, streamed'), '>=', 0.6);
		CALL bench.target('the same into a projected grid', bench.ms('insert, located_bare') / bench.ms('insert, projected'), '>=', 0.6);
		CALL bench.target('the same with a filter', bench.ms('insert, located_bare') / bench.ms('insert, filtered'), '>=', 0.6);
		CALL bench.target('single-row updates / bare rate', bench.ms('update, keyed_bare') / bench.ms('update, keyed_streamed'), '>=', 0.55);
	SQL
}

wal() {
	configure
	sql -f bench/busy/wal.sql
}

old_snapshot() {
	configure
	sql -f bench/busy/snapshot.sql
}

monitors() {
	configure
	sql -f bench/busy/monitors.sql
}

idle() {
	configure
	sql -f bench/busy/idle.sql
}

suggestions() {
	local name found=

	configure
	for name in austin-bus fires-modis ais-us; do
		[[ -r ${SQM_DATA:-.}/$name.csv.gz ]] || continue
		load_file "${SQM_DATA:-.}/$name.csv.gz" >/dev/null
		sql -v name="$name" -f bench/busy/suggestion.sql
		found=yes
	done
	[[ -z $found ]] || sql -c 'TABLE suggestions'
}

steady() {
	local writer passed

	configure 'fsync = on' 'autovacuum = on' "autovacuum_naptime = $minute"
	sql -f bench/busy/steady_stream.sql
	PGOPTIONS='-c synchronous_commit=off' pgbench -n -M prepared -R 500 -T $((10 * minute)) -f - >/dev/null <<-SQL &
		INSERT INTO steady VALUES (now(), ST_Point(random() * 32000, random() * 32000), random())
	SQL
	writer=$!
	SECONDS=0
	for passed in {1..10}; do
		while ((SECONDS < passed * minute - minute / 3 - 1)); do sleep 1; done
		sql -v passed="$passed" -f bench/busy/steady.sql
	done
	wait "$writer"
	sql -f - <<-SQL
		SELECT sqm_stop_worker() \\gset
		TABLE minutes;
		SELECT max(kb) FILTER (WHERE minute = 10) / max(kb) FILTER (WHERE minute = 2) AS growth FROM minutes \\gset
		CALL bench.target('size at 10 minutes / at 2', :growth, '<=', 1.3);
		CALL bench.target('a monitor at 10 minutes / at 2', bench.ms('minute 10, monitor') / bench.ms('minute 2, monitor'), '<=', 1.3);
		CALL bench.target('a query at 10 minutes / at 2', bench.ms('minute 10, query') / bench.ms('minute 2, query'), '<=', 1.3);
	SQL
}

sql -f bench/region.sql -f bench/busy/measures.sql
for part in single_rows wal old_snapshot monitors idle suggestions steady; do
	[[ $part =~ ${PARTS:-.} ]] || continue
	"$part"
	sql -f - <<<':drop_streams;'
done
sql -c "SELECT label, round(bench.ms(label)::numeric, 3) AS ms FROM bench.timings GROUP BY 1 ORDER BY 1" \
	-c 'TABLE bench.report'
