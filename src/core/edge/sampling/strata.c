/* Dividing a sample among strata. Only their sizes are seen, as the error bound requires. */
#include "core/edge/sampling/strata.h"

static int64_t
count_larger(const int64_t *sizes, size_t count, int64_t size)
{
	int64_t larger = 0;

	host_check_cancel();
	for (size_t i = 0; i < count; i++)
		larger += sizes[i] > size;
	return larger;
}

/* One reading for each of the "keep" largest strata, with ties drawn by lot. */
static void
favour_largest(const int64_t *sizes, size_t count, int64_t keep, Random *random, int64_t *shares)
{
	int64_t cutoff = 1;
	int64_t places;
	int64_t tied;

	/* Find the least size that at most "keep" strata exceed, by doubling and then bisecting. */
	while (count_larger(sizes, count, cutoff) > keep)
		cutoff *= 2;
	for (int64_t step = cutoff / 4; step > 0; step /= 2)
		if (count_larger(sizes, count, cutoff - step) <= keep)
			cutoff -= step;

	places = keep - count_larger(sizes, count, cutoff);
	tied = count_larger(sizes, count, cutoff - 1) - (keep - places);
	for (size_t i = 0; i < count; i++)
	{
		shares[i] = sizes[i] > cutoff;
		if (sizes[i] == cutoff)
		{
			shares[i] = (int64_t) random_below(random, (uint64_t) tied--) < places;
			places -= shares[i];
		}
	}
}

/* One reading each, and "keep" of the "others". A random first carry makes the rounding fair. */
static void
share_in_proportion(const int64_t *sizes, size_t count, int64_t keep, int64_t others,
					Random *random, int64_t *shares)
{
	__int128 carry = random_below(random, (uint64_t) others);

	for (size_t i = 0; i < count; i++)
	{
		shares[i] = sizes[i] > 0;
		if (sizes[i] > 1)
		{
			carry += (__int128) (sizes[i] - 1) * keep;
			shares[i] += (int64_t) (carry / others);
			carry %= others;
		}
	}
}

void
strata_divide(const int64_t *sizes, size_t count, int64_t keep, Random *random, int64_t *shares)
{
	int64_t occupied = count_larger(sizes, count, 0);
	int64_t total = 0;

	for (size_t i = 0; i < count; i++)
	{
		total += sizes[i];
		shares[i] = sizes[i];
	}
	if (keep < occupied)
		favour_largest(sizes, count, keep, random, shares);
	else if (keep < total)
		share_in_proportion(sizes, count, keep - occupied, total - occupied, random, shares);
}
