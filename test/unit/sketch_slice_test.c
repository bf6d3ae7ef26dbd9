/* The part of a sketch within a range of values, against the readings that lie there. */
#include "core/sketch/slice.h"
#include "harness.h"
#include "readings.h"

#define READINGS 5000
#define PHI_STEPS 20

static void
judge_slice(const double *values, size_t count, Sketch *whole, KeyRange range, bool must_be_exact)
{
	double *inside = HOST_ARRAY(double, count);
	size_t	kept = 0;
	Sketch *slice = sketch_create(0.01);
	Truth	truth;
	Stored	stored;
	int64_t least;
	int64_t most;

	for (size_t i = 0; i < count; i++)
		if (key_from_value(values[i]) >= range.least && key_from_value(values[i]) <= range.greatest)
			inside[kept++] = values[i];
	sketch_merge_slice(slice, whole, range, false);
	stored = store_sketch(slice);
	slice = sketch_decode(stored.bytes, stored.length);
	least = sketch_least_count(sketch_count(slice), sketch_loss(slice));
	most = sketch_most_count(sketch_count(slice), sketch_loss(slice));
	CHECK(least <= (int64_t) kept && (int64_t) kept <= most, "%zu is not within %lld and %lld",
		  kept, (long long) least, (long long) most);
	CHECK(!must_be_exact || least == most, "an exact sketch gave an inexact count");
	CHECK(sketch_loss(slice).missing == 0, "its bounds are not finite");
	if (kept == 0)
		return;

	truth = truth_of(inside, NULL, kept);
	for (int step = 0; step <= PHI_STEPS; step++)
	{
		double phi = (double) step / PHI_STEPS;
		Bounds bounds = sketch_quantile_bounds(slice, phi, 0.99);
		double exact = truth_quantile(&truth, phi);

		CHECK(truth_rank_error(&truth, phi, sketch_quantile(slice, phi)) <=
				  sketch_error(slice, phi, 0.99),
			  "the error at %g is understated", phi);
		CHECK(compare_readings(bounds.low, exact) <= 0 && compare_readings(exact, bounds.high) <= 0,
			  "at %g, %g is outside [%g, %g]", phi, exact, bounds.low, bounds.high);
	}
}

static void
slices_are_true(void)
{
	Random random = {1};

	for (int trial = 0; trial < 60 * DISTRIBUTIONS; trial++)
	{
		size_t	count = trial % 4 == 0 ? 80 : READINGS;
		double *values =
			draw_readings(&random, trial % DISTRIBUTIONS, trial / DISTRIBUTIONS % ORDERS, count);
		Sketch *whole = sketch_of(values, count / 2, 0.01);
		double	above = values[(size_t) (random_uniform(&random) * (double) count)];
		double	below = values[(size_t) (random_uniform(&random) * (double) count)];

		sketch_merge(whole, sketch_of(values + count / 2, count - count / 2, 0.01));
		judge_slice(values, count, whole, (KeyRange){key_through(above) + 1, KEY_NAN},
					count < READINGS);
		judge_slice(values, count, whole, (KeyRange){KEY_MINUS_INFINITY, key_below(below)},
					count < READINGS);
		judge_slice(values, count, whole, (KeyRange){key_through(above) + 1, key_below(below)},
					count < READINGS);
		judge_slice(values, count, whole, ALL_KEYS, true);
		free_all_allocations();
	}
}

/* The truth here is the sure readings and half of the doubtful ones. */
static void
doubt_is_sliced_too(void)
{
	Random	random = {2};
	double *values = draw_readings(&random, LOGNORMAL, AS_DRAWN, READINGS);
	Sketch *whole = sketch_of(values, READINGS / 2, 0.01);

	sketch_merge_doubtful(whole, sketch_of(values + READINGS / 2, READINGS / 2, 0.01));
	for (int i = 0; i < 50; i++)
		judge_slice(values, READINGS * 3 / 4, whole,
					(KeyRange){key_through(values[i]) + 1, KEY_NAN}, false);
}

int
main(void)
{
	RUN(slices_are_true);
	RUN(doubt_is_sliced_too);
	return 0;
}
