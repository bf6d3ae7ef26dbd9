#!/usr/bin/env bash
# make deb: the package asks for what sqm needs, and its files run the README's first example.
set -euo pipefail
source test/release/support/install.sh

if ! server_is_from_debian; then
	echo "this PostgreSQL is not from a Debian package"
	exit 77
fi

stage_postgres
clone_sources
make -s -C "$SCRATCH/clone" deb
package=$SCRATCH/sqm.deb
mv "$SCRATCH"/clone/build/dist/postgresql-*-sqm_*.deb "$package"
rm -rf "$SCRATCH/clone"

apt-get --simulate install "$package"
depends=$(dpkg-deb --field "$package" Depends)
for needed in 'postgresql-[0-9]+-postgis-3' libpq5 'libsvm[0-9]+'; do
	grep -E "\b$needed\b" <<<"$depends"
done

dpkg-deb --extract "$package" "$SCRATCH/root"
run_first_example
check_update_paths
diff <(dpkg-deb --field "$package" Version) \
	<(run_sql -d postgres -Atc "SELECT extversion FROM pg_extension WHERE extname = 'sqm'")
