/*
 * How many readings to keep so that an answer arrives by its deadline: the
 * sampling-number decision of Choochotkaew, Yamaguchi and Higashino.
 *
 * Times are in microseconds, and none is negative.
 */
#ifndef SQM_CORE_SAMPLING_DECISION_H
#define SQM_CORE_SAMPLING_DECISION_H

#include "core/edge/sampling/latency_model.h"

typedef struct SamplingRequest
{
	double	deadline;
	int64_t arrivals;
	double	max_drop;
	double	headroom; /* the share of this node's time to hold back for surprises */
	double	past;	  /* spent before the readings got here */
	double	next;	  /* needed by the hops after this one */

	/* The last window: what it kept, or 0 with no history, and what that took. */
	int64_t last_count;
	double	processing;
	double	communication;

	const LatencyCurve *learned_processing; /* may be NULL */
} SamplingRequest;

typedef struct SamplingDecision
{
	int64_t keep;
	double	predicted;		/* from end to end, with no headroom */
	bool	meets_deadline; /* false when even the floor is predicted to be late */
} SamplingDecision;

extern void sampling_check_max_drop(double max_drop);

/* The fewest readings that max_drop allows: at least one, if any arrived. */
extern int64_t sampling_floor(int64_t arrivals, double max_drop);

extern SamplingDecision sampling_decide(const SamplingRequest *request);

#endif
