/* The least mean latency of queries: reduce the problem, and state the rest as a program. */
#include <math.h>

#include "core/edge/planning/cell_queries.h"
#include "core/edge/planning/interior_point.h"
#include "core/edge/planning/min_avg.h"

/* A cell that can gain less than this share of its latency stays at its slowest. */
#define NEGLIGIBLE_GAIN 1e-10

/* The starting point lies this far above the latencies that it must exceed. */
#define HEADROOM 1.25

typedef struct Reduction
{
	const Budgets *budgets;
	CellQueries	   index;
	double		  *cell_floors;	 /* some optimal plan has no cell faster than these */
	double		  *query_floors; /* nor any query */
} Reduction;

/*
 * No query is faster than it would be alone, and no cell need be faster than its
 * fastest query. Nor can a cell spend more than its poorest query has.
 */
static void
find_floors(Reduction *reduction)
{
	const Budgets	  *budgets = reduction->budgets;
	const CellQueries *index = &reduction->index;

	for (int query = 0; query < budgets->problem->query_count; query++)
		reduction->query_floors[query] = budgets_query_latency(budgets, query, 0);
	for (int cell = 0; cell < budgets->problem->cell_count; cell++)
	{
		const Frontier *frontier = &budgets->frontiers[cell];
		double			needed = frontier_slowest(frontier);
		double			allowed = INFINITY;

		for (size_t i = index->first[cell]; i < index->first[cell + 1]; i++)
		{
			needed = fmin(needed, reduction->query_floors[index->queries[i]]);
			allowed = fmin(allowed, budgets->allowed[index->queries[i]]);
		}
		reduction->cell_floors[cell] = fmax(needed, frontier_latency(frontier, allowed));
	}
	for (int cell = 0; cell < budgets->problem->cell_count; cell++)
		for (size_t i = index->first[cell]; i < index->first[cell + 1]; i++)
			reduction->query_floors[index->queries[i]] =
				fmax(reduction->query_floors[index->queries[i]], reduction->cell_floors[cell]);
}

/* Leaving out the cells that have no choice gives the program an inside to start from. */
static bool
has_choice(const Reduction *reduction, int cell)
{
	return reduction->cell_floors[cell] <
		   frontier_slowest(&reduction->budgets->frontiers[cell]) * (1 - NEGLIGIBLE_GAIN);
}

static Constraint *
add_constraint(Program *program, double slack)
{
	Constraint *constraint = &program->constraints[program->constraint_count++];

	*constraint = (Constraint){.slack = slack};
	return constraint;
}

/*
 * Number the queries that have a cell with a choice, the others getting -1. Each
 * starts later than all its cells, with its budget whole.
 */
static void
add_queries(const Reduction *reduction, Program *program, int *numbers)
{
	const Budgets	 *budgets = reduction->budgets;
	const EbdProblem *problem = budgets->problem;

	program->budgets = program->constraints;
	for (int query = 0; query < problem->query_count; query++)
	{
		const EbdQuery *asked = &problem->queries[query];
		double			slowest = 0;
		bool			open = false;

		for (int i = 0; i < asked->cell_count; i++)
		{
			slowest = fmax(slowest, frontier_slowest(&budgets->frontiers[asked->cells[i]]));
			open = open || has_choice(reduction, asked->cells[i]);
		}
		numbers[query] = open ? program->query_count++ : -1;
		if (open)
		{
			program->latencies[numbers[query]] = slowest * HEADROOM * HEADROOM;
			add_constraint(program, budgets->allowed[query]);
		}
	}
	program->floors = program->constraints + program->constraint_count;
	for (int query = 0; query < problem->query_count; query++)
		if (numbers[query] >= 0)
			add_constraint(program,
						   program->latencies[numbers[query]] - reduction->query_floors[query]);
}

/* A cell starts slower than it need be, yet with an excess: half of its least even share. */
static void
add_cell(const Reduction *reduction, Program *program, const int *numbers, int cell)
{
	const Budgets  *budgets = reduction->budgets;
	const Frontier *frontier = &budgets->frontiers[cell];
	const int	   *queries = &reduction->index.queries[reduction->index.first[cell]];
	double			latency = frontier_slowest(frontier) * HEADROOM;
	double			excess = INFINITY;
	ProgramCell	   *added = &program->cells[program->cell_count++];

	added->floor = add_constraint(program, latency - reduction->cell_floors[cell]);
	added->waits = added->floor + 1;
	added->wait_count = (int) (reduction->index.first[cell + 1] - reduction->index.first[cell]);
	for (int i = 0; i < added->wait_count; i++)
	{
		int number = numbers[queries[i]];

		add_constraint(program, program->latencies[number] - latency)->query = number;
		excess = fmin(excess, budgets->allowed[queries[i]] /
								  (2.0 * budgets->problem->queries[queries[i]].cell_count));
	}
	for (int i = 0; i < added->wait_count; i++)
		program->budgets[added->waits[i].query].slack -= excess;

	added->lines = added->waits + added->wait_count;
	added->line_count =
		(int) (frontier_corner(frontier, reduction->cell_floors[cell]) - frontier->corners) + 1;
	for (int i = 0; i < added->line_count; i++)
	{
		const Corner *corner = &frontier->corners[i];
		const Corner *slower = i > 0 ? corner - 1 : corner;
		double		  on_line = slower->excess + corner->slope * (slower->latency - latency);

		add_constraint(program, excess - on_line)->slope = corner->slope;
	}
}

static Program
state_program(const Reduction *reduction, int *numbers)
{
	const EbdProblem *problem = reduction->budgets->problem;
	size_t			  room = reduction->index.first[problem->cell_count];
	Program			  program = {.cells = HOST_ARRAY(ProgramCell, problem->cell_count),
								 .latencies = HOST_ARRAY(double, problem->query_count)};

	for (int cell = 0; cell < problem->cell_count; cell++)
		room += 1 + reduction->budgets->frontiers[cell].count;
	program.constraints = HOST_ARRAY(Constraint, room + 2 * (size_t) problem->query_count);

	add_queries(reduction, &program, numbers);
	for (int cell = 0; cell < problem->cell_count; cell++)
		if (has_choice(reduction, cell))
			add_cell(reduction, &program, numbers, cell);
	return program;
}

static void
check_size(const EbdProblem *problem)
{
	long long pairs = 0;

	if (problem->query_count > EBD_MAX_MIN_AVG_QUERIES)
		host_fail(FAIL_LIMIT, "optimal min_avg takes at most %d queries, not %d",
				  EBD_MAX_MIN_AVG_QUERIES, problem->query_count);
	for (int query = 0; query < problem->query_count; query++)
		pairs += problem->queries[query].cell_count;
	if (pairs > EBD_MAX_MIN_AVG_PAIRS)
		host_fail(FAIL_LIMIT, "optimal min_avg takes at most %d (query, cell) pairs, not %lld",
				  EBD_MAX_MIN_AVG_PAIRS, pairs);
}

void
min_avg_solve(const Budgets *budgets, double *latencies)
{
	const EbdProblem *problem = budgets->problem;
	Reduction		  reduction;
	Program			  program;
	int				 *numbers;

	check_size(problem);
	reduction = (Reduction){.budgets = budgets,
							.index = cell_queries_create(problem),
							.cell_floors = HOST_ARRAY(double, problem->cell_count),
							.query_floors = HOST_ARRAY(double, problem->query_count)};
	numbers = HOST_ARRAY(int, problem->query_count);
	find_floors(&reduction);
	program = state_program(&reduction, numbers);
	if (program.cell_count > 0)
		interior_point_solve(&program);

	/* Each cell takes all the time that its fastest query leaves it. */
	for (int cell = 0; cell < problem->cell_count; cell++)
	{
		latencies[cell] = frontier_slowest(&budgets->frontiers[cell]);
		if (!has_choice(&reduction, cell))
			continue;
		for (size_t i = reduction.index.first[cell]; i < reduction.index.first[cell + 1]; i++)
			latencies[cell] =
				fmin(latencies[cell], program.latencies[numbers[reduction.index.queries[i]]]);
		latencies[cell] = fmax(latencies[cell], reduction.cell_floors[cell]);
	}

	host_free(program.constraints);
	host_free(program.cells);
	host_free(program.latencies);
	host_free(numbers);
	host_free(reduction.cell_floors);
	host_free(reduction.query_floors);
	cell_queries_free(&reduction.index);
}
