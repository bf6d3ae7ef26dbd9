/* Choosing the widths of the time tiers. */
#include "core/storage/tiers.h"

/* A period takes up to 2 * (FANOUT - 1) blocks a tier; a smaller fanout stores more. */
#define FANOUT 8

/* The largest factor up to FANOUT, or else the whole number. */
static int64_t
next_step(int64_t remaining)
{
	for (int64_t factor = FANOUT; factor > 1; factor--)
		if (remaining % factor == 0)
			return factor;
	return remaining;
}

Tiers
tiers_plan(int64_t coarse_width, int64_t widest)
{
	Tiers	tiers = {1, {1}};
	int64_t width = 1;

	while (tiers.count < MAX_TIERS && (width < coarse_width || width <= widest / FANOUT))
	{
		width *= width < coarse_width ? next_step(coarse_width / width) : FANOUT;
		tiers.widths[tiers.count++] = width;
	}
	return tiers;
}
