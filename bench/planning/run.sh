#!/usr/bin/env bash
# Every planning method side by side. The method and the figures are in docs/benchmarks/planning.md.
set -euo pipefail
cd "$(dirname "$0")"

if [[ $SCALE == quick ]]; then
	sizes=(-v trials=5 -v most_cells=1024 -v border_cells=10000)
else
	sizes=(-v trials=50 -v most_cells=10000 -v border_cells=100000)
fi
psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off "${sizes[@]}" \
	-f workload.sql -f dfe.sql -f decompose.sql -f ebd.sql -c 'TABLE bench.report'
