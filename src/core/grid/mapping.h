/*
 * Carrying a box from one plane to another, such as from a grid's SRID to a region's.
 *
 * All that is known of the transform is what it does to points. So it is sampled
 * over the box, and taken for an affine map plus a margin for how far the samples
 * stray from that. Where a sample fails, strays far or does not come back to where
 * it was, the box holds a pole, a seam or the end of a projection, and has no patch.
 *
 * Between datums, PROJ takes one way or another by place. Along the seam, points from both sides
 * land on each other, and the way back fits only one side's. A small box there looks smooth, so
 * if its points came by such a transform, it is sampled far enough around to show the jump.
 */
#ifndef SQM_CORE_GRID_MAPPING_H
#define SQM_CORE_GRID_MAPPING_H

#include <math.h>

#include "core/grid/outline.h"

#define FULL_CIRCLE 360.0
#define HALF_CIRCLE 180.0

/* Move a point. False if it has no finite image. */
typedef bool (*PointMove)(void *context, double *x, double *y);

typedef struct Mapping
{
	PointMove forward;
	PointMove backward;
	void	 *context;
	bool	  from_degrees; /* x is a longitude, so it names the same place a full circle on */
	bool	  to_degrees;
	bool	  may_have_seams; /* points came to the first plane by a transform */
} Mapping;

/* One coordinate of an image, as a function of the offset from a patch's center. */
typedef struct Affine
{
	double at_center;
	double per_x;
	double per_y;
	double margin;
} Affine;

typedef struct Patch
{
	double center_x;
	double center_y;
	Affine x;
	Affine y;
	bool   wraps; /* the antimeridian crosses it, and x runs on past that */
} Patch;

extern Mapping mapping_reversed(const Mapping *mapping);

/* How far around a box it is sampled at least: 500 m or so, which few datums lie apart. */
static inline double
mapping_seam_reach(const Mapping *mapping)
{
	if (!mapping->may_have_seams)
		return 0;
	return mapping->from_degrees ? 0.005 : 500;
}

/* False if the mapping is not smooth in and around the box, which has a width and a height. */
extern bool mapping_patch(const Mapping *mapping, const Box *box, Patch *patch);

/* Bounds on the image of any box within the one that the patch was made for. */
extern Box patch_image(const Patch *patch, const Box *box);

/* Whether the margin is so small, beside the image of a square, that a new patch would gain little.
 */
extern bool patch_is_tight(const Patch *patch, double side);

/* Bounds on the image of a box of any size. Longitudes hold up to full circles. False if unknown.
 */
extern bool mapping_bounds(const Mapping *mapping, const Box *box, Box *image);

/* The full circles that bring one longitude nearest to another, in degrees. */
static inline double
circles_towards(double longitude, double target)
{
	return FULL_CIRCLE * round((target - longitude) / FULL_CIRCLE);
}

/* Quarters are numbered from 0 to 3. */
static inline Box
box_quarter(const Box *box, int quarter)
{
	double x = box->x_min / 2 + box->x_max / 2;
	double y = box->y_min / 2 + box->y_max / 2;

	return (Box){quarter & 2 ? x : box->x_min, quarter & 1 ? y : box->y_min,
				 quarter & 2 ? box->x_max : x, quarter & 1 ? box->y_max : y};
}

#endif
