/* Which border cells an answer takes whole, and which it leaves out. */
#ifndef SQM_CORE_PLANNING_BORDER_H
#define SQM_CORE_PLANNING_BORDER_H

#include "core/host.h"

/*
 * Set "included" so that the border term of the certificate is least, and return
 * that term. "certain" readings are known to lie in the region. An included
 * cell's volume becomes extra, and an excluded one's missing.
 *
 * The term returned is always that of the choice made; partition.h says when no
 * choice is better. Where every choice gives 1, all cells are included, so that
 * there is an answer.
 */
extern double border_least_error(double certain, const double *volumes, size_t count,
								 bool *included);

/*
 * The paper's choice (Eq. 9 and 10). "overlaps" holds the share of each cell's
 * volume that is thought to be in the region.
 */
extern void border_by_overlap(double certain, const double *volumes, const double *overlaps,
							  size_t count, bool *included);

/* The border term of any choice, at most 1. */
extern double border_error(double certain, const double *volumes, size_t count,
						   const bool *included);

#endif
