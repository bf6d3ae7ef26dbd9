/*
 * Adding a uniform sample to a sketch, so that it stands for all the readings.
 *
 * Weights stay whole: n kept out of N each weigh floor(N / n), and a random
 * N mod n of them one more. Their squares add to the sketch's variance.
 *
 * Samples that will be merged must be independent: draw them from one Random,
 * or from different seeds.
 */
#ifndef SQM_CORE_SAMPLING_SAMPLE_H
#define SQM_CORE_SAMPLING_SAMPLE_H

#include "core/random.h"
#include "core/sketch/sketch.h"

/* Refuses less than 1. */
extern void sample_check_keep(int64_t keep);

/* Add the values, a uniform sample of "population" readings. With none, those are all missing. */
extern void sample_add_drawn(Sketch *sketch, const double *values, size_t count, int64_t population,
							 Random *random);

/* Merge a sketch in "weight" times, by doubling it, and free it. The caller adds the variance. */
extern void sample_merge_weighted(Sketch *sketch, Sketch *unweighted, int64_t weight);

/* Uniform in [0, limit), to within limit / 2^64, and with no division. */
static inline uint64_t
sample_draw(Random *random, uint64_t limit)
{
	return (uint64_t) (((unsigned __int128) random_bits(random) * limit) >> 64);
}

#endif
