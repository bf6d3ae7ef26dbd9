/*
 * Keeping the blocks that repeat others: wider in time, in space, or over all labels. One is built
 * once the clock has passed it, and only if it is much cheaper to read than its parts. Readers fall
 * back on the parts. After a change, only the squares over the changed keys are built again.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/random.h"
#include "stream/maintain/steps.h"

/* History without detail is kept for years and asked less, so WORTHWHILE_SHARE is too much there.
 */
#define HISTORY_CELLS_SHARE 0.4
#define HISTORY_SQUARES_SHARE 0.1

/* One square in this many is tried first, so that a block is mostly declined at little cost. */
#define SAMPLED_SQUARES 16
#define LEAST_SAMPLE_COST 20000

/* What a changed key is taken to add to the cost of a declined block's parts. */
#define KEY_COST 50

static DirtySet *
changes_of(Maintenance *work, Layer layer)
{
	MapEntry *entry = map_entry(work->changed, &(MapKey){.layer = layer});

	if (entry->payload == NULL)
		entry->payload = palloc0(sizeof(DirtySet));
	return entry->payload;
}

/* No block has yet been built over a window from tiered_before on. */
void
note_changed_key(Maintenance *work, Layer layer, WindowRange leaf, CellId cell)
{
	MemoryContext caller;

	if (leaf.first >= work->stream->tiered_before)
		return;
	caller = MemoryContextSwitchTo(work->memory);
	dirty_add_key(changes_of(work, layer), leaf, cell);
	MemoryContextSwitchTo(caller);
}

void
note_changed_leaves(Maintenance *work, Layer layer, WindowRange leaves)
{
	MemoryContext caller = MemoryContextSwitchTo(work->memory);

	dirty_add_range(changes_of(work, layer), leaves);
	MemoryContextSwitchTo(caller);
}

typedef struct TierBuild
{
	Maintenance	 *work;
	TierBlock	  block;
	bool		  is_trial; /* nothing is stored */
	bool		  has_spilled;
	CellList	  erased; /* with the first entries that are stored */
	MemoryContext memory;
	Summariser	  summariser;
	size_t		  cost; /* of the entries that are gone from memory */

	/* Set only where it may be given up for two builds of half the cells: see build_by_halves(). */
	const CellRange *cells;
	bool			 is_halved;
	CellRange		 halves[2];
} TierBuild;

static void
start_afresh(TierBuild *build)
{
	MemoryContext caller = MemoryContextSwitchTo(build->memory);

	MemoryContextReset(build->memory);
	build->summariser = (Summariser){.stream = build->block.stream,
									 .layer = build->block.layer,
									 .places = build->work->places,
									 .into = map_create(build->block.stream->epsilon)};
	MemoryContextSwitchTo(caller);
}

static size_t
cost_of_entries(const SketchMap *sketches)
{
	MapEntry **entries = map_sorted(sketches);
	PackWriter pack = {0};
	size_t	   cost = 0;

	for (size_t i = 0; i < map_size(sketches); i++)
	{
		pack.length = 0;
		pack_append_sketch(&pack, CELL_LAYER, 0, entries[i]->key.label, entries[i]->sketch);
		cost += ENTRY_COST + pack.length;
	}
	host_free(pack.bytes);
	host_free(entries);
	return cost;
}

static void
store_entries(TierBuild *build)
{
	const SketchMap *sketches = build->summariser.into;

	block_update(&build->block, build->erased, map_sorted(sketches), map_size(sketches));
	build->erased = (CellList){0};
}

/* Cut between the squares that it has met, near their median. False if it has met only one. */
static bool
find_halves(TierBuild *build)
{
	size_t	   count = map_size(build->summariser.into);
	int		   level = layer_level(build->block.layer);
	CellRange *halves = build->halves;
	MapEntry **entries;
	CellRange  first, median, last;

	if (count == 0)
		return false;
	entries = map_sorted(build->summariser.into);
	first = cells_of_square(level, entries[0]->key.cell);
	median = cells_of_square(level, entries[count / 2]->key.cell);
	last = cells_of_square(level, entries[count - 1]->key.cell);
	host_free(entries);

	halves[0] = halves[1] = *build->cells;
	if (first.max_column < last.min_column)
	{
		halves[0].max_column = Min(median.max_column, last.min_column - 1);
		halves[1].min_column = halves[0].max_column + 1;
	}
	else if (first.max_row < last.min_row)
	{
		halves[0].max_row = Min(median.max_row, last.min_row - 1);
		halves[1].min_row = halves[0].max_row + 1;
	}
	else
		return false;
	return true;
}

/* False once the build has been given up. */
static bool
make_room(TierBuild *build)
{
	if (build->is_halved ||
		MemoryContextMemAllocated(build->memory, false) <= 2 * batch_memory_limit())
		return !build->is_halved;
	build->is_halved = build->cells != NULL && !build->has_spilled && find_halves(build);
	if (build->is_halved)
		return false;
	if (build->is_trial)
		build->cost += cost_of_entries(build->summariser.into);
	else
		store_entries(build);
	build->has_spilled = true;
	start_afresh(build);
	return true;
}

static void
take_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	TierBuild	 *build = context;
	MemoryContext caller;

	if (!make_room(build))
		return;
	caller = MemoryContextSwitchTo(build->memory);
	summarise_entry(&build->summariser, entry);
	MemoryContextSwitchTo(caller);
}

static void
take_leaf_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	TierBuild	 *build = context;
	MemoryContext caller;

	if (!make_room(build))
		return;
	caller = MemoryContextSwitchTo(build->memory);
	map_merge_packed(build->summariser.into, 0, entry);
	MemoryContextSwitchTo(caller);
}

static bool
take_run(void *context, const CellRun *run)
{
	TierBuild	 *build = context;
	MemoryContext caller;

	if (!make_room(build))
		return false;
	caller = MemoryContextSwitchTo(build->memory);
	summarise_run(&build->summariser, run);
	MemoryContextSwitchTo(caller);
	return true;
}

/* All that follows is in a new context, until build_end(). */
static TierBuild
build_begin(Maintenance *work, TierBlock block)
{
	TierBuild build = {.work = work, .block = block};

	MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "sqm tier", ALLOCSET_DEFAULT_SIZES));
	build.memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm tier sketches", ALLOCSET_DEFAULT_SIZES);
	start_afresh(&build);
	return build;
}

static void
build_end(const TierBuild *build)
{
	MemoryContext own = MemoryContextGetParent(build->memory);

	MemoryContextSwitchTo(MemoryContextGetParent(own));
	MemoryContextDelete(own);
}

/* The area is of whole squares of the block's level. Returns what its parts cost to read. */
static size_t
gather_parts(TierBuild *build, Area *area)
{
	const TierBlock *block = &build->block;
	Descent			 descent = {.stream = block->stream,
								.area = area,
								.top_level = layer_level(block->layer),
								.is_aligned = true,
								.needs_labels = layer_has_labels(block->layer),
								.building = block,
								.visit_entry = take_entry,
								.visit_run = take_run,
								.context = build};
	BlockRead		 rollups = {.visit = take_entry, .context = build};

	if (layer_kind(block->layer) != LAYER_ROLLUP)
	{
		descend(&descent, block->windows);
		return descent.cost;
	}
	if (build->erased.count > 0)
		rollups.filter =
			filter_of_list(memcpy(palloc(sizeof(CellList)), &build->erased, sizeof(CellList)));
	layer_read(&rollups, block->stream, block->layer, block->windows,
			   block->windows.end - block->windows.first);
	return rollups.cost;
}

typedef struct Sample
{
	Area area;
	int	 level;
} Sample;

static CellRange
extent_of_sample(Area *area)
{
	return WHOLE_GRID;
}

static CellRelation
relate_to_sample(Area *area, int level, CellId square)
{
	CellId own = square_above(square, ((Sample *) area)->level - level);

	return random_mix((uint64) own + 1) % SAMPLED_SQUARES == 0 ? CELL_COVERED : CELL_OUTSIDE;
}

static double
worthwhile_share(const TierBlock *block)
{
	if (layer_kind(block->layer) == LAYER_ROLLUP || block->windows.end > block->stream->detail_from)
		return WORTHWHILE_SHARE;
	return block->layer == CELL_LAYER ? HISTORY_CELLS_SHARE : HISTORY_SQUARES_SHARE;
}

/* The estimated cost of the parts, if a sample shows that the block would not pay. Otherwise 0. */
static size_t
cost_if_sample_fails(Maintenance *work, TierBlock block)
{
	static const AreaMethods methods = {.extent = extent_of_sample, .relate = relate_to_sample};
	Sample					 sample = {{&methods}, layer_level(block.layer)};
	TierBuild				 trial = build_begin(work, block);
	size_t					 parts;
	size_t					 own;

	trial.is_trial = true;
	parts = gather_parts(&trial, &sample.area);
	own = trial.cost + cost_of_entries(trial.summariser.into);
	build_end(&trial);
	return own >= LEAST_SAMPLE_COST && (double) own > worthwhile_share(&block) * (double) parts
			   ? parts * SAMPLED_SQUARES
			   : 0;
}

/*
 * For a block with labels that outgrows memory. Were it merged from spills, each sketch would have
 * other bytes than a renewal of its square gives it, and one changed row would write them all anew.
 * So each square is made in one go, unless it outgrows memory alone.
 */
static void
build_by_halves(Maintenance *work, TierBlock block, const CellRange halves[2])
{
	check_stack_depth();
	for (int i = 0; i < 2; i++)
	{
		TierBuild build = build_begin(work, block);

		build.cells = &halves[i];
		gather_parts(&build,
					 area_in_whole_squares(area_of_range(halves[i]), layer_level(block.layer)));
		if (!build.is_halved)
			store_entries(&build);
		build_end(&build);
		if (build.is_halved)
			build_by_halves(work, block, build.halves);
	}
}

/* The block must not exist. Only labels can keep a large block from paying by much. */
static void
build_block(Maintenance *work, TierBlock block)
{
	bool has_labels = layer_kind(block.layer) != LAYER_ROLLUP && layer_has_labels(block.layer) &&
					  block.stream->arity.dimensions > 0;
	size_t	  parts = has_labels ? cost_if_sample_fails(work, block) : 0;
	TierBuild build = build_begin(work, block);
	bool	  pays = false;

	build.cells = has_labels ? &WHOLE_GRID : NULL;
	if (parts == 0)
	{
		parts = gather_parts(&build, NULL);
		pays = build.has_spilled || build.is_halved ||
			   ((parts >= LEAST_PARTS_COST || layer_kind(block.layer) != LAYER_SQUARES) &&
				(double) (ROW_COST + cost_of_entries(build.summariser.into)) <=
					worthwhile_share(&block) * (double) parts);
	}
	if (pays && !build.is_halved)
		store_entries(&build);
	else if (!pays && parts >= LEAST_PARTS_COST)
		block_decline(&block, (int64) parts / 2);
	build_end(&build);
	if (build.is_halved)
		build_by_halves(work, block, build.halves);
}

/* The keys are those that lie in the block's windows. */
static void
renew_block(Maintenance *work, TierBlock block, const DirtyKey *keys, size_t count)
{
	int		  level = layer_level(block.layer);
	TierBuild build = build_begin(work, block);
	CellId	 *squares = HOST_ARRAY(CellId, count);

	for (size_t i = 0; i < count; i++)
		squares[i] = square_above(keys[i].cell, level);
	build.erased = (CellList){squares, cells_sort(squares, count)};
	gather_parts(&build, area_of_squares(level, squares, build.erased.count));
	store_entries(&build);
	build_end(&build);
}

static void
apply_changes(Maintenance *work, Layer layer, int64 width, const DirtySet *changes)
{
	const Stream *stream = work->stream;
	WindowRange	  tier = tier_windows(stream, layer, width);

	for (size_t i = 0; i < changes->range_count; i++)
		blocks_delete(stream, layer, width, range_intersection(changes->ranges[i], tier));
	for (size_t first = 0, end; first < changes->key_count; first = end)
	{
		WindowRange windows = block_around(changes->keys[first].leaf.first, width);
		TierBlock	block;

		for (end = first; end < changes->key_count && changes->keys[end].leaf.first < windows.end;)
			end++;
		if (!block_find(stream, layer, width, range_intersection(windows, tier), &block))
			continue;
		if (block.retry_after == 0)
		{
			renew_block(work, block, changes->keys + first, end - first);
			continue;
		}
		blocks_delete(stream, layer, width, windows);
		if (block.retry_after > KEY_COST * (int64) (end - first))
			block_decline(&block, block.retry_after - KEY_COST * (int64) (end - first));
	}
}

static int64
first_with_readings(const Stream *stream, Layer layer, WindowRange windows)
{
	return layer_kind(layer) == LAYER_ROLLUP ? first_leaf_block(stream, layer, windows)
											 : first_stored_window(stream, windows);
}

/* Build those that lie within the windows and have readings. Once detail has gone, each is judged
 * again. */
static void
build_blocks(Maintenance *work, Layer layer, int64 width, WindowRange windows)
{
	const Stream *stream = work->stream;

	while ((windows.first = first_with_readings(stream, layer, windows)) < windows.end)
	{
		TierBlock block = {
			.stream = stream, .layer = layer, .windows = block_around(windows.first, width)};
		TierBlock found;
		bool	  exists = block_find(stream, layer, width, block.windows, &found);

		if (block.windows.end > windows.end)
			return;
		windows.first = block.windows.end;
		if (exists && layer_kind(layer) != LAYER_ROLLUP &&
			range_holds(work->summarised, block.windows.end - 1))
			blocks_delete(stream, layer, width, block.windows);
		else if (exists)
			continue;
		if (block.windows.first >= stream->expired_before &&
			!dirty_touches(&work->put_off, block.windows))
			build_block(work, block);
	}
}

static void
build_tier(Maintenance *work, Layer layer, int64 width, const DirtySet *changes,
		   const DirtySet *unbuilt)
{
	const Stream *stream = work->stream;
	WindowRange	  closed =
		windows_before(block_around(stream_window_at(stream, work->now), width).first);
	DirtySet blocks = {0};

	apply_changes(work, layer, width, changes);
	closed = range_intersection(closed, tier_windows(stream, layer, width));
	for (const WindowRange *range = unbuilt->ranges;
		 range != NULL && range < unbuilt->ranges + unbuilt->range_count; range++)
		dirty_add_range(
			&blocks,
			range_intersection(closed, (WindowRange){block_around(range->first, width).first,
													 block_around(range->end - 1, width).end}));
	dirty_finish(&blocks);
	for (size_t i = 0; i < blocks.range_count; i++)
		build_blocks(work, layer, width, blocks.ranges[i]);
	host_free(blocks.ranges);
}

/* Each block is made of narrower and finer ones, so those come first. */
static void
build_layers(Maintenance *work, const Layer *layers, int count)
{
	const Stream *stream = work->stream;
	DirtySet	 *changes = changes_of(work, layers[0]);
	DirtySet	  unbuilt;

	dirty_finish(changes);
	unbuilt = dirty_windows(changes);
	dirty_add_range(&unbuilt,
					(WindowRange){stream->tiered_before, stream_window_at(stream, work->now)});
	if (layers[0] == CELL_LAYER)
		dirty_add_range(&unbuilt, work->summarised);
	for (int tier = 1; tier < stream->tiers.count; tier++)
		for (int i = 0; i < count; i++)
			build_tier(work, layers[i], stream->tiers.widths[tier], changes, &unbuilt);
	*changes = (DirtySet){0};
}

void
tiers_build(Maintenance *work)
{
	Stream *stream = work->stream;
	Layer	layers[MAX_SUMMARY_LAYERS];

	build_layers(work, layers, summary_layers(stream, layers));
	foreach_ptr (const Monitor, monitor, work->monitors)
		build_layers(work, (Layer[]){ROLLUP_LAYER(monitor)}, 1);
	work->summarised = NO_WINDOWS;
	stream->tiered_before = Max(stream->tiered_before, stream_window_at(stream, work->now));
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

		if (first_stored_window(stream, closed) < closed.end)
			return true;
	}
	return false;
}

/* A block of that width that is there already may repeat detail too, so it cannot become the leaf.
 */
void
coarsen_leaves(Maintenance *work, Layer layer, WindowRange windows)
{
	const Stream *stream = work->stream;

	blocks_delete(stream, layer, stream->coarse_width, windows);
	while ((windows.first = first_leaf_block(stream, layer, windows)) < windows.end)
	{
		TierBuild build = build_begin(
			work, (TierBlock){.stream = stream,
							  .layer = layer,
							  .windows = block_around(windows.first, stream->coarse_width)});

		leaves_read(&(BlockRead){.visit = take_leaf_entry, .context = &build}, stream, layer,
					build.block.windows);
		store_entries(&build);
		build_end(&build);
		windows.first = build.block.windows.end;
	}
}
