#!/usr/bin/env bash
# make fuzz: every fuzz target, or those whose name matches the regular expression in ONLY, side
# by side for DURATION seconds. What they learn stays in build/fuzz for the next run.
set -euo pipefail
source "$(dirname "$0")/server.sh"

need_build_packages
need_fuzz_packages
names=()
for file in test/fuzz/*_fuzz.c; do
	name=$(basename "$file" _fuzz.c)
	[[ ! $name =~ ${ONLY:-.} ]] || names+=("$name")
done
((${#names[@]})) || {
	echo "No fuzz target matches $ONLY." >&2
	exit 1
}
build "${names[@]/#/build/fuzz/}"

declare -A runs
trap 'jobs -p | xargs -r kill' EXIT
for name in "${names[@]}"; do
	target=build/fuzz/$name
	mkdir -p "$target.corpus"
	SEED_FOLDER=$target.corpus "$target" -max_total_time="${DURATION:-600}" -timeout=60 \
		-use_value_profile=1 -artifact_prefix="$target-" "$target.corpus" >"$target.log" 2>&1 &
	runs[$name]=$!
done

status=0
for name in "${names[@]}"; do
	if wait "${runs[$name]}"; then
		printf 'ok      %-20s %s\n' "$name" "$(tail -n 1 "build/fuzz/$name.log")"
	else
		status=1
		echo "FAILED  $name (build/fuzz/$name.log)"
		grep -v '^#[0-9]' "build/fuzz/$name.log" | tail -n 40
	fi
done
exit "$status"
