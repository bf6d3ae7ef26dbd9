/* A fixed set of ranges of cells, indexed to find those that meet another. */
#ifndef SQM_CORE_GRID_RANGE_INDEX_H
#define SQM_CORE_GRID_RANGE_INDEX_H

#include "core/grid/grid.h"

typedef struct RangeIndex RangeIndex;

/* "number" is the range's place in the array that the index was made from. */
typedef void (*RangeVisitor)(void *context, size_t number);

/* The index copies the ranges. There may be none, but none is empty. */
extern RangeIndex *range_index_create(const CellRange *ranges, size_t count);

/* Visit each range that shares a cell with "cells", once and in no set order. */
extern void range_index_visit(const RangeIndex *index, CellRange cells, RangeVisitor visit,
							  void *context);

#endif
