#!/usr/bin/env bash
# Each released version, with data in it, must update to what a fresh install of this one gives.
# Then a rehearsal with a made-up next version shows that the check passes and fails when it should.
set -euo pipefail
source scripts/server.sh

support=test/release/support

# Replace the staged sqm, as a package upgrade does.
switch_to() {
	as_server_user pg_ctl -s -D "$SCRATCH/main" -m fast stop
	find "$SCRATCH/root" -name 'sqm*' -type f -delete
	install_staged "$1"
	as_server_user pg_ctl -s -w -D "$SCRATCH/main" -l "$SCRATCH/main.log" start
}

# store DATABASE TREE: a new database, filled by that tree's own script.
store() {
	createdb "$1"
	run_sql -d "$1" -o /dev/null -c 'CREATE EXTENSION sqm CASCADE' \
		-f "$2/test/oracle.sql" -f "$2/$support/history.sql"
}

# describe DATABASE: its answers, and the definition of every object of sqm. It uses the database up.
describe() {
	run_sql -d "$1" -c 'DROP SCHEMA oracle CASCADE' -f test/oracle.sql -f "$support/answers.sql" \
		-c "SELECT sqm_drop_stream('sensors'), sqm_drop_stream('city')" -f "$support/members.sql"
	# The views and triggers of the remaining stream are named for its random id.
	pg_dump --schema-only --exclude-schema=oracle "$1" |
		sed -E '/^(--|\\(un)?restrict |$)/d; s/[0-9]{12,}/ID/g'
}

# compare_update OLD_DATABASE NEW_TREE: the differences go to $SCRATCH/differences.
compare_update() {
	switch_to "$2"
	createdb -T "$1" updated
	run_sql -d updated -c 'ALTER EXTENSION sqm UPDATE'
	store fresh "$2"
	describe fresh >"$SCRATCH/fresh"
	describe updated >"$SCRATCH/updated"
	run_sql -d postgres -c 'DROP DATABASE fresh WITH (FORCE)' -c 'DROP DATABASE updated WITH (FORCE)'
	diff -u "$SCRATCH/fresh" "$SCRATCH/updated" >"$SCRATCH/differences" || true
	sed -n '/WRONG/p' "$SCRATCH/fresh" >>"$SCRATCH/differences"
}

check_releases() {
	local tags='' tag

	[[ ! -e .git ]] || tags=$(git -c safe.directory="$PWD" tag --list 'v[0-9]*')
	if [[ -e .git && -d upgrades && -z $tags ]]; then
		echo "There are upgrade scripts, but no tags of releases. Run \"git fetch --tags\"."
		return 1
	fi
	for tag in $tags; do
		echo "Updating from $tag."
		git -c safe.directory="$PWD" archive --prefix="$tag/" "$tag" | tar -x -C "$SCRATCH"
		switch_to "$SCRATCH/$tag"
		store "$tag" "$SCRATCH/$tag"
		compare_update "$tag" .
		diff /dev/null "$SCRATCH/differences"
	done
}

rehearse() {
	local next=$SCRATCH/next version script change fault

	switch_to .
	store current .
	version=$(run_sql -d current -Atc "SELECT extversion FROM pg_extension WHERE extname = 'sqm'")

	mkdir -p "$next"/{build,upgrades}
	cp -a Makefile sqm.control bench make scripts src test "$next"
	cp -a build/for-* "$next/build"
	sed -i "/^default_version/s/'.*'/'next'/" "$next/sqm.control"
	change="ALTER TABLE _sqm_monitors ADD note text; CREATE FUNCTION sqm_news() RETURNS int RETURN 1;"
	printf '%s\n' '-- requires: stream/catalog/tables.sql' "$change" >"$next/src/next.sql"
	script=$next/upgrades/sqm--$version--next.sql

	echo "$change" >"$script"
	compare_update current "$next"
	diff /dev/null "$SCRATCH/differences"

	# A script that forgets a column, gets a function wrong, loses a grant and loses readings.
	echo "CREATE FUNCTION sqm_news() RETURNS int RETURN 2; REVOKE SELECT ON sqm_alerts FROM PUBLIC;
	      DELETE FROM _sqm_pending;" >"$script"
	compare_update current "$next"
	for fault in '^- +note text' '^\+ +RETURN 2' '^-GRANT SELECT ON TABLE public.sqm_alerts' '^\+.*WRONG'; do
		grep -E -m 1 "$fault" "$SCRATCH/differences" || {
			echo "A faulty upgrade script gave no difference like \"$fault\"."
			return 1
		}
	done
}

stage_postgres
chmod -R a+rX "$SCRATCH/root"
start_server main 5432
export PGOPTIONS='-c client_min_messages=warning'
check_releases
rehearse
