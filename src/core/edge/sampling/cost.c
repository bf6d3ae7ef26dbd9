/*
 * The cost learner: time = a cost per kept reading, per arrival and per batch.
 *
 * How the time divides changes slowly, and is found by regression. The pace of
 * the machine changes quickly, and rescales all the costs and all the remembered
 * times at once. They must be learned apart: a node that sheds well takes the
 * same time whatever it keeps, so regression alone would find that keeping is free.
 */
#include "core/edge/sampling/cost.h"

#include <math.h>
#include <string.h>

#define COST_MEMORY 0.99 /* the weight that older batches keep at each update */
#define PACE_GAIN 0.6	 /* the share of an ordinary error that moves the pace */
#define SURPRISE 4.0	 /* an error of more spreads than this is a change, not noise */

#define FIRST_SPREAD 0.05
#define LEAST_SPREAD 0.002
#define SPREAD_GAIN 0.04

#define LATE_SHARE 0.025
#define FIRST_CAUTION 2.7
#define LEAST_CAUTION 1.0
#define MOST_CAUTION 6.0
#define CAUTION_STEP 0.2
#define WIDE_MARGIN 0.5 /* in the logarithm: it holds back 39% of the time */

/* The best fit with no negative cost. With three terms, every subset can be tried. */
static void
fit_costs(CostLearner *learner)
{
	/* A later subset must win by more than rounding, so a tie gives the rule of three. */
	double tie = 1e-9 * learner->sums[LEAST_SQUARES_SUMS(COST_TERMS) - 1];
	double best = INFINITY;

	for (int subset = 1; subset < 1 << COST_TERMS; subset++)
	{
		bool   wanted[COST_TERMS] = {subset & 1, subset & 2, subset & 4};
		double costs[COST_TERMS];
		double squares = least_squares_solve(learner->sums, COST_TERMS, wanted, costs);

		if (squares < best - tie && fmin(costs[0], fmin(costs[1], costs[2])) >= 0)
		{
			best = squares;
			memcpy(learner->costs, costs, sizeof(costs));
		}
	}
}

static void
change_pace(CostLearner *learner, double factor)
{
	least_squares_rescale(learner->sums, COST_TERMS, factor);
	for (int i = 0; i < COST_TERMS; i++)
		learner->costs[i] *= factor;
}

/* Caution rises with each late batch and sinks with the rest, so it settles at LATE_SHARE. */
static void
update_margin(CostLearner *learner, double error)
{
	bool   late = error > learner->caution * learner->spread;
	double caution = learner->caution + CAUTION_STEP * (late - LATE_SHARE);
	double size = fmin(fabs(error), SURPRISE * learner->spread);
	double gain = fmax(SPREAD_GAIN, 1 / ((double) learner->batches + 4));

	learner->recent_errors[learner->batches % RECENT_BATCHES] = (float) error;
	learner->caution = fmin(MOST_CAUTION, fmax(LEAST_CAUTION, caution));
	learner->spread = fmax(LEAST_SPREAD, learner->spread + gain * (size - learner->spread));
}

void
cost_learner_update(CostLearner *learner, int64_t arrivals, int64_t kept, double time)
{
	double row[COST_TERMS + 1] = {(double) kept, (double) arrivals, 1, time};
	double predicted = cost_learner_predict(learner, arrivals, kept);
	double trust = 1;
	double scale;

	if (kept < 1 || !(time > 0))
		return;
	if (learner->batches == 0)
		*learner = (CostLearner){.spread = FIRST_SPREAD, .caution = FIRST_CAUTION};
	else
	{
		double error = log(time / predicted);

		if (fabs(error) > SURPRISE * learner->spread)
			trust = SURPRISE * learner->spread / fabs(error);
		update_margin(learner, error);
		learner->recent_delays[learner->batches % RECENT_BATCHES] = (float) (time - predicted);
	}

	/* Errors count relative to the batch's time, and a surprise counts for less. */
	scale = trust / fmax(time, predicted);
	for (int i = 0; i < LEAST_SQUARES_SUMS(COST_TERMS); i++)
		learner->sums[i] *= COST_MEMORY;
	least_squares_add(learner->sums, COST_TERMS, row, scale * scale);
	fit_costs(learner);

	/* The pace takes up what the costs did not: after a surprise, all of it. */
	change_pace(learner, pow(time / cost_learner_predict(learner, arrivals, kept),
							 trust < 1 ? 1 : PACE_GAIN));
	learner->batches++;
}

double
cost_learner_predict(const CostLearner *learner, int64_t arrivals, int64_t kept)
{
	const double *costs = learner->costs;

	return costs[COST_PER_KEPT] * (double) kept + costs[COST_PER_ARRIVAL] * (double) arrivals +
		   costs[COST_PER_BATCH];
}

/*
 * A competing process takes whole time slices, and the spread needs dozens of batches to show that.
 * So the margin also covers any delay that has come twice of late. Once may be a change of pace,
 * and one beyond what shedding can make up for is no reason to shed.
 */
static double
repeated(const float *recent, double most)
{
	double largest = 0;
	double second = 0;

	for (int i = 0; i < RECENT_BATCHES; i++)
	{
		double error = recent[i];

		if (error > second && error <= most)
		{
			second = fmin(largest, error);
			largest = fmax(largest, error);
		}
	}
	return second;
}

/*
 * The time to aim at. A lost time slice is no longer for a larger batch, but is a larger share of
 * a small one, so a margin that is a share would grow with each cut, down to the floor. Hence a
 * wide margin holds back no more than the longest recent delay.
 */
static double
time_to_aim_at(const CostLearner *learner, double budget, double at_floor)
{
	double margin = learner->caution * learner->spread;
	double longest = 0;

	if (budget > at_floor && at_floor > 0)
		margin = fmax(margin, repeated(learner->recent_errors, log(budget / at_floor)));
	for (int i = 0; i < RECENT_BATCHES; i++)
		longest = fmax(longest, learner->recent_delays[i]);
	return fmin(budget - repeated(learner->recent_delays, budget),
				fmax(budget / exp(margin), fmin(budget / exp(WIDE_MARGIN), budget - longest)));
}

SamplingDecision
cost_learner_decide(const CostLearner *learner, int64_t arrivals, double budget, double max_drop)
{
	int64_t keep = sampling_floor(arrivals, max_drop);
	double	at_floor = cost_learner_predict(learner, arrivals, keep);
	double	aim = time_to_aim_at(learner, budget, at_floor);
	double	spare = aim - at_floor;
	double	predicted;

	if (learner->batches == 0 || cost_learner_predict(learner, arrivals, arrivals) <= aim)
		keep = arrivals;
	else if (spare > 0)
		keep += (int64_t) (spare / learner->costs[COST_PER_KEPT]);
	predicted = cost_learner_predict(learner, arrivals, keep);
	return (SamplingDecision){keep, predicted, predicted <= budget};
}
