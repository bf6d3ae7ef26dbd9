#!/usr/bin/env bash
# make test-release: the suite that "make test" leaves out, as it builds sqm from nothing several times.
exec "$(dirname "$0")/test.sh" release
