/*
 * The cells of a grid, related to a region that lies in another plane.
 *
 * The region is never transformed: its edges would bend, and it may hold places
 * that the grid's plane lacks. Squares of cells are carried to it instead, from
 * the largest down and only where asked. A cell that cannot be carried is a
 * border. A cell's relation does not depend on what was asked before.
 */
#ifndef SQM_CORE_GRID_MAPPED_GRID_H
#define SQM_CORE_GRID_MAPPED_GRID_H

#include "core/grid/mapping.h"
#include "core/grid/quadtree.h"

typedef struct MappedGrid MappedGrid;

/*
 * The mapping leads from the grid to the region. With "may_be_unwrapped", points may
 * have come to the grid from longitudes past 180 degrees, which it cannot give back.
 * What is remembered takes at most "max_bytes", which is at least 16 kB, or 128 kB for ranges.
 */
extern MappedGrid *mapped_grid_create(const Quadtree *region, Mapping mapping, double cell_size,
									  bool may_be_unwrapped, size_t max_bytes);

/* Every point beyond these, and every cell beyond this range, is outside. Bounds may be infinite.
 */
extern Box		 mapped_grid_bounds(const MappedGrid *grid);
extern CellRange mapped_grid_extent(const MappedGrid *grid);

extern CellRelation mapped_grid_relate_cell(MappedGrid *grid, CellId cell);

/* This looks no closer than an eighth of the range, so a border may have no border cell. */
extern CellRelation mapped_grid_relate_range(MappedGrid *grid, CellRange cells);

/* A cell that cannot be carried in one piece is all border. */
extern void mapped_grid_draw_cell(MappedGrid *grid, CellId cell, Raster *raster);

#endif
