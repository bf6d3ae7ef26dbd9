/* Matching readings one to one, by their fingerprints. */
#include "core/storage/fingerprints.h"

#include "core/merge_sort.h"
#include "core/sorted.h"

#define FIRST_CAPACITY 1024

void
fingerprints_add(Fingerprints *set, uint64_t print)
{
	if (set->capacity == 0)
	{
		set->prints = HOST_ARRAY(int64_t, FIRST_CAPACITY);
		set->capacity = FIRST_CAPACITY;
	}
	else if (set->count == set->capacity)
	{
		set->prints = host_realloc(set->prints, 2 * set->capacity * sizeof(int64_t));
		set->capacity *= 2;
	}
	set->prints[set->count++] = (int64_t) print;
}

static int
compare_prints(const void *first, const void *second)
{
	int64_t a = *(const int64_t *) first;
	int64_t b = *(const int64_t *) second;

	return (a > b) - (a < b);
}

void
fingerprints_rewind(Fingerprints *set)
{
	if (set->count == 0)
		return;
	if (set->taken == NULL)
		merge_sort(set->prints, set->count, sizeof(int64_t), compare_prints);
	host_free(set->taken);
	set->taken = HOST_ARRAY_ZERO(size_t, set->count);
}

bool
fingerprints_take(Fingerprints *set, uint64_t print, uint64_t ignored)
{
	size_t at = first_at_least(set->prints, set->count, (int64_t) (print & ~ignored));

	while (at < set->count && set->prints[at] <= (int64_t) (print | ignored))
	{
		size_t next = at + set->taken[at];

		if (next < set->count && set->prints[next] == set->prints[at])
		{
			set->taken[at]++;
			return true;
		}
		at = next;
	}
	return false;
}

void
fingerprints_free(Fingerprints *set)
{
	host_free(set->prints);
	host_free(set->taken);
	*set = (Fingerprints){0};
}
