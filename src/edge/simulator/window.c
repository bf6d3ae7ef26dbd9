/* One window: the stream's monitors go into the model, and its sketches into the stream. */
#include "postgres.h"

#include <time.h>

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "edge/simulator/recorder.h"
#include "edge/simulator/window.h"

/* Blocks that double up to 8 MB would hide what a window needs from worker_memory. */
#define ROUND_BLOCK_BYTES ((Size) 64 * 1024)

double
processor_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double) used.tv_sec + (double) used.tv_nsec * 1e-9;
}

static CellRelation
relate_cell(void *region, CellId cell)
{
	return region_relate_cell(region, cell);
}

static bool
contains_point(void *region, double x, double y)
{
	return region_contains(region, x, y);
}

/* Simulated readings have no label, so a monitor of one label has nothing to watch. */
static List *
served_monitors(const Writer *writer)
{
	List	 *served = NIL;
	ListCell *cell;

	foreach (cell, writer_monitors(writer))
		if (((Monitor *) lfirst(cell))->stored_label.text == NULL)
			served = lappend(served, lfirst(cell));
	return served;
}

static Watch *
watches_of(List *monitors, const Stream *stream)
{
	Watch	 *watches = HOST_ARRAY_ZERO(Watch, list_length(monitors));
	CityArea *areas = HOST_ARRAY(CityArea, list_length(monitors));

	for (int i = 0; i < list_length(monitors); i++)
	{
		Monitor *monitor = list_nth(monitors, i);
		Region	*region = monitor_region(monitor, stream);

		watches[i].bound = monitor->bound;
		if (region == NULL)
			continue;
		areas[i] = (CityArea){region_bounds(region), region, relate_cell,
							  region_is_box(region) ? NULL : contains_point};
		watches[i].area = &areas[i];
	}
	return watches;
}

static void
write_piece(Writer *writer, const Round *round, Layer layer, int64 window, Need need)
{
	if (round->pieces[need.piece].arrived > 0)
		round_merge_piece(
			round, need.piece, need.use,
			writer_sketch(writer, layer, window, city_cell_id(round->city, need.cell), NO_LABEL));
}

static void
write_sketches(Writer *writer, const Round *round, List *monitors, int64 window)
{
	for (int i = 0; i < round->piece_count; i++)
		if (round->pieces[i].in_cell_sketch)
			write_piece(writer, round, CELL_LAYER, window,
						(Need){round->pieces[i].cell, i, USE_COVERED});
	for (int i = 0; i < round->watch_count; i++)
	{
		const Watch *watch = &round->watches[i];
		Layer		 layer = BORDER_LAYER(list_nth(monitors, i));

		for (const Need *need = watch->needs; need < watch->needs + watch->need_count; need++)
			if (need->use != USE_COVERED)
				write_piece(writer, round, layer, window, *need);
	}
}

/* The array columns of a window's row. */
typedef enum SummaryColumn
{
	STATION_TIMES,
	UNIT_LATENCIES,
	RECEIVED,
	SKETCHED,
	DOWN,
	STRAGGLERS,
	MONITOR_NAMES,
	MERGERS,
	ARRAY_COLUMNS,
} SummaryColumn;

static void
append(ArrayBuildState *array, Datum element)
{
	accumArrayResult(array, element, false, array->element_type, CurrentMemoryContext);
}

static void
build_arrays(const Round *round, List *monitors, ArrayType **arrays)
{
	static const Oid types[ARRAY_COLUMNS] = {FLOAT8OID, FLOAT8OID, INT8OID, INT8OID,
											 INT4OID,	INT4OID,   TEXTOID, INT4OID};
	ArrayBuildState *columns[ARRAY_COLUMNS];

	for (int i = 0; i < ARRAY_COLUMNS; i++)
		columns[i] = initArrayResult(types[i], CurrentMemoryContext, false);
	for (int i = 0; i < round->city->station_count; i++)
	{
		const StationWork *work = &round->work[i];

		append(columns[STATION_TIMES], Float8GetDatum(work->sketch_time + work->merge_time));
		append(columns[UNIT_LATENCIES], Float8GetDatum(round->city->stations[i].unit_latency));
		append(columns[RECEIVED], Int64GetDatum(work->received));
		append(columns[SKETCHED], Int64GetDatum(work->kept));
		if (!round->city->stations[i].up)
			append(columns[DOWN], Int32GetDatum(i + 1));
		if (work->left_out)
			append(columns[STRAGGLERS], Int32GetDatum(i + 1));
	}
	for (int i = 0; i < round->watch_count; i++)
	{
		if (round->watches[i].merged_by < 0)
			continue;
		append(columns[MONITOR_NAMES],
			   CStringGetTextDatum(((Monitor *) list_nth(monitors, i))->name));
		append(columns[MERGERS], Int32GetDatum(round->watches[i].merged_by + 1));
	}
	for (int i = 0; i < ARRAY_COLUMNS; i++)
		arrays[i] = DatumGetArrayTypeP(makeArrayResult(columns[i], CurrentMemoryContext));
}

void
play_window(const Simulation *simulation, const SimulationSettings *settings, Writer *writer,
			int64 number, int64 window)
{
	double			started = processor_seconds();
	const Stream   *stream = writer_stream(writer);
	Period			period = stream_period(stream, (WindowRange){window, window + 1});
	List		   *monitors = served_monitors(writer);
	ReportListener *recorder =
		settings->records ? recorder_create(settings->record_to, period) : NULL;
	Watch		 *watches = watches_of(monitors, stream);
	MemoryContext caller;
	Round		 *round;
	RoundTotals	  totals;
	int64		  worker_memory;
	ArrayType	 *arrays[ARRAY_COLUMNS];

	caller = MemoryContextSwitchTo(AllocSetContextCreate(
		CurrentMemoryContext, "sqm simulated window", ALLOCSET_DEFAULT_MINSIZE,
		ALLOCSET_DEFAULT_INITSIZE, ROUND_BLOCK_BYTES));
	round = simulation_run_window(simulation, number - 1, watches, list_length(monitors), recorder);
	MemoryContextSwitchTo(caller);
	totals = round_totals(round);
	write_sketches(writer, round, monitors, window);
	worker_memory = (int64) MemoryContextMemAllocated(TopMemoryContext, true);
	writer_flush(writer);

	build_arrays(round, monitors, arrays);
	CATALOG_SQL(
		"INSERT INTO @._sqm_sim_windows "
		"SELECT $1, $2, tstzrange($3, $4), $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, "
		"$15, $16, $17, $18, $19, $20, coalesce(jsonb_object_agg(monitor, station), '{}') "
		"FROM unnest($21, $22) merges (monitor, station)",
		SQL_INT8(stream->id), SQL_INT8(number),
		(SqlArgument){TIMESTAMPTZOID, TimestampTzGetDatum(period.start), false},
		(SqlArgument){TIMESTAMPTZOID, TimestampTzGetDatum(period.end), false},
		SQL_INT8(round->readings), SQL_INT8(totals.shed), SQL_INT8(totals.lost),
		SQL_FLOAT8(round->planning_time), SQL_FLOAT8(totals.slowest_sketch),
		SQL_FLOAT8(totals.sketching_time), SQL_FLOAT8(processor_seconds() - started),
		SQL_INT8(totals.bytes_sent), SQL_INT8(totals.memory), SQL_INT8(worker_memory),
		SQL_POINTER(FLOAT8ARRAYOID, arrays[STATION_TIMES]),
		SQL_POINTER(FLOAT8ARRAYOID, arrays[UNIT_LATENCIES]),
		SQL_POINTER(INT8ARRAYOID, arrays[RECEIVED]), SQL_POINTER(INT8ARRAYOID, arrays[SKETCHED]),
		SQL_POINTER(INT4ARRAYOID, arrays[DOWN]), SQL_POINTER(INT4ARRAYOID, arrays[STRAGGLERS]),
		SQL_POINTER(TEXTARRAYOID, arrays[MONITOR_NAMES]),
		SQL_POINTER(INT4ARRAYOID, arrays[MERGERS]));
}
