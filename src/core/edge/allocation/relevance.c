/* Relevance: the mean overlap of a query's ranges with a node's. */
#include "core/edge/allocation/relevance.h"

#include "core/edge/allocation/power_mean.h"
#include "core/edge/allocation/ranges.h"

static void
require_valid_dimension(const Dimension *dimension)
{
	if (!(dimension->low < INFINITY))
		host_fail(FAIL_PARAMETER, "lows must be finite or -Infinity, not %g", dimension->low);
	if (!(dimension->high > -INFINITY))
		host_fail(FAIL_PARAMETER, "highs must be finite or Infinity, not %g", dimension->high);
	if (dimension->low > dimension->high)
		host_fail(FAIL_PARAMETER, "lows must not exceed highs, but %.15g exceeds %.15g",
				  dimension->low, dimension->high);
	if (!isfinite(dimension->mean))
		host_fail(FAIL_PARAMETER, "means must be finite, not %g", dimension->mean);
	require_not_negative("stddevs", dimension->stddev);
}

/* The share of the narrower interval that lies in the other. */
static double
overlap(const Dimension *dimension, double z)
{
	double low = dimension->mean - z * dimension->stddev;
	double high = dimension->mean + z * dimension->stddev;
	double shared = fmin(high, dimension->high) - fmax(low, dimension->low);
	double narrower = fmin(high - low, dimension->high - dimension->low);

	if (!isfinite(high - low))
		host_fail(FAIL_OUT_OF_RANGE, "a mean of %g with a stddev of %g overflows at a z of %g",
				  dimension->mean, dimension->stddev, z);
	if (shared < 0)
		return 0;
	return narrower == 0 ? 1 : shared / narrower;
}

double
relevance_estimate(const Dimension *dimensions, int count, double z, double alpha)
{
	PowerMean mean = {0};

	if (!(z > 0 && isfinite(z)))
		host_fail(FAIL_PARAMETER, "z must be finite and above 0, not %.15g", z);
	require_between("alpha", alpha, MIN_ALPHA, MAX_ALPHA);
	for (int i = 0; i < count; i++)
	{
		host_check_cancel();
		require_valid_dimension(&dimensions[i]);
		if (isfinite(dimensions[i].low) || isfinite(dimensions[i].high))
			power_mean_add(&mean, overlap(&dimensions[i], z), alpha);
	}
	return mean.count == 0 ? 1 : power_mean_value(&mean, alpha);
}
