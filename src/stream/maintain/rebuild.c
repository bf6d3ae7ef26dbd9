/* Rebuilding dirty keys: erase them, then capture their rows again as a writer would. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/steps.h"

static void
delete_leaves(const Stream *stream, Layer layer, WindowRange leaves)
{
	blocks_delete(stream, layer, stream->coarse_width,
				  range_intersection(leaves, windows_before(stream->coarsened_before)));
	blocks_delete(stream, layer, 1, leaves);
}

static void
rebuild_rollup_leaf(const Stream *stream, Monitor *monitor, WindowRange leaf)
{
	Rollup	  rollup = {stream, monitor, monitor_selection(monitor, stream), NULL,
						sketch_create(stream->epsilon)};
	MapEntry  rolled_up = {.key.layer = ROLLUP_LAYER(monitor), .sketch = rollup.into};
	MapEntry *entries = &rolled_up;

	if (leaf.first >= stream_unsealed_from(stream))
		rollup_stored_leaf(&rollup, leaf);
	else
		gather_into(rolled_up.sketch, (Gathering){.stream = stream,
												  .selection = &rollup.selection,
												  .period = stream_period(stream, leaf),
												  .bound = 1});
	if (sketch_count(rolled_up.sketch) > 0 || sketch_loss(rolled_up.sketch).missing > 0)
		block_merge(&(TierBlock){.stream = stream, .layer = ROLLUP_LAYER(monitor), .windows = leaf},
					&entries, 1);
}

void
rebuild_rollup(Maintenance *work, Monitor *monitor, WindowRange leaves)
{
	const Stream *stream = work->stream;
	MemoryContext per_leaf =
		AllocSetContextCreate(CurrentMemoryContext, "sqm rollup", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;

	tiers_invalidate(work, ROLLUP_LAYER(monitor), leaves);
	delete_leaves(stream, ROLLUP_LAYER(monitor), leaves);
	caller = MemoryContextSwitchTo(per_leaf);
	while ((leaves.first = first_stored_window(stream, CELL_LAYER, leaves)) < leaves.end)
	{
		WindowRange leaf = stream_leaf(stream, leaves.first);

		rebuild_rollup_leaf(stream, monitor, leaf);
		leaves.first = leaf.end;
		MemoryContextReset(per_leaf);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_leaf);
}

static void
erase_windows(Maintenance *work, WindowRange leaves)
{
	ListCell *cell;

	foreach (cell, layers_of(work, TIERED_LAYERS))
		tiers_invalidate(work, lfirst_int(cell), leaves);
	foreach (cell, layers_of(work, ALL_LAYERS))
		delete_leaves(work->stream, lfirst_int(cell), leaves);
}

static bool
reaches_monitor(const Maintenance *work, Monitor *monitor, const DirtyKey *keys, size_t count)
{
	Selection selection = monitor_selection(monitor, work->stream);

	for (size_t i = 0; i < count; i++)
		if (selection_relate_cell(&selection, keys[i].cell) != CELL_OUTSIDE)
			return true;
	return false;
}

/* The keys are those of one leaf. */
static void
erase_keys(Maintenance *work, const DirtySet *dirty, const DirtyKey *keys, size_t count)
{
	WindowRange leaf = keys[0].leaf;

	tiers_invalidate(work, CELL_LAYER, leaf);
	block_erase_dirty(&(TierBlock){.stream = work->stream, .layer = CELL_LAYER, .windows = leaf},
					  dirty);
	foreach_ptr (Monitor, monitor, work->monitors)
	{
		if (!reaches_monitor(work, monitor, keys, count))
			continue;
		block_erase_dirty(
			&(TierBlock){.stream = work->stream, .layer = BORDER_LAYER(monitor), .windows = leaf},
			dirty);
		rebuild_rollup(work, monitor, leaf);
	}
}

static bool
capture_again(void *writer, const Reading *reading)
{
	writer_add(writer, reading);
	return true;
}

void
erase_dirty(Maintenance *work, const DirtySet *dirty)
{
	WindowRange leaf;

	for (size_t i = 0; i < dirty->range_count; i++)
		erase_windows(work, dirty->ranges[i]);
	for (size_t first = 0, end = 0; dirty->keys != NULL && dirty_next_leaf(dirty, &end, &leaf);
		 first = end)
		erase_keys(work, dirty, dirty->keys + first, end - first);
}

SkipCounts
rebuild_dirty(Maintenance *work, const DirtySet *dirty, const char *activity)
{
	Writer	  *writer = writer_open(work->stream->id);
	SkipCounts skipped;

	erase_dirty(work, dirty);
	skipped = read_dirty_rows(work->stream, dirty, activity, capture_again, writer);
	writer_flush(writer);
	return skipped;
}

typedef struct Replacement
{
	const Stream *stream;
	Writer		 *writer;
	SketchMap	 *held; /* the leaves that had readings; each count is of those found again */
	Reloaded	  outcome;
} Replacement;

static void
note_held(void *context, WindowRange leaf, const PackEntry *entry)
{
	Replacement *replacement = context;
	SketchLoss	 loss;

	replacement->outcome.former_readings +=
		sketch_encoded_count(entry->sketch, entry->sketch_length, &loss) - loss.extra;
	map_entry(replacement->held, &(MapKey){.window = leaf.first});
}

static bool
capture_replacement(void *context, const Reading *reading)
{
	Replacement *replacement = context;
	MapKey		 leaf = {.window = stream_leaf(replacement->stream, reading->window).first};
	MapEntry	*held = map_find(replacement->held, &leaf);

	if (held != NULL)
		held->count++;
	replacement->outcome.readings++;
	return capture_again(replacement->writer, reading);
}

Reloaded
replace_leaves(Maintenance *work, WindowRange leaves)
{
	const Stream *stream = work->stream;
	Replacement	  replacement = {stream,
								 writer_open(stream->id),
								 map_create(stream->epsilon),
								 {.first_emptied = AFTER_ALL_WINDOWS}};
	DirtySet	  dirty = {.ranges = &leaves, .range_count = 1};
	MapEntry	**held;

	blocks_read(&(BlockRead){stream, CELL_LAYER, ALL_CELLS, NULL, true, note_held, &replacement},
				leaves);
	erase_dirty(work, &dirty);
	read_dirty_rows(stream, &dirty, "reload", capture_replacement, &replacement);
	writer_flush(replacement.writer);

	held = map_sorted(replacement.held);
	for (size_t i = map_size(replacement.held); i-- > 0;)
		if (held[i]->count == 0)
			replacement.outcome.first_emptied = held[i]->key.window;
	return replacement.outcome;
}
