#!/usr/bin/env bash
# make test: every test, or those whose "suite/name" matches the regular expression in ONLY.
set -euo pipefail
source "$(dirname "$0")/server.sh"

logs=build/test
passed=0
failed=0
skipped=0

# check SUITE NAME: run one test, and show its output only if it fails.
# A test that does not apply says why, and exits with 77.
check() {
	local log=$logs/$1-$2.log started=$SECONDS status=0

	"run_$1" "$2" >"$log" 2>&1 || status=$?
	if ((status == 77)); then
		skipped=$((skipped + 1))
		printf 'skipped %s: %s\n' "$1/$2" "$(tail -n 1 "$log")"
	elif ((status == 0)); then
		passed=$((passed + 1))
		printf 'ok      %-44s %3d s\n' "$1/$2" $((SECONDS - started))
	else
		failed=$((failed + 1))
		printf 'FAILED  %s (%s)\n' "$1/$2" "$log"
		head -n 150 "$log"
	fi
}

# suite SUITE FOLDER SUFFIX
suite() {
	local file name

	for file in "$2"/*"$3"; do
		name=$(basename "$file" "$3")
		if [[ -e $file && $1/$name =~ ${ONLY:-.} ]]; then
			check "$1" "$name"
		fi
	done
}

run_unit() {
	build "build/unit/$1" && "build/unit/$1"
}

# A short run from the seeds alone. "make fuzz" is the long one.
run_fuzz() {
	local corpus=$logs/fuzz-$1

	build "build/fuzz/$1" && mkdir "$corpus" &&
		SEED_FOLDER=$corpus "build/fuzz/$1" -seed=1 -runs=20000 -verbosity=0 \
			-artifact_prefix="$corpus-" "$corpus"
}

# compare_output DRIVER FOLDER NAME: run a pg_regress driver in a database of the test's own.
compare_output() {
	local status=0

	createdb -T sqm "regress_$3"
	"$drivers/$1" --use-existing --dbname="regress_$3" --bindir= --inputdir="$2" \
		--outputdir="$logs" "$3" || { status=1 && cat "$logs/regression.diffs"; }
	run_sql -d postgres -c "DROP DATABASE \"regress_$3\" WITH (FORCE)" && return "$status"
}

run_regress() {
	compare_output regress/pg_regress . "$1"
}

run_isolation() {
	compare_output isolation/pg_isolation_regress test "$1"
}

# TAP tests start servers of their own, so they run as the server's user, from a copy.
run_tap() {
	local folder=$SCRATCH/tap-$1 status=0

	as_server_user mkdir "$folder"
	as_server_user env -C "$folder" -u PG_CONFIG TESTDIR="$folder" TESTDATADIR="$folder/tmp_check" \
		TESTLOGDIR="$folder/tmp_check/log" PG_REGRESS="$drivers/regress/pg_regress" \
		prove -I "$tap_modules" -I "$SCRATCH/t" "$SCRATCH/t/$1.pl" | tee "$folder.out" || status=1
	[[ ! -d $folder/tmp_check/log ]] || cp -RT "$folder/tmp_check/log" "$logs/tap-$1"
	# To prove, "plan skip_all" is a success.
	if ((status == 0)) && grep -qx 'Result: NOTESTS' "$folder.out"; then
		sed -n 's/.* skipped: //p' "$folder.out"
		return 77
	fi
	return "$status"
}

run_release() {
	"test/release/$1.sh"
}

run_script() {
	"test/scripts/$1.sh"
}

# All at the start, so that sudo does not ask for a password halfway.
need_packages libipc-run-perl gdal-bin git build-essential debhelper
need_server_packages postgresql-%-repack
need_fuzz_packages
need_server_packages postgresql-%-partman
start_sqm "max_prepared_transactions = 4"
drivers=$(dirname "$("$PG_CONFIG" --pgxs)")/../test
tap_modules=$drivers/perl
if [[ ! -d $tap_modules ]]; then
	# Some builds ship none. Debian's drive any version.
	need_packages postgresql-client
	tap_modules=$(printf '%s\n' /usr/lib/postgresql/*/lib/pgxs/src/test/perl | tail -n 1)
fi
rm -rf "$logs"
mkdir -p "$logs"
if [[ -d test/t ]]; then
	cp -R test/t test/*.sql "$SCRATCH"
	chmod -R a+rX "$SCRATCH/t" "$SCRATCH"/*.sql
fi

suite unit test/unit _test.c
suite fuzz test/fuzz _fuzz.c
suite regress sql .sql
suite isolation test/specs .spec
suite tap test/t .pl
suite script test/scripts .sh
suite release test/release .sh

cp "$SCRATCH/main.log" "$logs/server.log"
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0 && passed + skipped > 0))
