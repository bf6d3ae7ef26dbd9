/* merge_sort() agrees with qsort(), and never goes long without a cancel check. */
#include <stdlib.h>
#include <string.h>

#include "core/merge_sort.h"
#include "core/random.h"
#include "harness.h"

static size_t checks_seen;
static size_t unchecked;
static size_t most_unchecked;

static int
compare_numbers(const void *first, const void *second)
{
	int a = *(const int *) first;
	int b = *(const int *) second;

	unchecked = cancel_checks() == checks_seen ? unchecked + 1 : 0;
	checks_seen = cancel_checks();
	most_unchecked = unchecked > most_unchecked ? unchecked : most_unchecked;
	return (a > b) - (a < b);
}

static void
sorts_with_checks(void)
{
	static const int counts[] = {0, 1, 16384, 16385, 100001};
	Random			 random = random_from_seed(1);

	for (int trial = 0; trial < 10; trial++)
	{
		int	   count = counts[trial / 2];
		int	  *numbers = HOST_ARRAY(int, count);
		int	  *expected = HOST_ARRAY(int, count);
		size_t before = bytes_allocated();

		for (int i = 0; i < count; i++)
			numbers[i] = expected[i] = trial % 2 ? -i : (int) random_below(&random, 50000);
		qsort(expected, count, sizeof(int), compare_numbers);
		most_unchecked = 0;
		merge_sort(numbers, count, sizeof(int), compare_numbers);
		CHECK(memcmp(numbers, expected, sizeof(int) * count) == 0, "trial %d is unsorted", trial);
		CHECK(most_unchecked < 500000, "%zu comparisons with no check", most_unchecked);
		CHECK(bytes_allocated() == before, "memory is left");
	}
}

int
main(void)
{
	RUN(sorts_with_checks);
	return 0;
}
