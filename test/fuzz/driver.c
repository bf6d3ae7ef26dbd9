/* libFuzzer's entry points, over the host of the unit tests. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

extern int LLVMFuzzerInitialize(int *argc, char ***argv);
extern int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const char *corpus;

void
add_seed(const void *bytes, size_t length)
{
	static int count;
	char	   path[4096];
	FILE	  *file;

	fuzz_input(bytes, length);
	snprintf(path, sizeof(path), "%s/seed-%d", corpus, count++);
	file = fopen(path, "wb");
	CHECK(file && fwrite(bytes, 1, length, file) == length && fclose(file) == 0, "%s", path);
}

/* Seeds are made rather than committed, so that they follow the formats. */
int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	corpus = getenv("SEED_FOLDER");
	if (corpus != NULL)
		fuzz_seeds();
	free_all_allocations();
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
	if (setjmp(*catch_next_failure()) == 0)
		fuzz_input(bytes, length);
	free_all_allocations();
	return 0;
}
