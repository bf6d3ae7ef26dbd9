/* How much of a cell's area a polygon takes: the signed sum of the areas under its edges. */
#include "core/edge/planning/overlap.h"

/* The mean of a height that runs evenly from "low" to "high", and is cut off at 0 and 1. */
static double
mean_height(double low, double high)
{
	double from = fmin(fmax(low, 0), 1);
	double to = fmin(fmax(high, 0), 1);

	if (from == to)
		return from;
	return ((to - from) * (from + to) / 2 + (high - to)) / (high - low);
}

double
overlap_share(const Edge *edges, size_t count, CellId cell, double cell_size)
{
	double left = cell_column(cell) * cell_size;
	double right = left + cell_size;
	double bottom = cell_row(cell) * cell_size;
	double share = 0;

	host_check_cancel();
	for (const Edge *edge = edges; edge < edges + count; edge++)
	{
		double from = edge->x0 < left ? left : edge->x0 > right ? right : edge->x0;
		double to = edge->x1 < left ? left : edge->x1 > right ? right : edge->x1;
		double rise = edge->y1 - edge->y0;
		double run = edge->x1 - edge->x0;
		double at_from;
		double at_to;

		if (from == to)
			continue;
		at_from = (edge->y0 - bottom + (from - edge->x0) / run * rise) / cell_size;
		at_to = (edge->y0 - bottom + (to - edge->x0) / run * rise) / cell_size;
		share += (to - from) / cell_size * mean_height(fmin(at_from, at_to), fmax(at_from, at_to));
	}
	return fabs(share);
}
