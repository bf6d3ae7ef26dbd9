/* Seeded random numbers (SplitMix64): a seed gives the same draws on every machine. */
#ifndef SQM_CORE_RANDOM_H
#define SQM_CORE_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct Random
{
	uint64_t state;
} Random;

/* Scramble 64 bits, one to one. Also serves as a hash. */
static inline uint64_t
random_mix(uint64_t bits)
{
	bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
	return bits ^ (bits >> 31);
}

static inline Random
random_from_seed(uint64_t seed)
{
	return (Random){random_mix(seed)};
}

static inline uint64_t
random_bits(Random *random)
{
	random->state += UINT64_C(0x9E3779B97F4A7C15);
	return random_mix(random->state);
}

/* Uniform in [0, 1). */
static inline double
random_uniform(Random *random)
{
	return (double) (random_bits(random) >> 11) * 0x1p-53;
}

static inline double
random_between(Random *random, double low, double high)
{
	return low + (high - low) * random_uniform(random);
}

/* Uniform in [0, limit), for a limit above zero. */
static inline uint64_t
random_below(Random *random, uint64_t limit)
{
	uint64_t biased_below = (0 - limit) % limit;
	uint64_t bits;

	do
		bits = random_bits(random);
	while (bits < biased_below);
	return bits % limit;
}

#endif
