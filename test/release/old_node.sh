#!/usr/bin/env bash
# Version 0.1.0 as a node of this version, and as its coordinator. The two are databases of one
# server, and 0.1.0's library has another name there.
set -euo pipefail
source scripts/server.sh

commit=$(sed -n 's/^0\.1\.0 //p' upgrades/releases.txt)
if [[ ! -e .git ]] || ! git -c safe.directory="$PWD" cat-file -e "$commit^{commit}"; then
	echo "the git history does not reach back to 0.1.0"
	exit 77
fi

start_sqm "autovacuum = off"
git -c safe.directory="$PWD" archive --prefix=old/ "$commit" | tar -x -C "$SCRATCH"
COPT=-O0 build -C "$SCRATCH/old" all
install -m 755 "$SCRATCH/old/sqm.so" "$SCRATCH/root$("$PG_CONFIG" --pkglibdir)/sqm_old.so"
sed 's/MODULE_PATHNAME/sqm_old/' "$SCRATCH/old/sqm--0.1.0.sql" |
	install -m 644 /dev/stdin "$SCRATCH/root$("$PG_CONFIG" --sharedir)/extension/sqm--0.1.0.sql"
createdb old
run_sql -d old -c 'CREATE EXTENSION postgis' -c "CREATE EXTENSION sqm VERSION '0.1.0'" -f test/oracle.sql
run_sql -o /dev/null -v host="$PGHOST" -f test/oracle.sql -f test/release/support/old_node.sql
