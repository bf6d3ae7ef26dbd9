/* The monitoring paper's studies: one window of the simulator's core, judged by exact ranks. */
#include "postgres.h"

#include <time.h>

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "api/arguments.h"
#include "core/edge/planning/dfe.h"
#include "core/edge/simulation/coordinator.h"
#include "core/edge/simulation/devices.h"
#include "core/edge/simulation/forecast.h"
#include "core/edge/simulation/merging.h"
#include "core/edge/simulation/network.h"
#include "core/edge/simulation/pace.h"

#define EXTENT 5000.0
#define MAX_QUERIES 60
#define BLOCK 1024

PG_FUNCTION_INFO_V1(bench_study_generate);
PG_FUNCTION_INFO_V1(bench_study_load);
PG_FUNCTION_INFO_V1(bench_study_run);

typedef struct BoxQuery
{
	Box	   box;
	double bound;
	double cell_size;
	int64 *before; /* the readings in the box that come before each block of the sorted ones */
} BoxQuery;

/* The readings and the queries that runs share, until the next are made. */
static struct
{
	MemoryContext memory;
	ReportSource *source;
	int64		  count;
	Report		 *given;
	Report		 *sorted; /* by value */
	uint64		  seed;
	BoxQuery	  queries[MAX_QUERIES];
} workload;

static double
processor_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double) used.tv_sec + (double) used.tv_nsec * 1e-9;
}

static CellRelation
box_relate(void *query, CellId cell)
{
	Box	   box = ((BoxQuery *) query)->box;
	double size = ((BoxQuery *) query)->cell_size;
	double x = cell_column(cell) * size;
	double y = cell_row(cell) * size;

	if (x > box.x_max || x + size <= box.x_min || y > box.y_max || y + size <= box.y_min)
		return CELL_OUTSIDE;
	return bounds_contain(&box, x, y) && bounds_contain(&box, x + size, y + size) ? CELL_COVERED
																				  : CELL_BORDER;
}

#define ST_SORT sort_reports
#define ST_ELEMENT_TYPE Report
#define ST_COMPARE(a, b) (((a)->value > (b)->value) - ((a)->value < (b)->value))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static int64
count_in_box(const Box *box, int64 first, int64 end)
{
	int64 count = 0;

	for (int64 i = first; i < end; i++)
		count += bounds_contain(box, workload.sorted[i].x, workload.sorted[i].y);
	return count;
}

static MemoryContext
begin_workload(int64 count, int64 seed)
{
	if (workload.memory != NULL)
		MemoryContextDelete(workload.memory);
	workload.memory = AllocSetContextCreate(TopMemoryContext, "workload", ALLOCSET_DEFAULT_SIZES);
	workload.count = count;
	workload.seed = (uint64) seed;
	return MemoryContextSwitchTo(workload.memory);
}

static void
finish_workload(MemoryContext caller)
{
	Random random = random_from_seed(~workload.seed);
	int64  blocks = workload.count / BLOCK + 1;

	workload.sorted = HOST_ARRAY(Report, workload.count);
	workload.source->open(workload.source, 0);
	workload.source->read(workload.source, 0, (int) workload.count, workload.sorted);
	sort_reports(workload.sorted, (size_t) workload.count);

	for (BoxQuery *query = workload.queries; query < workload.queries + MAX_QUERIES; query++)
	{
		double sides[4];

		for (int i = 0; i < 4; i++)
			sides[i] = random_between(&random, 0, EXTENT);
		query->box = (Box){fmin(sides[0], sides[1]), fmin(sides[2], sides[3]),
						   fmax(sides[0], sides[1]), fmax(sides[2], sides[3])};
		query->bound = random_between(&random, 0.01, 0.05);
		query->before = HOST_ARRAY_ZERO(int64, blocks);
	}
	for (int64 block = 1; block < blocks; block++)
		for (BoxQuery *query = workload.queries; query < workload.queries + MAX_QUERIES; query++)
			query->before[block] = query->before[block - 1] +
								   count_in_box(&query->box, (block - 1) * BLOCK, block * BLOCK);
	MemoryContextSwitchTo(caller);
}

/* (readings, seed) */
Datum
bench_study_generate(PG_FUNCTION_ARGS)
{
	MemoryContext caller = begin_workload(PG_GETARG_INT32(0), PG_GETARG_INT32(1));

	workload.source = devices_create(&(DeviceSettings){DEFAULT_DEVICES, DEFAULT_HOT_SPOTS,
													   workload.count, 2, EXTENT, workload.seed});
	finish_workload(caller);
	PG_RETURN_VOID();
}

static int64_t
open_given(ReportSource *source, int64_t window)
{
	return workload.count;
}

static void
read_given(ReportSource *source, int64_t first, int count, Report *reports)
{
	memcpy(reports, workload.given + first, sizeof(Report) * count);
}

/* (x[], y[], value[], seed), with positions that lie in the city. */
Datum
bench_study_load(PG_FUNCTION_ARGS)
{
	static ReportSource given = {open_given, read_given};
	int					count;
	const double	   *xs = float8_elements(PG_GETARG_ARRAYTYPE_P(0), "x", &count);
	const double	   *ys = float8_elements(PG_GETARG_ARRAYTYPE_P(1), "y", &count);
	const double	   *values = float8_elements(PG_GETARG_ARRAYTYPE_P(2), "value", &count);
	MemoryContext		caller = begin_workload(count, PG_GETARG_INT32(3));

	workload.source = &given;
	workload.given = HOST_ARRAY(Report, count);
	for (int i = 0; i < count; i++)
		workload.given[i] = (Report){xs[i], ys[i], values[i]};
	finish_workload(caller);
	PG_RETURN_VOID();
}

/* The readings in a query's box that are below a value. */
static double
count_below(const BoxQuery *query, double value)
{
	int64 low = 0;
	int64 high = workload.count;
	int64 count;

	while (low < high)
	{
		int64 middle = (low + high) / 2;

		if (workload.sorted[middle].value < value)
			low = middle + 1;
		else
			high = middle;
	}
	count = query->before[low / BLOCK] + count_in_box(&query->box, low - low % BLOCK, low);
	return (double) count;
}

/* The worst over the paper's nine quantiles. To have no answer where one exists counts as 1. */
static double
measure_error(const BoxQuery *query, Sketch *answer)
{
	double count = count_below(query, INFINITY);
	double worst = 0;

	if (count == 0 || sketch_count(answer) == 0)
		return count > 0;
	for (int tenth = 1; tenth < 10; tenth++)
	{
		double value = sketch_quantile(answer, tenth / 10.0);
		double target = ceil(tenth / 10.0 * count);

		worst = fmax(worst, fmax(count_below(query, value) + 1 - target,
								 target - count_below(query, nextafter(value, INFINITY))));
	}
	return fmin(1, worst / count);
}

/* The paper's individual processing, and its QW: a query has a piece of its own. */
static void
plan_query_alone(Round *round, const Forecast *forecast, Watch *watch, DfeMethod method)
{
	const City	   *city = round->city;
	const CityArea *area = watch->area;
	Candidates		candidates = coordinator_candidates(city, area->box);
	int				count = candidates.stations.count;
	double		   *by_station = HOST_ARRAY_ZERO(double, city->station_count);
	double		   *received = HOST_ARRAY(double, count);
	double		   *fractions = HOST_ARRAY(double, count);
	int				piece = round_add_piece(round, -1);

	for (int cell = 0; cell < city->cell_count; cell++)
	{
		if (area->relate(area->region, city_cell_id(city, cell)) == CELL_OUTSIDE)
			continue;
		round_add_feed(round, cell, piece, area);
		for (const Report *report = forecast->sample + forecast->first[cell];
			 report < forecast->sample + forecast->first[cell + 1]; report++)
			if (area_contains(area, report->x, report->y))
				by_station[city_nearest_station(city, report->x, report->y)]++;
	}

	/* The sample may have missed a small box, and not all of these may be zero. */
	for (int i = 0; i < count; i++)
		received[i] = by_station[candidates.numbers[i]] + 1e-6;
	dfe_plan(&(DfeProblem){candidates.stations, watch->bound, 1, received, (uint64) piece}, method,
			 fractions);
	round_split_piece(round, piece, candidates.numbers, fractions, count);
	watch->needs = HOST_ARRAY(Need, 1);
	watch->needs[0] = (Need){.piece = piece, .use = USE_EXACT};
	watch->need_count = 1;
}

enum
{
	ARGUMENT_STATIONS,
	ARGUMENT_MAX_ERROR,
	ARGUMENT_CELL_SIZE,
	ARGUMENT_QUERIES,
	ARGUMENT_ALPHA,
	ARGUMENT_SCHEME,
	ARGUMENT_METHOD,
	ARGUMENT_BORDERS,
	ARGUMENT_OBJECTIVE,
	ARGUMENT_LAMBDA,
};

enum
{
	SCHEME_ALONE,
	SCHEME_SHARED,
	SCHEME_CENTRAL,
};

static int
choice(FunctionCallInfo fcinfo, int position, const char *const *names)
{
	return choose_option(text_to_cstring(PG_GETARG_TEXT_PP(position)), "a choice", names);
}

static Round *
plan_round(FunctionCallInfo fcinfo)
{
	static const char *const schemes[] = {"alone", "shared", "central", NULL};
	int						 scheme = choice(fcinfo, ARGUMENT_SCHEME, schemes);
	int						 count = Min(PG_GETARG_INT32(ARGUMENT_QUERIES), MAX_QUERIES);
	Watch					*watches = HOST_ARRAY_ZERO(Watch, count);
	CityArea				*areas = HOST_ARRAY(CityArea, count);
	double					 strictest = 1;
	CitySettings			 city = {PG_GETARG_INT32(ARGUMENT_STATIONS),   EXTENT,
									 PG_GETARG_FLOAT8(ARGUMENT_CELL_SIZE), CITY_DEFAULT_MIN_ERROR,
									 PG_GETARG_FLOAT8(ARGUMENT_MAX_ERROR), workload.seed};
	Round					*round;

	for (int i = 0; i < count; i++)
	{
		BoxQuery *query = &workload.queries[i];

		query->cell_size = city.cell_size;
		areas[i] = (CityArea){query->box, query, box_relate, NULL};
		watches[i] =
			(Watch){.area = &areas[i], .bound = query->bound * PG_GETARG_FLOAT8(ARGUMENT_ALPHA)};
		strictest = fmin(strictest, watches[i].bound);
	}
	if (scheme == SCHEME_CENTRAL)
		city = (CitySettings){1, EXTENT, city.cell_size, strictest, strictest, workload.seed};
	round = round_create(city_create(&city, processor_seconds), workload.count, watches, count, 0);
	pace_calibrate(round->city);

	if (scheme == SCHEME_ALONE)
	{
		Forecast forecast = forecast_create(round, workload.source);

		for (int i = 0; i < count; i++)
			plan_query_alone(round, &forecast, &watches[i],
							 choice(fcinfo, ARGUMENT_METHOD, dfe_method_names));
	}
	else
		coordinator_plan(round, workload.source,
						 &(PlanSettings){choice(fcinfo, ARGUMENT_BORDERS, border_policy_names),
										 {choice(fcinfo, ARGUMENT_OBJECTIVE, ebd_objective_names),
										  choice(fcinfo, ARGUMENT_METHOD, ebd_method_names),
										  PG_GETARG_FLOAT8(ARGUMENT_LAMBDA), EBD_UNCAPPED},
										 SKETCH_DEFAULT_EPSILON});
	return round;
}

/* Times a fixed job between a run's batches, to tell how fast the machine was meanwhile. */
typedef struct Yardstick
{
	ReportListener listener;
	Sketch		  *sketch;
	double		   time;
} Yardstick;

static void
time_yardstick(ReportListener *listener, const Report *reports, int64_t first, int count,
			   int64_t total)
{
	Yardstick *yardstick = (Yardstick *) listener;
	double	   started;

	if (first % (8 * BLOCK) != 0)
		return;
	started = processor_seconds();
	for (int i = 0; i < count; i++)
		sketch_add(yardstick->sketch, reports[i].value);
	yardstick->time += processor_seconds() - started;
}

/* A row for each query: see bench/simulator/methods.sql. */
Datum
bench_study_run(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Round		  *round = plan_round(fcinfo);
	Yardstick	   yardstick = {{time_yardstick}, sketch_create(SKETCH_DEFAULT_EPSILON), 0};
	double		   busiest = 0;
	double		   memory;

	network_run(round, workload.source, &yardstick.listener);
	merging_run(round, 2);
	memory = (double) round_totals(round).memory;
	for (int i = 0; i < round->city->station_count; i++)
		busiest = fmax(busiest, round->work[i].sketch_time + round->work[i].merge_time);

	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < round->watch_count; i++)
	{
		const Watch *watch = &round->watches[i];
		Datum		 values[] = {
				   Float8GetDatum(watch->bound),
				   Float8GetDatum(sketch_mean_epsilon(watch->answer)),
				   Float8GetDatum(sketch_worst_error(watch->answer, SKETCH_DEFAULT_CONFIDENCE)),
				   Float8GetDatum(measure_error(&workload.queries[i], watch->answer)),
				   Float8GetDatum(1000 * watch->latency),
				   Float8GetDatum(1000 * round->ebd_time),
				   Float8GetDatum(1000 * busiest),
				   Float8GetDatum(memory / (1024 * 1024)),
				   Float8GetDatum(yardstick.time / (double) sketch_count(yardstick.sketch)),
		   };
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return 0;
}
