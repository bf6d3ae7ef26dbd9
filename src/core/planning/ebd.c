/* Error bound determination (EBD): from a problem, through a method, to each cell's split. */
#include <math.h>

#include "core/planning/min_avg.h"
#include "core/planning/relaxation.h"

const char *const ebd_objective_names[] = {"min_max", "min_avg", NULL};
const char *const ebd_method_names[] = {"optimal", "relaxation", "no_relaxation", NULL};

/* A weighted mean that is exact when all the values are equal. */
typedef struct Mean
{
	double weight;
	double sum;
	double greatest;
	double least;
} Mean;

#define EMPTY_MEAN ((Mean){.least = INFINITY})

static void
mean_add(Mean *mean, double value, double weight)
{
	if (weight == 0)
		return;
	mean->weight += weight;
	mean->sum += weight * value;
	mean->greatest = value > mean->greatest ? value : mean->greatest;
	mean->least = value < mean->least ? value : mean->least;
}

static double
mean_value(const Mean *mean)
{
	return mean->weight > 0 ? fmin(fmax(mean->sum / mean->weight, mean->least), mean->greatest) : 0;
}

double
ebd_least_bound(const EbdProblem *problem, const EbdQuery *query)
{
	Mean error = EMPTY_MEAN;

	host_check_cancel();
	for (int i = 0; i < query->cell_count; i++)
	{
		const EbdCell *cell = &problem->cells[query->cells[i]];

		mean_add(&error, stations_least_error(&cell->stations), cell->volume);
	}
	return mean_value(&error);
}

SplitCost
ebd_query_cost(const EbdProblem *problem, const EbdQuery *query, const CellPlan *plans)
{
	Mean   error = EMPTY_MEAN;
	double latency = 0;

	for (int i = 0; i < query->cell_count; i++)
	{
		int cell = query->cells[i];

		mean_add(&error, plans[cell].cost.error, problem->cells[cell].volume);
		latency = fmax(latency, plans[cell].cost.latency);
	}
	return (SplitCost){mean_value(&error), latency};
}

static void
hurry_unneeded_cells(const Budgets *budgets, double *latencies)
{
	const EbdProblem *problem = budgets->problem;
	bool			 *needed = HOST_ARRAY_ZERO(bool, problem->cell_count);

	for (int query = 0; query < problem->query_count; query++)
		for (int i = 0; i < problem->queries[query].cell_count; i++)
			needed[problem->queries[query].cells[i]] = true;
	for (int cell = 0; cell < problem->cell_count; cell++)
		if (!needed[cell])
			latencies[cell] = frontier_fastest(&budgets->frontiers[cell]);
	host_free(needed);
}

static CellPlan *
split_cells(const Budgets *budgets, const double *latencies)
{
	const EbdProblem *problem = budgets->problem;
	size_t			  stations = 0;
	CellPlan		 *plans;
	double			 *fractions;

	for (int i = 0; i < problem->cell_count; i++)
		stations += problem->cells[i].stations.count;
	plans = host_alloc(sizeof(CellPlan) * problem->cell_count + sizeof(double) * stations);
	fractions = (double *) (plans + problem->cell_count);

	for (int i = 0; i < problem->cell_count; i++)
	{
		const EbdCell *cell = &problem->cells[i];

		host_check_cancel();
		frontier_split(&budgets->frontiers[i], &cell->stations, latencies[i], fractions);
		plans[i] = (CellPlan){stations_cost(&cell->stations, cell->volume, fractions), fractions};
		fractions += cell->stations.count;
	}
	return plans;
}

CellPlan *
ebd_plan(const EbdProblem *problem, const EbdOptions *options)
{
	Budgets	  budgets = budgets_create(problem);
	double	 *latencies = HOST_ARRAY(double, problem->cell_count);
	CellPlan *plans;

	if (options->method != EBD_OPTIMAL)
		relaxation_solve(&budgets, options, latencies);
	else if (options->objective == EBD_MIN_MAX)
		budgets_meet_one_deadline(&budgets, latencies);
	else
		min_avg_solve(&budgets, latencies);
	hurry_unneeded_cells(&budgets, latencies);
	budgets_enforce(&budgets, latencies);

	plans = split_cells(&budgets, latencies);
	host_free(latencies);
	budgets_free(&budgets);
	return plans;
}
