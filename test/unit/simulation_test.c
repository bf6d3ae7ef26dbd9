/* The simulated city, against the readings that went into it. */
#include <stdlib.h>

#include "core/edge/simulation/devices.h"
#include "core/edge/simulation/overlay.h"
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
run_watches(Fixture *fixture, int window, Watch *watches, int count)
{
	ReportSource *source = fixture->simulation.source;
	Round		 *round = simulation_run_window(&fixture->simulation, window, watches, count, NULL);

	source->read(source, 0, fixture->readings, fixture->reports);
	return round;
}

static Round *
run_window(Fixture *fixture, int window, int watches)
{
	return run_watches(fixture, window, fixture->watches, watches);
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
	const City *city = fixture->simulation.city;
	Round	   *round;
	int64_t		received[16] = {0};
	int64_t		in_cells[64] = {0};
	int			split = 0;

	/* With whole cells each is one piece, and EBD splits many. */
	fixture->simulation.plan.borders = BORDERS_INCLUDE_ALL;
	round = run_window(fixture, 0, WATCHES);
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

static CellRelation
box_relate(void *region, CellId cell)
{
	const Disc *disc = region;
	double		east = fabs((cell_column(cell) + 0.5) * disc->cell_size - disc->x);
	double		north = fabs((cell_row(cell) + 0.5) * disc->cell_size - disc->y);

	if (fmax(east, north) + disc->cell_size / 2 < disc->radius)
		return CELL_COVERED;
	return fmax(east, north) - disc->cell_size / 2 > disc->radius ? CELL_OUTSIDE : CELL_BORDER;
}

/* Discs and, for each odd number, the square around one. */
static Watch *
draw_watches(int count, double cell_size, uint64_t seed)
{
	Random	  random = random_from_seed(seed);
	Disc	 *discs = HOST_ARRAY(Disc, count);
	CityArea *areas = HOST_ARRAY(CityArea, count);
	Watch	 *watches = HOST_ARRAY(Watch, count);

	for (int i = 0; i < count; i++)
	{
		double x = 10 * (double) random_below(&random, 500);
		double y = 10 * (double) random_below(&random, 500);
		double radius = 10 * (double) random_below(&random, 300);

		discs[i] = (Disc){x, y, radius, cell_size};
		areas[i] = (CityArea){{x - radius, y - radius, x + radius, y + radius},
							  &discs[i],
							  i % 2 ? box_relate : disc_relate,
							  i % 2 ? NULL : disc_contains};
		watches[i] = (Watch){.area = &areas[i], .bound = random_between(&random, 0.01, 0.05)};
	}
	return watches;
}

/* Positions are multiples of 10 m, as the edges are, and half of them one step of rounding off. */
static void
zones_agree_with_each_area(void)
{
	static const int counts[] = {0, 1, 7, 300, OVERLAY_MAX_READINGS};
	Overlay			*overlay = HOST_ARRAY(Overlay, 1);
	Position		*positions = HOST_ARRAY(Position, OVERLAY_MAX_READINGS);
	Random			 random = random_from_seed(1);

	for (int run = 0; run < 20; run++)
	{
		const Watch *watches = draw_watches(FEED_MAX_AREAS, 1000, (uint64_t) run);
		Feed		*feed = feed_add_area(NULL, 0, NULL);
		int			 count = counts[run % 5];

		for (int i = 1; i < FEED_MAX_AREAS; i++)
			feed = feed_add_area(feed, i, watches[i].area);
		for (int i = 0; i < count; i++)
		{
			double x = 2000 + 10 * (double) random_below(&random, 101);
			double y = 1000 + 10 * (double) random_below(&random, 101);

			positions[i] =
				(Position){i % 2 ? x : nextafter(x, 2500), i % 4 < 2 ? y : nextafter(y, 1500)};
		}
		overlay_find_zones(overlay, feed, (Box){2000, 1000, 3000, 2000}, positions, count);
		for (int i = 0; i < count; i++)
		{
			Zone	 *zone = &overlay->zones[overlay->zone_of[i]];
			OutletSet holding = 1;

			for (int area = 1; area < FEED_MAX_AREAS; area++)
				holding |=
					(OutletSet) area_contains(watches[area].area, positions[i].x, positions[i].y)
					<< area;
			CHECK(zone->outlets == holding, "reading %d of run %d", i, run);
			zone->count--;
		}
		for (int i = 0; i < overlay->zone_count; i++)
			CHECK(overlay->zones[i].count == 0, "the count of zone %d", i);
	}
}

/* The count and the sum tell that each answer is of just the readings in its area. */
static int64_t
check_shared_answers(const Fixture *fixture, const Watch *watches, int count, bool within_bounds)
{
	int64_t memberships = 0;

	for (const Watch *watch = watches; watch < watches + count; watch++)
	{
		Sketch *answer = watch->answer;
		int64_t inside = 0;
		double	sum = 0;

		for (const Report *r = fixture->reports; r < fixture->reports + fixture->readings; r++)
			if (watch->area == NULL || area_contains(watch->area, r->x, r->y))
			{
				inside++;
				sum += r->value;
			}
		memberships += inside;
		CHECK(sketch_count(answer) + sketch_loss(answer).missing == inside, "the count of watch %d",
			  (int) (watch - watches));
		if (!within_bounds || inside == 0)
			continue;
		CHECK(fabs(sketch_mean(answer) * (double) inside / sum - 1) < 1e-9, "the sum");
		CHECK(sketch_worst_error(answer, 0.99) <= watch->bound, "the bound");
	}
	return memberships;
}

static void
check_cell_sketches(const Fixture *fixture, const Round *round, const Watch *watches)
{
	for (int cell = 0; cell < round->city->cell_count; cell++)
	{
		Sketch *sketch = sketch_create(0.01);
		Box		box = city_cell_box(round->city, cell);
		int64_t inside = 0;
		bool	covered = false;

		for (const Report *r = fixture->reports; r < fixture->reports + fixture->readings; r++)
			inside += bounds_contain(&box, r->x, r->y);
		for (int i = 0; i < round->piece_count; i++)
			if (round->pieces[i].cell == cell && round->pieces[i].in_cell_sketch)
				round_merge_piece(round, i, USE_COVERED, sketch);
		for (const Watch *watch = watches; watch < watches + round->watch_count; watch++)
			covered |= watch->area->relate(watch->area->region, city_cell_id(round->city, cell)) ==
					   CELL_COVERED;
		CHECK(sketch_count(sketch) == inside, "the count of cell %d", cell);
		CHECK(covered || sketch_worst_error(sketch, 0.99) <= 0.01, "the error of cell %d", cell);
	}
}

/* With 45 watches a cell has two feeds. The sample misses some zones, whose readings must count
 * too. */
static void
borders_share_their_readings(void)
{
	for (int run = 0; run < 3; run++)
	{
		int		 count = run == 0 ? 45 : 14;
		Fixture *fixture = create_fixture(200000, 2500, (uint64_t) run);
		Watch	*watches = draw_watches(count, 2500, (uint64_t) run);
		int64_t	 sketched = 0;
		int64_t	 memberships;
		Round	*round;

		fixture->simulation.plan.ebd.objective = run == 1 ? EBD_MIN_AVG : EBD_MIN_MAX;
		round = run_watches(fixture, 0, watches, count);
		memberships = check_shared_answers(fixture, watches, count, true);
		check_cell_sketches(fixture, round, watches);
		for (int i = 0; i < 16; i++)
			sketched += round->work[i].kept;
		CHECK(sketched < 0.75 * (double) (memberships + 200000), "%d readings are sketched, for %d",
			  (int) sketched, (int) memberships + 200000);
		if (run < 2)
			continue;

		round->city->stations[5].up = false;
		fixture->simulation.deadline = 1e-6;
		fixture->simulation.max_drop = 0.5;
		round = run_watches(fixture, 1, watches, count);
		check_shared_answers(fixture, watches, count, false);
		CHECK(round_totals(round).lost > 0 && round_totals(round).lost < 100000, "lost once");
		CHECK(round_totals(round).shed > 0.45 * (double) (200000 - round_totals(round).lost) &&
				  round_totals(round).shed <= (200000 - round_totals(round).lost) / 2,
			  "shed once");
	}
}

/* The longest that a watch's sketches are planned to take: at most, or on average over watches. */
static double
planned_latency(const Round *round, EbdObjective objective)
{
	double result = 0;

	for (const Watch *watch = round->watches; watch < round->watches + round->watch_count; watch++)
	{
		double latency = 0;

		for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
		{
			const Piece *piece = &round->pieces[need->piece];

			for (const Share *s = piece->shares; s < piece->shares + piece->share_count; s++)
				latency = fmax(latency, piece->volume * s->fraction *
											round->city->stations[s->station].unit_latency);
		}
		result = objective == EBD_MIN_MAX ? fmax(result, latency)
										  : result + latency / round->watch_count;
	}
	return result;
}

/* Watches of whole cells have the same pieces under every policy, and only exact ones balance. */
static void
balancing_saves_memory_at_no_latency(void)
{
	for (EbdObjective objective = EBD_MIN_MAX; objective <= EBD_MIN_AVG; objective++)
	{
		double	latencies[2];
		int64_t memory[2];

		for (int exact = 0; exact < 2; exact++)
		{
			Fixture *fixture = create_fixture(200000, 1000, 1);
			Disc	 west = {1000, 2500, 1001, 1000};
			CityArea area = {{0, 2000, 1999, 2999}, &west, box_relate, NULL};
			Watch	 watches[] = {{.bound = 0.02}, {.area = &area, .bound = 0.01}};
			Round	*round;

			fixture->simulation.plan.ebd.objective = objective;
			fixture->simulation.plan.borders = exact ? BORDERS_EXACT : BORDERS_INCLUDE_ALL;
			round = run_watches(fixture, 0, watches, 2);
			CHECK(round->piece_count == 25, "there are borders");
			latencies[exact] = planned_latency(round, objective);
			memory[exact] = round_totals(round).memory;
			for (int i = 0; i < 2; i++)
				CHECK(sketch_worst_error(watches[i].answer, 0.99) <= watches[i].bound, "the bound");
		}
		CHECK(latencies[1] <= latencies[0] * (1 + 1e-9), "%g s, not %g", latencies[1],
			  latencies[0]);
		CHECK(memory[1] < memory[0], "%d bytes, not below %d", (int) memory[1], (int) memory[0]);
	}
}

/* The optimal Min-Avg plan would fail, for too many pairs and then for too many watches. */
static void
min_avg_goes_on_past_its_limits(void)
{
	for (int by_pairs = 0; by_pairs < 2; by_pairs++)
	{
		int		 count = by_pairs ? 201 : EBD_MAX_MIN_AVG_QUERIES + 1;
		Fixture *fixture = create_fixture(300, by_pairs ? 50 : 2500, 1);
		Watch	*watches = HOST_ARRAY(Watch, count);
		int64_t	 pairs = 0;

		for (int i = 0; i < count; i++)
			watches[i] = (Watch){.bound = 0.01 + 0.04 * i / count};
		fixture->simulation.plan.ebd.objective = EBD_MIN_AVG;
		run_watches(fixture, 0, watches, count);
		for (int i = 0; i < count; i++)
		{
			pairs += watches[i].need_count;
			CHECK(sketch_mean_epsilon(watches[i].answer) <= watches[i].bound * 1.001, "watch %d",
				  i);
		}
		CHECK((pairs > EBD_MAX_MIN_AVG_PAIRS) == by_pairs, "%d pairs", (int) pairs);
		check_shared_answers(fixture, watches, count, true);
	}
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
	RUN(zones_agree_with_each_area);
	RUN(borders_share_their_readings);
	RUN(balancing_saves_memory_at_no_latency);
	RUN(min_avg_goes_on_past_its_limits);
	return 0;
}
