/* Fitting an affine map to samples of a transform. */
#include "core/grid/mapping.h"

/* Samples reach past the box, to catch a seam that bends into it between two of them. */
#define OVERREACH 1.125

/* As a share of the image. A jump anywhere among the samples strays by at least a quarter. */
#define MAX_STRAY 0.1

/* As a share of the box. Datum shifts come back only to within millimetres. */
#define MAX_DRIFT 0.1

/* Between samples, a curve of the second or third degree strays less than twice as far as at them.
 */
#define STRAY_TO_MARGIN 3

/* As shares of the image. The least is for rounding, and for what the samples missed. */
#define LEAST_MARGIN 0x1p-11
#define TIGHT_MARGIN 0x1p-5

/* mapping_bounds() halves a box this many times before it gives up. */
#define MAX_HALVINGS 3

enum
{
	CENTER,
	WEST,
	EAST,
	SOUTH,
	NORTH,
	SAMPLES = 13
};

/* The inner four show a cubic, which can be straight at the other nine. */
static const struct
{
	double x;
	double y;
} offsets[SAMPLES] = {{0, 0},  {-1, 0}, {1, 0},		  {0, -1},	   {0, 1},		{-1, -1},  {-1, 1},
					  {1, -1}, {1, 1},	{-0.5, -0.5}, {-0.5, 0.5}, {0.5, -0.5}, {0.5, 0.5}};

Mapping
mapping_reversed(const Mapping *mapping)
{
	return (Mapping){mapping->backward,	  mapping->forward,		 mapping->context,
					 mapping->to_degrees, mapping->from_degrees, false};
}

/* "drift" is how far the samples were from their start after a round trip, as a share of the box.
 */
static bool
fit_affine(const double images[SAMPLES], double reach_x, double reach_y, double drift,
		   Affine *affine)
{
	double across = (images[EAST] - images[WEST]) / 2;
	double up = (images[NORTH] - images[SOUTH]) / 2;
	double span = 2 * (fabs(across) + fabs(up));
	double stray = 0;

	for (int i = 0; i < SAMPLES; i++)
		stray = fmax(stray,
					 fabs(images[CENTER] + across * offsets[i].x + up * offsets[i].y - images[i]));
	*affine = (Affine){images[CENTER], across / reach_x, up / reach_y,
					   STRAY_TO_MARGIN * (stray + drift * span) + LEAST_MARGIN * span};
	return stray < MAX_STRAY * span;
}

static double
sampled_reach(const Mapping *mapping, double side)
{
	return fmax(OVERREACH * side / 2, side / 2 + mapping_seam_reach(mapping));
}

bool
mapping_patch(const Mapping *mapping, const Box *box, Patch *patch)
{
	double reach_x = sampled_reach(mapping, box->x_max - box->x_min);
	double reach_y = sampled_reach(mapping, box->y_max - box->y_min);
	double xs[SAMPLES];
	double ys[SAMPLES];
	double drift = 0;

	*patch = (Patch){.center_x = box->x_min / 2 + box->x_max / 2,
					 .center_y = box->y_min / 2 + box->y_max / 2};
	if (!(reach_x > 0 && reach_y > 0 && isfinite(reach_x + reach_y)))
		return false;

	/* Longitudes that are far apart could be unwrapped into a line that they are not on. */
	if (mapping->from_degrees && reach_x > HALF_CIRCLE / 2)
		return false;
	host_check_cancel();
	for (int i = 0; i < SAMPLES; i++)
	{
		double start_x = patch->center_x + reach_x * offsets[i].x;
		double start_y = patch->center_y + reach_y * offsets[i].y;
		double x = start_x;
		double y = start_y;

		if (!mapping->forward(mapping->context, &x, &y))
			return false;
		xs[i] = x;
		ys[i] = y;
		if (mapping->to_degrees)
			xs[i] += circles_towards(x, xs[CENTER]);
		patch->wraps |= xs[i] != x;

		if (!mapping->backward(mapping->context, &x, &y))
			return false;
		if (mapping->from_degrees)
			x += circles_towards(x, start_x);
		drift = fmax(drift, fmax(fabs(x - start_x) / reach_x, fabs(y - start_y) / reach_y) / 2);
		if (drift > MAX_DRIFT)
			return false;
	}
	return fit_affine(xs, reach_x, reach_y, drift, &patch->x) &&
		   fit_affine(ys, reach_x, reach_y, drift, &patch->y);
}

static double
affine_span(const Affine *affine, double width, double height)
{
	return fabs(affine->per_x) * width + fabs(affine->per_y) * height;
}

Box
patch_image(const Patch *patch, const Box *box)
{
	double right = box->x_min / 2 + box->x_max / 2 - patch->center_x;
	double up = box->y_min / 2 + box->y_max / 2 - patch->center_y;
	double width = box->x_max - box->x_min;
	double height = box->y_max - box->y_min;
	double x = patch->x.at_center + patch->x.per_x * right + patch->x.per_y * up;
	double y = patch->y.at_center + patch->y.per_x * right + patch->y.per_y * up;
	double reach_x = affine_span(&patch->x, width, height) / 2 + patch->x.margin;
	double reach_y = affine_span(&patch->y, width, height) / 2 + patch->y.margin;

	return (Box){x - reach_x, y - reach_y, x + reach_x, y + reach_y};
}

bool
patch_is_tight(const Patch *patch, double side)
{
	return patch->x.margin <= TIGHT_MARGIN * affine_span(&patch->x, side, side) &&
		   patch->y.margin <= TIGHT_MARGIN * affine_span(&patch->y, side, side);
}

static bool
extend_bounds(const Mapping *mapping, const Box *box, int halvings, Box *bounds)
{
	Patch  patch;
	Box	   image;
	double shift = 0;

	if (!mapping_patch(mapping, box, &patch))
	{
		if (halvings == MAX_HALVINGS)
			return false;
		for (int i = 0; i < 4; i++)
		{
			Box quarter = box_quarter(box, i);

			if (!extend_bounds(mapping, &quarter, halvings + 1, bounds))
				return false;
		}
		return true;
	}

	image = patch_image(&patch, box);
	if (mapping->to_degrees && isfinite(bounds->x_min))
		shift = circles_towards(image.x_min, bounds->x_min);
	*bounds = (Box){fmin(bounds->x_min, image.x_min + shift), fmin(bounds->y_min, image.y_min),
					fmax(bounds->x_max, image.x_max + shift), fmax(bounds->y_max, image.y_max)};
	return true;
}

bool
mapping_bounds(const Mapping *mapping, const Box *box, Box *image)
{
	/* The box of a point or of a level line has no room for samples. */
	double room = fmax(fmax(box->x_max - box->x_min, box->y_max - box->y_min) / 64,
					   1e-5 * fmax(1, fmax(fabs(box->x_min), fabs(box->y_min))));
	Box	   roomy = {box->x_min - room, box->y_min - room, box->x_max + room, box->y_max + room};

	*image = (Box){INFINITY, INFINITY, -INFINITY, -INFINITY};
	return extend_bounds(mapping, &roomy, 0, image);
}
