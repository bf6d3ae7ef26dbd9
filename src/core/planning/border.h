/* Which border cells an answer takes whole, and which it leaves out. */
#ifndef SQM_CORE_PLANNING_BORDER_H
#define SQM_CORE_PLANNING_BORDER_H

#include "core/host.h"

/*
 * Set "included" so that the border term of the certificate is least, and return
 * that term. "certain" readings are known to lie in the region. An included
 * cell's volume becomes extra, and an excluded one's missing.
 */
extern double border_least_error(double certain, const double *volumes, size_t count,
								 bool *included);

#endif
