#!/usr/bin/env bash
# make demo-cluster from start to finish.
set -euo pipefail

# The PATH leads to the tests' staged server, which the demo must not build against.
output=$(PATH=${PATH#*:} MAKEFLAGS='' make -s demo-cluster)
echo "$output"

# The exact count is that of three rows before the node stops, and of three after it returns.
exact=$(sed -nE 's/^ \{.*\} *\| *([0-9]+)$/\1/p' <<<"$output")
[[ $(grep -cE "\| +$exact \| 0\.00[0-9]+ \| t +\| \{\}$" <<<"$output") == 6 ]]
[[ $(grep -cE '\| 1\.0000 \| f +\| \{south\}$' <<<"$output") == 3 ]]
[[ $(grep ERROR <<<"$output") =~ ^'ERROR:  node "south"'[^$'\n']*$ ]]
