#!/usr/bin/env bash
# Checks that includes point one way, and that only the catalog names the private tables.
set -euo pipefail
cd "$(dirname "$0")/../src"

# A file may include its own folder and those before it.
ORDER="core api stream/catalog stream/source stream/store stream/capture stream/read stream/planner
	stream/remote stream/maintain stream/commands worker edge sqm.c"

# All that the main path may know of the edge research.
SEAMS="core/edge/planning/border.h core/edge/allocation/allocation.h edge/sampling/shedding.h"

# Prints pairs of a file and a header of sqm's that it includes.
includes() {
	grep -r --include='*.[ch]' -oP '^#include "\K(core|api|stream|worker|edge)/[^"]+' -- * | tr : ' '
}

against_the_order() {
	includes | awk -v order="$ORDER" -v seams="$SEAMS" '
		function rank(path, i) {
			for (i = 1; i <= count; i++)
				if (index(path "/", folders[i] "/") == 1) return i
			print path " is in no known folder"
		}
		BEGIN { count = split(order, folders) }
		$1 !~ /^((core\/)?edge\/|sqm\.c)/ && $2 ~ /^(core\/)?edge\// {
			if (!index(" " seams " ", " " $2 " ")) print $1 " includes " $2 ", which is not a seam"
			next
		}
		rank($2) > rank($1) { print $1 " includes " $2 ", against the order" }'
}

circles() {
	includes | { tsort >/dev/null; } 2>&1 || true
}

private_tables() {
	grep -rnP --include='*.[ch]' '(FROM|JOIN|INTO|UPDATE) @\._sqm_\w+\b(?!\()' stream worker |
		grep -v '^stream/catalog/' || true
}

faults=$(against_the_order; circles; private_tables)
[[ -z $faults ]] || { echo "$faults" >&2; exit 1; }
