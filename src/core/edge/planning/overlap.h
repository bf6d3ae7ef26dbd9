/* How much of a cell's area a polygon takes. */
#ifndef SQM_CORE_PLANNING_OVERLAP_H
#define SQM_CORE_PLANNING_OVERLAP_H

#include "core/grid/grid.h"
#include "core/grid/outline.h"

/* The edges form closed rings, and those of holes run against those of shells. */
extern double overlap_share(const Edge *edges, size_t count, CellId cell, double cell_size);

#endif
