/* EBD on seeded cases, against a simplex solver that knows nothing of frontiers. */
#include <math.h>

#include "core/edge/planning/ebd.h"
#include "core/random.h"
#include "harness.h"

#define MAX_STATIONS 6

typedef enum Kind
{
	SMOOTH,	  /* errors and speeds drawn freely */
	TIED,	  /* drawn from a few values, with empty cells and bounds at their least */
	LOPSIDED, /* volumes and speeds that span many orders of magnitude */
} Kind;

static double
log_uniform(Random *random, double low, double high)
{
	return exp(random_between(random, log(low), log(high)));
}

static EbdCell
random_cell(Random *random, Kind kind)
{
	int		count = 1 + (int) random_below(random, MAX_STATIONS);
	double *errors = HOST_ARRAY(double, count);
	double *unit_latencies = HOST_ARRAY(double, count);
	double	spread = kind == LOPSIDED ? 1e6 : 10;

	for (int i = 0; i < count; i++)
	{
		errors[i] = kind == TIED ? 0.01 * (double) random_below(random, 5)
								 : log_uniform(random, 0.001, 0.1);
		unit_latencies[i] = kind == TIED ? 0.5 * (double) (1 + random_below(random, 3))
										 : log_uniform(random, 0.2, 0.6 * spread);
	}
	return (EbdCell){kind == TIED ? (double) random_below(random, 4)
								  : log_uniform(random, 0.2, 0.2 * spread),
					 {count, errors, unit_latencies}};
}

static EbdProblem
random_problem(Random *random, Kind kind, int cell_count, int query_count)
{
	EbdCell	  *cells = HOST_ARRAY(EbdCell, cell_count);
	EbdQuery  *queries = HOST_ARRAY(EbdQuery, query_count);
	EbdProblem problem = {cell_count, cells, query_count, queries};

	for (int cell = 0; cell < cell_count; cell++)
		cells[cell] = random_cell(random, kind);
	for (int query = 0; query < query_count; query++)
	{
		int	  *members = HOST_ARRAY(int, cell_count);
		int	   count = 0;
		int	   surely = (int) random_below(random, cell_count);
		double share = random_between(random, 0, 0.6);
		double room = kind == TIED ? 0.002 * (double) random_below(random, 8)
								   : log_uniform(random, kind == LOPSIDED ? 1e-9 : 1e-4, 0.03);

		for (int cell = 0; cell < cell_count; cell++)
			if (cell == surely || random_uniform(random) < share)
				members[count++] = cell;
		queries[query] = (EbdQuery){0, count, members};
		queries[query].bound = ebd_least_bound(&problem, &queries[query]) + room;
	}
	return problem;
}

/* A query's error and latency, from those that the plan reports for its cells. */
static SplitCost
reported_cost(const EbdProblem *problem, const EbdQuery *query, const CellPlan *plans)
{
	double volume = 0;
	double ranks = 0;
	double worst = 0;
	double latency = 0;

	for (int i = 0; i < query->cell_count; i++)
	{
		double	  weight = problem->cells[query->cells[i]].volume;
		SplitCost cost = plans[query->cells[i]].cost;

		volume += weight;
		ranks += weight * cost.error;
		worst = fmax(worst, weight > 0 ? cost.error : 0);
		latency = fmax(latency, cost.latency);
	}
	/* Rounding must not lift a mean above all its terms. */
	return (SplitCost){volume > 0 ? fmin(ranks / volume, worst) : 0, latency};
}

/* The objective's value, from the fractions alone, once they are seen to keep every bound. */
static double
checked_latency(const EbdProblem *problem, EbdObjective objective, EbdMethod method, int64_t cap)
{
	CellPlan *plans = ebd_plan(problem, &(EbdOptions){objective, method, 1.1, cap});
	double	  value = 0;

	for (int query = 0; query < problem->query_count; query++)
	{
		const EbdQuery *asked = &problem->queries[query];
		SplitCost		reported = reported_cost(problem, asked, plans);
		double			volume = 0;
		double			ranks = 0;
		double			latency = 0;

		for (int i = 0; i < asked->cell_count; i++)
		{
			const EbdCell *cell = &problem->cells[asked->cells[i]];
			const double  *fractions = plans[asked->cells[i]].fractions;
			double		   total = 0;

			for (int s = 0; s < cell->stations.count; s++)
			{
				CHECK(fractions[s] >= 0, "a fraction is %g", fractions[s]);
				total += fractions[s];
				ranks += cell->volume * fractions[s] * cell->stations.errors[s];
				latency =
					fmax(latency, cell->volume * fractions[s] * cell->stations.unit_latencies[s]);
			}
			CHECK(fabs(total - 1) < 1e-14, "fractions sum to %.17g", total);
			volume += cell->volume;
		}
		CHECK(ranks <= asked->bound * volume * (1 + 1e-14), "error %.17g, bound %.17g",
			  ranks / volume, asked->bound);
		CHECK(reported.error <= asked->bound, "%.17g is reported over its bound", reported.error);
		CHECK(fabs(reported.error * volume - ranks) <= 1e-13 * ranks, "the error is misreported");
		CHECK(fabs(reported.latency - latency) <= 1e-13 * latency, "the latency is misreported");
		value = objective == EBD_MIN_MAX ? fmax(value, latency)
										 : value + latency / problem->query_count;
	}
	host_free(plans);
	return value;
}

/* Minimise over x >= 0. A row says that its sum is at most column 0; row 0 holds the costs. */
typedef struct Tableau
{
	int		rows;
	int		columns;
	double *entries;
} Tableau;

static double *
add_row(Tableau *tableau, double at_most)
{
	double *row = &tableau->entries[tableau->rows++ * tableau->columns];

	row[0] = at_most;
	return row;
}

static void
exchange(Tableau *tableau, double *leaving, int entering)
{
	double pivot = leaving[entering];

	leaving[entering] = 1;
	for (int j = 0; j < tableau->columns; j++)
		leaving[j] /= pivot;
	for (int i = 0; i < tableau->rows; i++)
	{
		double *row = &tableau->entries[i * tableau->columns];
		double	factor = row[entering];

		if (row == leaving || factor == 0)
			continue;
		row[entering] = 0;
		for (int j = 0; j < tableau->columns; j++)
			row[j] -= factor * leaving[j];
	}
}

/* No cost is negative, so the dual simplex method can start at zero. */
static double
dual_simplex(Tableau *tableau)
{
	const double *costs = tableau->entries;

	for (;;)
	{
		double *leaving = NULL;
		int		entering = 0;

		for (int i = 1; i < tableau->rows; i++)
			if (tableau->entries[i * tableau->columns] < (leaving ? leaving[0] : -1e-10))
				leaving = &tableau->entries[i * tableau->columns];
		if (leaving == NULL)
			return -costs[0];
		for (int j = 1; j < tableau->columns; j++)
			if (leaving[j] < -1e-8 &&
				(entering == 0 || costs[j] / -leaving[j] < costs[entering] / -leaving[entering]))
				entering = j;
		CHECK(entering > 0, "the reference finds no plan");
		exchange(tableau, leaving, entering);
	}
}

/* The unknowns are each station's fraction, each cell's latency and each query's. */
static double
reference_latency(const EbdProblem *problem, EbdObjective objective)
{
	int		cell_latencies = 1 + problem->cell_count * MAX_STATIONS;
	int		query_latencies = cell_latencies + problem->cell_count;
	int		columns = query_latencies + problem->query_count;
	int		rows = columns + (problem->cell_count + 1) * problem->query_count;
	Tableau tableau = {0, columns, HOST_ARRAY_ZERO(double, rows *columns)};
	double *costs = add_row(&tableau, 0);

	for (int c = 0; c < problem->cell_count; c++)
	{
		const EbdCell *cell = &problem->cells[c];
		double		  *all_assigned = add_row(&tableau, -1);

		for (int s = 0; s < cell->stations.count; s++)
		{
			double *finishes = add_row(&tableau, 0);

			/* A tiny cost on each fraction keeps the method from cycling. */
			costs[1 + c * MAX_STATIONS + s] = 1e-11 * (2 + sin(c * MAX_STATIONS + s));
			all_assigned[1 + c * MAX_STATIONS + s] = -1;
			finishes[1 + c * MAX_STATIONS + s] = cell->volume * cell->stations.unit_latencies[s];
			finishes[cell_latencies + c] = -1;
		}
	}
	for (int q = 0; q < problem->query_count; q++)
	{
		int		latency = query_latencies + (objective == EBD_MIN_AVG ? q : 0);
		double *within_bound = add_row(&tableau, 0);

		costs[latency] += 1.0 / problem->query_count;
		for (int i = 0; i < problem->queries[q].cell_count; i++)
		{
			int			   c = problem->queries[q].cells[i];
			const EbdCell *cell = &problem->cells[c];
			double		  *waits = add_row(&tableau, 0);

			waits[cell_latencies + c] = 1;
			waits[latency] = -1;
			within_bound[0] += 100 * cell->volume * problem->queries[q].bound;
			for (int s = 0; s < cell->stations.count; s++)
				within_bound[1 + c * MAX_STATIONS + s] =
					100 * cell->volume * cell->stations.errors[s];
		}
	}
	return dual_simplex(&tableau);
}

static void
test_optimal_matches_simplex(void)
{
	Random random = random_from_seed(1);

	for (int trial = 0; trial < 400; trial++)
	{
		int		   most = trial % 20 < 2 ? 25 : 10;
		int		   cells = 1 + (int) random_below(&random, most);
		int		   queries = 1 + (int) random_below(&random, most);
		EbdProblem problem = random_problem(&random, trial % 2 ? TIED : SMOOTH, cells, queries);

		for (EbdObjective objective = EBD_MIN_MAX; objective <= EBD_MIN_AVG; objective++)
		{
			double found = checked_latency(&problem, objective, EBD_OPTIMAL, EBD_UNCAPPED);
			double optimum = reference_latency(&problem, objective);

			CHECK(fabs(found - optimum) <= 1e-7 * optimum + 1e-9, "trial %d, %s: %.12g, not %.12g",
				  trial, ebd_objective_names[objective], found, optimum);
		}
		free_all_allocations();
	}
}

static void
test_nothing_beats_optimal_and_looser_is_no_slower(void)
{
	Random random = random_from_seed(2);

	for (int trial = 0; trial < 600; trial++)
	{
		int			 cells = 1 + (int) random_below(&random, 40);
		int			 queries = 1 + (int) random_below(&random, 30);
		EbdProblem	 problem = random_problem(&random, trial % 3, cells, queries);
		EbdObjective objective = trial % 2;
		double		 optimum = checked_latency(&problem, objective, EBD_OPTIMAL, EBD_UNCAPPED);
		double		 relaxed = checked_latency(&problem, objective, EBD_RELAXATION, EBD_UNCAPPED);
		double		 capped = checked_latency(&problem, objective, EBD_RELAXATION, 5);
		double at_once = checked_latency(&problem, objective, EBD_NO_RELAXATION, EBD_UNCAPPED);
		double looser;

		CHECK(optimum <= fmin(relaxed, at_once) * (1 + 1e-8), "trial %d: %.12g, but %.12g", trial,
			  optimum, fmin(relaxed, at_once));
		CHECK(relaxed <= capped * (1 + 1e-12), "trial %d: more iterations did harm", trial);

		((EbdQuery *) problem.queries)[random_below(&random, queries)].bound *= 1.2;
		looser = checked_latency(&problem, objective, EBD_OPTIMAL, EBD_UNCAPPED);
		CHECK(looser <= optimum * (1 + 1e-8), "trial %d: %.12g rose to %.12g", trial, optimum,
			  looser);
		free_all_allocations();
	}
}

/* A station can be too slow to change a latency, and still make most of the error. */
static void
test_bounds_hold_at_the_ends_of_the_ranges(void)
{
	Random random = random_from_seed(4);

	for (int trial = 0; trial < 1000; trial++)
	{
		EbdProblem problem = random_problem(&random, SMOOTH, 4, 3);

		for (int c = 0; c < problem.cell_count; c++)
		{
			EbdCell *cell = (EbdCell *) &problem.cells[c];

			cell->volume = log_uniform(&random, 1e-30, PLANNING_MAX_VOLUME);
			for (int s = 0; s < cell->stations.count; s++)
			{
				((double *) cell->stations.errors)[s] = log_uniform(&random, PLANNING_MIN_ERROR, 1);
				((double *) cell->stations.unit_latencies)[s] =
					log_uniform(&random, PLANNING_MIN_UNIT_LATENCY, PLANNING_MAX_UNIT_LATENCY);
			}
		}
		for (int q = 0; q < problem.query_count; q++)
			((EbdQuery *) problem.queries)[q].bound =
				ebd_least_bound(&problem, &problem.queries[q]) *
				(1 + log_uniform(&random, 1e-14, 10));
		checked_latency(&problem, trial % 2, trial % 3, EBD_UNCAPPED);
		free_all_allocations();
	}
}

static void
test_units_do_not_matter(void)
{
	Random	   random = random_from_seed(3);
	EbdProblem problem = random_problem(&random, SMOOTH, 30, 20);
	double	   plain = checked_latency(&problem, EBD_MIN_AVG, EBD_OPTIMAL, EBD_UNCAPPED);
	double	   scale = 1;

	for (int round = 0; round < 2; round++)
	{
		double factor = round == 0 ? 1e28 : 1e-56;
		double scaled;

		for (int c = 0; c < problem.cell_count; c++)
		{
			((EbdCell *) problem.cells)[c].volume *= factor;
			for (int s = 0; s < problem.cells[c].stations.count; s++)
				((double *) problem.cells[c].stations.unit_latencies)[s] *= factor;
		}
		scale *= factor * factor;
		scaled = checked_latency(&problem, EBD_MIN_AVG, EBD_OPTIMAL, EBD_UNCAPPED) / scale;
		CHECK(fabs(scaled - plain) < 1e-8 * plain, "%.12g, not %.12g", scaled, plain);
	}
}

static void
test_impossible_bound_gets_least_error_and_nothing_leaks(void)
{
	const Stations	 stations = {2, (double[]){0.04, 0.01}, (double[]){1, 3}};
	const EbdCell	 cells[] = {{100, stations}, {100, stations}, {100, stations}};
	const EbdQuery	 queries[] = {{0.001, 1, (int[]){0}}, {0.015, 2, (int[]){0, 1}}};
	const EbdProblem problem = {3, cells, 2, queries};
	size_t			 before = bytes_allocated();

	CHECK(ebd_least_bound(&problem, &queries[0]) == 0.01, "the least bound is wrong");
	for (EbdObjective objective = EBD_MIN_MAX; objective <= EBD_MIN_AVG; objective++)
		for (EbdMethod method = EBD_OPTIMAL; method <= EBD_NO_RELAXATION; method++)
		{
			CellPlan *plans = ebd_plan(&problem, &(EbdOptions){objective, method, 1.1, 100});

			CHECK(plans[0].cost.error == 0.01, "error %g", plans[0].cost.error);
			CHECK(reported_cost(&problem, &queries[1], plans).error <= 0.015, "over the bound");
			CHECK(fabs(plans[2].cost.latency - 75) < 1e-12, "an unneeded cell takes %g",
				  plans[2].cost.latency);
			host_free(plans);
			CHECK(bytes_allocated() == before, "memory is left");
		}
}

int
main(void)
{
	RUN(test_optimal_matches_simplex);
	RUN(test_nothing_beats_optimal_and_looser_is_no_slower);
	RUN(test_bounds_hold_at_the_ends_of_the_ranges);
	RUN(test_units_do_not_matter);
	RUN(test_impossible_bound_gets_least_error_and_nothing_leaks);
	return 0;
}
