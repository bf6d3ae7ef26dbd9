#!/usr/bin/env bash
# make psql: a shell on a throwaway server with sqm installed.
set -euo pipefail
source "$(dirname "$0")/server.sh"

start_sqm "max_wal_size = 4GB"
echo "This server and its data go when you leave psql."
psql "$@"
