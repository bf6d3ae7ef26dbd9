/* Square cells in the plane, and unit windows in time. */
#ifndef SQM_CORE_GRID_H
#define SQM_CORE_GRID_H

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

/* False for a point that has no cell: not finite, or too far out. */
static inline bool
cell_of_point(double x, double y, double size, CellId *cell)
{
	double column = floor(x / size);
	double row = floor(y / size);

	if (!(fabs(column) <= GRID_MAX_INDEX && fabs(row) <= GRID_MAX_INDEX))
		return false;
	*cell = cell_at((int32_t) column, (int32_t) row);
	return true;
}

/* The number of the half-open window that holds an instant; the width is above zero. */
static inline int64_t
window_number(int64_t instant, int64_t width)
{
	return instant / width - (instant % width < 0);
}

#endif
