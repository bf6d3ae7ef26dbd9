# The PGXS build.

SQM_VERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" sqm.control)
SOURCES := $(sort $(shell find src -name '*.c'))
SQL_SOURCES := $(sort $(shell find src -name '*.sql'))

EXTENSION = sqm
MODULE_big = sqm
OBJS = $(SOURCES:.c=.o)
DATA_built = sqm--$(SQM_VERSION).sql
EXTRA_CLEAN = build $(OBJS:.o=.d)

# "make demo DATA=file" must not reach PGXS, which would install that file.
override DATA =

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=postgis --load-extension=sqm

# No fused multiply-add, so that every processor computes the same bytes.
PG_CPPFLAGS = -Isrc -I$(includedir)
PG_CFLAGS = -std=gnu11 -ffp-contract=off -fno-math-errno -fno-semantic-interposition -MMD -MP
SHLIB_LINK = -lm -lsvm -lpq -Wl,--version-script=make/exports.map
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(DATA_built): $(SQL_SOURCES) scripts/join-sql.sh
	scripts/join-sql.sh $(SQL_SOURCES) >$@

# Objects built for one PostgreSQL are of no use to another.
BUILT_FOR = build/for-$(subst /,-,$(pkglibdir))
$(OBJS): $(BUILT_FOR)
$(BUILT_FOR):
	@mkdir -p build && rm -f build/for-* && touch $@

-include $(OBJS:.o=.d)
