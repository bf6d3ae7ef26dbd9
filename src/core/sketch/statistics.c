/* What a sketch can tell besides quantiles. These describe the readings held, whatever was lost. */
#include <float.h>

#include "core/sketch/summary.h"

double
sketch_min(Sketch *sketch)
{
	return sketch_quantile(sketch, 0);
}

double
sketch_max(Sketch *sketch)
{
	return sketch_quantile(sketch, 1);
}

/* Rounding must not take a mean outside the values that it is the mean of. */
static double
mean_within(Sum sum, double weight, double low, double high)
{
	double mean = sum.scaled ? sum.total / weight / SUM_SCALE : sum.total / weight;

	return mean < low ? low : mean > high ? high : mean;
}

double
sketch_mean(Sketch *sketch)
{
	Sum sum;

	sketch_flush(sketch);
	sum = sketch->sum;
	if (has_doubt(sketch))
		sum_add_sum(&sum, sketch->doubtful->sum);
	return mean_within(sum, (double) sketch->count, sketch_min(sketch), sketch_max(sketch));
}

/* 0.29 of 100 is 28.999... in binary, and that sliver of a trimmed outlier could swamp a mean. */
static double
trimming_rank(double fraction, int64_t count)
{
	double rank = fraction * (double) count;

	return fabs(rank - round(rank)) <= 4 * DBL_EPSILON * rank ? round(rank) : rank;
}

/* Integrates the staircase midway between the two, which in an exact summary is the true one. */
double
sketch_trimmed_mean(Sketch *sketch, double low, double high)
{
	double reached = trimming_rank(low, sketch->count);
	double end = trimming_rank(high, sketch->count);
	Sum	   sum = {0};
	double weight = 0;
	Bounds used = {0};

	if (!(low >= 0 && low < high && high <= 1))
		host_fail(FAIL_PARAMETER,
				  "low and high must have 0 <= low < high <= 1, not %.15g and %.15g", low, high);
	if (low == 0 && high == 1)
		return sketch_mean(sketch);
	if (has_doubt(sketch))
	{
		Sketch *pooled = sketch_pooled(sketch);
		double	mean = sketch_trimmed_mean(pooled, low, high);

		sketch_free(pooled);
		return mean;
	}
	sketch_flush(sketch);
	for (size_t i = 0; i < sketch->entry_count && reached < end; i++)
	{
		const Entry *entry = &sketch->entries[i];
		double		 rank = fmin(((double) entry->least + (double) entry->most) / 2, end);

		if (rank <= reached)
			continue;
		used.high = key_value(entry->key);
		if (weight == 0)
			used.low = used.high;
		sum_add(&sum, used.high, rank - reached);
		weight += rank - reached;
		reached = rank;
	}
	return weight > 0 ? mean_within(sum, weight, used.low, used.high)
					  : sketch_quantile(sketch, low);
}

bool
sketch_finite_range(Sketch *sketch, Bounds *range)
{
	size_t first;
	size_t end;
	Bounds doubtful = {INFINITY, -INFINITY};

	if (has_doubt(sketch) && sketch_finite_range(sketch->doubtful, &doubtful))
		*range = doubtful;
	sketch_flush(sketch);
	first = summary_entries_through(sketch, KEY_MINUS_INFINITY);
	end = summary_entries_through(sketch, KEY_INFINITY - 1);
	if (first == end)
		return doubtful.low <= doubtful.high;
	*range =
		(Bounds){key_value(sketch->entries[first].key), key_value(sketch->entries[end - 1].key)};
	if (doubtful.low < range->low)
		range->low = doubtful.low;
	if (doubtful.high > range->high)
		range->high = doubtful.high;
	return true;
}

static int64_t
count_through(Sketch *sketch, Key key)
{
	Entry held;

	sketch_flush(sketch);
	held = summary_at(sketch, key);
	if (has_doubt(sketch))
	{
		Entry doubtful = summary_at(sketch->doubtful, key);

		held.least += doubtful.least;
		held.most += doubtful.most;
	}
	return held.least + (held.most - held.least) / 2;
}

int64_t
sketch_count_below(Sketch *sketch, double value)
{
	return count_through(sketch, key_below(value));
}

int64_t
sketch_count_at_most(Sketch *sketch, double value)
{
	return count_through(sketch, key_through(value));
}
