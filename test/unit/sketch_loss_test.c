/* The certificate of a sketch with losses, against the readings that were really asked about. */
#include "harness.h"
#include "readings.h"

static void
check_certificate(Sketch *sketch, const Truth *truth, double phi)
{
	double answer = sketch_quantile(sketch, phi);
	double actual = truth_rank_error(truth, phi, answer);
	double stated = sketch_error(sketch, phi, 0.99);
	double exact = truth_quantile(truth, phi);
	Bounds values = sketch_quantile_bounds(sketch, phi, 0.99);
	Bounds ranks = sketch_rank_bounds(sketch, answer, 0.99);
	double rank = (double) truth_at_most(truth, answer) / (double) truth->count;

	CHECK(actual <= stated, "at %g the error is %.17g, but %.17g is stated", phi, actual, stated);
	CHECK(stated <= sketch_worst_error(sketch, 0.99) && stated <= 1, "%g is too large", stated);
	CHECK(compare_readings(values.low, exact) <= 0 && compare_readings(exact, values.high) <= 0,
		  "at %g, %g is outside [%g, %g]", phi, exact, values.low, values.high);
	CHECK(ranks.low <= rank && rank <= ranks.high, "the rank %g is outside [%g, %g]", rank,
		  ranks.low, ranks.high);
}

/* The held readings whose bit is clear in "removed", and "added" copies of a value. */
static Truth
small_truth(const double *held, int count, unsigned removed, int added, double value)
{
	double	values[16];
	int64_t weights[16];

	for (int i = 0; i < count; i++)
	{
		values[i] = held[i];
		weights[i] = !(removed >> i & 1);
	}
	values[count] = value;
	weights[count] = added;
	return truth_of(values, weights, count + 1);
}

/* Try every truth that the losses allow. The value bounds of an exact sketch must be reached. */
static void
check_every_truth(const double *held, int count, SketchLoss loss, double epsilon, double phi)
{
	static const double unseen[] = {-INFINITY, 2.5, INFINITY};
	Sketch			   *sketch = sketch_of(held, count, epsilon);
	Bounds				reached = {INFINITY, -INFINITY};
	Bounds				bounds;

	sketch_compact(sketch, epsilon);
	sketch_add_loss(sketch, loss);
	for (unsigned removed = 0; removed < 1U << count; removed++)
		for (int added = 0; added <= loss.missing && __builtin_popcount(removed) <= loss.extra;
			 added++)
			for (int i = 0; i < 3; i++)
			{
				Truth truth = small_truth(held, count, removed, added, unseen[i]);

				if (truth.count == 0)
					continue;
				check_certificate(sketch, &truth, phi);
				reached.low = fmin(reached.low, truth_quantile(&truth, phi));
				reached.high = fmax(reached.high, truth_quantile(&truth, phi));
			}
	bounds = sketch_quantile_bounds(sketch, phi, 0.99);
	if (epsilon == 0.01)
		CHECK(bounds.low == reached.low && bounds.high == reached.high,
			  "at %g the bounds are [%g, %g], and could be [%g, %g]", phi, bounds.low, bounds.high,
			  reached.low, reached.high);
	free_all_allocations();
}

static void
every_truth_of_small_sketches(void)
{
	static const double held[] = {3, 1, 4, 1, 5, 2, 6};

	for (int count = 1; count <= 7; count++)
		for (int extra = 0; extra <= 3; extra++)
			for (int missing = 0; missing <= 3; missing++)
				for (int step = 0; step <= 20; step++)
				{
					SketchLoss loss = {extra, missing, 0};

					check_every_truth(held, count, loss, 0.01, step / 20.0);
					check_every_truth(held, count, loss, 0.5, step / 20.0);
				}
}

/* The extra readings are one run of those held, and the missing ones all lie in one place. */
static void
hostile_borders(void)
{
	Random random = random_from_seed(1);

	for (int trial = 0; trial < 600; trial++)
	{
		size_t	   count = 2 + random_below(&random, 2000);
		double	  *values = draw_readings(&random, trial % DISTRIBUTIONS, ASCENDING, count + 1);
		int64_t	  *weights = HOST_ARRAY(int64_t, count + 1);
		Sketch	  *sketch = sketch_of(values, count, trial % 2 ? 0.01 : 0.1);
		SketchLoss loss = {
			(int64_t) (random_below(&random, count) >> random_below(&random, 12)),
			(int64_t) (random_below(&random, 3 * count) >> random_below(&random, 14)), 0};
		size_t removed = trial % 5 ? (size_t) loss.extra : random_below(&random, loss.extra + 1);
		size_t first = (count - removed) * random_below(&random, 3) / 2;
		Truth  truth;

		for (size_t i = 0; i < count; i++)
			weights[i] = i < first || i >= first + removed;
		values[count] = random_below(&random, 2) ? -INFINITY : INFINITY;
		weights[count] =
			trial % 7 ? loss.missing : (int64_t) random_below(&random, loss.missing + 1);
		truth = truth_of(values, weights, count + 1);
		sketch_add_loss(sketch, loss);
		for (int step = 0; step <= 100; step++)
			check_certificate(sketch, &truth, step / 100.0);
		free_all_allocations();
	}
}

/* Keep one reading in "weight" from each of four strata, chosen uniformly. */
static Sketch *
sample_strata(Random *random, double *values, size_t stratum_length)
{
	Sketch *sketch = sketch_create(0.001);

	for (int stratum = 0; stratum < 4; stratum++)
	{
		double *readings = values + stratum * stratum_length;
		int64_t weight = 10 << stratum;
		size_t	kept = stratum_length / weight;

		for (size_t i = 0; i < kept; i++)
		{
			size_t chosen = i + random_below(random, stratum_length - i);
			double value = readings[chosen];

			readings[chosen] = readings[i];
			readings[i] = value;
			sketch_add_weighted(sketch, value, weight);
		}
		sketch_add_loss(sketch, (SketchLoss){0, 0, (double) (kept * weight * weight)});
	}
	return sketch;
}

static void
sampling_holds_at_its_confidence(void)
{
	Random	random = random_from_seed(2);
	double *values = draw_readings(&random, LOGNORMAL, AS_DRAWN, 16000);
	Truth	truth = truth_of(values, NULL, 16000);
	double	median = truth_quantile(&truth, 0.5);
	int		misses[3] = {0};

	for (int trial = 0; trial < 1000; trial++)
	{
		Sketch *sketch = sample_strata(&random, values, 4000);
		Bounds	bounds = sketch_quantile_bounds(sketch, 0.5, 0.8);
		Bounds	ranks = sketch_rank_bounds(sketch, median, 0.8);

		misses[0] += truth_rank_error(&truth, 0.5, sketch_quantile(sketch, 0.5)) >
					 sketch_error(sketch, 0.5, 0.8);
		misses[1] += median < bounds.low || median > bounds.high;
		misses[2] += 0.5 < ranks.low || 0.5 > ranks.high;
		CHECK(sketch_quantile_bounds(sketch, 0, 0.8).low == -INFINITY, "the least may be shed");
		CHECK(sketch_quantile_bounds(sketch, 1, 0.8).high == INFINITY, "the greatest may be shed");
		CHECK(sketch_error(sketch, 0.5, 1) == 1, "nothing is certain after sampling");
		sketch_free(sketch);
	}

	/* None at all would mean that the bounds are far wider than they need to be. */
	for (int i = 0; i < 3; i++)
		CHECK(misses[i] > 0 && misses[i] <= 200, "bound %d missed %d times in 1000", i, misses[i]);
}

static void
empty_sketches(void)
{
	double	values[] = {1, 2, 3};
	Sketch *empty = sketch_create(0.5);
	Sketch *sketch = sketch_of(values, 3, 0.001);
	Stored	stored;

	CHECK(sketch_worst_error(empty, 0.99) == 0, "no readings, and none missing");
	sketch_add_loss(empty, (SketchLoss){0, 7, 0});
	CHECK(sketch_error(empty, 0.5, 0.99) == 1, "all readings are missing");
	CHECK(sketch_quantile_bounds(empty, 0.5, 0.99).high == INFINITY, "nothing bounds them");
	CHECK_FAILS(sketch_quantile(empty, 0.5), "no readings");

	stored = store_sketch(empty);
	sketch_merge_encoded(sketch, stored.bytes, stored.length);
	sketch_merge(empty, sketch);
	CHECK(sketch_epsilon(sketch) == 0.001 && sketch_epsilon(empty) == 0.001, "epsilon was spoiled");
	CHECK(sketch_loss(sketch).missing == 7 && sketch_loss(empty).missing == 14, "losses add");
}

static void
extreme_losses(void)
{
	Sketch *sketch = sketch_create(0.01);
	Bounds	bounds;

	sketch_add_weighted(sketch, 1, INT64_MAX - 1);
	sketch_add(sketch, NAN);
	sketch_add_loss(sketch, (SketchLoss){0, INT64_MAX, 1e300});
	bounds = sketch_quantile_bounds(sketch, 1, 0.99);
	CHECK(bounds.low == -INFINITY && isnan(bounds.high), "[%g, %g]", bounds.low, bounds.high);
	CHECK(sketch_worst_error(sketch, 0.99) == 1, "the error is capped");
	CHECK_FAILS(sketch_add_loss(sketch, (SketchLoss){0, 1, 0}), "counts at most");
	CHECK_FAILS(sketch_add_loss(sketch, (SketchLoss){-1, 0, 0}), "zero or more");
	CHECK_FAILS(sketch_add_loss(sketch, (SketchLoss){0, 0, INFINITY}), "finite");
}

int
main(void)
{
	RUN(every_truth_of_small_sketches);
	RUN(hostile_borders);
	RUN(sampling_holds_at_its_confidence);
	RUN(empty_sketches);
	RUN(extreme_losses);
	return 0;
}
