/* A sort that can be cancelled, for arrays on which qsort() would run too long. */
#ifndef SQM_CORE_MERGE_SORT_H
#define SQM_CORE_MERGE_SORT_H

#include "core/host.h"

/* The arguments are those of qsort(). After a cancel the array's contents are undefined. */
extern void merge_sort(void *items, size_t count, size_t size,
					   int (*compare)(const void *, const void *));

#endif
