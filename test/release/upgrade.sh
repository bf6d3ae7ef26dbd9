#!/usr/bin/env bash
# Each release is built from the history and stores data. That reaches this version in both ways, by
# ALTER EXTENSION and by a dump. The answers must be the release's own, and after more writes both
# the answers and the schema must be those of a fresh install that was given the same.
set -euo pipefail
source scripts/server.sh

support=test/release/support
releases=$(sed -E '/^(#|$)/d' upgrades/releases.txt)

fail() {
	echo "$*"
	exit 1
}

in_history() {
	git -c safe.directory="$PWD" "$@"
}

version_in_control() {
	sed -n "s/^default_version = '\(.*\)'/\1/p"
}

# Only a copy whose history does not reach back to a release may skip it.
check_list_of_releases() {
	local script version commit

	[[ -n $releases ]] || fail "upgrades/releases.txt lists no release."
	for script in upgrades/sqm--*--*.sql; do
		version=${script#*--}
		grep -q "^${version%--*} " <<<"$releases" || fail "$script does not start from a listed release."
	done
	while read -r version commit; do
		if [[ ! -e .git ]]; then
			echo "there is no git history to build $version from"
			exit 77
		elif in_history cat-file -e "$commit^{commit}"; then
			[[ $(in_history show "$commit:sqm.control" | version_in_control) == "$version" ]] ||
				fail "Commit $commit is not of version $version."
		elif [[ -z $(in_history log --format=%h -S "default_version = '$version'" -- sqm.control) ]]; then
			echo "the git history does not reach back to $version"
			exit 77
		else
			fail "The history has version $version, but not its commit $commit."
		fi
	done <<<"$releases"
}

# Replace the staged sqm, as a package upgrade does.
switch_to() {
	as_server_user pg_ctl -s -D "$SCRATCH/main" -m fast stop
	find "$SCRATCH/root" -name 'sqm*' -type f -delete
	install_staged "$1"
	as_server_user pg_ctl -s -w -D "$SCRATCH/main" -l "$SCRATCH/main.log" start
}

# new_site TEMPLATE: the database is always named "site", since its node leads back to it by name.
new_site() {
	run_sql -d postgres -c 'DROP DATABASE IF EXISTS site WITH (FORCE)' -c "CREATE DATABASE site TEMPLATE $1"
}

# store TREE: fill a new site, starting with that release's own script.
store() {
	new_site with_postgis
	run_sql -o /dev/null -c 'CREATE EXTENSION sqm' \
		-f "$1/test/oracle.sql" -f "$1/$support/history.sql" -f "$support/site.sql"
}

print_grants() {
	run_sql -Atc "SELECT format('GRANT EXECUTE ON ROUTINE %s TO analyst;', oid::regprocedure)
	              FROM pg_proc WHERE proname LIKE 'sqm\_%'"
}

check_stored_states() {
	run_sql -Atc "SELECT name, pending > 0, dirty > 0, sealed_before IS NOT NULL FROM sqm_streams
	              WHERE name IN ('coordinates', 'ingested', 'places', 'speeds') ORDER BY name" |
		diff -u <(printf '%s\n' 'coordinates|t|t|t' 'ingested|t|f|t' 'places|t|t|t' 'speeds|t|t|t') -
}

# The quantiles of sealed windows are the same to the digit, until late rows join them.
stored_answers() {
	run_sql -A -v sealed_quantiles=on -f "$support/site_answers.sql"
}

answers() {
	run_sql -A -v sealed_quantiles=off -f "$support/site_answers.sql"
}

write() {
	run_sql -o /dev/null -v round="$1" -f "$support/site_writes.sql"
}

update() {
	run_sql -c 'ALTER EXTENSION sqm UPDATE'
}

# The answers as the streams go on, then every definition and right. It uses the site up.
go_on() {
	answers
	write 2
	answers
	run_sql -c 'CALL sqm_maintain()'
	run_sql -A -c 'SELECT name, pending, dirty FROM sqm_streams ORDER BY name' \
		-c "SELECT sqm_seal(name, '2024-01-01 03:00Z') FROM sqm_streams WHERE source IS NOT NULL"
	answers

	# A stream's views and triggers are named for its random id, so several would come in any order.
	run_sql -o /dev/null -c 'DROP VIEW dashboard' -c "SELECT sqm_drop_stream('hub', cascade => true)" \
		-c "SELECT sqm_drop_stream(name, cascade => true) FROM sqm_streams WHERE name <> 'speeds'"
	run_sql -A -f "$support/members.sql"
	pg_dump --schema-only --exclude-schema=oracle | sed -E '/^(--|\\(un)?restrict |$)/d; s/[0-9]{12,}/ID/g'
}

# same_as EXPECTED ACTUAL: two files in $SCRATCH.
same_as() {
	diff -U 2 "$SCRATCH/$1" "$SCRATCH/$2"
}

is_true() {
	grep -q 'true of [1-9]' "$SCRATCH/$1" && ! grep WRONG "$SCRATCH/$1"
}

check_release() {
	local version=$1 tree=$SCRATCH/$1

	echo "Storing with $version."
	in_history archive --prefix="$version/" "$2" | tar -x -C "$SCRATCH"
	# Unoptimised, it builds in a fraction of the time. A newer compiler's warnings are no fault of it.
	COPT=-O0 switch_to "$tree"
	store "$tree"
	print_grants >"$SCRATCH/grants.sql"
	run_sql -f "$SCRATCH/grants.sql"
	check_stored_states
	stored_answers >"$SCRATCH/released"
	is_true released
	pg_dump --format=custom --file="$SCRATCH/dump"
	run_sql -d postgres -c 'DROP DATABASE IF EXISTS stored' -c 'ALTER DATABASE site RENAME TO stored'

	echo "A fresh install of this version."
	switch_to .
	store "$tree"
	run_sql -f "$SCRATCH/grants.sql"
	write 1
	answers >"$SCRATCH/fresh_written"
	go_on >"$SCRATCH/fresh"
	is_true fresh

	echo "Updating at once."
	new_site stored
	update
	stored_answers >"$SCRATCH/updated"
	same_as released updated

	echo "Gaining detail."
	[[ $(run_sql -Atc 'SELECT sum(detail_bytes) FROM sqm_streams') == 0 ]] || fail "The update made detail."
	run_sql -o /dev/null -c "SELECT sqm_set_detail(name, '100 years') FROM sqm_streams"
	[[ $(run_sql -Atc "SELECT detail_bytes > 0 FROM sqm_streams WHERE name = 'speeds'") == t ]] || fail "There is no detail."
	answers >"$SCRATCH/detailed"
	is_true detailed

	# One row has no position, which matters only without a region.
	verdict=$(run_sql -At -f test/plain_sql.sql -c "SELECT oracle.judge('readings WHERE value < 1000'),
		oracle.judge('readings WHERE value < 1000 AND ST_Intersects(geom, oracle.park())', 'label')" | tail -n 1)
	[[ $verdict == *'have no position'*',)|(stream'*',)' ]] || fail "Plain SQL gave $verdict."

	echo "Updating after writes under the new library."
	new_site stored
	write 1
	answers >"$SCRATCH/not_updated"
	same_as fresh_written not_updated
	# A right that was passed on, where the release allowed that.
	if [[ $version == 0.1.0 ]]; then
		run_sql -c 'SET ROLE analyst' -c 'GRANT SELECT (pack) ON _sqm_blocks TO PUBLIC'
	fi
	update
	go_on >"$SCRATCH/updated"
	same_as fresh updated

	echo "Restoring the dump."
	new_site template0
	pg_restore --exit-on-error --dbname=site "$SCRATCH/dump"
	stored_answers >"$SCRATCH/restored"
	same_as released restored
	write 1
	go_on >"$SCRATCH/restored"
	same_as fresh restored
}

# check_faults_show VERSION: spoil the staged copy of the script that updates from it.
check_faults_show() {
	local fault

	echo "Updating with a faulty script."
	cat >>"$(echo "$SCRATCH/root$("$PG_CONFIG" --sharedir)/extension/sqm--$1--"*.sql)" <<-'SQL'
		ALTER TABLE _sqm_monitors ADD stray text;
		ALTER FUNCTION sqm_mean COST 12345;
		REVOKE EXECUTE ON FUNCTION sqm_seal FROM analyst;
		DELETE FROM _sqm_pending;
	SQL
	new_site stored
	write 1
	update
	go_on >"$SCRATCH/faulty"
	same_as fresh faulty >"$SCRATCH/differences" || true
	for fault in '^\+ +stray text' '^\+.*COST 12345' '^-GRANT .*sqm_seal.* TO analyst' '^\+.*WRONG'; do
		grep -E -m 1 "$fault" "$SCRATCH/differences" || fail "The faults gave no difference like \"$fault\"."
	done
}

check_list_of_releases
stage_postgres
chmod -R a+rX "$SCRATCH/root"
start_server main 5432 "autovacuum = off"
export PGDATABASE=site PGOPTIONS='-c client_min_messages=warning'
run_sql -d postgres -c 'CREATE ROLE analyst' -c 'CREATE DATABASE with_postgis'
run_sql -d with_postgis -c 'CREATE EXTENSION postgis'

while read -r -u 3 version commit; do
	check_release "$version" "$commit"
	latest=$version
done 3<<<"$releases"
check_faults_show "$latest"
