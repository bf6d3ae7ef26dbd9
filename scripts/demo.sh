#!/usr/bin/env bash
# make demo: a simulated city, live. With DATA=file: regional quantiles of its readings, beside
# the exact ones.
set -euo pipefail

file=${DEMO_FILE:-}
file=${file/#\~\//$HOME/}
if [[ -n $file && (! -r $file || -d $file) ]]; then
	echo "ERROR:  DATA must name a readable file, not \"$file\"" >&2
	exit 1
fi

source "$(dirname "$0")/server.sh"
source demo/load.sh

[[ -z $file ]] || need_packages gdal-bin
start_sqm "shared_buffers = 256MB" "work_mem = 128MB" "max_wal_size = 4GB" "autovacuum = off"
if [[ -n $file ]]; then
	load_file "$file"
	demo_job
else
	demo_sql city -v windows=20
	demo_sql map >build/map.svg
	echo "The map is in build/map.svg."
fi
