/* Centre-of-sets type reduction, by a scan for the switch point. */
#include "core/edge/allocation/type_reduction.h"

#include "core/edge/allocation/ranges.h"
#include "core/merge_sort.h"

/* Small enough that no sum overflows. */
#define MAX_CENTROID 1e300

static int
compare_ends(const void *first, const void *second)
{
	const CentroidEnd *a = first;
	const CentroidEnd *b = second;

	if (a->value != b->value)
		return a->value < b->value ? -1 : 1;
	return a->rule - b->rule;
}

void
type_reduction_sort(const Bounds *centroids, int count, CentroidEnd *left, CentroidEnd *right)
{
	for (int rule = 0; rule < count; rule++)
	{
		left[rule] = (CentroidEnd){centroids[rule].low, rule};
		right[rule] = (CentroidEnd){-centroids[rule].high, rule};
	}
	merge_sort(left, count, sizeof(CentroidEnd), compare_ends);
	merge_sort(right, count, sizeof(CentroidEnd), compare_ends);
}

/*
 * "moment" and "total" have every rule at its lower strength. Raising a rule to its upper
 * strength lowers the mean exactly when its centroid is below the mean, so
 * raise them in order until one is not. Unlike the Karnik-Mendel iteration,
 * this never divides by a total of zero.
 */
static double
least_mean(const Bounds *firing, const CentroidEnd *ends, int count, double moment, double total)
{
	for (int i = 0; i < count && (total == 0 || ends[i].value * total < moment); i++)
	{
		double rise = firing[ends[i].rule].high - firing[ends[i].rule].low;

		moment += rise * ends[i].value;
		total += rise;
	}
	return moment / total;
}

Bounds
type_reduce_sorted(const Bounds *firing, const CentroidEnd *left, const CentroidEnd *right,
				   int count)
{
	double left_moment = 0;
	double right_moment = 0;
	double total = 0;
	double low;
	double high;

	for (int i = 0; i < count; i++)
	{
		left_moment += firing[left[i].rule].low * left[i].value;
		right_moment += firing[right[i].rule].low * right[i].value;
		total += firing[i].low;
	}
	low = least_mean(firing, left, count, left_moment, total);
	high = 0 - least_mean(firing, right, count, right_moment, total);

	/* The ends are summed in different orders, so rounding can cross them. */
	return (Bounds){low, high < low ? low : high};
}

static void
require_interval(Bounds bounds, const char *low_name, const char *high_name, double least,
				 double most)
{
	require_between(low_name, bounds.low, least, most);
	require_between(high_name, bounds.high, least, most);
	if (bounds.low > bounds.high)
		host_fail(FAIL_PARAMETER, "%s must not exceed %s, but %.15g exceeds %.15g", low_name,
				  high_name, bounds.low, bounds.high);
}

Bounds
type_reduce(const Bounds *firing, const Bounds *centroids, int count)
{
	double		 strongest = 0;
	Bounds		*scaled;
	CentroidEnd *ends;
	Bounds		 reduced;

	for (int rule = 0; rule < count; rule++)
	{
		require_interval(firing[rule], "firing_lower", "firing_upper", 0, 1);
		require_interval(centroids[rule], "centroid_left", "centroid_right", -MAX_CENTROID,
						 MAX_CENTROID);
		strongest = fmax(strongest, firing[rule].high);
	}
	if (strongest == 0)
		host_fail(FAIL_PARAMETER, "no rule fires: firing_upper must have an element above 0");

	/* Only the strengths' ratios matter, and tiny ones would lose digits in a product. */
	scaled = HOST_ARRAY(Bounds, count);
	for (int rule = 0; rule < count; rule++)
		scaled[rule] = (Bounds){firing[rule].low / strongest, firing[rule].high / strongest};

	ends = HOST_ARRAY(CentroidEnd, 2 * count);
	type_reduction_sort(centroids, count, ends, ends + count);
	reduced = type_reduce_sorted(scaled, ends, ends + count, count);
	host_free(ends);
	host_free(scaled);
	return reduced;
}
