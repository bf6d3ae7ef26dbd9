/*
 * Quantiles, and what can be proved about them.
 *
 * The readings asked about are those held, less up to "extra" of them, plus up to "missing" others
 * of any value. Every bound here holds for the worst choice of both. A sketch with doubtful
 * readings is handed on to doubt.c.
 */
#include "core/sketch/certificate.h"
#include "core/sketch/sort.h"

/* The entry that answers for a rank, and how many ranks it can be off. */
typedef struct Choice
{
	size_t	position;
	int64_t error;
} Choice;

void
sketch_check_phi(double phi)
{
	if (!(phi >= 0 && phi <= 1))
		host_fail(FAIL_PARAMETER, "phi must be between 0 and 1, not %.15g", phi);
}

/* At most this many readings are below the entry. */
static int64_t
most_below(const Entry *entries, size_t position)
{
	return position > 0 ? entries[position - 1].most : 0;
}

static Choice
choice_at(const Entry *entries, size_t position, int64_t rank)
{
	int64_t over = most_below(entries, position) + 1 - rank;
	int64_t under = rank - entries[position].least;
	int64_t error = over > under ? over : under;

	return (Choice){position, error > 0 ? error : 0};
}

/* The risk of being too high grows along the entries and that of being too low shrinks: find where
 * they cross. */
static Choice
choose_entry(Sketch *sketch, double phi)
{
	int64_t rank = (int64_t) target_rank(phi, sketch->count);
	size_t	low = 0;
	size_t	high;
	Choice	lower;
	Choice	upper;

	sketch_flush(sketch);
	for (high = sketch->entry_count - 1; low < high;)
	{
		size_t middle = (low + high) / 2;

		if (most_below(sketch->entries, middle) + 1 - rank < rank - sketch->entries[middle].least)
			low = middle + 1;
		else
			high = middle;
	}
	upper = choice_at(sketch->entries, low, rank);
	lower = choice_at(sketch->entries, low > 0 ? low - 1 : 0, rank);
	return lower.error <= upper.error ? lower : upper;
}

static void
require_readings(const Sketch *sketch)
{
	if (sketch->count == 0)
		host_fail(FAIL_PARAMETER, "a sketch with no readings has no quantiles");
}

double
sketch_quantile(Sketch *sketch, double phi)
{
	size_t count = sketch->value_count;
	size_t position;

	sketch_check_phi(phi);
	require_readings(sketch);
	if (has_doubt(sketch))
		return doubt_quantile(sketch, phi);

	/* A small group is answered from its buffer, and never needs memory for a summary. */
	if (sketch->count == (int64_t) count && count <= SKETCH_INLINE_VALUES &&
		count <= exact_entry_limit(sketch->epsilon))
	{
		Key keys[SKETCH_INLINE_VALUES];

		for (size_t i = 0; i < count; i++)
			keys[i] = key_from_value(sketch->values[i]);
		sort_keys(keys, count);
		return key_value(keys[target_rank(phi, count) - 1]);
	}
	position = choose_entry(sketch, phi).position;
	return key_value(sketch->entries[position].key);
}

/* How far sampling can have moved a rank, by Hoeffding's inequality. */
static double
sampling_ranks(SketchLoss loss, double confidence)
{
	if (!(confidence > 0 && confidence <= 1))
		host_fail(FAIL_PARAMETER, "confidence must be above 0 and at most 1, not %.15g",
				  confidence);
	if (loss.variance == 0)
		return 0;
	return sqrt(log(2 / (1 - confidence)) * loss.variance / 2);
}

int64_t
sketch_least_count(int64_t held, SketchLoss loss)
{
	return loss.extra < held ? held - loss.extra : 0;
}

int64_t
sketch_most_count(int64_t held, SketchLoss loss)
{
	if (loss.missing >= SKETCH_UNKNOWN_READINGS || loss.missing > INT64_MAX - held)
		return INT64_MAX;
	return held + loss.missing;
}

/* The most readings that can be extra. */
static int64_t
extra_held(const Sketch *sketch)
{
	return sketch->loss.extra < sketch->count ? sketch->loss.extra : sketch->count;
}

/* The whole error, given the summary's own in ranks. */
static double
total_error(int64_t held, SketchLoss loss, int64_t ranks, double confidence)
{
	double sampling = sampling_ranks(loss, confidence);
	double count = (double) held;
	double certain = (double) sketch_least_count(held, loss);
	double error;

	if (certain == 0)
		return loss.extra > 0 || loss.missing > 0 ? 1 : 0;
	error = ((double) ranks + sampling) / count;

	/* The distance between the two distributions, and one rank for rounding the target. */
	if (loss.extra > 0 || loss.missing > 0)
		error += fmax((double) loss.extra / count,
					  (double) loss.missing / (certain + (double) loss.missing)) +
				 1 / certain;
	return fmin(error, 1);
}

double
error_of_loss(int64_t count, SketchLoss loss)
{
	return total_error(count, loss, 0, SKETCH_DEFAULT_CONFIDENCE);
}

double
sketch_error(Sketch *sketch, double phi, double confidence)
{
	sketch_check_phi(phi);
	if (has_doubt(sketch))
		return doubt_error(sketch, phi, sampling_ranks(sketch->loss, confidence));
	return total_error(sketch->count, sketch->loss,
					   sketch->count > 0 ? choose_entry(sketch, phi).error : 0, confidence);
}

double
sketch_worst_error(Sketch *sketch, double confidence)
{
	int64_t widest = 0;

	if (has_doubt(sketch))
		return doubt_worst_error(sketch, sampling_ranks(sketch->loss, confidence));
	sketch_flush(sketch);
	for (size_t i = 0; i < sketch->entry_count; i++)
		if (sketch->entries[i].most - sketch->entries[i].least > widest)
			widest = sketch->entries[i].most - sketch->entries[i].least;
	return total_error(sketch->count, sketch->loss, widest - widest / 2, confidence);
}

/* The value of the first entry whose lower or upper staircase reaches a rank, at most the count. */
static double
first_to_reach(const Sketch *sketch, bool upper, uint64_t rank)
{
	size_t low = 0;
	size_t high = sketch->entry_count - 1;

	while (low < high)
	{
		size_t		 middle = (low + high) / 2;
		const Entry *entry = &sketch->entries[middle];

		if ((uint64_t) (upper ? entry->most : entry->least) < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return key_value(sketch->entries[low].key);
}

/*
 * The true quantile is lowest when the extra readings are the highest held and the missing ones are
 * below them all, and highest the other way round. Either way it has the same target rank.
 */
Bounds
sketch_quantile_bounds(Sketch *sketch, double phi, double confidence)
{
	double	 sampling = ceil(sampling_ranks(sketch->loss, confidence));
	uint64_t count = sketch->count;
	uint64_t extra = extra_held(sketch);
	uint64_t missing = sketch->loss.missing;
	uint64_t rank;
	uint64_t shift;
	Bounds	 bounds = {-INFINITY, INFINITY};

	sketch_check_phi(phi);
	if (has_doubt(sketch))
		return doubt_quantile_bounds(sketch, phi, sampling);
	if (count == 0)
		return bounds;
	sketch_flush(sketch);
	rank = target_rank(phi, count - extra + missing);
	shift = sampling < (double) count ? (uint64_t) sampling : count;

	if (rank > missing + shift)
		bounds.low = first_to_reach(sketch, true, rank - missing - shift);
	if (rank <= count && extra + shift <= count - rank)
		bounds.high = first_to_reach(sketch, false, rank + extra + shift);
	else if ((missing == 0 && shift == 0) || isnan(sketch_max(sketch)))
		bounds.high = sketch_max(sketch);
	return bounds;
}

Bounds
sketch_rank_bounds(Sketch *sketch, double value, double confidence)
{
	double	sampling = sampling_ranks(sketch->loss, confidence);
	int64_t extra = extra_held(sketch);
	double	missing = (double) sketch->loss.missing;
	double	count = (double) (sketch->count - extra) + missing;
	Entry	held;

	if (has_doubt(sketch))
		return doubt_rank_bounds(sketch, value, sampling);
	if (count == 0)
		return (Bounds){0, 1};
	sketch_flush(sketch);
	held = summary_at(sketch, key_through(value));
	return (Bounds){fmax(0, ((double) (held.least - extra) - sampling) / count),
					fmin(1, ((double) held.most + missing + sampling) / count)};
}
