/*
 * A region laid over a grid. It is classified lazily, so the cost follows the
 * cells and points asked about, not the region's area.
 *
 * A point is in it when planar ST_Intersects says so in the region's own SRID.
 * Where that is not the grid's, cells and points are carried to the region.
 */
#ifndef SQM_API_GEOMETRY_REGION_H
#define SQM_API_GEOMETRY_REGION_H

#include "core/grid/mapped_grid.h"

typedef struct Region Region;

/* A point as its source has it. With an SRID of 0 it is in the grid's. */
typedef struct SourcePoint
{
	double x;
	double y;
	int32  srid;
} SourcePoint;

/* False for a point that has no finite image. The two SRIDs may be the same. */
typedef bool (*PointTransform)(void *context, int32 from_srid, int32 to_srid, double *x, double *y);

/* The way to a region from a grid or a source in another SRID. */
typedef struct Projection
{
	PointTransform transform;
	void		  *context;
	int32		   grid_srid;
	int32 source_srid; /* cells go by way of this, since two ways between datums can differ */
	int32 region_srid;
	bool  grid_is_in_degrees;
	bool  region_is_in_degrees;
	bool  may_have_seams;	/* the source is in another SRID than the grid, or may have been */
	bool  may_be_unwrapped; /* the source may have longitudes past 180, which the grid forgets */
} Projection;

/* Refuse a geometry that is empty, invalid or not finite, naming the cause. Returns its bounds. */
extern Box region_check(Datum geometry);

/*
 * The geometry has passed region_check(). The region copies it, and keeps all
 * its memory under the current context. No call on it leaks into the caller's.
 */
extern Region *region_create(Datum geometry, double cell_size);

/* If the region is in the grid's SRID, the projection serves only region_contains_position(). */
extern Region *region_create_projected(Datum geometry, double cell_size, Projection projection);

/* Every point of the grid beyond these is outside. Those of a projected region may be infinite. */
extern Box region_bounds(const Region *region);

/* Whether the region is all of its bounds. */
extern bool region_is_box(const Region *region);

/* Every cell beyond this range is outside. */
extern CellRange region_extent(const Region *region);

extern CellRelation region_relate_cell(Region *region, CellId cell);

/*
 * For the square of cells_of_square(). Outside and covered hold for all its points. A
 * border may turn out to have no border cell.
 */
extern CellRelation region_relate_square(Region *region, int level, CellId square);

/*
 * A CellRelation for each reading of a border cell, from its pixel_of_point(). Those
 * given CELL_BORDER need region_contains_position(). All are, until a cell has had
 * enough readings to pay for a raster.
 */
extern void region_classify_pixels(Region *region, CellId cell, const uint32 *pixels, size_t count,
								   uint8 *relations);

/* For a point in the grid's SRID. One that cannot be transformed to the region's is outside. */
extern bool region_contains(Region *region, double x, double y);

/*
 * The same for a point as its source has it. An SRID other than 0 needs a region that was given
 * a projection.
 */
extern bool region_contains_position(Region *region, const SourcePoint *source);

/* For a region of lines: whether a point is off them by more than any rounding. */
extern bool region_is_clear_of(Region *region, const SourcePoint *source);

/*
 * Visit every cell that is not outside, in blocks. False if there are more than "limit".
 * Not for a projected region.
 */
extern bool region_walk(Region *region, int64 limit, CellVisitor visit, void *context);

#endif
