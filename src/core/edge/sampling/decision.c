/* The sampling-number decision: a rule of three, checked by a learned model. */
#include "core/edge/sampling/decision.h"

#include <float.h>
#include <math.h>

/* The time that this node needs to process and send "count" readings. */
typedef double (*Predictor)(const SamplingRequest *request, int64_t count);

static void
check_share(double share, const char *name)
{
	if (!(share >= 0 && share < 1))
		host_fail(FAIL_PARAMETER, "%s must be at least 0 and below 1, not %g", name, share);
}

static void
check_count(int64_t count, const char *name)
{
	if (count < 0)
		host_fail(FAIL_PARAMETER, "%s must be at least 0, not %lld", name, (long long) count);
}

void
sampling_check_max_drop(double max_drop)
{
	check_share(max_drop, "max_drop");
}

int64_t
sampling_floor(int64_t arrivals, double max_drop)
{
	/* The nudge makes 0.29 of 100 come to 29, where binary fractions give 28.999... */
	double droppable = max_drop * (double) arrivals * (1 + DBL_EPSILON);

	check_count(arrivals, "arrivals");
	sampling_check_max_drop(max_drop);
	if (droppable >= (double) arrivals)
		return arrivals > 0;
	return arrivals - (int64_t) droppable;
}

static double
in_proportion(const SamplingRequest *request, double last_time, int64_t count)
{
	return request->last_count > 0 ? last_time * (double) count / (double) request->last_count : 0;
}

static double
by_rule_of_three(const SamplingRequest *request, int64_t count)
{
	return in_proportion(request, request->processing + request->communication, count);
}

/* A link changes too fast to be learned, so its last measurement stands. */
static double
by_model(const SamplingRequest *request, int64_t count)
{
	return latency_curve_at(request->learned_processing, count) +
		   in_proportion(request, request->communication, count);
}

/* The largest count from "least" to "most" that fits the budget, or else "least". */
static int64_t
largest_that_fits(const SamplingRequest *request, Predictor predict, double budget, int64_t least,
				  int64_t most)
{
	if (predict(request, most) <= budget)
		return most;
	while (least < most)
	{
		int64_t middle = most - (most - least) / 2;

		if (predict(request, middle) <= budget)
			least = middle;
		else
			most = middle - 1;
	}
	return least;
}

SamplingDecision
sampling_decide(const SamplingRequest *request)
{
	int64_t	  least = sampling_floor(request->arrivals, request->max_drop);
	int64_t	  keep = request->arrivals;
	double	  elsewhere = request->past + request->next;
	double	  budget = (request->deadline - elsewhere) * (1 - request->headroom);
	Predictor predict = by_rule_of_three;
	double	  predicted;

	check_count(request->last_count, "last_count");
	check_share(request->headroom, "headroom");
	if (request->last_count > 0)
		keep = largest_that_fits(request, predict, budget, least, keep);
	if (request->learned_processing != NULL)
	{
		predict = by_model;
		keep = largest_that_fits(request, predict, budget, least, keep);
	}
	predicted = elsewhere + predict(request, keep);
	return (SamplingDecision){keep, predicted, predicted <= request->deadline};
}
