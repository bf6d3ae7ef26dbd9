#!/usr/bin/env bash
# Instructions and missed branches for each row, as valgrind simulates them in a single-user server.
set -euo pipefail
shopt -s inherit_errexit
source "$(dirname "$0")/../../scripts/server.sh"

rows=1000000
[[ $SCALE == full ]] || rows=100000
data=$SCRATCH/instructions

if ! command -v valgrind >/dev/null; then
	echo "Instructions are not counted: valgrind is not installed."
	exit
fi

# single_user [WRAPPER ...]: runs the statements on the standard input, one to a line.
single_user() {
	local log

	# Such a server goes on after an error, and ends well.
	log=$(as_server_user "$@" postgres --single -D "$data" -c jit=off -c fsync=off postgres 2>&1 >/dev/null)
	! grep -A 3 ERROR <<<"$log" >&2
}

# counts SIMD QUERY: prints the instructions and the missed branches of a whole run.
counts() {
	printf '%s\n' "LOAD 'sqm'" "SET sqm.simd = $1" "$2" |
		single_user valgrind --tool=cachegrind --cache-sim=no --branch-sim=yes \
			--log-file="$data/valgrind.log" --cachegrind-out-file="$data/counts"

	# Its guess at an indirect branch is far worse than any processor's, so those are left out.
	awk '/^summary:/ { print $2, $4 }' "$data/counts"
}

# report SIMD CALL
report() {
	local run

	run=$(counts "$1" "SELECT $2 FROM readings")
	awk -v rows="$rows" -v name="$2, $1" \
		'{ printf "%-34s %6.1f instructions and %.3f missed branches a row\n", name, ($1 - $3) / rows, ($2 - $4) / rows }' \
		<<<"$run $idle"
}

as_server_user initdb -D "$data" -U postgres --no-locale --no-sync -A trust >/dev/null
single_user <<SQL
CREATE EXTENSION sqm CASCADE
SELECT setseed(0.5)
CREATE TABLE readings AS SELECT exp(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())) AS x FROM generate_series(1, $rows)
VACUUM (FREEZE, ANALYZE) readings
SQL
idle=$(counts auto 'SELECT 1')
report auto 'sum(x)'
report auto 'sqm_quantile(x, 0.5)'
report portable 'sqm_quantile(x, 0.5)'
rm -r "$data"
