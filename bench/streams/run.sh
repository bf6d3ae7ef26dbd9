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

sql() {
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off -v rows="$rows" -v scratch="$SCRATCH" \
		-c 'SET client_min_messages = warning' -f bench/abbreviations.sql "$@"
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

sql -f bench/region.sql -f bench/streams/reads.sql -f bench/streams/writes.sql \
	-f bench/streams/tutorial.sql

# New connections take turns, with the library and without.
for _ in {1..40}; do
	for library in plpgsql sqm; do
		sql -c "LOAD '$library'" -c "CALL bench.race(ARRAY[['planning, $library',
			'EXPLAIN SELECT relkind, count(*), max(relpages) FROM pg_class WHERE relpages > 0 GROUP BY 1']], 200)"
	done
done
sql -c "CALL bench.target('planning another aggregate / without the library',
            bench.ms('planning, sqm') / bench.ms('planning, plpgsql'), '<=', 1.05)"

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

sql -c 'CREATE TABLE files (name text, exact_ms float4, query_ms float4, copy float4, maintenance float4,
                            with_detail float4, without_detail float4)'
while IFS=, read -r name cell_size unit_window srid; do
	[[ -r ${SQM_DATA:-.}/$name.csv.gz ]] || continue
	load_file "${SQM_DATA:-.}/$name.csv.gz" >/dev/null </dev/null
	sql -v name="$name" -v cell_size="$cell_size" -v unit_window="$unit_window" -v srid="$srid" \
		-f bench/streams/file.sql </dev/null
done <<-FILES
	austin-bus,250,5 minutes,32614
	fires-modis,1,1 day,4326
	ais-us,0.5,1 minute,4326
FILES
sql -c 'TABLE files' -c "INSERT INTO bench.targets (target, measured, relation, goal)
        SELECT 'Austin: storage ' || what || ' / source table', share, '<=', goal FROM files,
               LATERAL (VALUES ('with detail', with_detail, 0.3), ('without', without_detail, 0.17)) t(what, share, goal)
        WHERE name = 'austin-bus'"
sql -c "SELECT label, round(bench.ms(label)::numeric, 3) AS ms FROM bench.timings GROUP BY 1 ORDER BY 1" \
	-c 'SELECT *, round((bench.ms(measured) / bench.ms(beside))::numeric, 2) AS "times as long" FROM comparisons' \
	-c 'TABLE bench.report'
