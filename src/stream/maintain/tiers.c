/*
 * Keeping the time tiers. A block is built once the clock has passed it, and only
 * if it is much cheaper to read than its parts. Readers fall back on the parts.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/maintain/steps.h"

/* The most that a block may cost to read, as a share of what its parts cost. */
#define WORTHWHILE_SHARE 0.6

typedef struct TierBuild
{
	TierBlock	  block;
	MemoryContext memory;
	SketchMap	 *gathered;
	bool		  has_spilled;
} TierBuild;

static int64
leaf_width(const Stream *stream, int64 window)
{
	WindowRange leaf = stream_leaf(stream, window);

	return leaf.end - leaf.first;
}

static size_t
packed_size(MapEntry *const *entries, size_t count)
{
	PackWriter pack = {0};
	size_t	   size = 0;

	for (size_t i = 0; i < count; i++)
	{
		const MapKey *key = &entries[i]->key;

		pack.length = 0;
		pack_append_sketch(&pack, key->layer, 0, key->label, entries[i]->sketch);
		size += pack.length;
	}
	host_free(pack.bytes);
	return size;
}

void
tiers_absorb(const Maintenance *work, Layer layer, WindowRange leaf, MapEntry *const *entries,
			 size_t count)
{
	const Stream *stream = work->stream;
	int64		  arrived = 0;

	for (int tier = 1; tier < stream->tiers.count; tier++)
	{
		int64		width = stream->tiers.widths[tier];
		WindowRange around = block_around(leaf.first, width);
		TierBlock	block;

		if (width <= leaf.end - leaf.first || !block_find(stream, layer, width, around, &block))
			continue;
		if (block.retry_after == 0)
		{
			block_merge(&block, entries, count);
			continue;
		}
		if (arrived == 0)
			arrived = (int64) packed_size(entries, count);
		blocks_delete(stream, layer, width, around);
		if (block.retry_after > arrived)
			block_decline(&block, block.retry_after - arrived);
	}
}

void
tiers_invalidate(Maintenance *work, Layer layer, WindowRange leaves)
{
	const Stream *stream = work->stream;

	for (int tier = 1; tier < stream->tiers.count; tier++)
	{
		int64 width = stream->tiers.widths[tier];

		blocks_delete(stream, layer, width,
					  width > stream->coarse_width
						  ? leaves
						  : range_intersection(leaves, windows_from(stream->coarsened_before)));
	}
	dirty_add_range(&work->changed, leaves);
}

static void
spill(TierBuild *build)
{
	block_merge(&build->block, map_sorted(build->gathered), map_size(build->gathered));
	MemoryContextReset(build->memory);
	build->gathered = map_create(build->block.stream->epsilon);
	build->has_spilled = true;
}

static void
gather_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	TierBuild	 *build = context;
	MemoryContext caller = MemoryContextSwitchTo(build->memory);

	map_merge_packed(build->gathered, entry);
	if (MemoryContextMemAllocated(build->memory, false) > 2 * batch_memory_limit())
		spill(build);
	MemoryContextSwitchTo(caller);
}

/* The block must not exist. */
static void
build_block(TierBlock block, bool only_if_worthwhile)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scans = AllocSetContextCreate(caller, "sqm tier", ALLOCSET_DEFAULT_SIZES);
	TierBuild	  build = {
			.block = block,
			.memory = AllocSetContextCreate(scans, "sqm tier sketches", ALLOCSET_DEFAULT_SIZES)};
	BlockRead  read = {block.stream, block.layer, ALL_CELLS, NULL, false, gather_entry, &build};
	double	   parts_cost;
	MapEntry **entries;
	size_t	   count;

	MemoryContextSwitchTo(build.memory);
	build.gathered = map_create(block.stream->epsilon);
	MemoryContextSwitchTo(scans);
	parts_cost = (double) blocks_read(&read, block.windows);

	entries = map_sorted(build.gathered);
	count = map_size(build.gathered);
	if (only_if_worthwhile && !build.has_spilled &&
		(double) (ROW_COST + packed_size(entries, count)) > WORTHWHILE_SHARE * parts_cost)
		block_decline(&block, (int64) parts_cost / 2 + 1);
	else
		block_merge(&block, entries, count);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scans);
}

/* Build the blocks of a width that lie within the windows and have readings. */
static void
build_blocks(const Stream *stream, Layer layer, int64 width, WindowRange windows,
			 bool only_if_worthwhile)
{
	while ((windows.first = first_stored_window(stream, layer, windows)) < windows.end)
	{
		TierBlock block = {
			.stream = stream, .layer = layer, .windows = block_around(windows.first, width)};
		TierBlock found;
		bool	  exists = block_find(stream, layer, width, block.windows, &found);

		if (block.windows.end > windows.end)
			return;
		windows.first = block.windows.end;
		if (exists && found.retry_after > 0 && !only_if_worthwhile)
			blocks_delete(stream, layer, width, block.windows);
		else if (exists)
			continue;
		if (!only_if_worthwhile || (block.windows.first >= stream->expired_before &&
									width > leaf_width(stream, block.windows.first)))
			build_block(block, only_if_worthwhile);
	}
}

void
tiers_complete(const Maintenance *work, Layer layer, int64 width, WindowRange windows)
{
	build_blocks(work->stream, layer, width, windows, false);
}

bool
tiers_are_due(const Stream *stream, TimestampTz now)
{
	int64 present = stream_window_at(stream, now);

	for (int tier = 1; tier < stream->tiers.count; tier++)
	{
		int64		width = stream->tiers.widths[tier];
		WindowRange closed = {block_around(stream->tiered_before, width).first,
							  block_around(present, width).first};

		if (first_stored_window(stream, CELL_LAYER, closed) < closed.end)
			return true;
	}
	return false;
}

void
tiers_build(Maintenance *work)
{
	Stream	 *stream = work->stream;
	int64	  present = stream_window_at(stream, work->now);
	List	 *layers = layers_of(work, TIERED_LAYERS);
	ListCell *cell;

	dirty_add_range(&work->changed, (WindowRange){stream->tiered_before, present});
	for (int tier = 1; tier < stream->tiers.count; tier++)
	{
		int64		width = stream->tiers.widths[tier];
		WindowRange closed = windows_before(block_around(present, width).first);
		DirtySet	blocks = {0};

		for (size_t i = 0; i < work->changed.range_count; i++)
		{
			WindowRange changed = work->changed.ranges[i];

			dirty_add_range(&blocks,
							range_intersection(
								closed, (WindowRange){block_around(changed.first, width).first,
													  block_around(changed.end - 1, width).end}));
		}
		dirty_finish(&blocks);
		for (size_t i = 0; i < blocks.range_count; i++)
			foreach (cell, layers)
				build_blocks(stream, lfirst_int(cell), width, blocks.ranges[i], true);
		host_free(blocks.ranges);
	}
	work->changed.range_count = 0;
	stream->tiered_before = Max(stream->tiered_before, present);
}
