#!/usr/bin/env bash
# How long a writer waits while a stream is changed. The method and the figures are in
# docs/benchmarks/online.md.
set -euo pipefail

rows=10000000
[[ $SCALE != quick ]] || rows=100000

sql() {
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off -v rows="$rows" \
		-c 'SET client_min_messages = warning' -c "SET sqm.step_rows = $((rows / 10))" "$@"
}

# measure NAME STATEMENT...: it begins while another writer keeps a transaction open for 2 seconds.
measure() {
	local name=$1 statement statements=()

	shift
	for statement; do statements+=(-c "$statement"); done
	{
		read -r _
		sql -c "INSERT INTO operations VALUES ('$name', clock_timestamp())" "${statements[@]}" \
			-c "UPDATE operations SET ended = clock_timestamp() WHERE name = '$name'" >/dev/null </dev/null
		cat >/dev/null
	} < <(sql -At -c BEGIN -c "INSERT INTO readings VALUES (0, '2024-01-05 05:00Z', 'POINT(1 1)', 1, 0)" \
		-c '\echo open' -c 'SELECT pg_sleep(2)' -c COMMIT)
}

stop_writing() {
	sql -c "INSERT INTO operations VALUES ('end')"
}

sql -f bench/online/setup.sql
trap stop_writing EXIT
sql -c 'CALL keep_writing()' &
writer=$!

measure 'LOCK TABLE, for comparison' 'BEGIN; LOCK readings IN SHARE ROW EXCLUSIVE MODE; COMMIT'
measure 'creating with backfill => false' \
	"SELECT sqm_create_stream('speeds', 1000, '1 hour', 'readings', measures => '{value}', backfill => false)" \
	"DO \$\$ BEGIN WHILE EXISTS (TABLE sqm_progress) LOOP CALL sqm_maintain('speeds'); END LOOP; END \$\$"
measure 'creating and altering a monitor' \
	"SELECT sqm_create_monitor('centre', 'speeds', ST_Buffer('POINT(16000 16000)', 9000), '2 hours')" \
	"SELECT sqm_alter_monitor('centre', ST_Buffer('POINT(15000 15000)', 9000))"
measure 'rebuilding' "SELECT sqm_rebuild('speeds')"
measure 'reloading' "SELECT sqm_reload('speeds', '(,)')"
measure 'sealing half' "SELECT sqm_seal('speeds', '2024-01-03 02:00Z')"
measure 'reshaping' "CALL sqm_reshape_stream('speeds', 2000, '2 hours', measures => '{value,load}')"
measure 'raising detail' "SELECT sqm_set_detail('speeds', '100 years')"
measure 'creating a group' \
	"SELECT sqm_create_monitor_group('by_district', 'speeds', 'districts', '2 hours', measure => 'value')"

stop_writing
wait "$writer"
sql -f - <<-'SQL'
	TABLE waits;
	INSERT INTO bench.targets (target, measured, relation, goal)
	SELECT 'longest write, in ms: ' || operation, longest_ms, '<=', 1000 FROM waits WHERE operation NOT LIKE 'LOCK%';
	INSERT INTO bench.targets (target, measured, relation, goal)
	SELECT 'readings missed or repeated', abs(sqm_count(sketch) - (SELECT count(*) FROM readings)), '<=', 0
	FROM sqm_sketches('speeds', measure => 'load');
	TABLE bench.report;
SQL
