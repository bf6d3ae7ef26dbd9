#!/usr/bin/env bash
# make deb: the Debian package for PG_CONFIG's major version, in build/dist.
set -euo pipefail
source "$(dirname "$0")/server.sh"

need_build_packages
if ! server_is_from_debian; then
	echo "ERROR:  \"make deb\" needs a PostgreSQL from Debian packages, and $PG_CONFIG is not" >&2
	exit 1
fi
need_packages build-essential debhelper
major=$(debian_major)

# The package's build cleans its tree and writes beside it, so it gets a copy.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/sqm" build/dist
tar -c --exclude=./.git --exclude=./build . | tar -x -C "$work/sqm"
sed -i -E "s/(postgresql(-server-dev)?)-[0-9]+/\1-$major/g" "$work/sqm/debian/control"
MAKEFLAGS='' env -C "$work/sqm" dpkg-buildpackage --build=binary --no-sign
cp "$work"/*.deb build/dist
ls build/dist/postgresql-"$major"-sqm_*.deb
