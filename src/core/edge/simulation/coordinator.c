/* Planning a round: forecast, decompose the monitors, share their borders, EBD and DFE, balance. */
#include <string.h>

#include "core/edge/planning/border.h"
#include "core/edge/planning/dfe.h"
#include "core/edge/simulation/balance.h"
#include "core/edge/simulation/sharing.h"

const char *const border_policy_names[] = {
	"exact", "least_error", "paper", "include_all", "exclude_all", NULL,
};

typedef struct Planner
{
	Round			   *round;
	const PlanSettings *settings;
	Forecast			forecast;
	Candidates		   *candidates; /* for each cell */
} Planner;

Candidates
coordinator_candidates(const City *city, Box box)
{
	int		numbers[CITY_MAX_STATIONS];
	int		count = city_stations_for(city, box, numbers);
	double *errors = HOST_ARRAY(double, 2 * count);

	for (int i = 0; i < count; i++)
	{
		errors[i] = city->stations[numbers[i]].error;
		errors[count + i] = city->stations[numbers[i]].unit_latency;
	}
	return (Candidates){memcpy(HOST_ARRAY(int, count), numbers, sizeof(int) * count),
						{count, errors, errors + count}};
}

/* List the cells that a watch touches. Border cells are left as USE_EXCLUDED. */
static void
list_needs(const City *city, Watch *watch)
{
	const CityArea *area = watch->area;
	Box				box = area != NULL ? area->box : (Box){0, 0, city->extent, city->extent};
	CellRange		range = {city_line(city, box.x_min), city_line(city, box.y_min),
							 city_line(city, box.x_max), city_line(city, box.y_max)};

	watch->needs = HOST_ARRAY(Need, (range.max_column - range.min_column + 1) *
										(range.max_row - range.min_row + 1));
	watch->need_count = 0;
	for (int column = range.min_column; column <= range.max_column; column++)
		for (int row = range.min_row; row <= range.max_row; row++)
		{
			int			 cell = column * city->side + row;
			CellRelation relation =
				area != NULL ? area->relate(area->region, cell_at(column, row)) : CELL_COVERED;

			host_check_cancel();
			if (relation != CELL_OUTSIDE)
				watch->needs[watch->need_count++] =
					(Need){cell, cell, relation == CELL_COVERED ? USE_COVERED : USE_EXCLUDED};
		}
}

static void
cut_exact_borders(const Planner *planner, Watch *watch)
{
	for (Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
	{
		if (need->use == USE_COVERED)
			continue;
		host_check_cancel();
		need->use = USE_EXACT;
		need->piece = round_add_piece(planner->round, need->cell);
		round_add_feed(planner->round, need->cell, need->piece, watch->area);
	}
}

static void
choose_whole_borders(const Planner *planner, Watch *watch)
{
	BorderPolicy policy = planner->settings->borders;
	double		*volumes = HOST_ARRAY(double, watch->need_count);
	double		*overlaps = HOST_ARRAY(double, watch->need_count);
	bool		*included = HOST_ARRAY(bool, watch->need_count);
	double		 certain = 0;
	size_t		 count = 0;

	for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
	{
		double volume = planner->round->pieces[need->cell].volume;

		host_check_cancel();
		if (need->use == USE_COVERED)
		{
			certain += volume;
			continue;
		}
		if (policy == BORDERS_PAPER)
			overlaps[count] =
				forecast_volume(&planner->forecast, need->cell, watch->area) / fmax(1, volume);
		included[count] = policy == BORDERS_INCLUDE_ALL;
		volumes[count++] = volume;
	}
	if (policy == BORDERS_PAPER)
		border_by_overlap(certain, volumes, overlaps, count, included);
	else if (policy == BORDERS_LEAST_ERROR)
		border_least_error(certain, volumes, count, included);

	for (int i = 0, border = 0; i < watch->need_count; i++)
		if (watch->needs[i].use != USE_COVERED && included[border++])
			watch->needs[i].use = USE_INCLUDED;
	host_free(volumes);
	host_free(overlaps);
	host_free(included);
}

static EbdQuery
query_of_watch(const Watch *watch)
{
	int *pieces = HOST_ARRAY(int, watch->need_count);
	int	 count = 0;

	for (int i = 0; i < watch->need_count; i++)
		if (watch->needs[i].use != USE_EXCLUDED)
			pieces[count++] = watch->needs[i].piece;
	return (EbdQuery){watch->bound, count, pieces};
}

static CellPlan *
determine_bounds(const Planner *planner)
{
	Round	  *round = planner->round;
	EbdCell	  *cells = HOST_ARRAY(EbdCell, round->piece_count);
	EbdQuery  *queries = HOST_ARRAY(EbdQuery, round->watch_count);
	EbdProblem problem = {round->piece_count, cells, 0, queries};
	EbdOptions options = planner->settings->ebd;
	int64_t	   pairs = 0;

	for (int i = 0; i < round->piece_count; i++)
		cells[i] =
			(EbdCell){round->pieces[i].volume, planner->candidates[round->pieces[i].cell].stations};
	for (int i = 0; i < round->watch_count; i++)
	{
		queries[problem.query_count] = query_of_watch(&round->watches[i]);
		pairs += queries[problem.query_count].cell_count;
		problem.query_count += queries[problem.query_count].cell_count > 0;
	}
	if (options.objective == EBD_MIN_AVG && options.method == EBD_OPTIMAL &&
		(problem.query_count > EBD_MAX_MIN_AVG_QUERIES || pairs > EBD_MAX_MIN_AVG_PAIRS))
		options.method = EBD_RELAXATION;
	return ebd_plan(&problem, &options);
}

/* The least bound among the watches that need each piece. It is infinite if none does. */
static double *
strictest_bounds(const Round *round)
{
	double *strictest = HOST_ARRAY(double, round->piece_count);

	for (int i = 0; i < round->piece_count; i++)
		strictest[i] = INFINITY;
	for (const Watch *watch = round->watches; watch < round->watches + round->watch_count; watch++)
		for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
			if (need->use != USE_EXCLUDED)
				strictest[need->piece] = fmin(strictest[need->piece], watch->bound);
	return strictest;
}

/*
 * EBD lets one piece err more than a bound if others make up for it, which holds
 * only if the forecast does. So a piece with a shaky forecast keeps the strictest
 * of its bounds by itself. EBD knows nothing of a cell that no watch needs whole,
 * whose pieces start at the stream's epsilon.
 */
static Placement *
place_pieces(const Planner *planner, const CellPlan *plans)
{
	const Round *round = planner->round;
	Placement	*placements = HOST_ARRAY(Placement, round->piece_count);
	double		*strictest = strictest_bounds(round);

	for (int i = 0; i < round->piece_count; i++)
	{
		const Piece		 *piece = &round->pieces[i];
		const Candidates *candidates = &planner->candidates[piece->cell];
		bool			  for_stream = piece->in_cell_sketch && isinf(strictest[piece->cell]);
		bool	   firm = piece->volume > 0 && forecast_is_firm(&planner->forecast, piece->volume);
		DfeProblem alone = {
			.stations = candidates->stations,
			.bound = fmin(strictest[i], for_stream ? planner->settings->epsilon : INFINITY),
			.volume = 1};

		host_check_cancel();
		if (isinf(strictest[i]) || piece->volume == 0 ||
			((for_stream || !firm) && plans[i].cost.error > alone.bound))
			dfe_plan(&alone, DFE_OPTIMAL, plans[i].fractions);
		placements[i] = (Placement){candidates, plans[i].fractions, firm ? INFINITY : alone.bound};
	}
	host_free(strictest);
	return placements;
}

static void
split_pieces(const Planner *planner)
{
	Round	  *round = planner->round;
	double	   started = round->city->clock();
	CellPlan  *plans = determine_bounds(planner);
	Placement *placements = place_pieces(planner, plans);

	/* The policies that take whole cells are the paper's, and keep its plans. */
	if (planner->settings->borders == BORDERS_EXACT)
		balance_placements(round, planner->settings, placements);
	round->ebd_time += round->city->clock() - started;
	for (int i = 0; i < round->piece_count; i++)
	{
		const Candidates *candidates = placements[i].candidates;

		host_check_cancel();
		round_split_piece(round, i, candidates->numbers, placements[i].fractions,
						  candidates->stations.count);
	}
	host_free(placements);
	host_free(plans);
}

void
coordinator_plan(Round *round, ReportSource *source, const PlanSettings *settings)
{
	const City *city = round->city;
	double		started = city->clock();
	Planner		planner = {round, settings, forecast_create(round, source),
						   HOST_ARRAY(Candidates, city->cell_count)};

	for (int cell = 0; cell < city->cell_count; cell++)
	{
		host_check_cancel();
		round->pieces[cell].volume = forecast_volume(&planner.forecast, cell, NULL);
		round_add_feed(round, cell, cell, NULL);
		planner.candidates[cell] = coordinator_candidates(city, city_cell_box(city, cell));
	}
	for (Watch *watch = round->watches; watch < round->watches + round->watch_count; watch++)
	{
		list_needs(city, watch);
		if (settings->borders == BORDERS_EXACT)
			cut_exact_borders(&planner, watch);
		else
			choose_whole_borders(&planner, watch);
	}
	if (settings->borders == BORDERS_EXACT)
	{
		double decomposed = city->clock();

		sharing_join_pieces(round, &planner.forecast);
		round->ebd_time = city->clock() - decomposed;
	}

	/* While any station is trusted, every cell has a candidate. */
	if (city_nearest_station(city, 0, 0) >= 0)
		split_pieces(&planner);
	forecast_free(&planner.forecast);
	round->planning_time = city->clock() - started;
}
