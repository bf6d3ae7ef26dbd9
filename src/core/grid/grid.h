/* Square cells in the plane, and unit windows in time. */
#ifndef SQM_CORE_GRID_H
#define SQM_CORE_GRID_H

#include <float.h>
#include <math.h>

#include "core/host.h"

/* column * 2^32 + row, so that ids sort by column, then by row. */
typedef int64_t CellId;

/* Columns and rows lie within this distance of zero. */
#define GRID_MAX_INDEX INT32_MAX

static inline CellId
cell_at(int32_t column, int32_t row)
{
	return (int64_t) column * (INT64_C(1) << 32) + row;
}

static inline int32_t
cell_row(CellId cell)
{
	return (int32_t) (uint32_t) cell;
}

static inline int32_t
cell_column(CellId cell)
{
	return (int32_t) (((uint64_t) cell + (UINT64_C(1) << 31)) >> 32);
}

/* Cells from one corner to the other, both included. */
typedef struct CellRange
{
	int32_t min_column;
	int32_t min_row;
	int32_t max_column;
	int32_t max_row;
} CellRange;

static inline bool
range_has_cell(const CellRange *range, CellId cell)
{
	return cell_column(cell) >= range->min_column && cell_column(cell) <= range->max_column &&
		   cell_row(cell) >= range->min_row && cell_row(cell) <= range->max_row;
}

static inline bool
ranges_meet(const CellRange *a, const CellRange *b)
{
	return (a->min_column <= b->max_column) & (a->max_column >= b->min_column) &
		   (a->min_row <= b->max_row) & (a->max_row >= b->min_row);
}

static inline bool
range_has_range(const CellRange *outer, const CellRange *inner)
{
	return outer->min_column <= inner->min_column && outer->max_column >= inner->max_column &&
		   outer->min_row <= inner->min_row && outer->max_row >= inner->max_row;
}

/*
 * A square is 2^level cells wide. Its column and row are those of any of its cells,
 * shifted right by the level, which is at most 31.
 */
static inline CellRange
cells_of_square(int level, CellId square)
{
	int64_t width = INT64_C(1) << level;
	int64_t column = cell_column(square) * width;
	int64_t row = cell_row(square) * width;

	return (CellRange){(int32_t) column, (int32_t) row, (int32_t) (column + width - 1),
					   (int32_t) (row + width - 1)};
}

/* The square, some levels up, that holds a cell or a square. */
static inline CellId
square_above(CellId square, int levels)
{
	return cell_at(cell_column(square) >> levels, cell_row(square) >> levels);
}

#define WHOLE_GRID ((CellRange){-GRID_MAX_INDEX, -GRID_MAX_INDEX, GRID_MAX_INDEX, GRID_MAX_INDEX})

/* How often a cell must double in width to hold the range. */
static inline int
levels_above(CellRange range)
{
	int levels = 0;

	for (int64_t spans = ((int64_t) range.max_column - range.min_column) |
						 ((int64_t) range.max_row - range.min_row);
		 spans > 0; spans >>= 1)
		levels++;
	return levels;
}

typedef enum CellRelation
{
	CELL_OUTSIDE, /* no point that maps to the cell is in the region */
	CELL_BORDER,
	CELL_COVERED, /* every such point is */
} CellRelation;

/* A coordinate in cells. It stays negative even where the quotient underflows. */
static inline double
grid_position(double coordinate, double size)
{
	double position = coordinate / size;

	return position == 0 && coordinate < 0 ? -DBL_MIN : position;
}

static inline bool
position_has_cell(double position)
{
	return position >= -GRID_MAX_INDEX && position < GRID_MAX_INDEX + 1.0;
}

/* False for a point that has no cell: not finite, or too far out. */
static inline bool
cell_of_point(double x, double y, double size, CellId *cell)
{
	double across = grid_position(x, size);
	double up = grid_position(y, size);

	if (!position_has_cell(across) || !position_has_cell(up))
		return false;

	/* This is floor(), which most builds do not have as one instruction. */
	*cell =
		cell_at((int32_t) across - ((int32_t) across > across), (int32_t) up - ((int32_t) up > up));
	return true;
}

/*
 * The least coordinate at or past a position. Division rounds, so this may lie
 * a step to either side of position * size.
 */
static inline double
grid_line(double position, double size)
{
	double line = position * size;

	while (grid_position(nextafter(line, -INFINITY), size) >= position)
		line = nextafter(line, -INFINITY);
	while (grid_position(line, size) < position)
		line = nextafter(line, INFINITY);
	return line;
}

/* The number of the half-open window that holds an instant; the width is above zero. */
static inline int64_t
window_number(int64_t instant, int64_t width)
{
	return instant / width - (instant % width < 0);
}

/* A cell is 65,536 pixels wide and high. */
#define PIXEL_BITS 16

/*
 * floor(65536 * position), for a grid_position() that has a cell. Scaling by a power of two is
 * exact, whereas position - floor(position) rounds up to 1 just below zero.
 */
static inline int64_t
pixels_from_origin(double position)
{
	double	scaled = position * (1 << PIXEL_BITS);
	int64_t truncated = (int64_t) scaled;

	return truncated - ((double) truncated > scaled);
}

/* Where in its cell a point lies. It must have one: see cell_of_point(). */
static inline uint32_t
pixel_of_point(double x, double y, double size)
{
	return (uint32_t) (uint16_t) pixels_from_origin(grid_position(x, size)) << PIXEL_BITS |
		   (uint16_t) pixels_from_origin(grid_position(y, size));
}

#endif
