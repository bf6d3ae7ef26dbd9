#!/usr/bin/env bash
# The manual's SQL runs, and prints what the manual shows.
#
# A page's "sql" blocks run in order, in one session. A plain block that comes straight after one is
# the output of its last paragraph.
set -euo pipefail

work=$(mktemp -d "$SCRATCH/manual.XXXXXX")

# What Grafana would put in place of its macros, for a dashboard of the tutorial's morning.
expand_macros() {
	sed -e "s/\$__timeFrom()/'2025-06-02T07:00:30Z'/g" -e "s/\$__timeTo()/'2025-06-02T08:59:30Z'/g" \
		-e "s/\$__interval_ms/1800000/g"
}

# split_page PAGE: print its SQL, and add the outputs that it shows to $work/shown.
split_page() {
	awk -v shown="$work/shown" -v real="$work/real" '
		function run(target) {
			if (sql != "")
				printf "\\o %s\n%s", target, sql
			sql = ""
		}
		/^```/ && block { block = ""; next }
		block == "sql" && !NF { run("/dev/null"); next }
		block == "sql" { sql = sql $0 "\n"; next }
		block == "output" { print >>shown; next }
		block { next }
		$0 == "```" && sql != "" { block = "output"; run("| cat >>" real); next }
		NF { run("/dev/null") }
		/^```/ { block = ($0 == "```sql") ? "sql" : "other" }
		END { run("/dev/null") }' "$1"
}

# check_pages TEMPLATE DATABASE PAGE...: run them in a copy of the template.
check_pages() {
	local template=$1 database=$2 page

	shift 2
	createdb -T "$template" "$database"
	for page in "$@"; do
		: >"$work/shown"
		: >"$work/real"
		split_page "$page" | expand_macros >"$work/page.sql"
		[[ -s $work/page.sql ]]
		echo "$page"
		psql -X -q -v ON_ERROR_STOP=1 -P footer=off -d "$database" -f "$work/page.sql"
		diff -u --ignore-trailing-space --ignore-blank-lines "$work/shown" "$work/real"
	done
}

drop_databases() {
	psql -X -q -d postgres <<-'SQL'
		SELECT format('DROP DATABASE %I WITH (FORCE)', datname) FROM pg_database
		WHERE datname LIKE 'manual\_%' \gexec
		DROP ROLE IF EXISTS dashboard;
	SQL
}
trap drop_databases EXIT

check_pages template1 manual_readme README.md

# When the worker happens to run would change the last digits of the recipes' answers.
cat docs/tutorial.md - >"$work/tutorial.md" <<'END'

```sql
SELECT sqm_stop_worker();
```
END
check_pages template1 manual_tutorial "$work/tutorial.md" docs/recipes.md

# The other pages take the tutorial's tables, which its first section makes.
sed '/^## 2/,$d' docs/tutorial.md >"$work/tables.md"
check_pages template1 manual_tables "$work/tables.md"
check_pages manual_tables manual_sketches docs/{sketches,grid,planning,sampling,allocation}.md
check_pages manual_tables manual_streams docs/{streams,alerts}.md

# These take the stream that the page on streams begins with.
sed '/^## /,$d' docs/streams.md >"$work/stream.md"
check_pages manual_tables manual_plain "$work/stream.md" docs/{plain-sql,tuning}.md
check_pages manual_tables manual_operations "$work/stream.md" docs/operations.md
check_pages manual_tables manual_changing "$work/stream.md" docs/changing.md
