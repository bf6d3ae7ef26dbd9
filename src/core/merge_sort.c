/* A comparator cannot check for a cancel, as a jump out of qsort() leaks its buffer. */
#include "core/merge_sort.h"

#include <stdlib.h>
#include <string.h>

/* qsort() takes milliseconds on this many. */
#define SHORT_SORT 16384

void
merge_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	size_t half_bytes = count / 2 * size;
	char  *out = items;
	char  *right = out + half_bytes;
	char  *end = out + count * size;
	char  *spare;

	host_check_cancel();
	if (count <= SHORT_SORT)
	{
		qsort(items, count, size, compare);
		return;
	}
	merge_sort(items, count / 2, size, compare);
	merge_sort(right, count - count / 2, size, compare);

	/* Once the left half is used up, the rest of the right is already in place. */
	spare = memcpy(host_alloc(half_bytes), items, half_bytes);
	for (char *left = spare; left < spare + half_bytes; out += size)
	{
		char **least = right < end && compare(right, left) < 0 ? &right : &left;

		host_check_cancel();
		memcpy(out, *least, size);
		*least += size;
	}
	host_free(spare);
}
