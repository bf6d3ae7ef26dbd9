/* Checks on the arguments that describe a grid. */
#ifndef SQM_API_GRID_CELL_H
#define SQM_API_GRID_CELL_H

#include "core/grid/grid.h"

/* Refuse a size that is not finite and above zero. "name" is the argument's. */
extern void check_cell_size(double size, const char *name);

/* Refuse a point that has no cell. "name" says whose point it is. */
extern CellId required_cell(double x, double y, double size, const char *name);

#endif
