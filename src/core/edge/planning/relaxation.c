/* The paper's EBD (Algorithm 2): start every cell at its least error, and loosen bottlenecks. */
#include <math.h>
#include <string.h>

#include "core/edge/planning/cell_queries.h"
#include "core/edge/planning/heap.h"
#include "core/edge/planning/relaxation.h"

/* No factor loosens a bound of zero. It goes to this share of the fastest split's error. */
#define FIRST_STEP_FROM_ZERO 1e-3

#define NONE (-1)

typedef struct Relaxation
{
	const Budgets	 *budgets;
	const EbdOptions *options;
	CellQueries		  index;
	double			 *latencies; /* for each cell */
	double			 *excesses;	 /* for each cell */
	double			 *unspent;	 /* for each query */
} Relaxation;

/* The excess of a cell once its bound has grown by lambda, at most that of its fastest split. */
static double
relaxed_excess(const Relaxation *state, int cell)
{
	const Frontier *frontier = &state->budgets->frontiers[cell];
	const Corner   *fastest = &frontier->corners[frontier->count - 1];
	double			volume = state->budgets->problem->cells[cell].volume;
	double			ranks = frontier->corners[0].station_error * volume + state->excesses[cell];
	double			step = ranks * (state->options->lambda - 1);

	if (state->options->method == EBD_NO_RELAXATION)
		return fastest->excess;
	if (step == 0)
		step = fastest->excess * FIRST_STEP_FROM_ZERO;
	return fmin(state->excesses[cell] + step, fastest->excess);
}

/* Loosen a cell by one step. Return the query whose bound cut the step short, or NONE. */
static int
relax(Relaxation *state, int cell)
{
	const CellQueries *index = &state->index;
	double			   excess = relaxed_excess(state, cell);
	double			   step = excess - state->excesses[cell];
	int				   exhausted = NONE;

	host_check_cancel();
	for (size_t i = index->first[cell]; i < index->first[cell + 1]; i++)
		if (state->unspent[index->queries[i]] <= step)
		{
			exhausted = index->queries[i];
			step = state->unspent[exhausted];
			excess = state->excesses[cell] + step;
		}
	for (size_t i = index->first[cell]; i < index->first[cell + 1]; i++)
		state->unspent[index->queries[i]] -= step;
	state->excesses[cell] = excess;
	state->latencies[cell] = frontier_latency(&state->budgets->frontiers[cell], excess);
	return exhausted;
}

static bool
can_speed_up(const Relaxation *state, int cell)
{
	return state->latencies[cell] > frontier_fastest(&state->budgets->frontiers[cell]);
}

/* Relax the slowest cell, until a bound stops it and it is still the slowest. */
static void
relax_for_min_max(Relaxation *state)
{
	int	 cell_count = state->budgets->problem->cell_count;
	Heap heap = {HOST_ARRAY(HeapEntry, cell_count), 0};

	for (int cell = 0; cell < cell_count; cell++)
		if (state->index.first[cell] < state->index.first[cell + 1] && can_speed_up(state, cell))
			heap.entries[heap.count++] = (HeapEntry){state->latencies[cell], cell};
	heap_order(&heap);

	for (int64_t done = 0; done < state->options->max_iterations && heap.count > 0; done++)
	{
		int	 cell = (int) heap.entries[0].item;
		bool stopped = relax(state, cell) != NONE;

		if (!can_speed_up(state, cell))
		{
			heap_pop(&heap);
			continue;
		}
		heap.entries[0].key = state->latencies[cell];
		heap_sink(&heap, 0);
		if (stopped && (int) heap.entries[0].item == cell)
			break;
	}
	host_free(heap.entries);
}

static int
slowest_cell(const EbdQuery *query, const double *latencies)
{
	int slowest = NONE;

	for (int i = 0; i < query->cell_count; i++)
		if (slowest == NONE || latencies[query->cells[i]] > latencies[slowest])
			slowest = query->cells[i];
	return slowest;
}

/* Relax the cell that holds up the most queries. A query at its bound freezes its cells. */
static void
relax_for_min_avg(Relaxation *state)
{
	const EbdProblem  *problem = state->budgets->problem;
	const CellQueries *index = &state->index;
	int				  *bottlenecks = HOST_ARRAY(int, problem->query_count);
	int				  *held_up = HOST_ARRAY_ZERO(int, problem->cell_count);
	bool			  *frozen = HOST_ARRAY_ZERO(bool, problem->cell_count);

	for (int query = 0; query < problem->query_count; query++)
	{
		bottlenecks[query] = slowest_cell(&problem->queries[query], state->latencies);
		if (bottlenecks[query] != NONE)
			held_up[bottlenecks[query]]++;
	}
	for (int64_t done = 0; done < state->options->max_iterations; done++)
	{
		int cell = NONE;
		int exhausted;

		for (int query = 0; query < problem->query_count; query++)
		{
			int other = bottlenecks[query];

			if (other != NONE && (cell == NONE || held_up[other] > held_up[cell]) &&
				!frozen[other] && can_speed_up(state, other))
				cell = other;
		}
		if (cell == NONE)
			break;

		exhausted = relax(state, cell);
		for (int i = 0; exhausted != NONE && i < problem->queries[exhausted].cell_count; i++)
			frozen[problem->queries[exhausted].cells[i]] = true;
		for (size_t i = index->first[cell]; i < index->first[cell + 1]; i++)
		{
			int query = index->queries[i];

			if (bottlenecks[query] != cell)
				continue;
			bottlenecks[query] = slowest_cell(&problem->queries[query], state->latencies);
			held_up[cell]--;
			held_up[bottlenecks[query]]++;
		}
	}
	host_free(bottlenecks);
	host_free(held_up);
	host_free(frozen);
}

void
relaxation_solve(const Budgets *budgets, const EbdOptions *options, double *latencies)
{
	const EbdProblem *problem = budgets->problem;
	Relaxation		  state = {.budgets = budgets,
							   .options = options,
							   .index = cell_queries_create(problem),
							   .latencies = latencies,
							   .excesses = HOST_ARRAY_ZERO(double, problem->cell_count),
							   .unspent = HOST_ARRAY(double, problem->query_count)};

	memcpy(state.unspent, budgets->allowed, sizeof(double) * problem->query_count);
	for (int cell = 0; cell < problem->cell_count; cell++)
		latencies[cell] = frontier_slowest(&budgets->frontiers[cell]);

	if (options->objective == EBD_MIN_MAX)
		relax_for_min_max(&state);
	else
		relax_for_min_avg(&state);

	cell_queries_free(&state.index);
	host_free(state.excesses);
	host_free(state.unspent);
}
