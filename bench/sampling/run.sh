#!/usr/bin/env bash
# Deadline sampling. The method and the figures are in docs/benchmarks/sampling.md.
set -euo pipefail
cd "$(dirname "$0")"

if [[ $SCALE == quick ]]; then
	sizes=(-v runs=1 -v windows=150 -v trials=100 -v rows=500000)
else
	sizes=(-v runs=5 -v windows=600 -v trials=2000 -v rows=4000000)
fi
psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off "${sizes[@]}" \
	-f shedding.sql -f samplers.sql -f streams.sql -f rival.sql -f pipeline.sql -f ingest.sql \
	-c 'TABLE bench.report'
