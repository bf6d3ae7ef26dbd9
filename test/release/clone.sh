#!/usr/bin/env bash
# A clone in another folder installs, and runs the README's first example once the clone is gone.
set -euo pipefail
source test/release/support/install.sh

stage_postgres
clone_sources
build_and_install "$SCRATCH/clone"
# The build leaves nothing that git would offer to commit.
diff /dev/null <(git -C "$SCRATCH/clone" status --short)
rm -rf "$SCRATCH/clone"
run_first_example
