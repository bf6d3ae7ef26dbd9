/* Which border cells an answer takes whole, and which it leaves out. */
#include <math.h>

#include "core/edge/planning/border.h"
#include "core/edge/planning/partition.h"

double
border_error(double certain, const double *volumes, size_t count, const bool *included)
{
	double extra = 0;
	double missing = 0;
	double doubtful;

	for (size_t i = 0; i < count; i++)
	{
		extra += included[i] ? volumes[i] : 0;
		missing += included[i] ? 0 : volumes[i];
	}
	doubtful = fmax(extra, missing);
	if (doubtful == 0)
		return 0;
	if (certain <= 1)
		return 1;
	return fmin(1, doubtful / (certain + doubtful) + 1 / certain);
}

/* The term grows with the greater of extra and missing, so the two should be equal. */
double
border_least_error(double certain, const double *volumes, size_t count, bool *included)
{
	double error;

	partition_evenly(volumes, count, included);
	error = border_error(certain, volumes, count, included);
	for (size_t i = 0; i < count; i++)
		included[i] = included[i] || volumes[i] == 0 || error == 1;
	return error;
}

void
border_by_overlap(double certain, const double *volumes, const double *overlaps, size_t count,
				  bool *included)
{
	double in_region = certain;

	for (size_t i = 0; i < count; i++)
		in_region += volumes[i] * overlaps[i];

	for (size_t i = 0; i < count; i++)
	{
		double relevant = volumes[i] * overlaps[i];
		double irrelevant = volumes[i] - relevant;

		/* Eq. 9 below Eq. 10. All cells have the same sketch error, which cancels. */
		included[i] =
			volumes[i] == 0 || irrelevant * in_region < relevant * (in_region + irrelevant);
	}
}
