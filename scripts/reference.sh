#!/usr/bin/env bash
# make reference: write docs/reference.md from the catalog and its comments.
set -euo pipefail
source "$(dirname "$0")/server.sh"

start_sqm "autovacuum = off"
run_sql -f scripts/reference.sql >build/reference.md
mv build/reference.md docs/reference.md
echo "Wrote docs/reference.md."
