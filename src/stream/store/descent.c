/* Reading an area from the top down. */
#include "postgres.h"

#include "stream/store/descent.h"

/* How far a filter looks for the next wanted square, before it lets the index say what is there. */
#define MAX_WALK 64

/* An area of up to this many cells asks about each one's places, before it looks for detail. */
#define FEW_CELLS 64

/* The detail of each window has much the same cells, so a read of many remembers their relations.
 */
#define MANY_WINDOWS 4
#define REMEMBERED_CELLS 2048

/* One layer over some windows, and what the layers above it have left to it there. */
typedef struct Stage
{
	Descent		*descent;
	const Layer *layers;
	int			 position; /* in "layers", which are read from the last; below 0 are the leaves */
	uint32		 taken_levels; /* a bit for each level whose covered squares have been taken */
	bool		 took_places;  /* and the border cells that are not crowded */
	bool		 left_border;  /* it met a crowded border cell, which it left to the leaves */
} Stage;

static void read_stage(Stage stage, WindowRange leaves);

int
summary_layers(const Stream *stream, Layer layers[MAX_SUMMARY_LAYERS])
{
	int count = 0;

	for (int level = 0; level <= TOP_LEVEL; level += LEVEL_STEP)
	{
		layers[count++] = square_layer(level, true);
		if (stream->arity.dimensions > 0)
			layers[count++] = square_layer(level, false);
	}
	return count;
}

static inline int
stage_level(const Stage *stage)
{
	return stage->position > 0 ? layer_level(stage->layers[stage->position]) : 0;
}

/*
 * The level at which a square has been taken, or -1. Each level is asked, since an area in another
 * projection may be sure of a square and yet unsure of one within it.
 */
static inline int
taken_at(const Stage *stage, int level, CellId square)
{
	for (int above = TOP_LEVEL; above >= level; above -= LEVEL_STEP)
		if ((stage->taken_levels >> above & 1) &&
			area_relate(stage->descent->area, above, square_above(square, above - level)) ==
				CELL_COVERED)
			return above;
	return -1;
}

static CellRelation
relate_to_stage(void *context, CellId square)
{
	const Stage *stage = context;
	int			 level = stage_level(stage);
	CellRelation relation = area_relate(stage->descent->area, level, square);

	if (relation == CELL_OUTSIDE || (relation == CELL_BORDER && stage->position > 0) ||
		taken_at(stage, level, square) >= 0)
		return CELL_OUTSIDE;
	return relation;
}

static CellRelation
relate_to_leaves(void *context, CellId cell)
{
	const Stage *stage = context;
	CellRelation relation = relate_to_stage(context, cell);

	return relation == CELL_BORDER && stage->took_places &&
				   !cell_is_crowded(stage->descent->places, cell)
			   ? CELL_OUTSIDE
			   : relation;
}

static CellId
next_of_stage(void *context, CellId from)
{
	const Stage *stage = context;
	int			 level = stage_level(stage);
	CellRange	 extent = area_extent(stage->descent->area);
	int64		 first_row = extent.min_row >> level;
	int64		 column = extent.min_column >> level;
	int64		 row = first_row;

	if (from > cell_at((int32) column, (int32) row))
	{
		column = cell_column(from);
		row = Max(cell_row(from), first_row);
	}
	for (int step = 0;; step++, row++)
	{
		CellId square;
		int	   taken;

		if (row > extent.max_row >> level)
		{
			column++;
			row = first_row;
		}
		if (column > extent.max_column >> level)
			return BEYOND_ALL_CELLS;
		square = cell_at((int32) column, (int32) row);
		taken = taken_at(stage, level, square);
		if (step == MAX_WALK || (taken < 0 && relate_to_stage(context, square) != CELL_OUTSIDE))
			return square;
		if (taken > level)
			row |= (1 << (taken - level)) - 1;
	}
}

static CellFilter
stage_filter(Stage *stage)
{
	if (stage->descent->area == NULL)
		return (CellFilter){0};
	return (CellFilter){stage->position < 0 ? relate_to_leaves : relate_to_stage, next_of_stage,
						stage};
}

static DetailRead
detail_read_of(Stage *stage)
{
	const Descent *descent = stage->descent;

	return (DetailRead){.stream = descent->stream,
						.filter = stage_filter(stage),
						.dirty = descent->dirty,
						.joins_covered = descent->joins_covered,
						.visit = descent->visit_run,
						.context = descent->context};
}

typedef struct FewCells
{
	Stage	  *stage;
	CellFilter listed;
} FewCells;

static CellRelation
relate_to_few(void *context, CellId cell)
{
	FewCells *few = context;

	return filter_relate(&few->listed, cell) == CELL_OUTSIDE
			   ? CELL_OUTSIDE
			   : area_relate(few->stage->descent->area, 0, cell);
}

static CellId
next_of_few(void *few, CellId from)
{
	return filter_next(&((FewCells *) few)->listed, from);
}

/* Of the cells around a fixed station, only one is then sought in each window. False if there are
 * many. */
static bool
list_cells_with_detail(Stage *stage, CellId cells[FEW_CELLS], size_t *count)
{
	const Descent *descent = stage->descent;
	CellRange	   extent = area_extent(descent->area);

	if (descent->places == NULL || ((double) extent.max_column - extent.min_column + 1) *
										   ((double) extent.max_row - extent.min_row + 1) >
									   FEW_CELLS)
		return false;
	for (int64 column = extent.min_column; column <= extent.max_column; column++)
		for (int64 row = extent.min_row; row <= extent.max_row; row++)
		{
			CellId cell = cell_at((int32) column, (int32) row);

			if (relate_to_leaves(stage, cell) != CELL_OUTSIDE &&
				cell_may_have_detail(descent->places, cell, descent->area))
				cells[(*count)++] = cell;
		}
	return true;
}

typedef struct KnownCells
{
	Stage *stage;
	uint8  relations[REMEMBERED_CELLS]; /* each is one more than the relation, or 0 */
	CellId cells[REMEMBERED_CELLS];
} KnownCells;

static CellRelation
relate_to_known(void *context, CellId cell)
{
	KnownCells *known = context;
	uint32		at = ((uint32) cell_column(cell) * 45 + (uint32) cell_row(cell)) % REMEMBERED_CELLS;

	if (known->relations[at] == 0 || known->cells[at] != cell)
	{
		known->relations[at] = (uint8) (relate_to_leaves(known->stage, cell) + 1);
		known->cells[at] = cell;
	}
	return known->relations[at] - 1;
}

static CellId
next_of_known(void *known, CellId from)
{
	return next_of_stage(((KnownCells *) known)->stage, from);
}

static void
read_leaves(Stage *stage, WindowRange leaves)
{
	Descent	  *descent = stage->descent;
	BlockRead  blocks = {.filter = stage_filter(stage),
						 .dirty = descent->dirty,
						 .visit = descent->visit_entry,
						 .context = descent->context};
	DetailRead detail = detail_read_of(stage);
	CellId	   cells[FEW_CELLS];
	CellList   list = {cells, 0};
	FewCells   few = {stage, filter_of_list(&list)};
	KnownCells known;

	leaves_read(&blocks, descent->stream, CELL_LAYER, leaves);
	if (leaves.end > descent->stream->detail_from &&
		list_cells_with_detail(stage, cells, &list.count))
		detail.filter = (CellFilter){relate_to_few, next_of_few, &few};
	else if (descent->area != NULL && leaves.end > descent->stream->detail_from &&
			 leaves.first + MANY_WINDOWS <= leaves.end)
	{
		known.stage = stage;
		memset(known.relations, 0, sizeof(known.relations));
		detail.filter = (CellFilter){relate_to_known, next_of_known, &known};
	}
	detail_read(&detail, leaves);
	descent->cost += blocks.cost + detail.cost;
	descent->is_stopped = detail.is_stopped;
}

static void
take_entry(void *context, WindowRange windows, const PackEntry *entry)
{
	Stage	*stage = context;
	Descent *descent = stage->descent;

	if (stage->position == 0 && !descent->summarises_border &&
		area_relate(descent->area, 0, entry->cell) == CELL_BORDER &&
		cell_is_crowded(descent->places, entry->cell))
		stage->left_border = true;
	else
		descent->visit_entry(descent->context, windows, entry);
}

static void
take_block(void *context, const TierBlock *block)
{
	Stage	  stage = *(Stage *) context;
	Descent	 *descent = stage.descent;
	BlockRead read = {.filter = stage_filter(&stage), .visit = take_entry, .context = &stage};

	if (descent->is_stopped)
		return;
	block_read(&read, block);
	descent->cost += read.cost;
	if (descent->area == NULL || descent->is_aligned || (stage.position == 0 && !stage.left_border))
		return;
	stage.taken_levels |= 1 << stage_level(&stage);
	stage.took_places = stage.position == 0;
	stage.position--;
	read_stage(stage, block->windows);
}

static void
take_gap(void *context, WindowRange leaves)
{
	Stage below = *(Stage *) context;

	below.position--;
	read_stage(below, leaves);
}

static bool
is_of_use(const Stage *stage)
{
	const Descent *descent = stage->descent;
	int			   level = stage_level(stage);
	CellRange	   extent = area_extent(descent->area);
	int64		   narrowest = Min((int64) extent.max_column - extent.min_column,
								   (int64) extent.max_row - extent.min_row) +
					  1;

	if (level > descent->top_level || narrowest < 1 << level)
		return false;
	return stage->position == 0 ||
		   (!(stage->taken_levels >> level & 1) &&
			(layer_has_labels(stage->layers[stage->position]) || !descent->needs_labels));
}

static void
read_stage(Stage stage, WindowRange leaves)
{
	const Descent	*descent = stage.descent;
	const TierBlock *building = descent->building;
	Layer			 layer;

	while (stage.position >= 0 && !is_of_use(&stage))
		stage.position--;
	if (descent->is_stopped)
		return;
	if (stage.position < 0)
	{
		read_leaves(&stage, leaves);
		return;
	}
	layer = stage.layers[stage.position];
	tiers_walk(&(TierWalk){descent->stream, layer, descent->dirty,
						   building != NULL && building->layer == layer
							   ? building->windows.end - building->windows.first
							   : 0,
						   take_block, take_gap, &stage},
			   leaves);
}

void
descend(Descent *descent, WindowRange leaves)
{
	Layer layers[MAX_SUMMARY_LAYERS];
	int	  count = descent->top_level == LEAVES_ONLY ? 0 : summary_layers(descent->stream, layers);

	read_stage((Stage){.descent = descent, .layers = layers, .position = count - 1}, leaves);
}

void
descend_into_pending(void *context, const PendingRow *row)
{
	Descent	  *descent = context;
	Stage	   stage = {.descent = descent, .position = -1};
	DetailRead detail = detail_read_of(&stage);
	PackReader pack;

	if (descent->is_stopped)
		return;
	if (row_is_detail(row))
	{
		pending_visit_chunks(descent->stream, row, descent->dirty, detail_read_chunk, &detail);
		descent->is_stopped = detail.is_stopped;
		return;
	}
	pack = pack_open(row->pack, row->length);
	for (const PackEntry *entry; (entry = pack_next(&pack)) != NULL;)
		if (entry->layer == CELL_LAYER &&
			filter_relate(&detail.filter, entry->cell) != CELL_OUTSIDE &&
			!(descent->dirty != NULL && dirty_has(descent->dirty, row->window, entry->cell)))
			descent->visit_entry(descent->context, stream_leaf(descent->stream, row->window),
								 entry);
}
