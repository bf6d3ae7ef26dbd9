#!/usr/bin/env bash
# The sketch beside sum, percentile_disc and tdigest. See docs/benchmarks/sketch.md.
set -euo pipefail
cd "$(dirname "$0")"

rows=10000000
[[ $SCALE == full ]] || rows=1000000

psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off -v rows="$rows" \
	-f data.sql -f aggregates.sql -f sketches.sql -f accuracy.sql -c 'TABLE bench.report'
./instructions.sh
