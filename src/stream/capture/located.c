/* A writer's readings with their positions. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/capture/located.h"

#define TRANSFORM_BATCH 1024

/* So many readings are sorted and encoded while they are still in the processor's cache. */
#define CACHED_READINGS 16384
#define READINGS_PER_CHANGE 8

/* Readings that make one pending row: of one window, revising one window, and in one SRID. */
struct LocatedReadings
{
	SketchMap	 *index;	  /* each payload is a Readings */
	const MapKey *latest_key; /* most rows are like the one before */
	Readings	 *latest;
	Readings	 *unlocated; /* of any windows, in one SRID */
	int64		  skipped;
	WindowRange	  skipped_windows;
	size_t		  count;
	size_t		  changes_of_group;
};

LocatedReadings *
located_create(void)
{
	LocatedReadings *located = palloc0(sizeof(LocatedReadings));

	located->index = map_create(SKETCH_DEFAULT_EPSILON);
	located->skipped_windows = NO_WINDOWS;
	return located;
}

static Readings *
group_for(LocatedReadings *located, const Stream *stream, int64 window, int64 revises, int32 srid)
{
	const MapKey *key = located->latest_key;
	MapEntry	 *entry;

	if (key != NULL && key->window == window && key->revises == revises && key->group == srid)
		return located->latest;
	located->changes_of_group++;
	entry =
		map_entry(located->index, &(MapKey){.window = window, .revises = revises, .group = srid});
	if (entry->payload == NULL)
		entry->payload = detail_create(stream, srid);
	located->latest_key = &entry->key;
	return located->latest = entry->payload;
}

void
located_add(LocatedReadings *located, const Stream *stream, const Reading *reading, int64 revises)
{
	SourcePoint point = reading_position(reading);
	Readings   *group = group_for(located, stream, reading->window, revises, point.srid);
	size_t		row = group->count;

	if (row == 0)
		readings_prepare_append(group, point.srid, group->measure_count, group->dimension_count, 1,
								true);
	readings_append(group, reading->time, point.x, point.y, reading->values, ~reading->present,
					reading->labels);
	group->cells[row] = reading->cell;
	group->pixels[row] = pixel_of_point(reading->x, reading->y, stream->cell_size);
	group->located = true;
	located->count++;
}

/* From the last, so that a cancel leaves each reading in just one place. */
static void
locate_waiting(LocatedReadings *located, const Stream *stream)
{
	Readings	 *waiting = located->unlocated;
	MemoryContext caller;
	MemoryContext scratch;
	double		  xs[TRANSFORM_BATCH];
	double		  ys[TRANSFORM_BATCH];
	bool		  has_cell[TRANSFORM_BATCH];

	if (waiting == NULL || waiting->count == 0)
		return;
	scratch = AllocSetContextCreate(CurrentMemoryContext, "sqm transform", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(scratch);
	positions_to_grid(stream, waiting->srid,
					  memcpy(xs, waiting->xs, waiting->count * sizeof(double)),
					  memcpy(ys, waiting->ys, waiting->count * sizeof(double)), waiting->count);
	MemoryContextSwitchTo(GetMemoryChunkContext(located));
	MemoryContextDelete(scratch);

	readings_locate(waiting, xs, ys, stream->cell_size, has_cell);
	while (waiting->count > 0)
	{
		size_t last = waiting->count - 1;
		int64  window = window_number(waiting->times[last], stream->unit_window);
		size_t first = last;

		while (has_cell[last] && first > 0 && has_cell[first - 1] &&
			   window_number(waiting->times[first - 1], stream->unit_window) == window)
			first--;
		if (has_cell[last])
			readings_append_range(group_for(located, stream, window, NOT_A_REVISION, waiting->srid),
								  waiting, first, waiting->count - first);
		else
			range_include(&located->skipped_windows, window);
		located->skipped += !has_cell[last];
		waiting->count = first;
	}
	readings_reset(waiting);
	MemoryContextSwitchTo(caller);
}

void
located_add_unlocated(LocatedReadings *located, const Stream *stream, const Reading *reading)
{
	Readings *waiting = located->unlocated;

	if (waiting == NULL)
		waiting = located->unlocated = detail_create(stream, reading->source.srid);
	if (waiting->count == TRANSFORM_BATCH || waiting->srid != reading->source.srid)
		locate_waiting(located, stream);
	waiting->srid = reading->source.srid;
	readings_append(waiting, reading->time, reading->source.x, reading->source.y, reading->values,
					~reading->present, reading->labels);
	located->count++;
}

bool
located_is_worth_appending(const LocatedReadings *located)
{
	return located->count >= CACHED_READINGS &&
		   located->count >= READINGS_PER_CHANGE * located->changes_of_group;
}

int64
located_skipped(LocatedReadings *located, const Stream *stream, WindowRange *windows)
{
	locate_waiting(located, stream);
	*windows = located->skipped_windows;
	return located->skipped;
}

void
located_emit(LocatedReadings *located, const Stream *stream, WindowRange windows,
			 PendingVisitor visit, void *context)
{
	MapEntry **entries;

	locate_waiting(located, stream);
	entries = map_sorted(located->index);
	for (size_t i = 0; i < map_size(located->index); i++)
	{
		const MapKey *key = &entries[i]->key;
		Readings	 *group, *sorted;
		ByteWriter	  row;

		if (!range_holds(windows, key->window) || entries[i]->payload == NULL)
			continue;

		/* A copy is sorted, since a cancel that a reader catches would leave the rows mixed up. */
		group = entries[i]->payload;
		sorted = readings_sorted_by_cell(group);
		row = pending_encode(sorted, stream->cell_size, sorted->srid == 0);
		readings_free(sorted);
		visit(context, &(PendingRow){key->window, 0, key->revises, 0, row.bytes, row.length});
		host_free(row.bytes);
	}
	host_free(entries);
}
