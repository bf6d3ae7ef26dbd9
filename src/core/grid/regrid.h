/* From the cells of one grid to those of another, with the same origin. */
#ifndef SQM_CORE_GRID_REGRID_H
#define SQM_CORE_GRID_REGRID_H

#include "core/grid/grid.h"

static inline int32_t
regrid_index(double coordinate, double size)
{
	return (int32_t) fmax(-GRID_MAX_INDEX,
						  fmin(floor(grid_position(coordinate, size)), GRID_MAX_INDEX));
}

/* The cells of size "to" in which a point of the range can lie, as far as that grid goes. */
static inline CellRange
regrid(CellRange range, double from, double to)
{
	if (from == to || !ranges_meet(&range, &range))
		return range;
	return (CellRange){
		regrid_index(grid_line(range.min_column, from), to),
		regrid_index(grid_line(range.min_row, from), to),
		regrid_index(nextafter(grid_line(range.max_column + 1.0, from), -INFINITY), to),
		regrid_index(nextafter(grid_line(range.max_row + 1.0, from), -INFINITY), to)};
}

/* Whether every point of the cell has a cell of size "to". */
static inline bool
regrid_fits(CellId cell, double from, double to)
{
	CellRange range = regrid(cells_of_square(0, cell), from, to);
	CellRange inner = {1 - GRID_MAX_INDEX, 1 - GRID_MAX_INDEX, GRID_MAX_INDEX - 1,
					   GRID_MAX_INDEX - 1};

	return to >= from || range_has_range(&inner, &range);
}

#endif
