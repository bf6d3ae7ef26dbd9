#!/usr/bin/env bash
# The property tests must notice a sketch whose gaps may be 5% wider than the invariant allows.
set -euo pipefail
cd "$(dirname "$0")/../.."

mkdir -p build/unit
"${CC:-cc}" -std=gnu11 -Isrc -DGAP_FACTOR=4.2 -o build/unit/sketch_loosened \
	src/core/sketch/*.c test/unit/{harness,readings,sketch_test}.c -lm

ulimit -c 0
if output=$(build/unit/sketch_loosened 2>&1); then
	echo "The property tests passed with a loosened invariant."
	exit 1
fi
grep 'the promise is broken' <<<"$output"
