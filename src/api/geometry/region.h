/*
 * A region laid over a grid. It is classified lazily, so the cost follows the
 * cells and points asked about, not the region's area.
 */
#ifndef SQM_API_GEOMETRY_REGION_H
#define SQM_API_GEOMETRY_REGION_H

#include "core/grid/quadtree.h"

typedef struct Region Region;

/* Refuse a geometry that is empty, invalid or not finite, naming the cause. */
extern void region_check(Datum geometry);

/*
 * The geometry has passed region_check(). The region copies it, and keeps all
 * its memory under the current context. No call on it leaks into the caller's.
 */
extern Region *region_create(Datum geometry, double cell_size);

/* Every point beyond these is outside. */
extern Box region_bounds(const Region *region);

/* Whether the region is all of its bounds. */
extern bool region_is_box(const Region *region);

/* Every cell beyond this range is outside. */
extern CellRange region_extent(const Region *region);

extern CellRelation region_relate_cell(Region *region, CellId cell);

/* Exactly what planar ST_Intersects says of the point. */
extern bool region_contains(Region *region, double x, double y);

/* Visit every cell that is not outside, in blocks. False if there are more than "limit". */
extern bool region_walk(Region *region, int64 limit, CellVisitor visit, void *context);

#endif
