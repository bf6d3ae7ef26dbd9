/* Making the rollups of monitors from what the stream holds already. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/steps.h"

Rollups *
work_rollups(Maintenance *work)
{
	MemoryContext caller = MemoryContextSwitchTo(work->memory);

	if (work->rollups == NULL)
	{
		work->rollups = rollups_create(work->stream, work->places);
		foreach_ptr (Monitor, monitor, work->monitors)
			rollups_add(work->rollups, monitor,
						monitor->is_group ? rolled_regions(monitor, NULL) : NIL);
	}
	MemoryContextSwitchTo(caller);
	return work->rollups;
}

static void
take_entry(void *batch, WindowRange leaf, const PackEntry *entry)
{
	MemoryContext caller = batch_enter(batch);

	rollups_take_entry(((LeafBatch *) batch)->rollups, leaf, entry);
	MemoryContextSwitchTo(caller);
}

static bool
take_run(void *batch, const CellRun *run)
{
	MemoryContext caller = batch_enter(batch);

	rollups_take_run(((LeafBatch *) batch)->rollups, run);
	MemoryContextSwitchTo(caller);
	return true;
}

static bool
take_reading(void *batch, const Reading *reading)
{
	MemoryContext caller = batch_enter(batch);

	rollups_take_reading(((LeafBatch *) batch)->rollups, reading);
	MemoryContextSwitchTo(caller);
	return true;
}

static void
take_stored(LeafBatch *batch, WindowRange leaves)
{
	descend(&(Descent){.stream = batch->work->stream,
					   .area = rollups_area(batch->rollups),
					   .top_level = LEAVES_ONLY,
					   .visit_entry = take_entry,
					   .visit_run = take_run,
					   .context = batch},
			leaves);
}

void
roll_up_history(Maintenance *work, Rollups *rollups)
{
	const Stream *stream = work->stream;
	WindowRange	  in_source = {stream_unsealed_from(stream), stream->detail_from};
	LeafBatch	  batch = batch_begin(work, rollups);

	/* What was put off is erased before anyone reads it. */
	for (size_t i = 0; i < work->put_off.range_count; i++)
	{
		WindowRange dirty = work->put_off.ranges[i];

		if (dirty.first <= in_source.first)
			in_source.first = Max(in_source.first, dirty.end);
		else if (dirty.end >= in_source.end)
			in_source.end = Min(in_source.end, dirty.first);
	}

	if (range_is_empty(in_source) || rollups_area(rollups) == NULL)
		take_stored(&batch, ALL_WINDOWS);
	else
	{
		take_stored(&batch, windows_before(in_source.first));
		read_dirty_rows(stream, &(DirtySet){.ranges = &in_source, .range_count = 1},
						rollups_area(rollups), "monitor backfill", take_reading, &batch);
		take_stored(&batch, windows_from(in_source.end));
	}
	batch_end(&batch);
}

void
roll_up_regions(Maintenance *work, Monitor *monitor, List *regions)
{
	Rollups *rollups = rollups_create(work->stream, work->places);

	rollups_add(rollups, monitor, regions);
	roll_up_history(work, rollups);
	foreach_ptr (Maintenance, former, work->formers)
	{
		Monitor *own = monitor_for_former(former->shape, monitor);

		if (own != NULL)
			roll_up_regions(former, own, regions);
	}
}

void
forget_rollups(const Stream *stream, const Monitor *monitor)
{
	monitor_layers_delete(stream, monitor);
	foreach_ptr (const FormerShape, shape, former_shapes(stream))
		monitor_layers_delete(&shape->stream, monitor);
}

/* Note the regions that any of the cells touch, by layer and slot. Each payload is a WatchedRegion.
 */
static void
note_touched(Maintenance *work, SketchMap *touched, const DirtyKey *keys, size_t count)
{
	for (size_t i = 0; i < count; i++)
		foreach_ptr (WatchedRegion, region, rollups_touching(work_rollups(work), keys[i].cell))
			map_entry(touched, &(MapKey){.layer = ROLLUP_LAYER(region->monitor),
										 .cell = region->rolled.slot})
				->payload = region;
}

static void
erase_rollups(Maintenance *work, const SketchMap *touched, WindowRange leaf)
{
	MapEntry **regions = map_sorted(touched);
	CellId	  *slots = HOST_ARRAY(CellId, map_size(touched));

	for (size_t first = 0, end; first < map_size(touched); first = end)
	{
		Layer layer = regions[first]->key.layer;

		for (end = first; end < map_size(touched) && regions[end]->key.layer == layer; end++)
		{
			slots[end] = regions[end]->key.cell;
			note_changed_key(work, layer, leaf, slots[end]);
		}
		block_update(&(TierBlock){.stream = work->stream, .layer = layer, .windows = leaf},
					 (CellList){slots + first, end - first}, NULL, 0);
	}
	host_free(slots);
	host_free(regions);
}

typedef struct CleanRows
{
	LeafBatch	   *batch;
	const DirtySet *dirty;
} CleanRows;

/* The others come again as pending rows. */
static bool
take_if_clean(void *context, const Reading *reading)
{
	const CleanRows *rows = context;

	return dirty_has(rows->dirty, reading->window, reading->cell) ||
		   take_reading(rows->batch, reading);
}

/* Every region that the keys touch is rolled up again in all their leaves. */
static void
renew_touched(Maintenance *work, const DirtySet *keys, bool reads_source)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm renewal", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	SketchMap	 *touched = map_create(work->stream->epsilon);
	Rollups		 *renewed = rollups_create(work->stream, work->places);
	DirtySet	  leaves = dirty_windows(keys);
	MapEntry	**regions;
	WindowRange	  leaf;

	note_touched(work, touched, keys->keys, keys->key_count);
	regions = map_sorted(touched);
	for (size_t i = 0; i < map_size(touched); i++)
		rollups_add_region(renewed, regions[i]->payload);
	if (map_size(touched) > 0)
	{
		LeafBatch batch = batch_begin(work, renewed);

		for (size_t position = 0; dirty_next_leaf(keys, &position, &leaf);)
			erase_rollups(work, touched, leaf);
		if (reads_source && rollups_area(renewed) != NULL)
			read_dirty_rows(work->stream, &leaves, rollups_area(renewed), NULL, take_if_clean,
							&(CleanRows){&batch, keys});
		else
			for (size_t i = 0; i < leaves.range_count; i++)
				take_stored(&batch, leaves.ranges[i]);
		batch_end(&batch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

/* Without detail only the source can give a border again, and one scan serves all such leaves. */
void
renew_rollups(Maintenance *work, const DirtySet *dirty, bool has_source)
{
	size_t		first = 0;
	WindowRange leaf;

	if (work->monitors == NIL)
		return;
	while (has_source && first < dirty->key_count &&
		   dirty->keys[first].leaf.first < work->stream->detail_from)
		first++;
	if (first > 0)
		renew_touched(work, &(DirtySet){.keys = dirty->keys, .key_count = first}, true);
	for (size_t end = first; dirty_next_leaf(dirty, &end, &leaf); first = end)
		renew_touched(work, &(DirtySet){.keys = dirty->keys + first, .key_count = end - first},
					  false);
}
