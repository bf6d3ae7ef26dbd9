#!/usr/bin/env bash
# Join SQL files into the install script, each after the files that its
# "-- requires: path ..." lines name. Paths there are relative to src/.
set -euo pipefail

order=$(for file in "$@"; do
	echo "$file $file"
	sed -n 's/^-- requires: //p' "$file" | tr ' ' '\n' | sed "s|.*|src/& $file|"
done | tsort)

printf '%s\n' '\echo Use "CREATE EXTENSION sqm" to load this file. \quit'
for file in $order; do
	printf '\n-- %s\n' "$file"
	sed '/^-- requires: /d' "$file"
done
