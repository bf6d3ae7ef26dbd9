/* sqm_suggest_stream. All rests on quantiles, so that stray times and positions change nothing. */
#include "postgres.h"

#include <math.h>

#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "api/geometry/postgis.h"
#include "stream/commands/commands.h"
#include "stream/source/projector.h"
#include "stream/source/sample.h"
#include "stream/store/estimate.h"

enum
{
	ARG_SOURCE,
	ARG_MEASURES,
	ARG_DIMENSIONS,
	ARG_GEOM_COLUMN,
	ARG_TIME_COLUMN,
	ARG_X_COLUMN,
	ARG_Y_COLUMN,
	ARG_TIMEZONE,
	ARG_CELL_SIZE,
	ARG_UNIT_WINDOW,
	ARG_SRID,
};

/* The extent leaves out this share of the readings on each side. */
#define STRAY_SHARE 0.05

/* More cells make borders thinner, and sketches emptier. */
#define READINGS_PER_CELL 1000
#define LEAST_CELLS_ACROSS 16
#define MOST_CELLS_ACROSS 64
#define MOST_CELL_DEGREES 10

/* In the cell and window of the median reading. But a table should span several windows. */
#define READINGS_PER_KEY 100
#define LEAST_WINDOWS 8

#define DURATION_PARTS 50

#define UTM_ZONE_DEGREES 6
#define UTM_MOST_LATITUDE 80
#define UTM_NORTH_SRIDS 32600
#define UTM_SOUTH_SRIDS 32700

static int
compare_doubles(const void *a, const void *b)
{
	return float8_cmp_internal(*(const double *) a, *(const double *) b);
}

static double *
sorted_copy(const double *values, size_t count)
{
	double *sorted = memcpy(HOST_ARRAY(double, count), values, sizeof(double) * count);

	qsort(sorted, count, sizeof(double), compare_doubles);
	return sorted;
}

typedef struct Spread
{
	double median;
	double width;
} Spread;

static Spread
spread_of(const double *values, size_t count)
{
	double *sorted = sorted_copy(values, count);
	size_t	strays = (size_t) (STRAY_SHARE * (double) count);

	return (Spread){sorted[count / 2], sorted[count - 1 - strays] - sorted[strays]};
}

/* The median time between quantiles leaves out nights, and months between campaigns. */
static double
active_duration(const Readings *readings)
{
	double gaps[DURATION_PARTS];

	for (size_t part = 0, first = 0; part < DURATION_PARTS; part++)
	{
		size_t last = (part + 1) * (readings->count - 1) / DURATION_PARTS;

		gaps[part] = (double) readings->times[last] - (double) readings->times[first];
		first = last;
	}
	return spread_of(gaps, DURATION_PARTS).median * DURATION_PARTS;
}

/* Degrees that fit one zone of UTM get that, for cells in metres. */
static int32
choose_srid(const Readings *readings, int32 source_srid)
{
	Spread across = spread_of(readings->xs, readings->count);
	Spread up = spread_of(readings->ys, readings->count);

	if (source_srid == 0 || !srid_is_in_degrees(source_srid))
		return source_srid;

	/* Plain columns are taken for degrees, but these cannot be. */
	if (fabs(up.median) > FULL_CIRCLE / 4.0 || fabs(across.median) > FULL_CIRCLE)
		return 0;
	if (across.width > UTM_ZONE_DEGREES || up.width > UTM_ZONE_DEGREES ||
		fabs(up.median) > UTM_MOST_LATITUDE ||
		!(across.median >= -FULL_CIRCLE / 2.0 && across.median < FULL_CIRCLE / 2.0))
		return source_srid;
	return (up.median < 0 ? UTM_SOUTH_SRIDS : UTM_NORTH_SRIDS) + 1 +
		   (int32) ((across.median + FULL_CIRCLE / 2.0) / UTM_ZONE_DEGREES);
}

static void
require_readings(const Readings *readings, Oid source)
{
	if (readings->count == 0)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("a sample of \"%s\" has no rows with a time and a position on the grid",
					   get_rel_name(source)),
				errhint("Load some rows first."));
}

/* Drops the readings that cannot be moved, and gives the others' positions in the grid. */
static void
move_to_grid(Readings *readings, int32 source_srid, int32 grid_srid, double *xs, double *ys)
{
	Projector *projector = projector_create(GetUserId());
	bool	  *keep = HOST_ARRAY(bool, readings->count);
	size_t	   kept = 0;

	readings->srid = source_srid != grid_srid && grid_srid != 0 ? source_srid : 0;
	for (size_t i = 0; i < readings->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		xs[kept] = readings->xs[i];
		ys[kept] = readings->ys[i];
		keep[i] = readings->srid == 0 ||
				  projector_transform(projector, source_srid, grid_srid, &xs[kept], &ys[kept]);
		kept += keep[i];
	}
	readings_filter(readings, keep);
}

/* The nearest of 1, 2, 2.5 and 5 times a power of ten. */
static double
round_size(double size)
{
	double power = floor(log10(size));
	double digits = size / pow(10, power);
	double round = digits < 1.41   ? 1
				   : digits < 2.24 ? 2
				   : digits < 3.54 ? 2.5
				   : digits < 7.07 ? 5
								   : 10;

	return strtod(psprintf("%ge%d", round, (int) power), NULL);
}

static double
choose_cell_size(const ReadingSample *sample, const double *xs, const double *ys, int32 srid)
{
	Spread across = spread_of(xs, sample->readings->count);
	Spread up = spread_of(ys, sample->readings->count);
	double cells =
		Min(MOST_CELLS_ACROSS, Max(LEAST_CELLS_ACROSS, sqrt(sample->total / READINGS_PER_CELL)));
	double size = Max(across.width, up.width) / cells;
	bool   is_in_degrees = srid != 0 && srid_is_in_degrees(srid);

	/* One station says nothing of where others will be: take about a kilometre. */
	if (!isnormal(size))
		size = is_in_degrees ? 0.01 : 1000;

	/* The grid must reach the readings, however far from its origin they are. */
	size = Max(size, 1e-6 * Max(fabs(across.median), fabs(up.median)));
	return round_size(is_in_degrees ? Min(size, MOST_CELL_DEGREES) : size);
}

static double
share_of_median_cell(const Readings *readings)
{
	SketchMap *cells = map_create(SKETCH_DEFAULT_EPSILON);
	double	  *counts = HOST_ARRAY(double, readings->count);

	for (size_t i = 0; i < readings->count; i++)
		map_entry(cells, &(MapKey){.cell = readings->cells[i]})->count++;
	for (size_t i = 0; i < readings->count; i++)
		counts[i] = (double) map_find(cells, &(MapKey){.cell = readings->cells[i]})->count;
	return spread_of(counts, readings->count).median / (double) readings->count;
}

static Interval *
choose_window(const ReadingSample *sample)
{
	static const Interval widths[] = {{.time = USECS_PER_SEC},
									  {.time = 5 * USECS_PER_SEC},
									  {.time = 15 * USECS_PER_SEC},
									  {.time = USECS_PER_MINUTE},
									  {.time = 5 * USECS_PER_MINUTE},
									  {.time = 15 * USECS_PER_MINUTE},
									  {.time = USECS_PER_HOUR},
									  {.time = 3 * USECS_PER_HOUR},
									  {.time = 6 * USECS_PER_HOUR},
									  {.day = 1},
									  {.day = 7},
									  {.day = 28}};
	double				  in_cell = sample->total * share_of_median_cell(sample->readings);
	size_t				  choice = 0;

	while (choice + 1 < lengthof(widths) &&
		   in_cell / sample_windows(sample, interval_microseconds(&widths[choice], "")) <
			   READINGS_PER_KEY &&
		   sample_windows(sample, interval_microseconds(&widths[choice + 1], "")) >= LEAST_WINDOWS)
		choice++;
	return memcpy(palloc(sizeof(Interval)), &widths[choice], sizeof(Interval));
}

static char *
array_literal(Datum names)
{
	return quote_literal_cstr(OidOutputFunctionCall(F_ARRAY_OUT, names));
}

static char *
creating_statement(FunctionCallInfo fcinfo, const Stream *stream,
				   char *const columns[SOURCE_COLUMNS], const Interval *unit_window)
{
	static const char *const arguments[] = {[COLUMN_TIME] = "time_column",
											[COLUMN_GEOM] = "geom_column",
											[COLUMN_X] = "x_column",
											[COLUMN_Y] = "y_column"};
	StringInfo				 sql = makeStringInfo();

	appendStringInfo(sql,
					 "SELECT sqm_create_stream(%s, cell_size => %s, unit_window => %s, srid => %d, "
					 "source => %s, measures => %s",
					 quote_literal_cstr(get_rel_name(stream->source)),
					 float8out_internal(stream->cell_size),
					 quote_literal_cstr(interval_text(unit_window)), stream->srid,
					 quote_literal_cstr(qualified_relation_name(stream->source)),
					 array_literal(PG_GETARG_DATUM(ARG_MEASURES)));
	if (stream->arity.dimensions > 0)
		appendStringInfo(sql, ", dimensions => %s", array_literal(PG_GETARG_DATUM(ARG_DIMENSIONS)));
	for (SourceColumn role = COLUMN_TIME; role <= COLUMN_Y; role++)
		if (columns[role] != NULL)
			appendStringInfo(sql, ", %s => %s", arguments[role], quote_literal_cstr(columns[role]));
	if (stream->timezone != NULL)
		appendStringInfo(sql, ", timezone => %s",
						 quote_literal_cstr(TextDatumGetCString(PG_GETARG_DATUM(ARG_TIMEZONE))));
	appendStringInfoChar(sql, ')');
	return sql->data;
}

static Stream
take_arguments(FunctionCallInfo fcinfo, char *columns[SOURCE_COLUMNS])
{
	Stream stream = {.source = DatumGetObjectId(required_argument(fcinfo, ARG_SOURCE, "source")),
					 .epsilon = SKETCH_DEFAULT_EPSILON};
	char  *zone =
		 PG_ARGISNULL(ARG_TIMEZONE) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(ARG_TIMEZONE));

	stream.arity.measures = take_field_names(
		DatumGetArrayTypeP(required_argument(fcinfo, ARG_MEASURES, "measures")), true, columns);
	stream.arity.dimensions = take_field_names(
		DatumGetArrayTypeP(required_argument(fcinfo, ARG_DIMENSIONS, "dimensions")), false,
		columns);
	take_place_and_time(fcinfo, ARG_GEOM_COLUMN, ARG_X_COLUMN, columns);
	LockRelationOid(stream.source, AccessShareLock);
	check_relation_exists(stream.source);
	stream.srid = check_source_columns(stream.source, columns, zone);
	stream.timezone = zone != NULL ? pstrdup(zone_pin(zone)) : NULL;
	if (!PG_ARGISNULL(ARG_UNIT_WINDOW))
		check_unit_window(PG_GETARG_INTERVAL_P(ARG_UNIT_WINDOW));
	return stream;
}

/* The stream comes with the source's SRID, and leaves with its grid. The sample is then located. */
static void
choose_grid(FunctionCallInfo fcinfo, Stream *stream, ReadingSample *sample)
{
	Readings *readings = sample->readings;
	int32	  source_srid = stream->srid;
	double	 *xs = HOST_ARRAY(double, readings->count);
	double	 *ys = HOST_ARRAY(double, readings->count);
	bool	 *has_cell = HOST_ARRAY(bool, readings->count);

	stream->srid =
		PG_ARGISNULL(ARG_SRID) ? choose_srid(readings, source_srid) : PG_GETARG_INT32(ARG_SRID);
	check_grid(PG_ARGISNULL(ARG_CELL_SIZE) ? 1 : PG_GETARG_FLOAT8(ARG_CELL_SIZE), stream->srid);
	move_to_grid(readings, source_srid, stream->srid, xs, ys);
	require_readings(readings, stream->source);
	stream->cell_size = PG_ARGISNULL(ARG_CELL_SIZE) ? choose_cell_size(sample, xs, ys, stream->srid)
													: PG_GETARG_FLOAT8(ARG_CELL_SIZE);
	readings_locate(readings, xs, ys, stream->cell_size, has_cell);
	readings_filter(readings, has_cell);
	require_readings(readings, stream->source);
}

PG_FUNCTION_INFO_V1(sqm_suggest_stream);

Datum
sqm_suggest_stream(PG_FUNCTION_ARGS)
{
	char		 *columns[SOURCE_COLUMNS] = {NULL};
	Stream		  stream = take_arguments(fcinfo, columns);
	double		  share;
	ReadingSample sample = {.readings = source_sample(&stream, columns, &share)};
	Interval	 *unit_window;
	Interval	  default_coarsening = {.time = USECS_PER_HOUR};

	require_readings(sample.readings, stream.source);
	sample.total = (double) sample.readings->count / share;
	choose_grid(fcinfo, &stream, &sample);
	sample.total = (double) sample.readings->count / share;
	sample.duration = active_duration(sample.readings);
	unit_window = PG_ARGISNULL(ARG_UNIT_WINDOW) ? choose_window(&sample)
												: PG_GETARG_INTERVAL_P(ARG_UNIT_WINDOW);
	stream_set_windows(&stream, unit_window, &default_coarsening);

	InitMaterializedSRF(fcinfo, 0);
	return_row(
		fcinfo,
		(Datum[]){Float8GetDatum(stream.cell_size), IntervalPGetDatum(unit_window),
				  Int32GetDatum(stream.srid), Int64GetDatum(llrint(sample.total)),
				  Int64GetDatum(llrint(estimate_summary_bytes(&stream, &sample))),
				  Int64GetDatum(llrint(estimate_detail_bytes(&stream, &sample))),
				  CStringGetTextDatum(creating_statement(fcinfo, &stream, columns, unit_window))},
		(bool[7]){false});
	return (Datum) 0;
}
