/* Sketches on their way into leaf blocks. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/steps.h"

static void
start_afresh(LeafBatch *batch)
{
	MemoryContext caller = MemoryContextSwitchTo(batch->memory);
	Maintenance	 *work = batch->work;

	MemoryContextReset(batch->memory);
	batch->summariser = (Summariser){.stream = work->stream,
									 .layer = CELL_LAYER,
									 .makes_leaves = true,
									 .places = work->places,
									 .into = map_create(work->stream->epsilon)};
	if (batch->rollups != NULL)
		rollups_start(batch->rollups, batch->summariser.into, true);
	MemoryContextSwitchTo(caller);
}

LeafBatch
batch_begin(Maintenance *work, Rollups *rollups)
{
	LeafBatch batch = {
		.work = work,
		.rollups = rollups,
		.memory = AllocSetContextCreate(CurrentMemoryContext, "sqm batch", ALLOCSET_DEFAULT_SIZES)};

	start_afresh(&batch);
	return batch;
}

static void
store_batch(const LeafBatch *batch)
{
	const Stream *stream = batch->work->stream;
	MemoryContext caller = MemoryContextSwitchTo(batch->memory);
	MapEntry	**entries = map_sorted(batch->summariser.into);
	size_t		  count = map_size(batch->summariser.into);

	for (size_t first = 0, end; first < count; first = end)
	{
		const MapKey *key = &entries[first]->key;
		TierBlock	  leaf = {
				.stream = stream, .layer = key->layer, .windows = stream_leaf(stream, key->window)};

		for (end = first; end < count && entries[end]->key.window == key->window &&
						  entries[end]->key.layer == key->layer;
			 end++)
			if (layer_kind(key->layer) == LAYER_ROLLUP)
				note_changed_key(batch->work, key->layer, leaf.windows, entries[end]->key.cell);
		block_update(&leaf, (CellList){0}, entries + first, end - first);
	}
	MemoryContextSwitchTo(caller);
}

MemoryContext
batch_enter(LeafBatch *batch)
{
	if (MemoryContextMemAllocated(batch->memory, false) > batch_memory_limit())
	{
		store_batch(batch);
		start_afresh(batch);
	}
	return MemoryContextSwitchTo(batch->memory);
}

void
batch_end(LeafBatch *batch)
{
	store_batch(batch);
	MemoryContextDelete(batch->memory);
}
