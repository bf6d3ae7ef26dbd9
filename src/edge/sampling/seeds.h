/* Keeping apart the groups of sqm_sample_agg that were given one seed. */
#ifndef SQM_EDGE_SAMPLING_SEEDS_H
#define SQM_EDGE_SAMPLING_SEEDS_H

#include "fmgr.h"

#include "core/edge/sampling/reservoir.h"

/* For a seeded reservoir that is full, and about to choose for the first time. */
extern void part_from_other_groups(FunctionCallInfo fcinfo, Reservoir *reservoir);

#endif
