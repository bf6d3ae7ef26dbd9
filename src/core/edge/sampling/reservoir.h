/*
 * A uniform sample of a stream of unknown length. It draws how many readings
 * to pass over, so a dropped one costs an increment and a comparison.
 *
 * A reservoir grows in the memory region in which it was created.
 */
#ifndef SQM_CORE_SAMPLING_RESERVOIR_H
#define SQM_CORE_SAMPLING_RESERVOIR_H

#include "core/edge/sampling/sample.h"

typedef struct Reservoir
{
	int64_t seen;
	int64_t entrant; /* the position, from 1, of the next reading to enter */
	int64_t slot;	 /* where it will go */
	int64_t keep;
	int64_t room;
	double *values;
	Random	random;
} Reservoir;

extern Reservoir *reservoir_create(int64_t keep, uint64_t seed);
extern void		  reservoir_free(Reservoir *reservoir);

/* Become a uniform sample of both streams. They need the same "keep" and different seeds. */
extern void reservoir_merge(Reservoir *into, const Reservoir *from);

/* Go on with other draws, which follow from the present ones and "salt". */
extern void reservoir_stir(Reservoir *reservoir, uint64_t salt);

/* Fill an empty reservoir with what another held after "seen" readings. */
extern void reservoir_restore(Reservoir *reservoir, const void *values, int64_t seen);

/* Add the sample, weighted to stand for every reading seen. More readings may follow. */
extern void reservoir_into_sketch(const Reservoir *reservoir, Sketch *sketch);

/* The slow path of reservoir_add(). */
extern void reservoir_admit(Reservoir *reservoir, double value);

static inline void
reservoir_add(Reservoir *reservoir, double value)
{
	if (++reservoir->seen == reservoir->entrant)
		reservoir_admit(reservoir, value);
}

static inline int64_t
reservoir_held(const Reservoir *reservoir)
{
	return reservoir->seen < reservoir->keep ? reservoir->seen : reservoir->keep;
}

#endif
