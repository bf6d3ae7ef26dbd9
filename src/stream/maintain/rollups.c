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

static void
roll_up_history(Maintenance *work, Rollups *rollups)
{
	const Stream *stream = work->stream;
	WindowRange	  in_source = {stream_unsealed_from(stream), stream->detail_from};
	LeafBatch	  batch = batch_begin(work, rollups);

	/* What was put off is erased before anyone reads it. */
	if (work->put_off.range_count > 0 && work->put_off.ranges[0].first <= in_source.first)
		in_source.first = work->put_off.ranges[0].end;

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

void
widen_for_rollups(Maintenance *work, DirtySet *dirty)
{
	for (size_t i = 0;
		 i < dirty->key_count && dirty->keys[i].leaf.first < work->stream->detail_from; i++)
		foreach_ptr (const WatchedRegion, region,
					 rollups_touching(work_rollups(work), dirty->keys[i].cell))
			if (region->area != NULL &&
				(dirty->range_count == 0 ||
				 dirty->ranges[dirty->range_count - 1].first != dirty->keys[i].leaf.first))
				dirty_add_range(dirty, dirty->keys[i].leaf);
	dirty_finish(dirty);
}

/* The regions that any of the cells touch, by layer and slot. Each payload is a WatchedRegion. */
static SketchMap *
regions_touched(Maintenance *work, CellList cells)
{
	SketchMap *touched = map_create(work->stream->epsilon);

	for (size_t i = 0; i < cells.count; i++)
		foreach_ptr (WatchedRegion, region, rollups_touching(work_rollups(work), cells.cells[i]))
			map_entry(touched, &(MapKey){.layer = ROLLUP_LAYER(region->monitor),
										 .cell = region->rolled.slot})
				->payload = region;
	return touched;
}

void
renew_rollups(Maintenance *work, WindowRange leaf, CellList cells)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm renewal", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	SketchMap	 *touched = regions_touched(work, cells);
	MapEntry	**regions = map_sorted(touched);
	CellId		 *slots = HOST_ARRAY(CellId, map_size(touched));
	Rollups		 *renewed = rollups_create(work->stream, work->places);

	for (size_t first = 0, end; first < map_size(touched); first = end)
	{
		Layer layer = regions[first]->key.layer;

		for (end = first; end < map_size(touched) && regions[end]->key.layer == layer; end++)
		{
			slots[end] = regions[end]->key.cell;
			note_changed_key(work, layer, leaf, slots[end]);
			rollups_add_region(renewed, regions[end]->payload);
		}
		block_update(&(TierBlock){.stream = work->stream, .layer = layer, .windows = leaf},
					 (CellList){slots + first, end - first}, NULL, 0);
	}
	if (map_size(touched) > 0)
	{
		LeafBatch batch = batch_begin(work, renewed);

		take_stored(&batch, leaf);
		batch_end(&batch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}
