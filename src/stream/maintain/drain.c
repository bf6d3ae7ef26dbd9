/* Moving pending rows into blocks, one leaf at a time. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/steps.h"
#include "stream/read/rollup.h"
#include "stream/catalog/store_tables.h"

typedef struct Drain
{
	Round		   *round;
	const DirtySet *dirty;
	WindowRange		leaf;
	MemoryContext	memory; /* of the tally */
	Tally		   *gathered;
} Drain;

static bool
holds_nothing(Sketch *sketch)
{
	return sketch_count(sketch) == 0 && sketch_loss(sketch).missing == 0;
}

static void
store_layer(const Drain *drain, TallyEntry *const *entries, size_t count)
{
	int32 layer = entries[0]->key.layer;

	if (layer > CELL_LAYER && holds_nothing(entries[0]->sketch))
		return;
	block_merge(
		&(TierBlock){.stream = drain->round->stream, .layer = layer, .windows = drain->leaf},
		entries, count);
	if (layer >= CELL_LAYER)
		tiers_absorb(drain->round, layer, drain->leaf, entries, count);
}

static void
store_gathered(Drain *drain)
{
	MemoryContext caller;
	TallyEntry	**entries;
	size_t		  count;

	if (drain->gathered == NULL)
		return;
	dirty_add_range(&drain->round->changed, drain->leaf);

	caller = MemoryContextSwitchTo(drain->memory);
	entries = tally_sorted(drain->gathered);
	count = tally_size(drain->gathered);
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

/* Borders are kept apart from folds only to mend those after a change, so not once sealed. */
static bool
is_kept(const Drain *drain, int32 layer)
{
	ListCell *cell;

	if (layer == CELL_LAYER)
		return true;
	if (drain->leaf.first < stream_unsealed_from(drain->round->stream))
		return false;
	foreach (cell, drain->round->monitors)
		if (layer == BORDER_LAYER(((Monitor *) lfirst(cell))->layer))
			return true;
	return false;
}

static void
gather_row(Drain *drain, const PendingRow *row)
{
	const Stream	*stream = drain->round->stream;
	PackReader		 pack = pack_open(row->pack, row->length);
	const PackEntry *entry;
	ListCell		*cell;

	if (drain->gathered == NULL)
		drain->gathered = tally_create(stream->epsilon);
	while ((entry = pack_next(&pack)) != NULL)
		if (is_kept(drain, entry->layer) && !dirty_has(drain->dirty, row->window, entry->cell))
			tally_merge_packed(drain->gathered, entry);
	foreach (cell, drain->round->monitors)
	{
		Monitor *monitor = lfirst(cell);
		Folding folding = {stream, monitor->layer, monitor_selection(monitor, stream), drain->dirty,
						   tally_sketch(drain->gathered, &(TallyKey){.layer = monitor->layer})};

		fold_pending_row(&folding, row);
	}
}

static void
take_row(void *context, const PendingRow *row)
{
	Drain		 *drain = context;
	MemoryContext caller;

	drain->round->skipped += row->skipped;
	if (row->length == 0 || !pending_counts(drain->round->stream, row))
		return;
	if (row->window >= drain->leaf.end ||
		MemoryContextMemAllocated(drain->memory, false) > batch_memory_limit())
		store_gathered(drain);
	drain->leaf = stream_leaf(drain->round->stream, row->window);

	caller = MemoryContextSwitchTo(drain->memory);
	gather_row(drain, row);
	MemoryContextSwitchTo(caller);
}

void
drain_pending(Round *round, const DirtySet *dirty)
{
	Drain drain = {.round = round, .dirty = dirty};

	drain.memory = AllocSetContextCreate(CurrentMemoryContext, "sqm drain", ALLOCSET_DEFAULT_SIZES);
	pending_take(round->stream, take_row, &drain);
	store_gathered(&drain);
	MemoryContextDelete(drain.memory);
}
