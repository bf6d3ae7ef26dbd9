/*
 * The quota sampler of Choochotkaew, Yamaguchi and Higashino, for comparison.
 * It favours early arrivals, so no error bound may rest on it.
 */
#ifndef SQM_CORE_SAMPLING_QUOTA_H
#define SQM_CORE_SAMPLING_QUOTA_H

#include "core/host.h"
#include "core/random.h"

typedef struct QuotaSampler
{
	int64_t quota;
	double	rate; /* the quota over the expected arrivals */
	int64_t seen;
	int64_t kept;
	Random	random;
} QuotaSampler;

extern QuotaSampler quota_start(int64_t keep, int64_t expected, uint64_t seed);

/* The position, from 1, of the next reading kept among "arrivals", or 0 if there is none. */
extern int64_t quota_next(QuotaSampler *sampler, int64_t arrivals);

#endif
