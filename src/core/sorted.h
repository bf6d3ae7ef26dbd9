/* Searching a sorted array of numbers. */
#ifndef SQM_CORE_SORTED_H
#define SQM_CORE_SORTED_H

#include <stddef.h>
#include <stdint.h>

/* Its position, or "count" if all are less. */
static inline size_t
first_at_least(const int64_t *sorted, size_t count, int64_t wanted)
{
	size_t low = 0;

	for (size_t high = count; low < high;)
	{
		size_t middle = low + (high - low) / 2;

		if (sorted[middle] < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
