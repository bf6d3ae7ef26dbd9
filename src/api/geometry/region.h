/*
 * A region laid over a grid. It is classified lazily, so the cost follows the
 * cells and points asked about, not the region's area.
 */
#ifndef SQM_API_GEOMETRY_REGION_H
#define SQM_API_GEOMETRY_REGION_H

#include "core/grid/grid.h"

typedef struct Region Region;

typedef enum CellRelation
{
	CELL_OUTSIDE, /* no point that maps to the cell is in the region */
	CELL_BORDER,
	CELL_COVERED, /* every such point is */
} CellRelation;

/* Cells from one corner to the other, both included. */
typedef struct CellRange
{
	int32 min_column;
	int32 min_row;
	int32 max_column;
	int32 max_row;
} CellRange;

/* Refuse a geometry that is empty, invalid or not finite, naming the cause. */
extern void region_check(Datum geometry);

/*
 * The geometry has passed region_check(). The region copies it, and keeps all
 * its memory under the current context. No call on it leaks into the caller's.
 */
extern Region *region_create(Datum geometry, double cell_size);

/* Every cell beyond this range is outside. */
extern CellRange region_extent(const Region *region);

extern CellRelation region_relate_cell(Region *region, CellId cell);

/* Exactly what planar ST_Intersects says of the point. */
extern bool region_contains(Region *region, double x, double y);

#endif
