#!/usr/bin/env bash
# The SQL reference is what "make reference" would write now.
set -euo pipefail

psql -X -q -v ON_ERROR_STOP=1 -f scripts/reference.sql | diff -u docs/reference.md - || {
	echo 'docs/reference.md is out of date: run "make reference".'
	exit 1
}
