/* Making and questioning sketches, for the targets that read them. */
#include "fuzz.h"

Sketch *
varied_sketch(int number)
{
	Random	random = random_from_seed(number);
	size_t	count = random_below(&random, number % 3 ? 8 : 120);
	double *values = draw_readings(&random, number % DISTRIBUTIONS, AS_DRAWN, count + 5);
	Sketch *sketch = sketch_of(values, count, number % 2 ? 0.01 : 1 / 3.0);

	if (number % 4 == 0)
		sketch_add_weighted(sketch, values[0], INT64_C(1) << (number % 62));
	if (number % 5 == 0)
		sketch_merge(sketch, sketch_of(values + count, 5, 0.2));
	if (number % 7 == 0)
		sketch_add_loss(sketch, (SketchLoss){3, 200, 16});
	return sketch;
}

bool
can_merge(const Sketch *a, const Sketch *b)
{
	return sketch_count(a) <= INT64_MAX - sketch_count(b) &&
		   sketch_loss(a).extra <= INT64_MAX - sketch_loss(b).extra &&
		   sketch_loss(a).missing <= INT64_MAX - sketch_loss(b).missing &&
		   isfinite(sketch_loss(a).variance + sketch_loss(b).variance);
}

static bool
is_share(double number)
{
	return number >= 0 && number <= 1;
}

static void
question_value(Sketch *sketch, double value)
{
	Bounds	rank = sketch_rank_bounds(sketch, value, SKETCH_DEFAULT_CONFIDENCE);
	int64_t below = sketch_count_below(sketch, value);
	int64_t at_most = sketch_count_at_most(sketch, value);

	CHECK(is_share(rank.low) && is_share(rank.high) && rank.low <= rank.high, "%g to %g at %g",
		  rank.low, rank.high, value);
	CHECK(0 <= below && below <= at_most && at_most <= sketch_count(sketch), "at %g", value);
}

void
question_sketch(Sketch *sketch)
{
	static const double phis[] = {0, 0.01, 0.5, 0.999, 1};
	double				previous = -INFINITY;
	Bounds				range;

	CHECK(is_share(sketch_worst_error(sketch, 1)), "the worst error is no share");
	question_value(sketch, 0);
	if (sketch_count(sketch) == 0)
		return;
	for (size_t i = 0; i < sizeof(phis) / sizeof(*phis); i++)
	{
		double value = sketch_quantile(sketch, phis[i]);
		Bounds bounds = sketch_quantile_bounds(sketch, phis[i], SKETCH_DEFAULT_CONFIDENCE);

		CHECK(compare_readings(previous, value) <= 0, "%g follows %g", value, previous);
		CHECK(compare_readings(bounds.low, bounds.high) <= 0, "%g to %g", bounds.low, bounds.high);
		CHECK(is_share(sketch_error(sketch, phis[i], SKETCH_DEFAULT_CONFIDENCE)), "at %g", phis[i]);
		CHECK(sketch_doubtful_count(sketch) == 0 ||
				  sketch_error(sketch, phis[i], 0.9) <= sketch_worst_error(sketch, 0.9),
			  "the error at %g passes the worst", phis[i]);
		question_value(sketch, value);
		previous = value;
	}
	CHECK(!(sketch_mean(sketch) < sketch_min(sketch)), "the mean is too low");
	CHECK(!(sketch_trimmed_mean(sketch, 0.1, 0.9) > sketch_max(sketch)), "the mean is too high");
	if (sketch_finite_range(sketch, &range))
		CHECK(isfinite(range.low) && isfinite(range.high) && range.low <= range.high, "no range");
}
