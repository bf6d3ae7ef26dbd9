#!/usr/bin/env bash
# make dist: the source tarball of the last commit, in build/dist.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ! -e .git ]]; then
	echo "ERROR:  \"make dist\" packs a commit, so it needs a git clone" >&2
	exit 1
fi
git diff --quiet HEAD || echo "WARNING:  uncommitted changes are left out" >&2

name=sqm-$(git show HEAD:sqm.control | sed -n "s/^default_version = '\(.*\)'/\1/p")
mkdir -p build/dist
git -c tar.umask=022 archive --prefix="$name/" -o "build/dist/$name.tar.gz" HEAD
echo "build/dist/$name.tar.gz"
