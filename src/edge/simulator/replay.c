/* Real rows, compressed in time and fitted into the city. */
#include "postgres.h"

#include "executor/tuptable.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "stream/source/source.h"
#include "edge/simulator/replay.h"

/* Positions beyond the middle 90% by more than its width are strays, such as 0/0. */
#define STRAY_QUANTILE 0.05

enum
{
	KEY_TIME,
	KEY_X,
	KEY_Y,
	KEY_VALUE,
	KEYS
};

typedef struct Sorter
{
	Tuplesortstate *sort;
	TupleDesc		columns;
	TupleTableSlot *slot;
	Sketch		   *xs;
	Sketch		   *ys;
} Sorter;

/* Maps one coordinate into the city. */
typedef struct Axis
{
	Bounds plausible;
	Bounds shown;
} Axis;

typedef struct Replay
{
	ReportSource source;
	BufFile		*file; /* of Reports, with the source's coordinates */
	int64		 rows;
	int64		 rows_per_window; /* 0: spread them evenly over the windows */
	int64		 windows;
	int64		 first_row; /* of the open window */
	double		 extent;
	bool		 needs_fitting;
	Axis		 x;
	Axis		 y;
} Replay;

Stream *
replay_stream(const char *name)
{
	Stream *stream = stream_by_name(name);

	stream_check_reader(stream);
	if (!OidIsValid(stream->source))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("replay must name a stream with a source table, not \"%s\"", name),
				errdetail("That stream keeps sketches only."));
	return stream;
}

/* Sorted by every column, so that the order does not depend on the scan's. */
static Sorter
sorter_create(void)
{
	Sorter	   sorter = {.columns = CreateTemplateTupleDesc(KEYS)};
	AttrNumber keys[KEYS];
	Oid		   operators[KEYS];
	Oid		   collations[KEYS] = {0};
	bool	   nulls_first[KEYS] = {0};

	for (int i = 0; i < KEYS; i++)
	{
		Oid type = i == KEY_TIME ? INT8OID : FLOAT8OID;

		keys[i] = (AttrNumber) (i + 1);
		operators[i] = lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;
		TupleDescInitEntry(sorter.columns, keys[i], NULL, type, -1, 0);
	}
	sorter.sort = tuplesort_begin_heap(sorter.columns, KEYS, keys, operators, collations,
									   nulls_first, work_mem, NULL, TUPLESORT_NONE);
	sorter.slot = MakeSingleTupleTableSlot(sorter.columns, &TTSOpsMinimalTuple);
	sorter.xs = sketch_create(SKETCH_DEFAULT_EPSILON);
	sorter.ys = sketch_create(SKETCH_DEFAULT_EPSILON);
	return sorter;
}

static bool
sort_reading(void *context, const Reading *reading)
{
	Sorter		   *sorter = context;
	TupleTableSlot *slot = ExecClearTuple(sorter->slot);

	if (!reading_has(reading, 0))
		return true;
	slot->tts_values[KEY_TIME] = Int64GetDatum(reading->time);
	slot->tts_values[KEY_X] = Float8GetDatum(reading->x);
	slot->tts_values[KEY_Y] = Float8GetDatum(reading->y);
	slot->tts_values[KEY_VALUE] = Float8GetDatum(reading->values[0]);
	memset(slot->tts_isnull, false, KEYS);
	tuplesort_puttupleslot(sorter->sort, ExecStoreVirtualTuple(slot));
	sketch_add(sorter->xs, reading->x);
	sketch_add(sorter->ys, reading->y);
	return true;
}

static Axis
axis_for(Sketch *coordinates)
{
	double low = sketch_quantile(coordinates, STRAY_QUANTILE);
	double high = sketch_quantile(coordinates, 1 - STRAY_QUANTILE);

	return (Axis){{low - (high - low), high + (high - low)}, {low, high}};
}

static void
axis_show(Axis *axis, double coordinate)
{
	if (coordinate >= axis->plausible.low && coordinate <= axis->plausible.high)
		axis->shown =
			(Bounds){fmin(axis->shown.low, coordinate), fmax(axis->shown.high, coordinate)};
}

/* A stray lands on the city's edge. */
static double
axis_fit(const Axis *axis, double coordinate, double extent)
{
	double width = axis->shown.high - axis->shown.low;
	double share = width > 0 ? (coordinate - axis->shown.low) / width : 0.5;

	return fmax(0, fmin(FARTHEST_SHARE, share)) * extent;
}

static bool
lies_in_city(Sketch *coordinates, double extent)
{
	return sketch_min(coordinates) >= 0 && sketch_max(coordinates) <= FARTHEST_SHARE * extent;
}

static void
spool_rows(Replay *replay, const Stream *stream)
{
	Sorter		 sorter = sorter_create();
	const Datum *values = sorter.slot->tts_values;

	source_scan(&(SourceScan){.stream = stream, .visit = sort_reading, .context = &sorter});
	replay->rows = sketch_count(sorter.xs);
	if (replay->rows > 0)
	{
		replay->x = axis_for(sorter.xs);
		replay->y = axis_for(sorter.ys);
		replay->needs_fitting = stream->srid != 0 || !lies_in_city(sorter.xs, replay->extent) ||
								!lies_in_city(sorter.ys, replay->extent);
	}

	tuplesort_performsort(sorter.sort);
	while (tuplesort_gettupleslot(sorter.sort, true, false, sorter.slot, NULL))
	{
		Report report;

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(sorter.slot);
		report = (Report){DatumGetFloat8(values[KEY_X]), DatumGetFloat8(values[KEY_Y]),
						  DatumGetFloat8(values[KEY_VALUE])};
		axis_show(&replay->x, report.x);
		axis_show(&replay->y, report.y);
		BufFileWrite(replay->file, &report, sizeof(report));
	}
	ExecDropSingleTupleTableSlot(sorter.slot);
	tuplesort_end(sorter.sort);
}

static int64
rows_before(const Replay *replay, int64 window)
{
	if (replay->rows_per_window > 0)
		return Min(replay->rows, window * replay->rows_per_window);
	return (int64) ((__int128) replay->rows * window / replay->windows);
}

static int64_t
open_window(ReportSource *source, int64_t window)
{
	Replay *replay = (Replay *) source;

	replay->first_row = rows_before(replay, window);
	return rows_before(replay, window + 1) - replay->first_row;
}

static void
read_reports(ReportSource *source, int64_t first, int count, Report *reports)
{
	const Replay *replay = (const Replay *) source;
	size_t		  length = sizeof(Report) * count;
	off_t		  offset = (off_t) sizeof(Report) * (replay->first_row + first);

	if (BufFileSeek(replay->file, 0, offset, SEEK_SET) != 0 ||
		BufFileRead(replay->file, reports, length) != length)
		ereport(ERROR, errcode(ERRCODE_IO_ERROR),
				errmsg("could not read the rows to replay from their temporary file"));
	for (int i = 0; i < count && replay->needs_fitting; i++)
	{
		reports[i].x = axis_fit(&replay->x, reports[i].x, replay->extent);
		reports[i].y = axis_fit(&replay->y, reports[i].y, replay->extent);
	}
}

ReportSource *
replay_create(const SimulationSettings *settings, int64 *windows)
{
	int64		  most = settings->devices.readings_per_window;
	Replay		 *replay = palloc(sizeof(Replay));
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "sqm replay", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;
	int64		  full_windows;

	*replay = (Replay){
		{open_window, read_reports}, BufFileCreateTemp(true), .extent = settings->city.extent};
	caller = MemoryContextSwitchTo(scratch);
	spool_rows(replay, replay_stream(settings->replay));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);

	full_windows = (replay->rows + most - 1) / most;
	replay->windows = settings->windows > 0 ? settings->windows : full_windows;
	replay->rows_per_window = settings->windows >= full_windows ? 0 : most;
	*windows = replay->windows;
	return &replay->source;
}
