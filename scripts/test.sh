#!/usr/bin/env bash
# make test: every test but the release suite's, or all whose "suite/name" matches the regular
# expression in ONLY. JOBS of them run at a time, by default one for each core.
# Arguments name the suites to choose from.
set -euo pipefail
source "$(dirname "$0")/server.sh"

declare -A files=(
	[release]='test/release/*.sh'
	[tap]='test/t/*.pl'
	[script]='test/scripts/*.sh'
	[unit]='test/unit/*_test.c'
	[regress]='sql/*.sql'
	[isolation]='test/specs/*.spec'
	[fuzz]='test/fuzz/*_fuzz.c'
)
logs=build/test
lanes=${JOBS:-$(nproc)}
(($#)) || set -- ${ONLY:+release} tap script unit regress isolation fuzz

# chosen_tests SUITE...
chosen_tests() {
	local suite file name

	for suite in "$@"; do
		for file in ${files[$suite]}; do
			name=$suite/$(basename "$file" "${files[$suite]#*\*}")
			[[ ! -e $file || ! $name =~ ${ONLY:-.} ]] || echo "$name"
		done
	done
}

# So that no core idles while the last test runs. The rest keep their order, slowest suite first.
longest_first() {
	awk '{ print /citus|upgrade|deb$/ ? 1 : /workload|timescaledb/ ? 2 : 3, $0 }' |
		sort -s -k 1,1 | cut -d ' ' -f 2
}

count() {
	grep -cx "$1" "$SCRATCH/outcomes" || true
}

if [[ ! $lanes =~ ^[1-9][0-9]*$ ]]; then
	echo "ERROR:  JOBS must be a positive whole number, not \"$lanes\"" >&2
	exit 1
fi
tests=$(chosen_tests "$@" | longest_first)

# All at the start, so that sudo does not ask for a password halfway.
need_packages libipc-run-perl gdal-bin
[[ $tests != *release/* ]] || need_packages git build-essential debhelper
need_server_packages postgresql-%-repack postgresql-%-partman
need_fuzz_packages
stage_postgres
DRIVERS=$(dirname "$("$PG_CONFIG" --pgxs)")/../test
TAP_MODULES=$DRIVERS/perl
if [[ ! -d $TAP_MODULES ]]; then
	# Some builds ship none. Debian's drive any version.
	debian_modules='/usr/lib/postgresql/*/lib/pgxs/src/test/perl'
	compgen -G "$debian_modules" >/dev/null || need_packages postgresql-client
	TAP_MODULES=$(compgen -G "$debian_modules" | sort | tail -n 1)
fi

# Two runs of make would write the same objects, so nothing is left for a test to build.
install_staged .
mapfile -t programs < <(grep -E '^(unit|fuzz)/' <<<"$tests")
((${#programs[@]} == 0)) || build "${programs[@]/#/build/}"

rm -rf "$logs"
mkdir -p "$logs/results"
cp -R test/t test/*.sql "$SCRATCH"
chmod -R a+rX "$SCRATCH/t" "$SCRATCH"/*.sql
as_server_user mkdir ports
: >"$SCRATCH/outcomes"

# Ctrl-C ends xargs at once, but tee stays until the last test has gone. Then the servers are removed.
export DRIVERS TAP_MODULES
xargs -r -n 1 -P "$lanes" --process-slot-var=LANE scripts/test-one.sh "$logs" <<<"$tests" | tee -i

find "$SCRATCH" -maxdepth 1 -name 'lane*.log' -exec cat {} + >"$logs/server.log"
passed=$(count passed) failed=$(count failed) skipped=$(count skipped)
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0 && passed + skipped > 0))
