#!/usr/bin/env bash
# How long a cancel can wait, in every long call. See docs/benchmarks/cancel.md.
# CALLS=regex picks calls by name.
set -euo pipefail
cd "$(dirname "$0")"

if [[ $SCALE == quick ]]; then
	sizes=(-v million=20000 -v patience_ms=200)
else
	sizes=(-v million=1000000 -v patience_ms=3000)
fi
psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off "${sizes[@]}" -v calls="${CALLS:-.}" \
	-f watch.sql -f functions.sql -f detail.sql -f groups.sql -f changes.sql -f streams.sql \
	-f memory.sql -f report.sql
