/*
 * A packed R-tree. Ranges are sorted along a Z curve, and each layer holds the bounds
 * of runs of the one below. Ranges of like size sort together, so that a few large ones
 * do not widen the bounds of all the rest.
 */
#include "core/grid/range_index.h"
#include "core/merge_sort.h"

#define FANOUT 8

/* Enough for any count. */
#define MAX_LAYERS 23

/* Ranges of one size class differ in width by at most this many doublings. */
#define LEVELS_PER_CLASS 3

typedef struct Entry
{
	int		 size_class;
	uint64_t curve_position;
	size_t	 number;
} Entry;

typedef struct Layer
{
	CellRange *ranges;
	size_t	   count;
} Layer;

struct RangeIndex
{
	Entry *entries; /* in the order of the first layer */
	Layer  layers[MAX_LAYERS];
	int	   top;
};

/* The bits of the middle of two indexes, counted from the least index, with a gap after each. */
static uint64_t
spread_middle(int32_t low, int32_t high)
{
	uint64_t bits = (uint64_t) (((int64_t) low + high) / 2 - INT32_MIN);

	bits = (bits | bits << 16) & UINT64_C(0x0000FFFF0000FFFF);
	bits = (bits | bits << 8) & UINT64_C(0x00FF00FF00FF00FF);
	bits = (bits | bits << 4) & UINT64_C(0x0F0F0F0F0F0F0F0F);
	bits = (bits | bits << 2) & UINT64_C(0x3333333333333333);
	return (bits | bits << 1) & UINT64_C(0x5555555555555555);
}

static int
compare_entries(const void *left, const void *right)
{
	const Entry *a = left;
	const Entry *b = right;

	if (a->size_class != b->size_class)
		return a->size_class - b->size_class;
	return (a->curve_position > b->curve_position) - (a->curve_position < b->curve_position);
}

static CellRange
range_of_both(CellRange a, CellRange b)
{
	return (CellRange){a.min_column < b.min_column ? a.min_column : b.min_column,
					   a.min_row < b.min_row ? a.min_row : b.min_row,
					   a.max_column > b.max_column ? a.max_column : b.max_column,
					   a.max_row > b.max_row ? a.max_row : b.max_row};
}

static Layer
layer_above(Layer below)
{
	size_t	   count = (below.count + FANOUT - 1) / FANOUT;
	CellRange *ranges = HOST_ARRAY(CellRange, count);

	for (size_t i = 0; i < below.count; i++)
		ranges[i / FANOUT] =
			i % FANOUT == 0 ? below.ranges[i] : range_of_both(ranges[i / FANOUT], below.ranges[i]);
	return (Layer){ranges, count};
}

RangeIndex *
range_index_create(const CellRange *ranges, size_t count)
{
	RangeIndex *index = HOST_ARRAY_ZERO(RangeIndex, 1);

	index->entries = HOST_ARRAY(Entry, count);
	for (size_t i = 0; i < count; i++)
		index->entries[i] = (Entry){levels_above(ranges[i]) / LEVELS_PER_CLASS,
									spread_middle(ranges[i].min_column, ranges[i].max_column) << 1 |
										spread_middle(ranges[i].min_row, ranges[i].max_row),
									i};
	merge_sort(index->entries, count, sizeof(Entry), compare_entries);

	index->layers[0] = (Layer){HOST_ARRAY(CellRange, count), count};
	for (size_t i = 0; i < count; i++)
		index->layers[0].ranges[i] = ranges[index->entries[i].number];
	for (; index->layers[index->top].count > FANOUT; index->top++)
		index->layers[index->top + 1] = layer_above(index->layers[index->top]);
	return index;
}

static void
visit_run(const RangeIndex *index, int depth, size_t first, const CellRange *cells,
		  RangeVisitor visit, void *context)
{
	const Layer *layer = &index->layers[depth];

	for (size_t i = first; i < first + FANOUT && i < layer->count; i++)
	{
		if (!ranges_meet(&layer->ranges[i], cells))
			continue;
		if (depth == 0)
			visit(context, index->entries[i].number);
		else
			visit_run(index, depth - 1, i * FANOUT, cells, visit, context);
	}
}

void
range_index_visit(const RangeIndex *index, CellRange cells, RangeVisitor visit, void *context)
{
	visit_run(index, index->top, 0, &cells, visit, context);
}
