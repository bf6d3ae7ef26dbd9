/* Data fraction estimation (DFE): the optimum, the paper's algorithm and its baselines. */
#include <math.h>

#include "core/edge/planning/dfe.h"
#include "core/edge/planning/frontier.h"
#include "core/random.h"

const char *const dfe_method_names[] = {
	"optimal", "paper", "none", "error_first", "latency_first", "stochastic", "best_one", NULL,
};

static void
split_optimally(const Stations *stations, double bound, double *fractions)
{
	Frontier frontier = frontier_build(stations, 1, HOST_ARRAY(Corner, stations->count));
	double	 latency = frontier_latency(&frontier, bound - stations_least_error(stations));

	frontier_split(&frontier, stations, latency, fractions);
	host_free(frontier.corners);
}

/*
 * Lemma 2: the most that a station can take if the most accurate takes the rest.
 * Several stations at their caps together break the bound.
 */
static double
fraction_cap(double error, double least_error, double bound)
{
	return error > bound ? (bound - least_error) / (error - least_error) : INFINITY;
}

/* Algorithm 1: level the latencies, hold stations at their caps, and level the rest again. */
static void
split_by_levelling(const Stations *stations, double bound, double *fractions)
{
	double least_error = stations_least_error(stations);
	bool  *saturated = HOST_ARRAY_ZERO(bool, stations->count);
	double unassigned = 1;
	bool   settled = false;

	while (!settled)
	{
		double rate = 0;
		double latency;

		host_check_cancel();
		for (int i = 0; i < stations->count; i++)
			rate += saturated[i] ? 0 : 1 / stations->unit_latencies[i];
		latency = fmax(0, unassigned) / rate;
		settled = true;
		for (int i = 0; i < stations->count; i++)
		{
			double cap = fraction_cap(stations->errors[i], least_error, bound);

			if (saturated[i])
				continue;
			fractions[i] = latency / stations->unit_latencies[i];
			if (fractions[i] >= cap)
			{
				fractions[i] = cap;
				unassigned -= cap;
				saturated[i] = true;
				settled = false;
			}
		}
	}
	host_free(saturated);
}

static void
split_as_received(const DfeProblem *problem, double *fractions)
{
	double total = 0;

	for (int i = 0; i < problem->stations.count; i++)
	{
		fractions[i] = problem->received != NULL ? problem->received[i] : 1;
		total += fractions[i];
	}
	for (int i = 0; i < problem->stations.count; i++)
		fractions[i] /= total;
}

/* The station with room that takes an overflow. The most accurate one always has room. */
static int
choose_taker(const Stations *stations, const bool *saturated, DfeMethod method, Random *random)
{
	int	   taker = 0;
	double least = INFINITY;

	for (int i = 0; i < stations->count; i++)
	{
		double key;

		if (saturated[i])
			continue;
		if (method == DFE_STOCHASTIC)
			key = random_uniform(random);
		else
			key = method == DFE_ERROR_FIRST ? stations->errors[i] : stations->unit_latencies[i];
		if (key < least)
		{
			least = key;
			taker = i;
		}
	}
	return taker;
}

/* EDFE, LDFE and SDFE: pass on what stations hold above their caps, until none does. */
static void
forward_overflow(const DfeProblem *problem, double bound, DfeMethod method, double *fractions)
{
	const Stations *stations = &problem->stations;
	double			least_error = stations_least_error(stations);
	bool		   *saturated = HOST_ARRAY_ZERO(bool, stations->count);
	Random			random = random_from_seed(problem->seed);

	for (int first = 0; first < stations->count; first++)
		for (int giver = first;;)
		{
			double cap = fraction_cap(stations->errors[giver], least_error, bound);
			int	   taker;

			if (fractions[giver] <= cap)
				break;
			host_check_cancel();
			saturated[giver] = true;
			taker = choose_taker(stations, saturated, method, &random);
			fractions[taker] += fractions[giver] - cap;
			fractions[giver] = cap;
			giver = taker;
		}
	host_free(saturated);
}

static void
give_all_to_one(const Stations *stations, double bound, double *fractions)
{
	int	   best = 0;
	double fastest = INFINITY;

	for (int i = 0; i < stations->count; i++)
	{
		fractions[i] = 0;
		if (stations->errors[i] <= bound && stations->unit_latencies[i] < fastest)
		{
			fastest = stations->unit_latencies[i];
			best = i;
		}
	}
	fractions[best] = 1;
}

SplitCost
dfe_plan(const DfeProblem *problem, DfeMethod method, double *fractions)
{
	const Stations *stations = &problem->stations;
	double			bound = fmax(problem->bound, stations_least_error(stations));
	SplitCost		cost;

	switch (method)
	{
		case DFE_OPTIMAL:
			split_optimally(stations, bound, fractions);
			break;
		case DFE_PAPER:
			split_by_levelling(stations, bound, fractions);
			break;
		case DFE_NONE:
			split_as_received(problem, fractions);
			break;
		case DFE_ERROR_FIRST:
		case DFE_LATENCY_FIRST:
		case DFE_STOCHASTIC:
			split_as_received(problem, fractions);
			forward_overflow(problem, bound, method, fractions);
			break;
		case DFE_BEST_ONE:
			give_all_to_one(stations, bound, fractions);
			break;
	}
	cost = stations_cost(stations, problem->volume, fractions);

	/* A split that spends its bound exactly has not broken it by the last bit of a sum. */
	if (cost.error <= bound * (1 + PLANNING_ROUNDING))
		cost.error = fmin(cost.error, bound);
	return cost;
}
