/*
 * Mehrotra's predictor-corrector method, for the program of Min-Avg.
 *
 * A Newton step has two unknowns for each cell (the steps of its latency and its
 * excess) and two for each query (its budget's price and its latency's step).
 * Cells touch each other only through queries, so theirs are eliminated by hand.
 * That leaves one dense system of twice the number of queries, prices first.
 */
#include <math.h>
#include <string.h>

#include "core/edge/planning/interior_point.h"
#include "core/edge/planning/ldl.h"

#define TOLERANCE 1e-10
#define MAX_ITERATIONS 200
#define STEP_SHARE 0.995 /* of the way to the nearest constraint */

/*
 * A cell's part of the Newton system. Measuring its excess from a line of the mean
 * slope makes its two unknowns independent.
 */
typedef struct CellBlock
{
	double mean_slope;
	double latency_give; /* the inverse of the weight on the latency */
	double excess_give;
	double latency_push; /* the right-hand sides */
	double excess_push;
} CellBlock;

typedef struct Solver
{
	Program	  *program;
	CellBlock *blocks;
	double	  *matrix;
	double	  *unknowns;
	double	  *wait_weights; /* of the cell in hand */
	double	  *latencies;	 /* of the queries, at the present point */
} Solver;

typedef struct StepLengths
{
	double primal;
	double dual;
} StepLengths;

static double
weight(const Constraint *constraint)
{
	return constraint->dual / constraint->slack;
}

static CellBlock
weigh_cell(const ProgramCell *cell)
{
	CellBlock block = {0};
	double	  on_latency = weight(cell->floor);
	double	  on_excess = 0;

	for (int i = 0; i < cell->line_count; i++)
	{
		on_excess += weight(&cell->lines[i]);
		block.mean_slope += weight(&cell->lines[i]) * cell->lines[i].slope;
	}
	block.mean_slope /= on_excess;
	for (int i = 0; i < cell->line_count; i++)
	{
		double tilt = cell->lines[i].slope - block.mean_slope;

		on_latency += weight(&cell->lines[i]) * tilt * tilt;
	}
	for (int i = 0; i < cell->wait_count; i++)
		on_latency += weight(&cell->waits[i]);
	block.latency_give = 1 / on_latency;
	block.excess_give = 1 / on_excess;
	return block;
}

/* Add to the matrix how a cell ties each pair of its queries together. */
static void
eliminate_cell(Solver *solver, const ProgramCell *cell, const CellBlock *block)
{
	int		queries = solver->program->query_count;
	double *weights = solver->wait_weights;
	double	between_prices =
		block->excess_give + block->mean_slope * block->mean_slope * block->latency_give;

	for (int i = 0; i < cell->wait_count; i++)
		weights[i] = weight(&cell->waits[i]);
	for (int i = 0; i < cell->wait_count; i++)
	{
		int		query = cell->waits[i].query;
		double *price_row = triangle_row(solver->matrix, query);
		double *latency_row = triangle_row(solver->matrix, queries + query);
		double	share = weights[i] * block->latency_give;
		double	with_prices = share * block->mean_slope;

		for (int j = 0; j < cell->wait_count; j++)
			latency_row[cell->waits[j].query] -= with_prices;
		for (int j = 0; j < i; j++)
		{
			price_row[cell->waits[j].query] -= between_prices;
			latency_row[queries + cell->waits[j].query] -= share * weights[j];
		}
		price_row[query] -= between_prices;
		latency_row[queries + query] += weights[i] * (1 - share);
	}
}

static void
factor_system(Solver *solver)
{
	const Program *program = solver->program;
	int			   queries = program->query_count;

	for (int row = 0; row < 2 * queries; row++)
	{
		double *entries = triangle_row(solver->matrix, row);

		memset(entries, 0, sizeof(double) * row);
		entries[row] = row < queries ? -1 / weight(&program->budgets[row])
									 : weight(&program->floors[row - queries]);
	}
	for (int i = 0; i < program->cell_count; i++)
	{
		host_check_cancel();
		solver->blocks[i] = weigh_cell(&program->cells[i]);
		eliminate_cell(solver, &program->cells[i], &solver->blocks[i]);
	}
	ldl_factor(solver->matrix, 2 * queries, queries);
}

/*
 * While a direction is being found, a constraint's dual_step holds its aim: the
 * dual that it would have after a full step if its slack stood still.
 */
static void
build_right_side(Solver *solver)
{
	const Program *program = solver->program;
	double		  *prices = solver->unknowns;
	double		  *latencies = solver->unknowns + program->query_count;

	for (int query = 0; query < program->query_count; query++)
	{
		prices[query] = -program->budgets[query].dual_step / weight(&program->budgets[query]);
		latencies[query] = program->floors[query].dual_step - 1;
	}
	for (int c = 0; c < program->cell_count; c++)
	{
		const ProgramCell *cell = &program->cells[c];
		CellBlock		  *block = &solver->blocks[c];
		double			   latency_step;
		double			   excess_step;

		block->latency_push = cell->floor->dual_step;
		block->excess_push = 0;
		for (int i = 0; i < cell->line_count; i++)
		{
			const Constraint *line = &cell->lines[i];

			block->latency_push += line->dual_step * (line->slope - block->mean_slope);
			block->excess_push += line->dual_step;
		}
		for (int i = 0; i < cell->wait_count; i++)
			block->latency_push -= cell->waits[i].dual_step;

		latency_step = block->latency_push * block->latency_give;
		excess_step = block->excess_push * block->excess_give - block->mean_slope * latency_step;
		for (int i = 0; i < cell->wait_count; i++)
		{
			const Constraint *wait = &cell->waits[i];

			prices[wait->query] -= excess_step;
			latencies[wait->query] += wait->dual_step + weight(wait) * latency_step;
		}
	}
}

static void
set_step(Constraint *constraint, double slack_step)
{
	constraint->slack_step = slack_step;
	constraint->dual_step -= constraint->dual + weight(constraint) * slack_step;
}

/* From the queries' unknowns, recover the cells' and the step of every constraint. */
static void
substitute_back(Solver *solver)
{
	Program		 *program = solver->program;
	const double *prices = solver->unknowns;
	const double *latency_steps = solver->unknowns + program->query_count;

	for (int query = 0; query < program->query_count; query++)
	{
		set_step(&program->floors[query], latency_steps[query]);
		program->budgets[query].slack_step = 0;
		program->budgets[query].dual_step = prices[query] - program->budgets[query].dual;
	}
	for (int c = 0; c < program->cell_count; c++)
	{
		const ProgramCell *cell = &program->cells[c];
		const CellBlock	  *block = &solver->blocks[c];
		double			   price = 0;
		double			   pull = 0;
		double			   latency_step;
		double			   rise;

		for (int i = 0; i < cell->wait_count; i++)
		{
			price += prices[cell->waits[i].query];
			pull += weight(&cell->waits[i]) * latency_steps[cell->waits[i].query];
		}
		latency_step =
			(block->latency_push + pull + block->mean_slope * price) * block->latency_give;
		rise = (block->excess_push - price) * block->excess_give;

		set_step(cell->floor, latency_step);
		for (int i = 0; i < cell->line_count; i++)
			set_step(&cell->lines[i],
					 rise + (cell->lines[i].slope - block->mean_slope) * latency_step);
		for (int i = 0; i < cell->wait_count; i++)
		{
			int query = cell->waits[i].query;

			set_step(&cell->waits[i], latency_steps[query] - latency_step);
			program->budgets[query].slack_step -= rise - block->mean_slope * latency_step;
		}
	}
}

/* Turn the aims into steps, and return how far those can go before a sign changes. */
static StepLengths
find_direction(Solver *solver)
{
	const Program *program = solver->program;
	StepLengths	   lengths = {1 / STEP_SHARE, 1 / STEP_SHARE};

	host_check_cancel();
	build_right_side(solver);
	ldl_solve(solver->matrix, 2 * program->query_count, solver->unknowns);
	substitute_back(solver);
	for (size_t i = 0; i < program->constraint_count; i++)
	{
		const Constraint *constraint = &program->constraints[i];

		if (constraint->slack + lengths.primal * constraint->slack_step < 0)
			lengths.primal = -constraint->slack / constraint->slack_step;
		if (constraint->dual + lengths.dual * constraint->dual_step < 0)
			lengths.dual = -constraint->dual / constraint->dual_step;
	}
	return (StepLengths){lengths.primal * STEP_SHARE, lengths.dual * STEP_SHARE};
}

/* Once the duals are feasible, the optimum is no further below the point than this. */
static double
duality_gap(const Program *program, StepLengths after)
{
	double gap = 0;

	for (size_t i = 0; i < program->constraint_count; i++)
	{
		const Constraint *constraint = &program->constraints[i];

		gap += (constraint->slack + after.primal * constraint->slack_step) *
			   (constraint->dual + after.dual * constraint->dual_step);
	}
	return gap;
}

/* Aim straight at the optimum, then correct by how far that would have got. */
static StepLengths
take_step(Solver *solver, double gap)
{
	Program	   *program = solver->program;
	Constraint *end = program->constraints + program->constraint_count;
	StepLengths lengths;
	double		left;
	double		centre;

	factor_system(solver);
	for (Constraint *constraint = program->constraints; constraint < end; constraint++)
		constraint->dual_step = 0;
	left = fmin(1, duality_gap(program, find_direction(solver)) / gap);

	centre = left * left * left * gap / (double) program->constraint_count;
	for (Constraint *constraint = program->constraints; constraint < end; constraint++)
		constraint->dual_step =
			(centre - constraint->slack_step * constraint->dual_step) / constraint->slack;
	lengths = find_direction(solver);

	for (Constraint *constraint = program->constraints; constraint < end; constraint++)
	{
		constraint->slack += lengths.primal * constraint->slack_step;
		constraint->dual += lengths.dual * constraint->dual_step;
	}
	for (int query = 0; query < program->query_count; query++)
		solver->latencies[query] += lengths.primal * program->floors[query].slack_step;
	return lengths;
}

static double
sum(const double *values, int count)
{
	double total = 0;

	for (int i = 0; i < count; i++)
		total += values[i];
	return total;
}

void
interior_point_solve(Program *program)
{
	int	   queries = program->query_count;
	Solver solver = {.program = program,
					 .blocks = HOST_ARRAY(CellBlock, program->cell_count),
					 .matrix = HOST_ARRAY(double, (size_t) queries *(2 * queries + 1)),
					 .unknowns = HOST_ARRAY(double, 2 * queries),
					 .wait_weights = HOST_ARRAY(double, queries),
					 .latencies = HOST_ARRAY(double, queries)};
	double best = sum(program->latencies, queries);
	double gap = best / queries * (double) program->constraint_count;
	double infeasible = gap; /* what the duals' infeasibility may add to the gap */

	/* A start on the central path makes the method blind to units, so nothing needs scaling. */
	memcpy(solver.latencies, program->latencies, sizeof(double) * queries);
	for (size_t i = 0; i < program->constraint_count; i++)
		program->constraints[i].dual = best / queries / program->constraints[i].slack;

	for (int done = 0; done < MAX_ITERATIONS && gap + infeasible > TOLERANCE * best; done++)
	{
		double objective;

		infeasible *= 1 - take_step(&solver, gap).dual;
		gap = duality_gap(program, (StepLengths){0, 0});
		objective = sum(solver.latencies, queries);
		if (objective < best)
		{
			best = objective;
			memcpy(program->latencies, solver.latencies, sizeof(double) * queries);
		}
	}
	host_free(solver.blocks);
	host_free(solver.matrix);
	host_free(solver.unknowns);
	host_free(solver.wait_weights);
	host_free(solver.latencies);
}
