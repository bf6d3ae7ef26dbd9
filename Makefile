# "make && make install" builds and installs the extension with PGXS.
# The targets below install what they lack and use a throwaway server; see docs/development.md.

PG_CONFIG ?= pg_config
export PG_CONFIG

SCRIPTED = test test-release lint fuzz soak bench demo demo-cluster psql reference dist deb

.DEFAULT_GOAL := all
.PHONY: $(SCRIPTED)

# A file name is taken as typed, even with a dollar sign in it.
demo bench: export DEMO_FILE := $(value DATA)
unexport DATA

$(SCRIPTED):
	+@scripts/$@.sh

# The scripted targets must start on a machine that has no PGXS yet.
ifneq ($(filter-out $(SCRIPTED),$(or $(MAKECMDGOALS),all)),)
include make/extension.mk
include make/checks.mk
endif
