/*
 * A lazily refined quadtree that remembers which squares of a grid lie in a
 * region. A square that the region's outline does not touch is settled by
 * testing one of its points. One that it touches is split, to below cell level.
 */
#ifndef SQM_CORE_GRID_QUADTREE_H
#define SQM_CORE_GRID_QUADTREE_H

#include "core/grid/grid.h"
#include "core/grid/raster.h"

typedef struct Quadtree Quadtree;

typedef void (*CellVisitor)(void *context, CellRange cells, CellRelation relation);

/* All answers come from "test". The nodes take at most "max_bytes", which is at least 1024. */
extern Quadtree *quadtree_create(const Outline *outline, double cell_size, PointTest test,
								 void *region, size_t max_bytes);

/* Every point beyond these bounds, and every cell beyond this range, is outside. */
extern Box		 quadtree_bounds(const Quadtree *tree);
extern CellRange quadtree_extent(const Quadtree *tree);

/* The cells that a box reaches, as far as the grid goes. */
extern CellRange cells_of_box(Box box, double cell_size);

/* For any box or range. The tree does not remember these. */
extern CellRelation quadtree_relate_box(const Quadtree *tree, const Box *box);
extern CellRelation quadtree_relate_range(const Quadtree *tree, CellRange cells);

/* Draw one of the tree's own cells, or any frame in its plane. */
extern void quadtree_draw_cell(const Quadtree *tree, CellId cell, Raster *raster);
extern void quadtree_draw(const Quadtree *tree, const CellFrame *frame, Raster *raster);

extern CellRelation quadtree_relate_cell(Quadtree *tree, CellId cell);
extern bool			quadtree_contains(Quadtree *tree, double x, double y);

/*
 * Visit every cell that is not outside, in blocks. If there are more than
 * "limit", visit none and return false.
 */
extern bool quadtree_walk(Quadtree *tree, int64_t limit, CellVisitor visit, void *context);

#endif
