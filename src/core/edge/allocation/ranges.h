/* The ranges of allocation's arguments. Each test is written so that NaN fails it. */
#ifndef SQM_CORE_ALLOCATION_RANGES_H
#define SQM_CORE_ALLOCATION_RANGES_H

#include <math.h>

#include "core/edge/allocation/allocation.h"

static inline double
clamp_between(double value, double least, double most)
{
	return value < least ? least : value > most ? most : value;
}

static inline void
require_between(const char *name, double value, double least, double most)
{
	if (!(value >= least && value <= most))
		host_fail(FAIL_PARAMETER, "%s must be between %g and %g, not %.15g", name, least, most,
				  value);
}

static inline void
require_not_negative(const char *name, double value)
{
	if (!(value >= 0 && isfinite(value)))
		host_fail(FAIL_PARAMETER, "%s must be finite and at least 0, not %.15g", name, value);
}

static inline void
require_valid_query(EdgeQuery query)
{
	require_between("complexity", query.complexity, 0, 1);
	if (!(query.deadline > 0 && isfinite(query.deadline)))
		host_fail(FAIL_PARAMETER, "deadline must be finite and above 0, not %.15g", query.deadline);
}

static inline void
require_valid_node(const EdgeNode *node)
{
	require_between("relevance", node->relevance, 0, 1);
	require_between("load", node->load, 0, 1);
	require_not_negative("speed", node->speed);
}

#endif
