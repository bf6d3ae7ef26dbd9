/* An EBD problem as frontiers and budgets. */
#include <float.h>
#include <math.h>

#include "core/edge/planning/budget.h"

/* The excess that a query can afford, less a margin for the rounding of sums over its cells. */
static double
allowed_excess(const Budgets *budgets, const EbdQuery *query)
{
	double bound = query->bound * (1 - (query->cell_count + 16.0) * DBL_EPSILON);
	double allowed = 0;

	for (int i = 0; i < query->cell_count; i++)
	{
		int cell = query->cells[i];

		allowed += budgets->problem->cells[cell].volume *
				   (bound - budgets->frontiers[cell].corners[0].station_error);
	}
	return fmax(0, allowed);
}

Budgets
budgets_create(const EbdProblem *problem)
{
	Budgets budgets = {.problem = problem,
					   .frontiers = HOST_ARRAY(Frontier, problem->cell_count),
					   .allowed = HOST_ARRAY(double, problem->query_count)};
	size_t	stations = 0;
	Corner *unused;

	for (int cell = 0; cell < problem->cell_count; cell++)
		stations += problem->cells[cell].stations.count;
	unused = budgets.corners = HOST_ARRAY(Corner, stations);
	for (int cell = 0; cell < problem->cell_count; cell++)
	{
		host_check_cancel();
		budgets.frontiers[cell] =
			frontier_build(&problem->cells[cell].stations, problem->cells[cell].volume, unused);
		unused += budgets.frontiers[cell].count;
	}
	for (int query = 0; query < problem->query_count; query++)
	{
		host_check_cancel();
		budgets.allowed[query] = allowed_excess(&budgets, &problem->queries[query]);
	}
	return budgets;
}

void
budgets_free(Budgets *budgets)
{
	host_free(budgets->frontiers);
	host_free(budgets->allowed);
	host_free(budgets->corners);
}

/*
 * Newton's method. The query's excess is convex and piecewise linear in the
 * latency, so steps from below never overshoot, and the last lands on the root.
 */
double
budgets_query_latency(const Budgets *budgets, int query, double earliest)
{
	const EbdQuery *asked = &budgets->problem->queries[query];
	double			latency = earliest;

	for (int i = 0; i < asked->cell_count; i++)
	{
		double fastest = frontier_fastest(&budgets->frontiers[asked->cells[i]]);

		latency = fastest > latency ? fastest : latency;
	}
	for (;;)
	{
		double excess = 0;
		double slope = 0;

		host_check_cancel();
		for (int i = 0; i < asked->cell_count; i++)
		{
			const Corner *corner = frontier_corner(&budgets->frontiers[asked->cells[i]], latency);

			excess += corner_excess(corner, latency);
			slope += corner->slope;
		}
		if (excess <= budgets->allowed[query])
			return latency;
		latency += fmax((excess - budgets->allowed[query]) / slope, latency * DBL_EPSILON);
	}
}

static double
spent_by(const EbdQuery *query, const double *excesses)
{
	double spent = 0;

	for (int i = 0; i < query->cell_count; i++)
		spent += excesses[query->cells[i]];
	return spent;
}

void
budgets_meet_one_deadline(const Budgets *budgets, double *latencies)
{
	const EbdProblem *problem = budgets->problem;
	double			 *excesses = HOST_ARRAY(double, problem->cell_count);
	double			  deadline = 0;

	/* The deadline only rises, so a stale excess is too high: enough to clear most queries. */
	for (int cell = 0; cell < problem->cell_count; cell++)
		excesses[cell] = INFINITY;
	for (int query = 0; query < problem->query_count; query++)
	{
		const EbdQuery *asked = &problem->queries[query];

		if (spent_by(asked, excesses) <= budgets->allowed[query])
			continue;
		deadline = budgets_query_latency(budgets, query, deadline);
		for (int i = 0; i < asked->cell_count; i++)
			excesses[asked->cells[i]] =
				frontier_excess(&budgets->frontiers[asked->cells[i]], deadline);
	}
	for (int cell = 0; cell < problem->cell_count; cell++)
		latencies[cell] = deadline;
	host_free(excesses);
}

void
budgets_enforce(const Budgets *budgets, double *latencies)
{
	const EbdProblem *problem = budgets->problem;
	double			 *excesses = HOST_ARRAY(double, problem->cell_count);

	for (int cell = 0; cell < problem->cell_count; cell++)
		excesses[cell] = frontier_excess(&budgets->frontiers[cell], latencies[cell]);

	/* A slower cell makes less error, so mending one query breaks no other. */
	for (int query = 0; query < problem->query_count; query++)
	{
		const EbdQuery *asked = &problem->queries[query];
		double			stretch = DBL_EPSILON;

		host_check_cancel();
		while (spent_by(asked, excesses) > budgets->allowed[query])
		{
			for (int i = 0; i < asked->cell_count; i++)
			{
				int cell = asked->cells[i];

				latencies[cell] *= 1 + stretch;
				excesses[cell] = frontier_excess(&budgets->frontiers[cell], latencies[cell]);
			}
			stretch *= 2;
			host_check_cancel();
		}
	}
	host_free(excesses);
}
