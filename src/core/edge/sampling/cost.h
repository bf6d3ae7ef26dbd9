/*
 * Learns what a batch costs from one call to the next, and sizes the next
 * batch's sample to meet a deadline.
 *
 * A learner is plain data, and all zeros is one that knows nothing. Times may
 * be in any one unit.
 */
#ifndef SQM_CORE_SAMPLING_COST_H
#define SQM_CORE_SAMPLING_COST_H

#include "core/edge/sampling/decision.h"
#include "core/edge/sampling/least_squares.h"

typedef enum CostTerm
{
	COST_PER_KEPT,
	COST_PER_ARRIVAL, /* which shedding cannot save */
	COST_PER_BATCH,
	COST_TERMS,
} CostTerm;

#define RECENT_BATCHES 64

typedef struct CostLearner
{
	int64_t batches;
	double	sums[LEAST_SQUARES_SUMS(COST_TERMS)];
	double	costs[COST_TERMS];
	double	spread;	 /* the usual size of log(measured / predicted) */
	double	caution; /* the safety margin, in spreads */

	/* Rings: log(measured / predicted), and measured - predicted. */
	float recent_errors[RECENT_BATCHES];
	float recent_delays[RECENT_BATCHES];
} CostLearner;

/* Record a batch, shed or not. One that kept nothing or took no time is ignored. */
extern void cost_learner_update(CostLearner *learner, int64_t arrivals, int64_t kept, double time);

/* The likeliest time, with no margin. It is 0 before the first batch. */
extern double cost_learner_predict(const CostLearner *learner, int64_t arrivals, int64_t kept);

/*
 * The most that fits "budget" 39 times in 40, but no less than max_drop
 * allows. A budget that is already spent may be negative. Before the first
 * batch, everything is kept.
 */
extern SamplingDecision cost_learner_decide(const CostLearner *learner, int64_t arrivals,
											double budget, double max_drop);

#endif
