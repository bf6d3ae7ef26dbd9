# What the scripts build besides the extension: unit tests, fuzz targets, benchmark support and
# lint results.

CORE_SOURCES = $(filter src/core/%,$(SOURCES))
WARNINGS = -Wall -Wextra -Wshadow -Wno-unused-parameter -Wmissing-prototypes

# Unit tests: the core alone, with no PostgreSQL header in reach, under the sanitizers.
UNIT_CFLAGS = -std=gnu11 -O1 -g -ffp-contract=off -Isrc $(WARNINGS) -MMD -MP \
	-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
UNIT_SUPPORT = $(filter-out %_test.c,$(wildcard test/unit/*.c))
UNIT_OBJS = $(patsubst %.c,build/sanitized/%.o,$(CORE_SOURCES) $(UNIT_SUPPORT))

build/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(UNIT_CFLAGS) -c $< -o $@

build/unit/%: build/sanitized/test/unit/%_test.o $(UNIT_OBJS)
	@mkdir -p $(@D)
	$(CC) $(UNIT_CFLAGS) $^ -o $@ -lm -lsvm

# Fuzz targets: the same, with the coverage that guides libFuzzer.
FUZZ_CC = clang
FUZZED_SOURCES = $(wildcard src/core/*.c $(patsubst %,src/core/%/*.c,detail edge/allocation edge/sampling sketch storage))
FUZZ_SUPPORT = $(filter-out %_fuzz.c,$(wildcard test/fuzz/*.c)) $(UNIT_SUPPORT)
FUZZ_OBJS = $(patsubst %.c,build/fuzzed/%.o,$(FUZZED_SOURCES) $(FUZZ_SUPPORT))

build/fuzzed/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) $(UNIT_CFLAGS) -fsanitize=fuzzer-no-link -c $< -o $@

build/fuzz/%: build/fuzzed/test/fuzz/%_fuzz.o $(FUZZ_OBJS)
	@mkdir -p $(@D)
	$(FUZZ_CC) $(UNIT_CFLAGS) -fsanitize=fuzzer $^ -o $@ -lm -lsvm

# SQL-callable functions that only the benchmarks need, over the same core objects.
BENCH_OBJS = $(patsubst %.c,%.o,$(wildcard bench/support/*.c))
$(BENCH_OBJS): $(BUILT_FOR)

build/sqm_bench.so: $(BENCH_OBJS) $(CORE_SOURCES:.c=.o) src/api/host.o src/api/arguments.o
	$(CC) $(CFLAGS) -shared -Wl,-Bsymbolic $^ -o $@ $(LDFLAGS) -lm -lsvm

# One result for each C file, so that a second "make lint" checks only what changed.
LINT_SOURCES = $(sort $(shell find src test bench -name '*.c'))
LINT_FLAGS = -std=gnu11 -D_GNU_SOURCE -Isrc -isystem $(includedir_server) -isystem $(includedir) \
	$(WARNINGS) -Wdeclaration-after-statement -Werror

build/lint/%.passed: %.c .clang-tidy
	@mkdir -p $(@D)
	$(CC) $(LINT_FLAGS) -O2 -MMD -MP -MT $@ -MF $(@:.passed=.d) -S $< -o /dev/null
	clang-tidy --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics
	@touch $@

.PHONY: lint-c
lint-c: $(LINT_SOURCES:%.c=build/lint/%.passed)

.PRECIOUS: build/sanitized/%.o build/fuzzed/%.o
-include $(BENCH_OBJS:.o=.d) $(shell find build -name '*.d' 2>/dev/null)
