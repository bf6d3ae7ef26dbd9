#!/usr/bin/env bash
# Streams and monitors. The method and the figures are in docs/benchmarks/streams.md.
set -euo pipefail
source demo/load.sh

rows=10000000
seconds=3
if [[ $SCALE == quick ]]; then
	rows=1000000
	seconds=1
fi
buses=${SQM_DATA:-.}/austin-bus.csv.gz

sql() {
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off -v rows="$rows" -v scratch="$SCRATCH" \
		-c 'SET client_min_messages = warning' "$@"
}

# The most private memory, in MB, that a backend holds while it copies all rows into a table.
peak_memory() {
	local pid peak=0 now

	rm -f "$SCRATCH/backend"
	sql -At -c "\\o $SCRATCH/backend" -c 'SELECT pg_backend_pid()' -c '\o' \
		-c "COPY $1 FROM '$SCRATCH/all.copy' (FORMAT binary)" -c "TRUNCATE $1" &
	until [[ -s $SCRATCH/backend ]]; do sleep 0.01; done
	pid=$(<"$SCRATCH/backend")
	while now=$(awk '/RssAnon/ { print $2 }' "/proc/$pid/status" 2>/dev/null) && [[ -n $now ]]; do
		((now < peak)) || peak=$now
		sleep 0.02
	done
	wait $!
	echo $((peak / 1024))
}

insert_rate() {
	pgbench -n -M prepared -T "$seconds" -f - <<-SQL | awk '/^tps/ { print $3 }'
		INSERT INTO $1 VALUES (now(), ST_Point(random() * 32000, random() * 32000), random())
	SQL
}

sql -f bench/streams/workload.sql -f bench/streams/reads.sql -f bench/streams/writes.sql \
	-f bench/streams/tutorial.sql

for _ in 1 2 3; do
	for table in bare streamed; do
		sql -c "INSERT INTO bench.timings VALUES ('insert, $table', 1000 / $(insert_rate $table))"
	done
done
sql -c "CALL bench.target('single-row inserts / bare rate',
            bench.ms('insert, bare') / bench.ms('insert, streamed'), '>=', 0.6)" \
	-c "CALL bench.target('MB for COPY, beyond an empty trigger',
            $(peak_memory monitored) - $(peak_memory triggered), '<=',
            pg_size_bytes(current_setting('maintenance_work_mem')) >> 20)"

if [[ -r $buses ]]; then
	load_file "$buses" >/dev/null
	sql -f bench/streams/sparse.sql
fi
sql -c "SELECT label, round(bench.ms(label)::numeric, 3) AS ms FROM bench.timings GROUP BY 1 ORDER BY 1" \
	-c 'SELECT *, round((bench.ms(measured) / bench.ms(beside))::numeric, 2) AS "times as long" FROM comparisons' \
	-c 'TABLE bench.report'
