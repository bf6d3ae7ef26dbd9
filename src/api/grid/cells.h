/* Sorted arrays of cells. */
#ifndef SQM_API_GRID_CELLS_H
#define SQM_API_GRID_CELLS_H

#include "core/grid/grid.h"

/* Sort cells and drop repeats. Returns how many are left. */
extern size_t cells_sort(CellId *cells, size_t count);
extern bool	  cells_include(const CellId *cells, size_t count, CellId cell);

#endif
