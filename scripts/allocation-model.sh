#!/usr/bin/env bash
# Repeat the training of the built-in allocation model, and write it into the sources.
set -euo pipefail
source "$(dirname "$0")/server.sh"

start_sqm "work_mem = 64MB"
model=$(run_sql -At -f scripts/allocation-model.sql)
{
	echo "/* The built-in allocation model in its stored form, written by scripts/allocation-model.sh. */"
	fold -w 32 <<<"$model" | sed 's/../0x&, /g; s/ $//'
} >src/core/edge/allocation/builtin_model.inc
