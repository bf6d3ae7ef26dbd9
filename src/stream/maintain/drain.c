/* Moving pending rows into blocks, one leaf at a time. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/steps.h"

typedef struct Drain
{
	Maintenance	   *work;
	const DirtySet *dirty;
	WindowRange		leaf;
	MemoryContext	memory; /* of the map */
	SketchMap	   *gathered;
} Drain;

static bool
holds_nothing(Sketch *sketch)
{
	return sketch_count(sketch) == 0 && sketch_loss(sketch).missing == 0;
}

static void
store_layer(const Drain *drain, MapEntry *const *entries, size_t count)
{
	Layer layer = entries[0]->key.layer;

	if (layer_kind(layer) == LAYER_ROLLUP && holds_nothing(entries[0]->sketch))
		return;
	block_merge(&(TierBlock){.stream = drain->work->stream, .layer = layer, .windows = drain->leaf},
				entries, count);
	if (layer_kind(layer) != LAYER_BORDER)
		tiers_absorb(drain->work, layer, drain->leaf, entries, count);
}

static void
store_gathered(Drain *drain)
{
	MemoryContext caller;
	MapEntry	**entries;
	size_t		  count;

	if (drain->gathered == NULL)
		return;
	dirty_add_range(&drain->work->changed, drain->leaf);

	caller = MemoryContextSwitchTo(drain->memory);
	entries = map_sorted(drain->gathered);
	count = map_size(drain->gathered);
	for (size_t first = 0, end; first < count; first = end)
	{
		for (end = first; end < count && entries[end]->key.layer == entries[first]->key.layer;)
			end++;
		store_layer(drain, entries + first, end - first);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(drain->memory);
	drain->gathered = NULL;
}

/* Borders are kept apart from rollups only to repair those after a change, so not once sealed. */
static bool
is_kept(const Drain *drain, Layer layer)
{
	if (layer == CELL_LAYER)
		return true;
	if (drain->leaf.first < stream_unsealed_from(drain->work->stream))
		return false;
	foreach_ptr (Monitor, monitor, drain->work->monitors)
		if (layer == BORDER_LAYER(monitor))
			return true;
	return false;
}

static void
gather_row(Drain *drain, const PendingRow *row)
{
	const Stream	*stream = drain->work->stream;
	PackReader		 pack = pack_open(row->pack, row->length);
	const PackEntry *entry;

	if (drain->gathered == NULL)
		drain->gathered = map_create(stream->epsilon);
	while ((entry = pack_next(&pack)) != NULL)
		if (is_kept(drain, entry->layer) && !dirty_has(drain->dirty, row->window, entry->cell))
			map_merge_packed(drain->gathered, entry);
	foreach_ptr (Monitor, monitor, drain->work->monitors)
	{
		Rollup rollup = {stream, monitor, monitor_selection(monitor, stream), drain->dirty,
						 map_sketch(drain->gathered, &(MapKey){.layer = ROLLUP_LAYER(monitor)})};

		rollup_pending_row(&rollup, row);
	}
}

static void
take_row(void *context, const PendingRow *row)
{
	Drain		 *drain = context;
	MemoryContext caller;

	drain->work->skipped += row->skipped;
	if (row->length == 0 || !pending_counts(drain->work->stream, row))
		return;
	if (row->window >= drain->leaf.end ||
		MemoryContextMemAllocated(drain->memory, false) > batch_memory_limit())
		store_gathered(drain);
	drain->leaf = stream_leaf(drain->work->stream, row->window);

	caller = MemoryContextSwitchTo(drain->memory);
	gather_row(drain, row);
	MemoryContextSwitchTo(caller);
}

void
drain_pending(Maintenance *work, const DirtySet *dirty)
{
	Drain drain = {.work = work, .dirty = dirty};

	drain.memory = AllocSetContextCreate(CurrentMemoryContext, "sqm drain", ALLOCSET_DEFAULT_SIZES);
	pending_take(work->stream, take_row, &drain);
	store_gathered(&drain);
	MemoryContextDelete(drain.memory);
}
