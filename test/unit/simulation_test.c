/* The simulated city, against the readings that went into it. */
#include <stdlib.h>

#include "core/edge/simulation/devices.h"
#include "core/edge/simulation/pace.h"
#include "core/edge/simulation/simulation.h"
#include "harness.h"

#define EXTENT 5000.0
#define WATCHES 6

typedef struct Disc
{
	double x;
	double y;
	double radius;
	double cell_size;
} Disc;

typedef struct Fixture
{
	Simulation simulation;
	int		   readings;
	Disc	   discs[WATCHES];
	CityArea   areas[WATCHES];
	Watch	   watches[WATCHES];
	Report	  *reports; /* of the last window */
} Fixture;

/* Each look at the clock takes a tick, so that no test depends on the machine. */
static double
ticking_clock(void)
{
	static double ticks;

	return ++ticks * 1e-5;
}

static bool
disc_contains(void *region, double x, double y)
{
	const Disc *disc = region;

	return hypot(x - disc->x, y - disc->y) <= disc->radius;
}

static CellRelation
disc_relate(void *region, CellId cell)
{
	const Disc *disc = region;
	double		east = fabs((cell_column(cell) + 0.5) * disc->cell_size - disc->x);
	double		north = fabs((cell_row(cell) + 0.5) * disc->cell_size - disc->y);
	double		half = disc->cell_size / 2;

	if (hypot(east + half, north + half) < disc->radius)
		return CELL_COVERED;
	return hypot(fmax(0, east - half), fmax(0, north - half)) > disc->radius ? CELL_OUTSIDE
																			 : CELL_BORDER;
}

static City *
create_city(int stations, double cell_size, uint64_t seed)
{
	return city_create(&(CitySettings){stations, EXTENT, cell_size, 0.001, 0.05, seed},
					   ticking_clock);
}

static ReportSource *
create_devices(int readings, uint64_t seed)
{
	return devices_create(&(DeviceSettings){3000, 3, readings, 2, EXTENT, seed});
}

/* By this clock all errors cost the same, so one station is timed and stands for the rest. */
static void
calibrate(City *city)
{
	double errors[CITY_MAX_STATIONS] = {0};

	for (int i = 0; i < city->station_count; i++)
	{
		errors[i] = city->stations[i].error;
		city->stations[i].error = 0.05;
	}
	pace_calibrate(city);
	for (int i = 0; i < city->station_count; i++)
		city->stations[i].error = errors[i];
}

static Fixture *
create_fixture(int readings, double cell_size, uint64_t seed)
{
	static const Disc discs[WATCHES] = {
		{2500, 2500, 2300, 0}, {1200, 3600, 900, 0}, {4000, 1000, 1500, 0},
		{2050, 2050, 120, 0},  {0, 0, 1700, 0},		 {-900, -900, 100, 0},
	};
	Fixture		 *fixture = HOST_ARRAY_ZERO(Fixture, 1);
	ReportSource *source = create_devices(readings, seed);

	fixture->readings = readings;
	fixture->reports = HOST_ARRAY(Report, readings);
	fixture->simulation = (Simulation){
		.city = create_city(16, cell_size, seed),
		.source = source,
		.plan = {BORDERS_EXACT, {EBD_MIN_MAX, EBD_OPTIMAL, EBD_DEFAULT_LAMBDA, EBD_UNCAPPED}, 0.01},
		.window_seconds = 2,
		.seed = seed,
	};
	calibrate(fixture->simulation.city);
	for (int i = 0; i < WATCHES; i++)
	{
		Disc *disc = &fixture->discs[i];

		*disc = discs[i];
		disc->cell_size = cell_size;
		fixture->areas[i] = (CityArea){{disc->x - disc->radius, disc->y - disc->radius,
										disc->x + disc->radius, disc->y + disc->radius},
									   disc,
									   disc_relate,
									   disc_contains};
		fixture->watches[i] = (Watch){.area = &fixture->areas[i], .bound = 0.01 + 0.005 * i};
	}
	return fixture;
}

static Round *
run_window(Fixture *fixture, int window, int watches)
{
	Round *round =
		simulation_run_window(&fixture->simulation, window, fixture->watches, watches, NULL);

	fixture->simulation.source->read(fixture->simulation.source, 0, fixture->readings,
									 fixture->reports);
	return round;
}

static int
compare_doubles(const void *a, const void *b)
{
	return (*(const double *) a > *(const double *) b) -
		   (*(const double *) a < *(const double *) b);
}

/* Check an answer's certificate against the exact ranks, and return how many readings it is of. */
static int
check_answer(const Fixture *fixture, int watch)
{
	Sketch *answer = fixture->watches[watch].answer;
	double *values = HOST_ARRAY(double, fixture->readings);
	int		count = 0;

	for (const Report *report = fixture->reports; report < fixture->reports + fixture->readings;
		 report++)
		if (disc_contains((void *) &fixture->discs[watch], report->x, report->y))
			values[count++] = report->value;
	qsort(values, (size_t) count, sizeof(double), compare_doubles);

	for (int tenth = 1; tenth < 10 && count > 0 && sketch_count(answer) > 0; tenth++)
	{
		double phi = tenth / 10.0;
		double value = sketch_quantile(answer, phi);
		double slack = floor(sketch_error(answer, phi, 0.9999) * count + 1e-9);
		int	   target = (int) ceil(phi * count) - 1;

		CHECK((target - slack < 0 || values[(int) (target - slack)] <= value) &&
				  (target + slack >= count || value <= values[(int) (target + slack)]),
			  "watch %d is more than %g ranks off at %g", watch, slack, phi);
	}
	host_free(values);
	return count;
}

static void
check_within_bounds(const Fixture *fixture)
{
	for (int i = 0; i < WATCHES; i++)
	{
		const Watch *watch = &fixture->watches[i];

		CHECK(check_answer(fixture, i) == sketch_count(watch->answer), "count of watch %d", i);
		CHECK(sketch_worst_error(watch->answer, 0.99) <= watch->bound, "watch %d errs by %g", i,
			  sketch_worst_error(watch->answer, 0.99));
		CHECK(fixture->simulation.city->stations[watch->merged_by].up, "merger of watch %d", i);
	}
}

static void
readings_follow_only_the_seed(void)
{
	ReportSource *sources[] = {create_devices(9000, 1), create_devices(9000, 1),
							   create_devices(9000, 2)};
	Report		 *reports = HOST_ARRAY(Report, 9000);
	double		  sums[2] = {0};
	int			  counts[2] = {0};

	sources[0]->open(sources[0], 3);
	for (int i = 0; i < 3; i++)
		CHECK(sources[i]->open(sources[i], 1000000) == 9000, "count");
	sources[0]->read(sources[0], 0, 9000, reports);
	for (int i = 0; i < 9000; i++)
	{
		Report same;
		Report other;
		bool   east = reports[i].x > EXTENT / 2;

		sources[1]->read(sources[1], i, 1, &same);
		sources[2]->read(sources[2], i, 1, &other);
		CHECK(same.x == reports[i].x && same.y == reports[i].y && same.value == reports[i].value,
			  "reading %d", i);
		CHECK(other.value != same.value, "reading %d of another seed", i);
		CHECK(same.x >= 0 && same.x < EXTENT && same.y >= 0 && same.y < EXTENT, "outside");
		CHECK(i < 3000 || (hypot(same.x - reports[i - 3000].x, same.y - reports[i - 3000].y) < 50 &&
						   same.x != reports[i - 3000].x),
			  "a device moves, but not far");
		if (fabs(same.x - EXTENT / 2) > 0.4 * EXTENT) /* beyond the hot spots */
		{
			sums[east] += same.value;
			counts[east]++;
		}
	}
	CHECK(sums[1] / counts[1] > 1.5 * sums[0] / counts[0], "the east is faster");
}

static void
an_accurate_station_reaches_every_cell(void)
{
	for (uint64_t seed = 0; seed < 200; seed++)
	{
		City  *city = create_city(16 + 8 * (int) (seed % 3), 1000, seed);
		Bounds errors = {1, 0};

		for (int cell = 0; cell < city->cell_count; cell++)
		{
			Box	 box = city_cell_box(city, cell);
			bool reached = false;

			for (const Station *s = city->stations; s < city->stations + city->station_count; s++)
			{
				double x = fmin(box.x_max, fmax(box.x_min, s->x));
				double y = fmin(box.y_max, fmax(box.y_min, s->y));

				reached |= s->error <= 0.005 && hypot(s->x - x, s->y - y) <= s->radius;
				errors = (Bounds){fmin(errors.low, s->error), fmax(errors.high, s->error)};
			}
			CHECK(reached, "cell %d with seed %d", cell, (int) seed);
		}
		CHECK(errors.low == 0.001 && errors.high == 0.05, "%g to %g", errors.low, errors.high);
	}
}

static void
monitors_keep_their_bounds(void)
{
	for (int run = 0; run < 12; run++)
	{
		Fixture *fixture =
			create_fixture(run < 6 ? 60000 : 700, run % 2 ? 1000 : 330, (uint64_t) run);

		fixture->simulation.plan.ebd.objective = run / 2 % 2 ? EBD_MIN_AVG : EBD_MIN_MAX;
		fixture->simulation.plan.ebd.method = (EbdMethod) (run % 3);
		for (int window = 0; window < 2; window++)
		{
			RoundTotals totals = round_totals(run_window(fixture, window, WATCHES));

			check_within_bounds(fixture);
			CHECK(totals.shed == 0 && totals.lost == 0, "nothing is shed or lost");
		}
	}
}

static void
readings_go_where_they_should(void)
{
	Fixture	   *fixture = create_fixture(50000, 700, 5);
	Round	   *round = run_window(fixture, 0, WATCHES);
	const City *city = round->city;
	int64_t		received[16] = {0};
	int64_t		in_cells[64] = {0};
	int			split = 0;

	for (const Report *report = fixture->reports; report < fixture->reports + 50000; report++)
	{
		int nearest = 0;

		for (int i = 1; i < 16; i++)
			if (hypot(city->stations[i].x - report->x, city->stations[i].y - report->y) <
				hypot(city->stations[nearest].x - report->x, city->stations[nearest].y - report->y))
				nearest = i;
		received[nearest]++;
		in_cells[(int) (report->x / 700) * 8 + (int) (report->y / 700)]++;
	}
	for (int i = 0; i < 16; i++)
		CHECK(round->work[i].received == received[i], "station %d", i);
	for (int cell = 0; cell < 64; cell++)
	{
		const Piece *piece = &round->pieces[cell];

		CHECK(piece->arrived == in_cells[cell], "cell %d", cell);
		CHECK(fabs(piece->volume - (double) piece->arrived) <=
				  5 * sqrt((double) piece->arrived) + 5,
			  "the forecast of cell %d", cell);
		for (const Share *share = piece->shares; share < piece->shares + piece->share_count;
			 share++)
			CHECK(fabs((double) share->arrived - share->fraction * (double) piece->arrived) <= 2,
				  "a share of cell %d", cell);
		split += piece->share_count > 1;
	}
	CHECK(split > 10, "only %d cells are shared", split);
}

static void
whole_borders_are_in_the_error(void)
{
	for (BorderPolicy policy = BORDERS_LEAST_ERROR; policy <= BORDERS_EXCLUDE_ALL; policy++)
	{
		Fixture	  *fixture = create_fixture(20000, 250, 7);
		Round	  *round;
		SketchLoss loss;

		fixture->simulation.plan.borders = policy;
		round = run_window(fixture, 0, WATCHES);
		loss = sketch_loss(fixture->watches[0].answer);
		CHECK(round->piece_count == 400, "only cells are sketched");
		CHECK((loss.extra > 0) == (policy != BORDERS_EXCLUDE_ALL), "extra");
		CHECK((loss.missing > 0) == (policy != BORDERS_INCLUDE_ALL), "missing");
		for (int i = 0; i < WATCHES; i++)
			check_answer(fixture, i);
	}
}

static void
a_failure_costs_one_window(void)
{
	Fixture *fixture = create_fixture(30000, 1000, 3);
	City	*city = fixture->simulation.city;
	Round	*round;

	for (int failed = 0; failed < 15; failed++)
	{
		city->stations[failed].up = false;
		round = run_window(fixture, 2 * failed, WATCHES);
		CHECK(round_totals(round).lost >= round->work[failed].received &&
				  round->work[failed].received > 0,
			  "what it received is lost");
		for (int i = 0; i < WATCHES; i++)
			CHECK(check_answer(fixture, i) == sketch_count(fixture->watches[i].answer) +
												  sketch_loss(fixture->watches[i].answer).missing,
				  "watch %d accounts for every reading", i);

		round = run_window(fixture, 2 * failed + 1, WATCHES);
		CHECK(round_totals(round).lost == 0 && round->work[failed].received == 0, "routed around");
		if (failed < 4)
			check_within_bounds(fixture);
	}

	city->stations[15].up = false;
	for (int window = 30; window < 32; window++)
		CHECK(round_totals(run_window(fixture, window, WATCHES)).lost == 30000, "all is lost");
	CHECK(fixture->watches[0].merged_by == -1, "nobody merges");
	city->stations[0].up = true;
	CHECK(round_totals(run_window(fixture, 32, WATCHES)).lost == 0, "one station is enough");
}

static void
shedding_follows_the_deadline(void)
{
	static const double max_drops[] = {0, 0.2, 0.5, 0.7, 0.99};

	for (int i = 0; i < 5; i++)
	{
		Fixture *fixture = create_fixture(60000, 1000, 11);
		double	 shed;

		fixture->simulation.max_drop = max_drops[i];
		fixture->simulation.deadline = 100;
		CHECK(round_totals(run_window(fixture, 0, WATCHES)).shed == 0, "there is time");

		fixture->simulation.deadline = 1e-6;
		shed = (double) round_totals(run_window(fixture, 1, WATCHES)).shed / 60000;
		CHECK(shed <= max_drops[i] && shed >= max_drops[i] - 0.01, "%g is shed", shed);
		CHECK((sketch_loss(fixture->watches[0].answer).variance > 0) == (i > 0), "variance");
		for (int watch = 0; watch < WATCHES; watch++)
			CHECK(check_answer(fixture, watch) == sketch_count(fixture->watches[watch].answer),
				  "the weights add up");
	}
}

/* Rising values are the worst order for a sample that is taken as they come. */
static void
a_share_samples_without_bias(void)
{
	Random random = random_from_seed(1);
	double values[37];
	double total = 0;

	for (int i = 0; i < 37; i++)
		values[i] = i;
	for (int trial = 0; trial < 4000; trial++)
	{
		Share share = {.error = 0.001};

		share_take(&share, values, 37, 0.23, &random);
		share_finish(&share);
		CHECK(sketch_count(share.sketch) == 37 && share.kept == 9, "kept %d", (int) share.kept);
		CHECK(sketch_loss(share.sketch).variance == 2 * 5 * 5 + 6 * 4 * 4 + 3 * 3, "variance");
		total += sketch_mean(share.sketch);
	}
	CHECK(fabs(total / 4000 - 18) < 0.03, "the mean is %g", total / 4000);
}

/* The worst case for one of each group: half of every group lies on either side of a value. */
static void
a_share_keeps_its_confidence(void)
{
	Random random = random_from_seed(2);
	double values[200];

	for (int i = 0; i < 200; i++)
		values[i] = i % 2;
	for (int group = 2; group <= 8; group *= 2)
	{
		int misses = 0;

		for (int trial = 0; trial < 1000; trial++)
		{
			Share  share = {.error = 0.001};
			Bounds rank;

			for (int batch = 0; batch < 5; batch++)
				share_take(&share, values, 200, 1.0 / group, &random);
			share_finish(&share);
			rank = sketch_rank_bounds(share.sketch, 0, 0.9);
			misses += rank.low > 0.5 || rank.high < 0.5;
			sketch_free(share.sketch);
		}

		/* Hoeffding allows 100, and the binomial expects about 14. */
		CHECK(misses > 0 && misses < 40, "%d misses with groups of %d", misses, group);
	}
}

static void
a_straggler_is_left_out_only_if_affordable(void)
{
	for (int loose = 0; loose < 2; loose++)
	{
		Fixture *fixture = create_fixture(30000, 1000, 3);
		Round	*round;
		int		 busiest = 0;
		int64_t	 arrived;

		fixture->watches[0] = (Watch){.bound = loose ? 0.6 : 0.01};
		round = run_window(fixture, 0, 1);
		for (int i = 0; i < 16; i++)
			busiest = round->work[i].arrived > round->work[busiest].arrived ? i : busiest;

		round->city->stations[busiest].lag = 1000;
		round = run_window(fixture, 1, 1);
		arrived = round->work[busiest].arrived;
		CHECK(round->work[busiest].left_out == loose, "left out");
		CHECK(round_totals(round).lost == (loose ? arrived : 0), "lost");
		CHECK(sketch_loss(fixture->watches[0].answer).missing == (loose ? arrived : 0), "missing");
		CHECK(sketch_worst_error(fixture->watches[0].answer, 0.99) <= fixture->watches[0].bound,
			  "the bound holds");
		CHECK(fixture->watches[0].merged_by != busiest, "it is too busy to merge");

		round = run_window(fixture, 2, 1);
		CHECK(!loose || round->work[busiest].arrived < arrived / 2, "the next plan spares it");
	}
}

static void
memory_does_not_follow_the_readings(void)
{
	size_t used[2];

	for (int i = 0; i < 2; i++)
	{
		Fixture *fixture = create_fixture(i == 0 ? 300000 : 1200000, 2500, 1);
		size_t	 before = bytes_allocated();

		simulation_run_window(&fixture->simulation, 0, fixture->watches, 1, NULL);
		used[i] = bytes_allocated() - before;
	}
	CHECK(used[1] < used[0] * 3 / 2, "%zu bytes, then %zu", used[0], used[1]);
}

int
main(void)
{
	RUN(readings_follow_only_the_seed);
	RUN(an_accurate_station_reaches_every_cell);
	RUN(monitors_keep_their_bounds);
	RUN(readings_go_where_they_should);
	RUN(whole_borders_are_in_the_error);
	RUN(a_failure_costs_one_window);
	RUN(shedding_follows_the_deadline);
	RUN(a_share_samples_without_bias);
	RUN(a_share_keeps_its_confidence);
	RUN(a_straggler_is_left_out_only_if_affordable);
	RUN(memory_does_not_follow_the_readings);
	return 0;
}
