/*
 * Squares are measured in ticks from the corner of the extent. A cell is a power
 * of two of ticks wide, so a point's tick and its cell come from the same rounded
 * quotient and can never disagree.
 */
#include <string.h>

#include "core/grid/quadtree.h"

/* A square at level n is 2^n ticks wide. */
#define CELL_LEVEL 20
#define TICKS_PER_CELL (INT64_C(1) << CELL_LEVEL)

/* A node is one of these, or else the index of the first of its four children. */
enum
{
	NODE_UNKNOWN,
	NODE_OUTSIDE = 1 + CELL_OUTSIDE,
	NODE_BORDER = 1 + CELL_BORDER,
	NODE_COVERED = 1 + CELL_COVERED,
	FIRST_CHILD
};

typedef uint32_t Node;

struct Quadtree
{
	const Outline *outline;
	PointTest	   test;
	void		  *region;
	double		   cell_size;
	Box			   bounds;
	CellRange	   extent;
	int			   root_level;
	Node		  *nodes; /* the root is the first */
	size_t		   node_count;
	size_t		   node_capacity;
	size_t		   max_nodes;
};

static int32_t
nearest_index(double coordinate, double size)
{
	return (int32_t) fmax(-GRID_MAX_INDEX,
						  fmin(GRID_MAX_INDEX, floor(grid_position(coordinate, size))));
}

CellRange
cells_of_box(Box box, double cell_size)
{
	return (CellRange){nearest_index(box.x_min, cell_size), nearest_index(box.y_min, cell_size),
					   nearest_index(box.x_max, cell_size), nearest_index(box.y_max, cell_size)};
}

static void
forget_nodes(Quadtree *tree)
{
	tree->nodes[0] = NODE_UNKNOWN;
	tree->node_count = FIRST_CHILD;
}

Quadtree *
quadtree_create(const Outline *outline, double cell_size, PointTest test, void *region,
				size_t max_bytes)
{
	Quadtree *tree = HOST_ARRAY(Quadtree, 1);
	Box		  bounds = outline_bounds(outline);
	CellRange extent = cells_of_box(bounds, cell_size);

	*tree = (Quadtree){.outline = outline,
					   .test = test,
					   .region = region,
					   .cell_size = cell_size,
					   .bounds = bounds,
					   .extent = extent,
					   .root_level = CELL_LEVEL + levels_above(extent),
					   .node_capacity = 256,
					   .max_nodes = max_bytes / sizeof(Node)};
	tree->nodes = HOST_ARRAY(Node, tree->node_capacity);
	forget_nodes(tree);
	return tree;
}

Box
quadtree_bounds(const Quadtree *tree)
{
	return tree->bounds;
}

CellRange
quadtree_extent(const Quadtree *tree)
{
	return tree->extent;
}

static double
tick_line(const Quadtree *tree, int32_t origin, int64_t tick)
{
	return grid_line(origin + (double) tick / TICKS_PER_CELL, tree->cell_size);
}

/* Exactly the points that map to the square at this level around a tick. */
static Box
square_bounds(const Quadtree *tree, int64_t x, int64_t y, int level)
{
	int64_t width = INT64_C(1) << level;
	int64_t left = x & -width;
	int64_t bottom = y & -width;

	return (Box){tick_line(tree, tree->extent.min_column, left),
				 tick_line(tree, tree->extent.min_row, bottom),
				 nextafter(tick_line(tree, tree->extent.min_column, left + width), -INFINITY),
				 nextafter(tick_line(tree, tree->extent.min_row, bottom + width), -INFINITY)};
}

CellRelation
quadtree_relate_box(const Quadtree *tree, const Box *box)
{
	Contact contact = outline_contact(tree->outline, box);
	double	center_x = box->x_min / 2 + box->x_max / 2;
	double	center_y = box->y_min / 2 + box->y_max / 2;

	host_check_cancel();
	if (contact == CONTACT_INSIDE)
		return CELL_BORDER;
	if (!outline_has_area(tree->outline) || !bounds_contain(&tree->bounds, center_x, center_y))
		return contact == CONTACT_NONE ? CELL_OUTSIDE : CELL_BORDER;

	/* A square at the limits of floating point may have no inner point to test. */
	if (!(box->x_min < center_x && center_x < box->x_max && box->y_min < center_y &&
		  center_y < box->y_max))
		return CELL_BORDER;

	/* The region is closed, so with the inside of a square it holds the rim too. */
	if (tree->test(tree->region, center_x, center_y))
		return CELL_COVERED;
	return contact == CONTACT_NONE ? CELL_OUTSIDE : CELL_BORDER;
}

CellRelation
quadtree_relate_range(const Quadtree *tree, CellRange cells)
{
	double size = tree->cell_size;
	Box	   box;

	if (!ranges_meet(&tree->extent, &cells))
		return CELL_OUTSIDE;
	box = (Box){grid_line(cells.min_column, size), grid_line(cells.min_row, size),
				nextafter(grid_line(cells.max_column + 1.0, size), -INFINITY),
				nextafter(grid_line(cells.max_row + 1.0, size), -INFINITY)};
	return quadtree_relate_box(tree, &box);
}

void
quadtree_draw(const Quadtree *tree, const CellFrame *frame, Raster *raster)
{
	raster_draw(raster, frame, tree->outline, tree->test, tree->region);
}

void
quadtree_draw_cell(const Quadtree *tree, CellId cell, Raster *raster)
{
	double	  size = tree->cell_size;
	CellFrame frame = {.x = {(cell_column(cell) + 0.5) * size, size, 0, 0},
					   .y = {(cell_row(cell) + 0.5) * size, 0, size, 0}};

	quadtree_draw(tree, &frame, raster);
}

static CellRelation
classify_square(const Quadtree *tree, int64_t x, int64_t y, int level)
{
	Box box = square_bounds(tree, x, y, level);

	return quadtree_relate_box(tree, &box);
}

static void
split_node(Quadtree *tree, size_t index)
{
	if (tree->node_count + 4 > tree->node_capacity)
	{
		size_t doubled = tree->node_capacity * 2;
		size_t capacity = doubled < tree->max_nodes ? doubled : tree->max_nodes;

		tree->nodes = host_realloc(tree->nodes, sizeof(Node) * capacity);
		tree->node_capacity = capacity;
	}
	memset(&tree->nodes[tree->node_count], NODE_UNKNOWN, sizeof(Node) * 4);
	tree->nodes[index] = (Node) tree->node_count;
	tree->node_count += 4;
}

/*
 * The relation of the square at "last_level" around a tick.
 *
 * Detail within cells may fill half of the memory, and then stops growing. If
 * cells fill the rest, the tree starts again.
 */
static inline CellRelation
descend(Quadtree *tree, int64_t x, int64_t y, int last_level)
{
	size_t index = 0;
	int	   level = tree->root_level;

	if (tree->node_count + 4 * (size_t) level > tree->max_nodes)
		forget_nodes(tree);
	for (;;)
	{
		Node node = tree->nodes[index];

		while (node >= FIRST_CHILD && level > last_level)
		{
			level--;
			index = node + 2 * ((x >> level) & 1) + ((y >> level) & 1);
			node = tree->nodes[index];
		}

		if (node == NODE_OUTSIDE || node == NODE_COVERED)
			return (CellRelation) (node - 1);
		if (node == NODE_UNKNOWN)
			tree->nodes[index] = 1 + classify_square(tree, x, y, level);
		else if (level > last_level &&
				 (level > CELL_LEVEL || tree->node_count < tree->max_nodes / 2))
			split_node(tree, index);
		else
			return CELL_BORDER;
	}
}

CellRelation
quadtree_relate_cell(Quadtree *tree, CellId cell)
{
	const CellRange *extent = &tree->extent;
	int64_t			 column = cell_column(cell);
	int64_t			 row = cell_row(cell);

	if (!range_has_cell(extent, cell))
		return CELL_OUTSIDE;
	return descend(tree, (column - extent->min_column) * TICKS_PER_CELL,
				   (row - extent->min_row) * TICKS_PER_CELL, CELL_LEVEL);
}

static inline int64_t
tick_at(double position, int32_t origin)
{
	return (int64_t) floor(position * TICKS_PER_CELL) - origin * TICKS_PER_CELL;
}

bool
quadtree_contains(Quadtree *tree, double x, double y)
{
	double		 column;
	double		 row;
	CellRelation relation = CELL_BORDER;

	if (!bounds_contain(&tree->bounds, x, y))
		return false;
	column = grid_position(x, tree->cell_size);
	row = grid_position(y, tree->cell_size);
	if (fabs(column) <= GRID_MAX_INDEX && fabs(row) <= GRID_MAX_INDEX)
		relation = descend(tree, tick_at(column, tree->extent.min_column),
						   tick_at(row, tree->extent.min_row), 0);
	return relation == CELL_BORDER ? tree->test(tree->region, x, y) : relation == CELL_COVERED;
}

/* Walks meet each square once, so they leave the nodes alone. */
typedef struct Walk
{
	const Quadtree *tree;
	CellVisitor		visit; /* NULL to count only */
	void		   *context;
	double			room; /* cells left under the limit */
} Walk;

static void
walk_square(Walk *walk, int64_t column, int64_t row, int level)
{
	const CellRange *extent = &walk->tree->extent;
	int64_t			 width = INT64_C(1) << (level - CELL_LEVEL);
	CellRelation	 relation;
	CellRange		 cells;

	if (walk->room < 0 || column > extent->max_column || row > extent->max_row)
		return;
	relation = classify_square(walk->tree, (column - extent->min_column) * TICKS_PER_CELL,
							   (row - extent->min_row) * TICKS_PER_CELL, level);
	if (relation == CELL_OUTSIDE)
		return;
	if (relation == CELL_BORDER && level > CELL_LEVEL)
	{
		for (int child = 0; child < 4; child++)
			walk_square(walk, column + (child >> 1) * width / 2, row + (child & 1) * width / 2,
						level - 1);
		return;
	}

	cells = (CellRange){(int32_t) column, (int32_t) row,
						(int32_t) fmin(column + width - 1, extent->max_column),
						(int32_t) fmin(row + width - 1, extent->max_row)};
	walk->room -= (cells.max_column + 1.0 - column) * (cells.max_row + 1.0 - row);
	if (walk->visit != NULL)
		walk->visit(walk->context, cells, relation);
}

bool
quadtree_walk(Quadtree *tree, int64_t limit, CellVisitor visit, void *context)
{
	const CellRange *extent = &tree->extent;
	Walk			 count = {tree, NULL, NULL, limit};
	Walk			 walk = {tree, visit, context, INFINITY};

	/* Only an extent past the limit needs counting. */
	if ((extent->max_column + 1.0 - extent->min_column) *
			(extent->max_row + 1.0 - extent->min_row) >
		limit)
	{
		walk_square(&count, extent->min_column, extent->min_row, tree->root_level);
		if (count.room < 0)
			return false;
	}
	walk_square(&walk, extent->min_column, extent->min_row, tree->root_level);
	return true;
}
