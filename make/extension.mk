# The PGXS build.

SQM_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" sqm.control)
SOURCES := $(sort $(shell find src -name '*.c'))
SQL_SOURCES := $(sort $(shell find src -name '*.sql'))

EXTENSION = sqm
MODULE_big = sqm
OBJS = $(SOURCES:.c=.o)
DATA_built = sqm--$(SQM_VERSION).sql
EXTRA_CLEAN = build $(OBJS:.o=.d)

# With override, so that "make demo DATA=file" does not have PGXS install that file.
override DATA = $(wildcard upgrades/sqm--*--*.sql)

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --encoding=UTF8 --no-locale --load-extension=postgis --load-extension=sqm
NO_INSTALLCHECK = 1

# No fused multiply-add, so that every processor computes the same bytes.
PG_CPPFLAGS = -Isrc -I$(includedir) -idirafter make/fallback
PG_CFLAGS = -std=gnu11 -ffp-contract=off -fno-math-errno -fno-semantic-interposition -MMD -MP
SHLIB_LINK = -lm -lsvm -lpq -Wl,--version-script=make/exports.map
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

ifneq ($(filter 9.% 10 11 12 13 14,$(MAJORVERSION)),)
$(error sqm needs PostgreSQL 15 or later, but $(PG_CONFIG) is of $(MAJORVERSION); see docs/install.md)
endif

# A PostgreSQL that was built elsewhere may name a compiler that is not here, and its options.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
override CFLAGS := -O2 -g -Wall -Wmissing-prototypes -Wdeclaration-after-statement -fwrapv \
	-fno-strict-aliasing -fstack-protector-strong $(CFLAGS_SL) $(CFLAGS_SL_MODULE) $(COPT) $(PG_CFLAGS)
endif

$(DATA_built): $(SQL_SOURCES) scripts/join-sql.sh
	scripts/join-sql.sh $(SQL_SOURCES) >$@

# As PGXS's own, but each test has a new database.
.PHONY: installcheck
installcheck:
	@mkdir -p build/installcheck; failed=; for test in $(REGRESS); do \
		$(top_builddir)/src/test/regress/pg_regress --bindir='$(bindir)' $(REGRESS_OPTS) \
			--outputdir=build/installcheck/$$test $$test || failed="$$failed $$test"; \
	done; test -z "$$failed" || { echo "Failed:$$failed"; false; }

# Objects built for one PostgreSQL are of no use to another.
BUILT_FOR = build/for-$(VERSION)$(subst /,-,$(pkglibdir))
$(OBJS): $(BUILT_FOR)
$(BUILT_FOR):
	@mkdir -p build && rm -f build/for-* && touch $@

# PGXS makes every target secondary, and make would not miss a secondary file.
ifeq ($(wildcard $(BUILT_FOR)),)
.PHONY: $(BUILT_FOR)
endif

-include $(OBJS:.o=.d)
