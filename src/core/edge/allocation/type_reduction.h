/* Centre-of-sets type reduction: the range of a weighted mean whose weights are intervals. */
#ifndef SQM_CORE_ALLOCATION_TYPE_REDUCTION_H
#define SQM_CORE_ALLOCATION_TYPE_REDUCTION_H

#include "core/bounds.h"
#include "core/host.h"

/* One end of a rule's centroid. Right ends are negated, so that one scan serves both sides. */
typedef struct CentroidEnd
{
	double value;
	int	   rule;
} CentroidEnd;

/* Each of "left" and "right" receives "count" ends, in rising order. */
extern void type_reduction_sort(const Bounds *centroids, int count, CentroidEnd *left,
								CentroidEnd *right);

/* Some rule must have an upper firing strength above zero. */
extern Bounds type_reduce_sorted(const Bounds *firing, const CentroidEnd *left,
								 const CentroidEnd *right, int count);

/* The two steps in one, for input that has not been checked. */
extern Bounds type_reduce(const Bounds *firing, const Bounds *centroids, int count);

#endif
