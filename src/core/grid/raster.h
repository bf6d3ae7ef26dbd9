/*
 * One cell as 64 x 64 pixels, each outside a region, covered by it or on its border.
 * A reading's place within its cell then settles most readings of a border cell.
 */
#ifndef SQM_CORE_GRID_RASTER_H
#define SQM_CORE_GRID_RASTER_H

#include "core/grid/grid.h"
#include "core/grid/mapping.h"

#define RASTER_SIDE 64

/* A word is a row, and a bit is a column. No pixel is in both. */
typedef struct Raster
{
	uint64_t border[RASTER_SIDE];
	uint64_t covered[RASTER_SIDE];
} Raster;

/* Where a cell lies in the region's plane, by offsets from its center of -0.5 to 0.5. */
typedef struct CellFrame
{
	Affine x;
	Affine y;
} CellFrame;

/* Whether the region, a closed set, holds a point. */
typedef bool (*PointTest)(void *region, double x, double y);

/* Only points that are clear of the outline are tested. */
extern void raster_draw(Raster *raster, const CellFrame *frame, const Outline *outline,
						PointTest test, void *region);
extern void raster_fill(Raster *raster, CellRelation relation);

/* A CellRelation for each pixel_of_point(). */
extern void raster_classify(const Raster *raster, const uint32_t *pixels, size_t count,
							uint8_t *relations);

#endif
