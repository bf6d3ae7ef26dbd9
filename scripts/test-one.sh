#!/usr/bin/env bash
# test-one.sh LOGS SUITE/NAME: run one test for test.sh, and show its output only if it fails.
# A test that does not apply says why, and exits with 77.
#
# Tests on one server would share its roles, locks, workers and oldest snapshot. So each LANE, in
# which one test runs at a time, has a server of its own.
set -euo pipefail
source "$(dirname "$0")/server.sh"

logs=$1 suite=${2%/*} name=${2#*/}
# The test's files, beside its log.
output=$logs/$suite-$name
export PGHOST=$SCRATCH PGPORT=$((5432 + LANE)) PGUSER=postgres PGDATABASE=sqm

run_unit() {
	"build/unit/$name"
}

# A short run from the seeds alone. "make fuzz" is the long one.
run_fuzz() {
	mkdir "$output" &&
		SEED_FOLDER=$output "build/fuzz/$name" -seed=1 -runs=20000 -verbosity=0 \
			-artifact_prefix="$output-" "$output"
}

# compare_output DRIVER FOLDER: run a pg_regress driver in a database of the test's own.
compare_output() {
	local status=0

	createdb -T sqm "regress_$name"
	"$DRIVERS/$1" --use-existing --dbname="regress_$name" --bindir= --inputdir="$2" \
		--outputdir="$output" "$name" || { status=1 && cat "$output/regression.diffs"; }
	cp "$output/results/$name.out" "$logs/results"
	run_sql -d postgres -c "DROP DATABASE \"regress_$name\" WITH (FORCE)" && return "$status"
}

run_regress() {
	compare_output regress/pg_regress .
}

run_isolation() {
	compare_output isolation/pg_isolation_regress test
}

# TAP tests start servers of their own, so they run as the server's user, from a copy. They reserve
# their ports in one folder.
run_tap() {
	local folder=$SCRATCH/tap-$name status=0

	as_server_user mkdir "$folder"
	as_server_user env -C "$folder" -u PG_CONFIG TESTDIR="$folder" TESTDATADIR="$folder/tmp_check" \
		TESTLOGDIR="$folder/tmp_check/log" PG_REGRESS="$DRIVERS/regress/pg_regress" \
		PG_TEST_PORT_DIR="$SCRATCH/ports" TMPDIR="$SCRATCH" \
		prove -I "$TAP_MODULES" -I "$SCRATCH/t" "$SCRATCH/t/$name.pl" | tee "$folder.out" || status=1
	[[ ! -d $folder/tmp_check/log ]] || cp -RT "$folder/tmp_check/log" "$output"
	# To prove, "plan skip_all" is a success.
	if ((status == 0)) && grep -qx 'Result: NOTESTS' "$folder.out"; then
		sed -n 's/.* skipped: //p' "$folder.out"
		return 77
	fi
	return "$status"
}

run_release() {
	"test/release/$name.sh"
}

run_script() {
	"test/scripts/$name.sh"
}

# A failure that is not the test's ends the whole run: xargs stops at this status.
trap 'exit 255' EXIT
trap exit INT

if [[ $suite =~ regress|isolation|script && ! -d $SCRATCH/lane$LANE ]]; then
	start_sqm_server "lane$LANE" "$PGPORT" "max_prepared_transactions = 4"
fi
SECONDS=0 status=0
"run_$suite" >"$output.log" 2>&1 || status=$?

# The lock keeps a failure's lines together.
exec 3>>"$SCRATCH/outcomes"
flock 3
if ((status == 77)); then
	echo skipped >&3
	printf 'skipped %s: %s\n' "$suite/$name" "$(tail -n 1 "$output.log")"
elif ((status == 0)); then
	echo passed >&3
	printf 'ok      %-44s %3d s\n' "$suite/$name" "$SECONDS"
else
	echo failed >&3
	printf 'FAILED  %s (%s)\n' "$suite/$name" "$output.log"
	head -n 150 "$output.log"
fi
trap - EXIT
