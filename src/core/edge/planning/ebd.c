/* Error bound determination (EBD): from a problem, through a method, to each cell's split. */
#include <math.h>

#include "core/edge/planning/min_avg.h"
#include "core/edge/planning/relaxation.h"

const char *const ebd_objective_names[] = {"min_max", "min_avg", NULL};
const char *const ebd_method_names[] = {"optimal", "relaxation", "no_relaxation", NULL};

double
ebd_least_bound(const EbdProblem *problem, const EbdQuery *query)
{
	double volume = 0;
	double ranks = 0;
	double least = INFINITY;
	double greatest = 0;

	host_check_cancel();
	for (int i = 0; i < query->cell_count; i++)
	{
		const EbdCell *cell = &problem->cells[query->cells[i]];
		double		   error = stations_least_error(&cell->stations);

		if (cell->volume == 0)
			continue;
		volume += cell->volume;
		ranks += cell->volume * error;
		least = error < least ? error : least;
		greatest = error > greatest ? error : greatest;
	}
	/* Clamped, so that the mean is exact when all the errors are equal. */
	return volume > 0 ? fmin(fmax(ranks / volume, least), greatest) : 0;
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
