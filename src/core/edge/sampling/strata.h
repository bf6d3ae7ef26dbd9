/* Dividing a batch's sample among strata, each of which becomes one sketch. */
#ifndef SQM_CORE_SAMPLING_STRATA_H
#define SQM_CORE_SAMPLING_STRATA_H

#include "core/host.h"
#include "core/random.h"

/*
 * Set shares[i], at most sizes[i], so that they add up to "keep", or to all the
 * readings if those are fewer.
 *
 * A stratum dropped whole is missing, which costs far more error than sampling
 * does. So each first gets one reading, and the rest go in proportion. If there
 * are not enough for that, the smallest strata get none.
 */
extern void strata_divide(const int64_t *sizes, size_t count, int64_t keep, Random *random,
						  int64_t *shares);

#endif
