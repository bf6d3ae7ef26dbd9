/*
 * A quadtree over the cells. Transforms are slow, so a square hands its patch down
 * to its quarters for as long as the margin is small beside them.
 */
#include <string.h>

#include "core/grid/mapped_grid.h"

/* The image of a cell that is turned or bent has loose bounds, and those of its parts are closer.
 */
#define HALVINGS_WITHIN_CELL 3

/* A range is judged by squares down to this many levels below its own. */
#define HALVINGS_WITHIN_RANGE 3

#define NO_PATCH UINT32_MAX

/* A square at level n is 2^n cells wide. */
typedef struct Square
{
	uint32_t first_child; /* 0 until it is split */
	uint32_t patch;
	bool	 is_known;
	uint8_t	 relation;
} Square;

struct MappedGrid
{
	const Quadtree *region;
	Mapping			mapping;
	double			cell_size;
	bool			may_be_unwrapped;
	Box				reach; /* of the region, in the grid's plane; longitudes up to full circles */
	CellRange		extent;
	int				root_level;
	size_t			max_bytes;

	Square *squares; /* the root is the first */
	size_t	square_count;
	size_t	square_capacity;
	Patch  *patches;
	size_t	patch_count;
	size_t	patch_capacity;
};

static void
forget_squares(MappedGrid *grid)
{
	grid->squares[0] = (Square){0};
	grid->square_count = 1;
	grid->patch_count = 0;
}

MappedGrid *
mapped_grid_create(const Quadtree *region, Mapping mapping, double cell_size, bool may_be_unwrapped,
				   size_t max_bytes)
{
	MappedGrid *grid = HOST_ARRAY(MappedGrid, 1);
	Mapping		to_grid = mapping_reversed(&mapping);
	Box			bounds = quadtree_bounds(region);

	*grid = (MappedGrid){.region = region,
						 .mapping = mapping,
						 .cell_size = cell_size,
						 .may_be_unwrapped = may_be_unwrapped && mapping.to_degrees,
						 .max_bytes = max_bytes,
						 .square_capacity = 256,
						 .patch_capacity = 16};

	/* This settles cells far from a small region, even those that its projection cannot take. */
	if (!mapping_bounds(&to_grid, &bounds, &grid->reach))
		grid->reach = (Box){-INFINITY, -INFINITY, INFINITY, INFINITY};
	grid->extent = cells_of_box(mapped_grid_bounds(grid), cell_size);
	grid->root_level = levels_above(grid->extent);
	grid->squares = HOST_ARRAY(Square, grid->square_capacity);
	grid->patches = HOST_ARRAY(Patch, grid->patch_capacity);
	forget_squares(grid);
	return grid;
}

Box
mapped_grid_bounds(const MappedGrid *grid)
{
	if (grid->mapping.from_degrees)
		return (Box){-INFINITY, grid->reach.y_min, INFINITY, grid->reach.y_max};
	return grid->reach;
}

CellRange
mapped_grid_extent(const MappedGrid *grid)
{
	return grid->extent;
}

/* For a box within the extent, which has no bounds in longitude. */
static bool
is_out_of_reach(const MappedGrid *grid, const Box *box)
{
	return grid->mapping.from_degrees && ceil((grid->reach.x_min - box->x_max) / FULL_CIRCLE) >
											 floor((grid->reach.x_max - box->x_min) / FULL_CIRCLE);
}

/* The relation of the whole, as those of its parts come in. */
typedef struct Verdict
{
	bool		 has_parts;
	CellRelation relation;
} Verdict;

static void
verdict_add(Verdict *verdict, CellRelation part)
{
	*verdict =
		(Verdict){true, !verdict->has_parts || verdict->relation == part ? part : CELL_BORDER};
}

/* Judge the part of an image that, moved by whole circles, lies between two longitudes. */
static void
add_longitudes(const MappedGrid *grid, Box image, double shift, double west, double east,
			   Verdict *verdict)
{
	image.x_min = fmax(image.x_min + shift, west);
	image.x_max = fmin(image.x_max + shift, east);
	if (image.x_min <= image.x_max)
		verdict_add(verdict, quadtree_relate_box(grid->region, &image));
}

static CellRelation
relate_image(const MappedGrid *grid, const Patch *patch, const Box *box)
{
	Box		image = patch_image(patch, box);
	Box		region = quadtree_bounds(grid->region);
	Verdict verdict = {false, CELL_BORDER};

	if (!patch->wraps)
		verdict_add(&verdict, quadtree_relate_box(grid->region, &image));
	for (int circles = -1; circles <= 1; circles++)
	{
		double shift = circles * FULL_CIRCLE;

		if (patch->wraps)
			add_longitudes(grid, image, shift, -HALF_CIRCLE, HALF_CIRCLE, &verdict);

		/* A region drawn past 180 degrees may hold a place by one of its names and not the other.
		 */
		if (grid->may_be_unwrapped && region.x_max > HALF_CIRCLE)
			add_longitudes(grid, image, shift, fmax(HALF_CIRCLE, region.x_min), region.x_max,
						   &verdict);
		if (grid->may_be_unwrapped && region.x_min < -HALF_CIRCLE)
			add_longitudes(grid, image, shift, region.x_min, fmin(-HALF_CIRCLE, region.x_max),
						   &verdict);
	}
	return verdict.relation;
}

/* The patch for a box: its parent's, or a new one in "made", or NULL if there is none. */
static const Patch *
patch_for(const MappedGrid *grid, const Box *box, const Patch *inherited, Patch *made)
{
	/* No patch is narrower than a seam's reach, so none has a margin to suit much less. */
	double least_side = fmax(grid->cell_size, mapping_seam_reach(&grid->mapping) / 16);

	if (inherited != NULL && patch_is_tight(inherited, fmax(box->x_max - box->x_min, least_side)))
		return inherited;
	return mapping_patch(&grid->mapping, box, made) ? made : NULL;
}

static CellRelation
relate_within_cell(const MappedGrid *grid, const Box *box, const Patch *inherited, int halvings)
{
	Patch		 made;
	const Patch *patch = patch_for(grid, box, inherited, &made);
	CellRelation whole = patch != NULL ? relate_image(grid, patch, box) : CELL_BORDER;
	Verdict		 verdict = {false, CELL_OUTSIDE};

	if (whole != CELL_BORDER || halvings == HALVINGS_WITHIN_CELL)
		return whole;
	for (int i = 0; i < 4 && verdict.relation != CELL_BORDER; i++)
	{
		Box quarter = box_quarter(box, i);

		verdict_add(&verdict, relate_within_cell(grid, &quarter, patch, halvings + 1));
	}
	return verdict.relation;
}

static uint32_t
keep_patch(MappedGrid *grid, const Patch *patch)
{
	if (grid->patch_count == grid->patch_capacity)
	{
		grid->patches = host_realloc(grid->patches, sizeof(Patch) * grid->patch_capacity * 2);
		grid->patch_capacity *= 2;
	}
	grid->patches[grid->patch_count] = *patch;
	return (uint32_t) grid->patch_count++;
}

/* The square at this level around a cell, which is counted from the corner of the extent. */
static Box
square_bounds(const MappedGrid *grid, int64_t column, int64_t row, int level)
{
	int64_t width = INT64_C(1) << level;
	double	left = (double) (grid->extent.min_column + (column & -width));
	double	bottom = (double) (grid->extent.min_row + (row & -width));
	double	size = grid->cell_size;

	return (Box){left * size, bottom * size, (left + (double) width) * size,
				 (bottom + (double) width) * size};
}

static Square
classify_square(MappedGrid *grid, int64_t column, int64_t row, int level, uint32_t parent_patch)
{
	Box			 box = square_bounds(grid, column, row, level);
	Square		 square = {.patch = NO_PATCH, .is_known = true, .relation = CELL_BORDER};
	const Patch *inherited = parent_patch != NO_PATCH ? &grid->patches[parent_patch] : NULL;
	const Patch *patch;
	Patch		 made;

	host_check_cancel();
	if (is_out_of_reach(grid, &box))
		square.relation = CELL_OUTSIDE;
	else if (level == 0)
		square.relation = relate_within_cell(grid, &box, inherited, 0);
	else if ((patch = patch_for(grid, &box, inherited, &made)) != NULL)
	{
		square.relation = relate_image(grid, patch, &box);
		if (square.relation == CELL_BORDER)
			square.patch = patch == inherited ? parent_patch : keep_patch(grid, patch);
	}
	return square;
}

static void
split_square(MappedGrid *grid, size_t index)
{
	if (grid->square_count + 4 > grid->square_capacity)
	{
		grid->squares = host_realloc(grid->squares, sizeof(Square) * grid->square_capacity * 2);
		grid->square_capacity *= 2;
	}
	memset(&grid->squares[grid->square_count], 0, sizeof(Square) * 4);
	grid->squares[index].first_child = (uint32_t) grid->square_count;
	grid->square_count += 4;
}

/* Arrays double, so they may take twice what is used. One descent adds a few kB. */
static bool
is_full(const MappedGrid *grid)
{
	return sizeof(Square) * grid->square_count + sizeof(Patch) * grid->patch_count >
		   grid->max_bytes / 3;
}

/* "parent_patch" is left as the one that the last square on the way inherited. */
static inline CellRelation
descend(MappedGrid *grid, CellId cell, uint32_t *parent_patch)
{
	int64_t column = (int64_t) cell_column(cell) - grid->extent.min_column;
	int64_t row = (int64_t) cell_row(cell) - grid->extent.min_row;
	size_t	index = 0;

	*parent_patch = NO_PATCH;
	if (!range_has_cell(&grid->extent, cell))
		return CELL_OUTSIDE;
	if (is_full(grid))
		forget_squares(grid);
	for (int level = grid->root_level;; level--)
	{
		if (!grid->squares[index].is_known)
			grid->squares[index] = classify_square(grid, column, row, level, *parent_patch);
		if (grid->squares[index].relation != CELL_BORDER || level == 0)
			return (CellRelation) grid->squares[index].relation;
		if (grid->squares[index].first_child == 0)
			split_square(grid, index);
		*parent_patch = grid->squares[index].patch;
		index = grid->squares[index].first_child + 2 * ((column >> (level - 1)) & 1) +
				((row >> (level - 1)) & 1);
	}
}

CellRelation
mapped_grid_relate_cell(MappedGrid *grid, CellId cell)
{
	uint32_t parent_patch;

	return descend(grid, cell, &parent_patch);
}

typedef struct RangeSearch
{
	MappedGrid *grid;
	CellRange	cells;
	int			last_level;
	Verdict		verdict;
} RangeSearch;

/* Add what a square, given by its first cell, says of the range. */
static void
search_square(RangeSearch *search, size_t index, int64_t column, int64_t row, int level,
			  uint32_t parent_patch)
{
	MappedGrid *grid = search->grid;
	int64_t		width = INT64_C(1) << level;
	int64_t		left = grid->extent.min_column + column;
	int64_t		bottom = grid->extent.min_row + row;

	if ((search->verdict.has_parts && search->verdict.relation == CELL_BORDER) ||
		left > search->cells.max_column || left + width <= search->cells.min_column ||
		bottom > search->cells.max_row || bottom + width <= search->cells.min_row)
		return;
	if (!grid->squares[index].is_known)
		grid->squares[index] = classify_square(grid, column, row, level, parent_patch);
	if (grid->squares[index].relation != CELL_BORDER || level <= search->last_level || level == 0)
	{
		verdict_add(&search->verdict, (CellRelation) grid->squares[index].relation);
		return;
	}
	if (grid->squares[index].first_child == 0)
		split_square(grid, index);
	for (int child = 0; child < 4; child++)
		search_square(search, grid->squares[index].first_child + child,
					  column + (child >> 1) * width / 2, row + (child & 1) * width / 2, level - 1,
					  grid->squares[index].patch);
}

CellRelation
mapped_grid_relate_range(MappedGrid *grid, CellRange cells)
{
	RangeSearch search = {grid, cells, levels_above(cells) - HALVINGS_WITHIN_RANGE, {0}};

	if (!ranges_meet(&grid->extent, &cells))
		return CELL_OUTSIDE;
	if (!range_has_range(&grid->extent, &cells))
		verdict_add(&search.verdict, CELL_OUTSIDE);
	if (is_full(grid))
		forget_squares(grid);
	search_square(&search, 0, 0, 0, grid->root_level, NO_PATCH);
	return search.verdict.relation;
}

/* The same map, of offsets in cells from a point that lies "right" and "up" of its center. */
static Affine
affine_in_cells(const Affine *affine, double right, double up, double size)
{
	return (Affine){affine->at_center + affine->per_x * right + affine->per_y * up,
					affine->per_x * size, affine->per_y * size, affine->margin};
}

/* Whether a place may be in the region under another longitude than the patch gives it. */
static bool
has_other_longitudes(const MappedGrid *grid, const Patch *patch)
{
	Box region = quadtree_bounds(grid->region);

	return patch->wraps ||
		   (grid->may_be_unwrapped && (region.x_max > HALF_CIRCLE || region.x_min < -HALF_CIRCLE));
}

void
mapped_grid_draw_cell(MappedGrid *grid, CellId cell, Raster *raster)
{
	uint32_t	 parent_patch;
	CellRelation relation = descend(grid, cell, &parent_patch);
	Box			 box = square_bounds(grid, (int64_t) cell_column(cell) - grid->extent.min_column,
									 (int64_t) cell_row(cell) - grid->extent.min_row, 0);
	const Patch *inherited = parent_patch != NO_PATCH ? &grid->patches[parent_patch] : NULL;
	Patch		 made;
	const Patch *patch = relation == CELL_BORDER ? patch_for(grid, &box, inherited, &made) : NULL;
	double		 right;
	double		 up;

	if (patch == NULL || has_other_longitudes(grid, patch))
	{
		raster_fill(raster, relation);
		return;
	}
	right = box.x_min / 2 + box.x_max / 2 - patch->center_x;
	up = box.y_min / 2 + box.y_max / 2 - patch->center_y;
	quadtree_draw(grid->region,
				  &(CellFrame){affine_in_cells(&patch->x, right, up, grid->cell_size),
							   affine_in_cells(&patch->y, right, up, grid->cell_size)},
				  raster);
}
