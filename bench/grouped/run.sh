#!/usr/bin/env bash
# Grouped questions, monitor groups and tiles. The method and the figures are in docs/benchmarks/grouped.md.
set -euo pipefail

rows=10000000
[[ $SCALE != quick ]] || rows=1000000

psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off -v rows="$rows" -v scratch="$SCRATCH" \
	-c 'SET client_min_messages = warning' -f bench/abbreviations.sql -f bench/region.sql \
	-f bench/grouped/routes.sql -f bench/grouped/districts.sql -f bench/grouped/tiles.sql -f bench/grouped/stations.sql \
	-c "SELECT label, round(bench.ms(label)::numeric, 3) AS ms FROM bench.timings GROUP BY 1 ORDER BY 1" \
	-c 'SELECT *, round((bench.ms(measured) / bench.ms(beside))::numeric, 2) AS "times as long" FROM comparisons' \
	-c 'TABLE bench.report'
