/* One station's share of a piece: the sketch that it builds, shedding as readings arrive. */
#ifndef SQM_CORE_SIMULATION_SHARE_H
#define SQM_CORE_SIMULATION_SHARE_H

#include "core/random.h"
#include "core/sketch/sketch.h"

typedef struct Share
{
	int		station;
	double	error;
	double	fraction;
	int64_t arrived;
	int64_t kept;
	double	time;	/* processor time, without the station's lag */
	size_t	bytes;	/* in the stored form, once finished */
	Sketch *sketch; /* NULL until it has taken a reading */

	/* When shedding: the readings kept of groups of "group" and of one more, not yet weighted. */
	int64_t group;
	Sketch *sampled[2];
} Share;

/* Keep at least "keep_rate" of the values. The rate is above 0, and the same in every call. */
extern void share_take(Share *share, const double *values, size_t count, double keep_rate,
					   Random *random);

/* After this the sketch stands for all that the share took. */
extern void share_finish(Share *share);

#endif
