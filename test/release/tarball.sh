#!/usr/bin/env bash
# make dist: the tarball installs, runs the README's first example, and describes itself to PGXN.
set -euo pipefail
source test/release/support/install.sh

stage_postgres
clone_sources
make -s -C "$SCRATCH/clone" dist
mv "$SCRATCH"/clone/build/dist/sqm-*.tar.gz "$SCRATCH/sqm.tar.gz"
rm -rf "$SCRATCH/clone"

tar -xf "$SCRATCH/sqm.tar.gz" -C "$SCRATCH"
tree=$(echo "$SCRATCH"/sqm-*)
build_and_install "$tree"
rm -rf "$tree"
run_first_example
check_update_paths

tar -xf "$SCRATCH/sqm.tar.gz" -C "$SCRATCH"
run_sql -d postgres -v meta="$(<"$tree/META.json")" -v folder="${tree##*/}" -v files="$(ls "$tree")" \
	-At -f test/release/support/meta.sql | diff /dev/null -

# With no history to build a release from, the upgrade test must say that it skipped.
status=0
env -C "$tree" test/release/upgrade.sh || status=$?
((status == 77))

# The first test moves the extension to another schema, which must not upset the second.
make -s -C "$tree" installcheck REGRESS='schemas catalog'
echo "A line that no run gives." >>"$tree/expected/catalog.out"
if make -s -C "$tree" installcheck REGRESS='catalog schemas'; then
	echo "make installcheck passed with a wrong expected output."
	exit 1
fi
