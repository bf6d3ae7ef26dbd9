/* Splitting volumes into two sides whose sums are as near as can be. */
#ifndef SQM_CORE_PLANNING_PARTITION_H
#define SQM_CORE_PLANNING_PARTITION_H

#include "core/host.h"

#define PARTITION_EXACT_COUNT 32
#define PARTITION_EXACT_TOTAL 4e6
#define PARTITION_EXACT_WORK 1e9

/*
 * Mark the volumes of the heavier side. They are finite, and none is negative.
 *
 * The problem is NP-hard. The split is the best there is for up to EXACT_COUNT
 * volumes, and for whole numbers whose total is at most EXACT_TOTAL and, times
 * their count, at most EXACT_WORK. Otherwise it is no worse than that of
 * Karmarkar and Karp's differencing, in O(n log n).
 */
extern void partition_evenly(const double *volumes, size_t count, bool *heavier);

#endif
