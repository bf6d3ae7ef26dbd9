/*
 * A local search. Each piece in turn moves to the stations at which it costs least, if all who
 * merge it can afford that. The smallest go first: they save as much memory as any, for the least
 * error. Error has a price too, which falls to nothing from pass to pass, or the first pieces would
 * spend it all on small gains.
 */
#include "core/edge/simulation/balance.h"
#include "core/merge_sort.h"

#define PASSES 5

/* A piece that needs more stations than this to be on time stays as EBD split it. */
#define MAX_STATIONS_A_MOVE 4

/* A sketch holds about 1 / epsilon entries, and a buffer that is as large as this many. */
#define BUFFER_ENTRIES 150

/* The cost is the sum of the stations' squared times, plus this times the memory, each from 1. */
#define MEMORY_WEIGHT 4

/* The cost, in the first pass, of spending all of one budget. It halves with each pass. */
#define FIRST_ERROR_PRICE 0.1

/* This share of a budget counts as always unspent, so that its price stays finite. */
#define BUDGET_CUSHION 0.2

/* The ranks of error that a watch or a cell may have. */
typedef struct Budget
{
	double total;
	double unspent; /* may be below 0, if its stations cannot keep its bound */
} Budget;

typedef struct Movable
{
	int		 piece;
	double	 volume;
	double	 deadline; /* the time that its sketches may take */
	int		 budget_count;
	Budget **budgets; /* of those who merge it */
} Movable;

typedef struct Balance
{
	const Round *round;
	Placement	*placements;
	Movable		*pieces;
	Budget		*budgets; /* of each watch, then of each cell */
	double		*loads;	  /* each station's summed time */
	double		 load_price;
	double		 entry_price;
	double		 error_price;
} Balance;

/* A piece's readings, over a run of its candidates that wraps round. */
typedef struct Move
{
	int	   first;
	int	   count;
	double fractions[MAX_STATIONS_A_MOVE];
	double error;
	double cost;
} Move;

static SplitCost
planned_cost(const Balance *balance, int piece)
{
	const Placement *placement = &balance->placements[piece];

	return stations_cost(&placement->candidates->stations, balance->round->pieces[piece].volume,
						 placement->fractions);
}

/* Make one of a piece's mergers pay for its error. */
static void
charge(Movable *piece, Budget *budget, double bound, double error)
{
	budget->total += piece->volume * bound;
	budget->unspent += piece->volume * (bound - error);
	piece->budgets[piece->budget_count++] = budget;
}

/* Returns the block that holds the pieces' lists. */
static Budget **
open_budgets(Balance *balance, const SplitCost *costs, double epsilon)
{
	const Round *round = balance->round;
	int			*mergers = HOST_ARRAY_ZERO(int, round->piece_count);
	size_t		 total = (size_t) round->piece_count;
	Budget	   **lists;

	for (const Watch *watch = round->watches; watch < round->watches + round->watch_count; watch++)
		for (int i = 0; i < watch->need_count; i++, total++)
			mergers[watch->needs[i].piece]++;
	lists = HOST_ARRAY(Budget *, total);
	total = 0;
	for (int i = 0; i < round->piece_count; total += (size_t) mergers[i++] + 1)
	{
		const Piece *piece = &round->pieces[i];

		balance->pieces[i] = (Movable){i, piece->volume, INFINITY, 0, lists + total};
		if (piece->in_cell_sketch)
			charge(&balance->pieces[i], &balance->budgets[round->watch_count + piece->cell],
				   epsilon, costs[i].error);
	}
	for (int w = 0; w < round->watch_count; w++)
	{
		const Watch *watch = &round->watches[w];

		host_check_cancel();
		for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
			charge(&balance->pieces[need->piece], &balance->budgets[w], watch->bound,
				   costs[need->piece].error);
	}
	host_free(mergers);
	return lists;
}

/* A piece may take as long as the slowest that any watch needs or, for Min-Avg, as each of its own.
 */
static void
set_deadlines(Balance *balance, const SplitCost *costs, EbdObjective objective)
{
	const Round *round = balance->round;
	double		 slowest = 0;

	for (const Watch *watch = round->watches; watch < round->watches + round->watch_count; watch++)
	{
		double latency = 0;

		host_check_cancel();
		for (int i = 0; i < watch->need_count; i++)
			latency = greater(latency, costs[watch->needs[i].piece].latency);
		for (int i = 0; i < watch->need_count && objective == EBD_MIN_AVG; i++)
		{
			Movable *piece = &balance->pieces[watch->needs[i].piece];

			piece->deadline = lesser(piece->deadline, latency);
		}
		slowest = greater(slowest, latency);
	}
	for (int i = 0; i < round->piece_count; i++)
		balance->pieces[i].deadline =
			greater(costs[i].latency, lesser(balance->pieces[i].deadline, slowest));
}

/* A piece that the sample missed still gets some readings, and is better off in one sketch. */
static double
entries_held(double volume, double fraction, double error)
{
	return fraction > 0 ? lesser(1 + volume * fraction, 1 / error + BUFFER_ENTRIES) : 0;
}

/* Of giving a fraction of a piece to one of its candidates, while the loads leave the piece out. */
static double
share_cost(const Balance *balance, const Movable *piece, int candidate, double fraction)
{
	const Candidates *candidates = balance->placements[piece->piece].candidates;
	double time = piece->volume * fraction * candidates->stations.unit_latencies[candidate];

	return balance->load_price * time *
			   (2 * balance->loads[candidates->numbers[candidate]] + time) +
		   balance->entry_price *
			   entries_held(piece->volume, fraction, candidates->stations.errors[candidate]);
}

static void
add_loads(Balance *balance, const Movable *piece, double sign)
{
	const Placement	 *placement = &balance->placements[piece->piece];
	const Candidates *candidates = placement->candidates;

	for (int i = 0; i < candidates->stations.count; i++)
		balance->loads[candidates->numbers[i]] +=
			sign * piece->volume * placement->fractions[i] * candidates->stations.unit_latencies[i];
}

/* Fill candidates up to the deadline, from "first" on. The cost is infinite if too few do. */
static Move
fill_from(const Balance *balance, const Movable *piece, int first)
{
	const Stations *stations = &balance->placements[piece->piece].candidates->stations;
	Move			move = {.first = first};
	double			left = 1;

	for (; left > 0 && move.count < MAX_STATIONS_A_MOVE && move.count < stations->count;
		 move.count++)
	{
		int	   candidate = (first + move.count) % stations->count;
		double time = piece->volume * stations->unit_latencies[candidate];
		double fraction = left * time <= piece->deadline ? left : piece->deadline / time;

		move.fractions[move.count] = fraction;
		move.error += fraction * stations->errors[candidate];
		move.cost += share_cost(balance, piece, candidate, fraction);
		left -= fraction;
	}
	move.cost = left > 0 ? INFINITY : move.cost;
	return move;
}

/* The most that a piece may err, given what it errs now. */
static double
affordable_error(const Balance *balance, const Movable *piece, double error)
{
	double most = balance->placements[piece->piece].ceiling;

	for (int i = 0; i < piece->budget_count && piece->volume > 0; i++)
		most = lesser(most, error + piece->budgets[i]->unspent / piece->volume);
	return greater(most, error);
}

/* The cost of a unit more of error in a piece. A budget is dearer, the less is left of it. */
static double
error_price(const Balance *balance, const Movable *piece)
{
	double share = 0;

	for (int i = 0; i < piece->budget_count && piece->volume > 0; i++)
		share += piece->volume / (greater(0, piece->budgets[i]->unspent) +
								  BUDGET_CUSHION * piece->budgets[i]->total);
	return balance->error_price * share;
}

static void
move_piece(Balance *balance, const Movable *piece)
{
	double *fractions = balance->placements[piece->piece].fractions;
	int		count = balance->placements[piece->piece].candidates->stations.count;
	double	error = planned_cost(balance, piece->piece).error;
	double	affordable = affordable_error(balance, piece, error);
	double	price = error_price(balance, piece);
	Move	best = {.count = 0};

	add_loads(balance, piece, -1);
	for (int i = 0; i < count; i++)
		best.cost += share_cost(balance, piece, i, fractions[i]);
	for (int first = 0; first < count; first++)
	{
		Move move = fill_from(balance, piece, first);

		move.cost += price * (move.error - error);
		if (move.cost < best.cost && move.error <= affordable)
			best = move;
	}
	if (best.count > 0)
	{
		for (int i = 0; i < count; i++)
			fractions[(best.first + i) % count] = i < best.count ? best.fractions[i] : 0;
		for (int i = 0; i < piece->budget_count; i++)
			piece->budgets[i]->unspent -= piece->volume * (best.error - error);
	}
	add_loads(balance, piece, 1);
}

static void
set_prices(Balance *balance)
{
	double squares = 0;
	double entries = 0;

	for (const Movable *piece = balance->pieces;
		 piece < balance->pieces + balance->round->piece_count; piece++)
	{
		const Placement *placement = &balance->placements[piece->piece];
		const Stations	*stations = &placement->candidates->stations;

		host_check_cancel();
		add_loads(balance, piece, 1);
		for (int i = 0; i < stations->count; i++)
			entries += entries_held(piece->volume, placement->fractions[i], stations->errors[i]);
	}
	for (int i = 0; i < balance->round->city->station_count; i++)
		squares += balance->loads[i] * balance->loads[i];
	balance->load_price = squares > 0 ? 1 / squares : 0;
	balance->entry_price = MEMORY_WEIGHT / entries;
}

static int
compare_volumes(const void *first, const void *second)
{
	const Movable *a = first;
	const Movable *b = second;

	return a->volume != b->volume ? (a->volume < b->volume ? -1 : 1) : a->piece - b->piece;
}

void
balance_placements(const Round *round, const PlanSettings *settings, Placement *placements)
{
	Balance	   balance = {round, placements, HOST_ARRAY(Movable, round->piece_count),
						  HOST_ARRAY_ZERO(Budget, round->watch_count + round->city->cell_count),
						  .loads = HOST_ARRAY_ZERO(double, round->city->station_count)};
	SplitCost *costs = HOST_ARRAY(SplitCost, round->piece_count);
	Budget	 **lists;

	for (int i = 0; i < round->piece_count; i++)
		costs[i] = planned_cost(&balance, i);
	lists = open_budgets(&balance, costs, settings->epsilon);
	set_deadlines(&balance, costs, settings->ebd.objective);
	set_prices(&balance);

	merge_sort(balance.pieces, (size_t) round->piece_count, sizeof(Movable), compare_volumes);
	for (int pass = 0; pass < PASSES; pass++)
	{
		balance.error_price = pass < PASSES - 1 ? FIRST_ERROR_PRICE / (1 << pass) : 0;
		for (int i = 0; i < round->piece_count; i++)
		{
			host_check_cancel();
			move_piece(&balance, &balance.pieces[i]);
		}
	}
	host_free(lists);
	host_free(costs);
	host_free(balance.pieces);
	host_free(balance.budgets);
	host_free(balance.loads);
}
