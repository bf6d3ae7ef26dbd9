/* Writing a batch within a deadline, by sampling it. */
#ifndef SQM_STREAM_SHEDDING_H
#define SQM_STREAM_SHEDDING_H

#include "stream/capture/capture.h"
#include "core/edge/sampling/decision.h"

typedef struct Shedding
{
	double started;	 /* on the clock of monotonic_seconds() */
	double deadline; /* seconds from then */
	double max_drop;
	int64  seed;
} Shedding;

/* Returns how many readings were kept. */
extern int64 arrays_write_in_time(ReadingArrays *arrays, Writer *writer, const Shedding *shedding);

#endif
