/* Rebuilding dirty keys: erase them, then capture their rows again as a writer would. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/capture/writer.h"
#include "stream/maintain/steps.h"
#include "stream/read/rollup.h"
#include "stream/read/gather.h"

static void
delete_leaves(const Stream *stream, int32 layer, WindowRange leaves)
{
	blocks_delete(stream, layer, stream->coarse_width,
				  range_intersection(leaves, windows_before(stream->coarsened_before)));
	blocks_delete(stream, layer, 1, leaves);
}

static void
refold_leaf(const Stream *stream, Monitor *monitor, WindowRange leaf)
{
	Folding		folding = {stream, monitor->layer, monitor_selection(monitor, stream), NULL,
						   sketch_create(stream->epsilon)};
	TallyEntry	fold = {.key.layer = monitor->layer, .sketch = folding.into};
	TallyEntry *entries = &fold;

	if (leaf.first >= stream_unsealed_from(stream))
		fold_stored_leaf(&folding, leaf);
	else
		gather_into(fold.sketch, (Gathering){.stream = stream,
											 .selection = &folding.selection,
											 .period = stream_period(stream, leaf),
											 .bound = 1});
	if (sketch_count(fold.sketch) > 0 || sketch_loss(fold.sketch).missing > 0)
		block_merge(&(TierBlock){.stream = stream, .layer = monitor->layer, .windows = leaf},
					&entries, 1);
}

void
refold(Round *round, Monitor *monitor, WindowRange leaves)
{
	const Stream *stream = round->stream;
	MemoryContext per_leaf =
		AllocSetContextCreate(CurrentMemoryContext, "sqm refold", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;

	tiers_void(round, monitor->layer, leaves);
	delete_leaves(stream, monitor->layer, leaves);
	caller = MemoryContextSwitchTo(per_leaf);
	while ((leaves.first = first_stored_window(stream, CELL_LAYER, leaves)) < leaves.end)
	{
		WindowRange leaf = stream_leaf(stream, leaves.first);

		refold_leaf(stream, monitor, leaf);
		leaves.first = leaf.end;
		MemoryContextReset(per_leaf);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_leaf);
}

static void
erase_windows(Round *round, WindowRange leaves)
{
	ListCell *cell;

	foreach (cell, tiered_layers(round))
	{
		int32 layer = lfirst_int(cell);

		tiers_void(round, layer, leaves);
		delete_leaves(round->stream, layer, leaves);
		if (layer != CELL_LAYER)
			delete_leaves(round->stream, BORDER_LAYER(layer), leaves);
	}
}

static bool
reaches_monitor(const Round *round, Monitor *monitor, const DirtyKey *keys, size_t count)
{
	Selection selection = monitor_selection(monitor, round->stream);

	for (size_t i = 0; i < count; i++)
		if (selection_relate_cell(&selection, keys[i].cell) != CELL_OUTSIDE)
			return true;
	return false;
}

/* The keys are those of one leaf. */
static void
erase_keys(Round *round, const DirtySet *dirty, const DirtyKey *keys, size_t count)
{
	WindowRange leaf = keys[0].leaf;
	ListCell   *cell;

	tiers_void(round, CELL_LAYER, leaf);
	block_erase_dirty(&(TierBlock){.stream = round->stream, .layer = CELL_LAYER, .windows = leaf},
					  dirty);
	foreach (cell, round->monitors)
	{
		Monitor *monitor = lfirst(cell);

		if (!reaches_monitor(round, monitor, keys, count))
			continue;
		block_erase_dirty(&(TierBlock){.stream = round->stream,
									   .layer = BORDER_LAYER(monitor->layer),
									   .windows = leaf},
						  dirty);
		refold(round, monitor, leaf);
	}
}

static bool
capture_again(void *writer, const Reading *reading)
{
	writer_add(writer, reading);
	return true;
}

void
erase_dirty(Round *round, const DirtySet *dirty)
{
	WindowRange leaf;

	for (size_t i = 0; i < dirty->range_count; i++)
		erase_windows(round, dirty->ranges[i]);
	for (size_t first = 0, end = 0; dirty_next_leaf(dirty, &end, &leaf); first = end)
		erase_keys(round, dirty, dirty->keys + first, end - first);
}

SkipCounts
rebuild_dirty(Round *round, const DirtySet *dirty, const char *activity)
{
	Writer	  *writer = writer_open(round->stream->id);
	SkipCounts skipped;

	erase_dirty(round, dirty);
	skipped = read_dirty_rows(round->stream, dirty, activity, capture_again, writer);
	writer_flush(writer);
	return skipped;
}

typedef struct Replacement
{
	const Stream *stream;
	Writer		 *writer;
	Tally		 *held; /* the leaves that had readings; each count is of those found again */
	Reloaded	  outcome;
} Replacement;

static void
note_held(void *context, WindowRange leaf, const PackEntry *entry)
{
	Replacement *replacement = context;
	SketchLoss	 loss;

	replacement->outcome.former_readings +=
		sketch_encoded_count(entry->sketch, entry->sketch_length, &loss) - loss.extra;
	tally_entry(replacement->held, &(TallyKey){.window = leaf.first});
}

static bool
capture_replacement(void *context, const Reading *reading)
{
	Replacement *replacement = context;
	TallyKey	 leaf = {.window = stream_leaf(replacement->stream, reading->window).first};
	TallyEntry	*held = tally_find(replacement->held, &leaf);

	if (held != NULL)
		held->count++;
	replacement->outcome.readings++;
	return capture_again(replacement->writer, reading);
}

Reloaded
replace_leaves(Round *round, WindowRange leaves)
{
	const Stream *stream = round->stream;
	Replacement	  replacement = {stream,
								 writer_open(stream->id),
								 tally_create(stream->epsilon),
								 {.first_emptied = AFTER_ALL_WINDOWS}};
	DirtySet	  dirty = {.ranges = &leaves, .range_count = 1};
	TallyEntry	**held;

	blocks_read(&(BlockRead){stream, CELL_LAYER, ALL_CELLS, NULL, true, note_held, &replacement},
				leaves);
	erase_dirty(round, &dirty);
	read_dirty_rows(stream, &dirty, "reload", capture_replacement, &replacement);
	writer_flush(replacement.writer);

	held = tally_sorted(replacement.held);
	for (size_t i = tally_size(replacement.held); i-- > 0;)
		if (held[i]->count == 0)
			replacement.outcome.first_emptied = held[i]->key.window;
	return replacement.outcome;
}
