/* Checking the arguments and options of sqm_sim_start. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/options.h"
#include "edge/simulator/settings.h"

#define MAX_READINGS_PER_WINDOW 1e10
#define MAX_EXTENT 1e7

void
check_in_range(const char *name, double value, double least, double most)
{
	if (!(value >= least && value <= most))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be between %.15g and %.15g, not %.15g", name, least, most, value));
}

static double
number_in_range(const char *name, JsonbValue *value, double least, double most)
{
	double number = number_option(name, value);

	check_in_range(name, number, least, most);
	return number;
}

static int
count_in_range(const char *name, JsonbValue *value, int least, int most)
{
	int64 count = integer_option(name, value);

	check_in_range(name, (double) count, least, most);
	return (int) count;
}

static void
set_option(void *context, const char *name, JsonbValue *value)
{
	enum
	{
		FLAT_OUT,
		BORDERS,
		METHOD,
		LAMBDA,
		MIN_ERROR,
		MAX_ERROR,
		DEVICES,
		HOT_SPOTS
	};
	static const char *const names[] = {"flat_out",	 "borders", "method",	 "lambda", "min_error",
										"max_error", "devices", "hot_spots", NULL};
	SimulationSettings		*settings = context;

	switch (choose_option(name, "a key of options", names))
	{
		case FLAT_OUT:
			settings->flat_out = boolean_option(name, value);
			break;
		case BORDERS:
			settings->plan.borders = choice_option(name, value, border_policy_names);
			break;
		case METHOD:
			settings->plan.ebd.method = choice_option(name, value, ebd_method_names);
			break;
		case LAMBDA:
			settings->plan.ebd.lambda = number_in_range(name, value, 1.001, 100);
			break;
		case MIN_ERROR:
			settings->city.min_error = number_in_range(name, value, 0.0001, SKETCH_MAX_EPSILON);
			break;
		case MAX_ERROR:
			settings->city.max_error = number_in_range(name, value, 0.0001, SKETCH_MAX_EPSILON);
			break;
		case DEVICES:
			settings->devices.device_count = count_in_range(name, value, 1, MAX_DEVICES);
			break;
		default:
			settings->devices.hot_spot_count = count_in_range(name, value, 0, MAX_HOT_SPOTS);
	}
}

static void
check_nulls(const SqlRow *row)
{
	static const char *const required[START_ARGUMENTS] = {
		[START_NAME] = "name",
		[START_STATIONS] = "stations",
		[START_READINGS_PER_WINDOW] = "readings_per_window",
		[START_UNIT_WINDOW] = "unit_window",
		[START_CELL_SIZE] = "cell_size",
		[START_EXTENT] = "extent",
		[START_SEED] = "seed",
		[START_MAX_DROP] = "max_drop",
		[START_OBJECTIVE] = "objective",
		[START_PAUSED] = "paused",
		[START_OPTIONS] = "options",
	};

	for (int i = 0; i < START_ARGUMENTS; i++)
		if (required[i] != NULL && row->nulls[i])
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s must not be NULL", required[i]));
}

static double
positive_seconds(Datum interval, const char *name)
{
	return (double) positive_interval_microseconds(DatumGetIntervalP(interval), name) /
		   USECS_PER_SEC;
}

static void
check_ranges(const SimulationSettings *settings, bool has_end)
{
	const CitySettings *city = &settings->city;

	check_in_range("stations", city->station_count, 1, CITY_MAX_STATIONS);
	check_in_range("readings_per_window", (double) settings->devices.readings_per_window, 1,
				   MAX_READINGS_PER_WINDOW);
	check_in_range("unit_window, in seconds,", settings->devices.window_seconds, 0.001,
				   SECS_PER_DAY);
	check_in_range("extent", city->extent, 1, MAX_EXTENT);
	if (!(city->cell_size >= city->extent / CITY_MAX_SIDE && city->cell_size <= MAX_EXTENT))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cell_size must be between %.15g and %.15g, not %.15g",
					   city->extent / CITY_MAX_SIDE, MAX_EXTENT, city->cell_size),
				errdetail("The extent may be at most %d cells wide.", CITY_MAX_SIDE));
	if (has_end)
		check_in_range("windows", settings->windows, 1, PG_INT32_MAX);
	sampling_check_max_drop(settings->max_drop);
	if (city->min_error > city->max_error)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("min_error must be at most max_error, %.15g, not %.15g", city->max_error,
					   city->min_error));
}

SimulationSettings
settings_from_row(const SqlRow *row)
{
	const Datum		  *values = row->values;
	SimulationSettings settings;

	check_nulls(row);
	settings = (SimulationSettings){
		.city = {.station_count = DatumGetInt32(values[START_STATIONS]),
				 .extent = DatumGetFloat8(values[START_EXTENT]),
				 .cell_size = DatumGetFloat8(values[START_CELL_SIZE]),
				 .min_error = CITY_DEFAULT_MIN_ERROR,
				 .max_error = CITY_DEFAULT_MAX_ERROR,
				 .seed = (uint64) DatumGetInt64(values[START_SEED])},
		.devices = {.device_count = DEFAULT_DEVICES,
					.hot_spot_count = DEFAULT_HOT_SPOTS,
					.readings_per_window = DatumGetInt64(values[START_READINGS_PER_WINDOW]),
					.window_seconds = positive_seconds(values[START_UNIT_WINDOW], "unit_window"),
					.extent = DatumGetFloat8(values[START_EXTENT]),
					.seed = (uint64) DatumGetInt64(values[START_SEED])},
		.plan = {.ebd = {.lambda = EBD_DEFAULT_LAMBDA, .max_iterations = EBD_UNCAPPED},
				 .epsilon = SKETCH_DEFAULT_EPSILON},
		.max_drop = DatumGetFloat8(values[START_MAX_DROP]),
		.records = !row->nulls[START_RECORD_TO],
	};
	settings.plan.ebd.objective = choose_option(TextDatumGetCString(values[START_OBJECTIVE]),
												"objective", ebd_objective_names);
	if (!row->nulls[START_WINDOWS])
		settings.windows = DatumGetInt32(values[START_WINDOWS]);
	if (!row->nulls[START_DEADLINE])
		settings.deadline = positive_seconds(values[START_DEADLINE], "deadline");
	if (!row->nulls[START_REPLAY])
		settings.replay = TextDatumGetCString(values[START_REPLAY]);
	if (settings.records)
		settings.record_to = DatumGetObjectId(values[START_RECORD_TO]);
	visit_options(DatumGetJsonbP(values[START_OPTIONS]), set_option, &settings);
	check_ranges(&settings, !row->nulls[START_WINDOWS]);
	return settings;
}
