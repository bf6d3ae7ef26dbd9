/* Renaming a label in sealed history, which cannot be read from the source again. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/steps.h"

typedef struct Renaming
{
	Arity arity;
	bits8 dimensions;
	Label old;
	Label new;
	SketchMap *entries;
	TagBuffer  tags;
	bool	   is_changed;
} Renaming;

static void
take_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	Renaming *renaming = context;
	PackEntry renamed = *entry;
	Tags	  tags;

	tags_decode(renaming->arity, entry->label, &tags);
	for (int d = 0; d < renaming->arity.dimensions; d++)
		if ((renaming->dimensions >> d & 1) && label_compare(tags.labels[d], renaming->old) == 0)
		{
			tags.labels[d] = renaming->new;
			renaming->is_changed = true;
		}
	renamed.label =
		tags_encode(renaming->arity, tags.measure, tags.labels, ALL_DIMENSIONS, &renaming->tags);
	map_merge_packed(renaming->entries, 0, &renamed);
}

void
relabel_sealed(Maintenance *work, bits8 dimensions, Label old, Label new)
{
	const Stream *stream = work->stream;
	List		 *blocks = blocks_before(stream, CELL_LAYER, PG_INT32_MAX, stream->sealed_before);
	MemoryContext per_block =
		AllocSetContextCreate(CurrentMemoryContext, "sqm relabel", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_block);

	foreach_ptr (const TierBlock, block, blocks)
	{
		Renaming renaming = {.arity = stream->arity,
							 .dimensions = dimensions,
							 .old = old,
							 .new = new,
							 .entries = map_create(stream->epsilon)};

		block_read(&(BlockRead){.visit = take_entry, .context = &renaming}, block);
		if (renaming.is_changed)
		{
			blocks_delete(stream, block->layer, block->windows.end - block->windows.first,
						  block->windows);
			block_update(block, (CellList){0}, map_sorted(renaming.entries),
						 map_size(renaming.entries));
		}
		MemoryContextReset(per_block);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_block);
	detail_relabel(stream, stream_sealed_windows(stream), dimensions, old, new);
}
