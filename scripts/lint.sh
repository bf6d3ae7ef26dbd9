#!/usr/bin/env bash
# make lint: layout, static analysis and compiler warnings, on all code.
set -euo pipefail
source "$(dirname "$0")/server.sh"

need_build_packages
need_packages clang-format clang-tidy shellcheck libperl-critic-perl

scripts/layering.sh
find src test bench -name '*.[ch]' -exec clang-format --dry-run --Werror {} +
find . -name '*.sh' -not -path './build/*' -exec shellcheck -x .ci/run {} +
find test bench -name '*.p[lm]' -exec perlcritic --quiet {} +
build -k lint-c
echo "Lint is clean."
