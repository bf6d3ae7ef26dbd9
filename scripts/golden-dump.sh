#!/usr/bin/env bash
# Write this version's dump for sql/old_dump*.sql. A released version's dump never changes.
set -euo pipefail
source "$(dirname "$0")/server.sh"

start_sqm "autovacuum = off"
run_sql -o /dev/null -f test/oracle.sql -f test/release/support/history.sql -f test/release/support/grouped_history.sql
dump=test/vectors/dump-$(run_sql -Atc "SELECT extversion FROM pg_extension WHERE extname = 'sqm'").sql

# Only recent minor versions of psql know \restrict.
pg_dump --no-owner --exclude-schema=oracle | sed -E '/^\\(un)?restrict /d' >"$dump"
echo "$dump"
