/* Making and reading the rollups of monitors. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/grid/range_index.h"
#include "core/grid/regrid.h"
#include "stream/read/rollup.h"

/* The regions of a monitor share one collector. It is made when it is first needed. */
typedef struct Watcher
{
	Collector *collector;
	uint64	   start;
} Watcher;

struct Rollups
{
	const Stream *stream;
	Places		 *places;
	MemoryContext memory;
	List		 *regions;
	RangeIndex	 *index;
	CellRange	  extent;
	SketchMap	 *by_border_layer; /* each payload is a WatchedRegion */

	CellId cell; /* the latest that was looked up, and what it touches */
	List  *touching;
	bool   knows_cell;

	SketchMap	*into;
	bool		 to_be_stored;
	uint64		 start;
	const Times *times; /* set while a leaf that they cut is read */
};

Rollups *
rollups_create(const Stream *stream, Places *places)
{
	Rollups *rollups = palloc(sizeof(Rollups));

	*rollups = (Rollups){.stream = stream, .places = places, .memory = CurrentMemoryContext};
	return rollups;
}

void
rollups_add(Rollups *rollups, Monitor *monitor, List *regions)
{
	Watcher		*watcher = palloc0(sizeof(Watcher));
	RolledRegion only = {.geometry = monitor->geometry};

	foreach_ptr (const RolledRegion, rolled, monitor->is_group ? regions : list_make1(&only))
	{
		WatchedRegion *region = palloc(sizeof(WatchedRegion));

		*region = (WatchedRegion){.watcher = watcher, .monitor = monitor, .rolled = *rolled};
		if (rollups->stream->successor != NULL)
			region->rolled.extent = regrid(rolled->extent, rollups->stream->successor->cell_size,
										   rollups->stream->cell_size);
		rollups->regions = lappend(rollups->regions, region);
	}
}

void
rollups_add_region(Rollups *rollups, WatchedRegion *region)
{
	rollups->regions = lappend(rollups->regions, region);
}

static Area *
area_of(Rollups *rollups, WatchedRegion *region)
{
	if (unlikely(!region->has_area))
	{
		MemoryContext caller = MemoryContextSwitchTo(rollups->memory);

		if (region->monitor->is_group && region->rolled.geometry == 0)
			region->rolled.geometry = rolled_region_geometry(region->monitor, region->rolled.slot);
		region->area = area_of_geometry(rollups->stream, region->rolled.geometry);
		region->has_area = true;
		MemoryContextSwitchTo(caller);
	}
	return region->area;
}

static void
build_index(Rollups *rollups)
{
	MemoryContext caller = MemoryContextSwitchTo(rollups->memory);
	CellRange	 *extents = HOST_ARRAY(CellRange, list_length(rollups->regions));
	size_t		  count = 0;

	rollups->by_border_layer = map_create(rollups->stream->epsilon);
	foreach_ptr (WatchedRegion, region, rollups->regions)
	{
		CellRange extent = region->monitor->is_group ? region->rolled.extent
													 : area_extent(area_of(rollups, region));
		CellRange all = count > 0 ? rollups->extent : extent;

		/* A region that lies off the grid has an empty extent, which the index does not take. */
		extents[count++] = ranges_meet(&extent, &extent) ? extent : (CellRange){0};
		rollups->extent =
			(CellRange){Min(all.min_column, extent.min_column), Min(all.min_row, extent.min_row),
						Max(all.max_column, extent.max_column), Max(all.max_row, extent.max_row)};
		if (!region->monitor->is_group)
			map_entry(rollups->by_border_layer, &(MapKey){.layer = BORDER_LAYER(region->monitor)})
				->payload = region;
	}
	rollups->index = range_index_create(extents, count);
	MemoryContextSwitchTo(caller);
}

Area *
rollups_area(Rollups *rollups)
{
	if (list_length(rollups->regions) == 1)
		return area_of(rollups, linitial(rollups->regions));
	if (rollups->index == NULL)
		build_index(rollups);
	return area_of_range(rollups->extent);
}

static void
note_if_touching(void *context, size_t number)
{
	Rollups		  *rollups = context;
	WatchedRegion *region = list_nth(rollups->regions, (int) number);

	CHECK_FOR_INTERRUPTS();
	if (area_relate(area_of(rollups, region), 0, rollups->cell) != CELL_OUTSIDE)
		rollups->touching = lappend(rollups->touching, region);
}

List *
rollups_touching(Rollups *rollups, CellId cell)
{
	MemoryContext caller;

	if (rollups->regions == NIL || (rollups->knows_cell && rollups->cell == cell))
		return rollups->touching;
	if (rollups->index == NULL)
		build_index(rollups);
	caller = MemoryContextSwitchTo(rollups->memory);
	list_free(rollups->touching);
	rollups->touching = NIL;
	rollups->cell = cell;
	range_index_visit(rollups->index, cells_of_square(0, cell), note_if_touching, rollups);
	rollups->knows_cell = true;
	MemoryContextSwitchTo(caller);
	return rollups->touching;
}

void
rollups_start(Rollups *rollups, SketchMap *into, bool to_be_stored)
{
	static uint64 starts = 0;

	rollups->into = into;
	rollups->to_be_stored = to_be_stored;
	rollups->start = ++starts;
}

static MapKey
key_of(const Rollups *rollups, const WatchedRegion *region, int64 window)
{
	if (!rollups->to_be_stored)
		return (MapKey){.cell = region->rolled.slot};
	return (MapKey){.window = stream_leaf(rollups->stream, window).first,
					.layer = ROLLUP_LAYER(region->monitor),
					.cell = region->rolled.slot};
}

static Collector *
aim_at(Rollups *rollups, const WatchedRegion *region, int64 window)
{
	Watcher *watcher = region->watcher;
	MapKey	 key = key_of(rollups, region, window);

	CHECK_FOR_INTERRUPTS();
	if (watcher->start != rollups->start)
		*watcher = (Watcher){
			collector_create(rollups->stream, &region->monitor->criteria, false, rollups->into),
			rollups->start};
	collector_aim(watcher->collector, key.window, key.layer, key.cell);
	return watcher->collector;
}

bool
rollups_take_run(void *context, const CellRun *run)
{
	Rollups *rollups = context;
	CellRun	 own = *run;

	foreach_ptr (WatchedRegion, region, rollups_touching(rollups, run->cell))
	{
		own.relation = area_relate(region->area, 0, run->cell);
		collect_run(aim_at(rollups, region, run->window), &own, region->area, rollups->times);
	}
	return true;
}

bool
rollups_take_reading(void *context, const Reading *reading)
{
	Rollups	   *rollups = context;
	SourcePoint position = reading_position(reading);

	if (rollups->times != NULL && !times_hold(rollups->times, reading->time))
		return true;
	foreach_ptr (WatchedRegion, region, rollups_touching(rollups, reading->cell))
		if (area_holds(region->area, reading->cell, &position))
			collect_reading(aim_at(rollups, region, reading->window), reading);
	return true;
}

/* A pack's writer may not have known the monitor yet, or known a later one in its place. */
static bool
has_border_of(const Rollups *rollups, const PendingRow *row, const Monitor *monitor)
{
	return row != NULL && !monitor->is_group && row->last_layer >= monitor->number &&
		   row->last_layer <= rollups->stream->last_layer;
}

static void
take_cell_entry(Rollups *rollups, int64 window, const PackEntry *entry, const PendingRow *row)
{
	bool is_doubtful = rollups->times != NULL;

	foreach_ptr (WatchedRegion, region, rollups_touching(rollups, entry->cell))
	{
		if (area_relate(region->area, 0, entry->cell) == CELL_COVERED)
			collect_entry(aim_at(rollups, region, window), entry, is_doubtful);
		else if (!has_border_of(rollups, row, region->monitor))
			collect_border_entry(aim_at(rollups, region, window), entry, region->area,
								 rollups->places, is_doubtful);
	}
}

void
rollups_take_entry(void *rollups, WindowRange leaf, const PackEntry *entry)
{
	take_cell_entry(rollups, leaf.first, entry, NULL);
}

/* For a sketch that holds just what its key should. */
static void
merge_whole(const Rollups *rollups, MapKey key, const PackEntry *entry)
{
	key.label = entry->label;
	(rollups->times != NULL ? sketch_merge_encoded_doubtful : sketch_merge_encoded)(
		map_sketch(rollups->into, &key), entry->sketch, entry->sketch_length);
}

void
rollups_take_pack(Rollups *rollups, const PendingRow *row, const DirtySet *dirty)
{
	PackReader pack = pack_open(row->pack, row->length);

	if (rollups->index == NULL)
		build_index(rollups);
	for (const PackEntry *entry; (entry = pack_next(&pack)) != NULL;)
	{
		const MapEntry *owner =
			entry->layer == CELL_LAYER
				? NULL
				: map_find(rollups->by_border_layer, &(MapKey){.layer = entry->layer});

		if (dirty_has(dirty, row->window, entry->cell))
			continue;
		if (entry->layer == CELL_LAYER)
			take_cell_entry(rollups, row->window, entry, row);
		else if (owner != NULL &&
				 has_border_of(rollups, row, ((WatchedRegion *) owner->payload)->monitor))
			merge_whole(rollups, key_of(rollups, owner->payload, row->window), entry);
	}
}

static void
take_stored_rollup(void *rollups, WindowRange windows, const PackEntry *entry)
{
	merge_whole(rollups, (MapKey){.cell = entry->cell}, entry);
}

static void
take_pending_row(void *context, const PendingRow *row)
{
	Descent *descent = context;

	if (row_is_detail(row))
		descend_into_pending(descent, row);
	else
		rollups_take_pack(descent->context, row, descent->dirty);
}

/* Without detail no border can be worked out again, so the whole leaf comes from the source. */
static DirtySet
dirty_for_rollups(const Descent *descent, const Span *span)
{
	DirtySet dirty = read_dirty(descent->stream, span->leaves, descent->area);

	if (span->has_detail || span->is_sealed)
		return dirty;
	if (span->is_partial)
		dirty_add_range(&dirty, span->leaves);
	return descent->area != NULL || span->is_partial ? dirty_windows(&dirty) : dirty;
}

/* A dirty key voids its leaf's rollups. The leaf's other keys still come from the store. */
static void
read_span(Rollups *rollups, const Span *span, CellList slots)
{
	const Stream *stream = rollups->stream;
	Monitor		 *monitor = ((WatchedRegion *) linitial(rollups->regions))->monitor;
	Descent		  descent = {.stream = stream,
							 .area = rollups_area(rollups),
							 .top_level = LEAVES_ONLY,
							 .visit_entry = rollups_take_entry,
							 .visit_run = rollups_take_run,
							 .context = rollups};
	DirtySet	  dirty = dirty_for_rollups(&descent, span);
	BlockRead	  stored = {.filter = filter_of_list(&slots),
							.dirty = &dirty,
							.visit = take_stored_rollup,
							.context = rollups};
	WindowRange	  leaf;

	descent.dirty = &dirty;
	if (span->is_partial && span->has_detail)
		descend(&descent, span->leaves);
	else
	{
		layer_read(&stored, stream, ROLLUP_LAYER(monitor), span->leaves, 0);
		for (size_t position = 0; dirty_next_leaf(&dirty, &position, &leaf);)
			descend(&descent, leaf);
	}
	read_pending(stream, span->leaves, take_pending_row, &descent);
	read_dirty_rows(stream, &dirty, descent.area, NULL, rollups_take_reading, rollups);
}

void
rollups_read(Rollups *rollups, Times times, SketchMap *into)
{
	CellId *slots = HOST_ARRAY(CellId, list_length(rollups->regions));
	size_t	count = 0;

	foreach_ptr (const WatchedRegion, region, rollups->regions)
		slots[count++] = region->rolled.slot;
	rollups_start(rollups, into, false);
	foreach_ptr (const Span, span, count > 0 ? times_split(rollups->stream, times) : NIL)
	{
		rollups->times = span->is_partial ? &times : NULL;
		read_span(rollups, span, (CellList){slots, count});
	}
	rollups->times = NULL;
}
