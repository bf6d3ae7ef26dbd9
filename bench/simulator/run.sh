#!/usr/bin/env bash
# The simulator at the paper's load, and the paper's studies. DATA=file adds a replay of real rows.
# The method and the figures are in docs/benchmarks/simulator.md.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/packages.sh
source demo/load.sh

# "unit" is the number of readings that stands for one of the paper's millions.
pictures=build/bench
case $SCALE in
quick) readings=2500000 windows=6 unit=10000 ;;
paper) readings=25000000 windows=200 unit=1000000 pictures=docs/images ;;
*) readings=25000000 windows=30 unit=100000 ;;
esac

bench_sql() {
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off -v readings="$readings" \
		-v windows="$windows" -v unit="$unit" "$@"
}

# plot WORKLOAD STUDY FACTORS HEADING PICTURE
plot() {
	local data=build/bench/simulator-$1-$2.csv methods

	bench_sql --csv -t -v workload="$1" -v study="$2" >"$data" <<-'SQL'
		SELECT factor, CASE factor WHEN 'speed' THEN point * :unit / 1e6 ELSE point END, label,
		       latency, memory, measured
		FROM results WHERE (workload, study) = (:'workload', :'study') ORDER BY factor, position, point
	SQL
	methods=$(cut -d, -f3 "$data" | awk '!seen[$0]++' | paste -sd ' ')
	gnuplot -e "data='$data'; factors='$3'; heading='$4'; picture='$5'; methods='$methods'" \
		bench/simulator/plot.gp
	echo "Wrote $5"
}

need_packages gnuplot-nox
mkdir -p "$pictures"
parts=(-f bench/simulator/methods.sql -f bench/simulator/studies.sql -f bench/simulator/cities.sql)
if [[ -n ${DEMO_FILE:-} ]]; then
	need_packages gdal-bin
	load_file "$DEMO_FILE"
	parts+=(-f bench/simulator/replay.sql)
fi
bench_sql -f bench/simulator/load.sql
bench_sql "${parts[@]}"

all_factors='speed alpha stations queries cell_size lambda'
plot generated dfe 'speed alpha stations' 'One query at a time: the mean over 50 queries' \
	"$pictures/study-dfe.svg"
plot generated min_max "$all_factors" 'Concurrent queries, Min-Max: the slowest query' \
	"$pictures/study-min-max.svg"
plot generated min_avg "$all_factors" 'Concurrent queries, Min-Avg: the mean over queries' \
	"$pictures/study-min-avg.svg"
if [[ -n ${DEMO_FILE:-} ]]; then
	plot replayed min_max 'alpha queries cell_size' 'Replayed readings, Min-Max' \
		build/bench/study-replay.svg
fi

bench_sql <<-'SQL'
	SELECT count(*) FILTER (WHERE measured > stated) AS untrue,
	       count(*) FILTER (WHERE stated > bound AND run->>'borders' = 'exact') AS unmet
	FROM answers \gset
	CALL bench.target('answers past their stated error, of any method', :untrue, '<=', 0);
	CALL bench.target('answers of sqm past their bound', :unmet, '<=', 0);
	SELECT count(*) AS "answers checked" FROM answers;
	TABLE bench.report;
SQL
