/* What a stream would store, from a sample of its readings. */
#ifndef SQM_STREAM_STORE_ESTIMATE_H
#define SQM_STREAM_STORE_ESTIMATE_H

#include "core/detail/readings.h"
#include "stream/catalog/catalog.h"

typedef struct ReadingSample
{
	Readings *readings; /* in order of time, and located */
	double	  total;	/* the readings that they stand for */
	double	  duration; /* the microseconds in which those came, less long pauses */
} ReadingSample;

/* How many windows of some microseconds have readings. */
extern double sample_windows(const ReadingSample *sample, int64 width);

/* As sqm_streams would give them. The stream needs only its shape and its tiers. */
extern double estimate_detail_bytes(const Stream *stream, const ReadingSample *sample);
extern double estimate_summary_bytes(const Stream *stream, const ReadingSample *sample);

#endif
