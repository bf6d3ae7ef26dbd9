/* Sketches with doubt, against every set of readings that could have been asked about. */
#include <string.h>

#include "core/sketch/checksum.h"
#include "harness.h"
#include "readings.h"

#define MAX_SMALL 8
#define PHI_STEPS 20

/* A few readings, and what else was lost. */
typedef struct Case
{
	double	   sure[MAX_SMALL];
	double	   doubtful[MAX_SMALL];
	int		   sure_count;
	int		   doubtful_count;
	SketchLoss loss;
} Case;

/* What a sketch says at one phi, and the extremes that truths have reached. */
typedef struct Claim
{
	double phi;
	double value;
	double error;
	Bounds values;
	Bounds ranks;
	double worst_error;
	Bounds values_reached;
	Bounds ranks_reached;
} Claim;

static Claim
claim_of(Sketch *sketch, double phi)
{
	double value = sketch_quantile(sketch, phi);

	return (Claim){.phi = phi,
				   .value = value,
				   .error = sketch_error(sketch, phi, 0.99),
				   .values = sketch_quantile_bounds(sketch, phi, 0.99),
				   .ranks = sketch_rank_bounds(sketch, value, 0.99),
				   .values_reached = {NAN, -INFINITY},
				   .ranks_reached = {1, 0}};
}

static void
judge(Claim *claim, const Truth *truth)
{
	double error = truth_rank_error(truth, claim->phi, claim->value);
	double exact = truth_quantile(truth, claim->phi);
	double rank = (double) truth_at_most(truth, claim->value) / (double) truth->count;

	CHECK(error <= claim->error, "at %g the error is %.17g, but %.17g is stated", claim->phi, error,
		  claim->error);
	CHECK(compare_readings(claim->values.low, exact) <= 0 &&
			  compare_readings(exact, claim->values.high) <= 0,
		  "at %g, %g is outside [%g, %g]", claim->phi, exact, claim->values.low,
		  claim->values.high);
	CHECK(claim->ranks.low <= rank && rank <= claim->ranks.high, "the rank %g is outside [%g, %g]",
		  rank, claim->ranks.low, claim->ranks.high);
	claim->worst_error = fmax(claim->worst_error, error);
	if (compare_readings(exact, claim->values_reached.low) < 0)
		claim->values_reached.low = exact;
	if (compare_readings(exact, claim->values_reached.high) > 0)
		claim->values_reached.high = exact;
	claim->ranks_reached.low = fmin(claim->ranks_reached.low, rank);
	claim->ranks_reached.high = fmax(claim->ranks_reached.high, rank);
}

/* Bits of "removed" take out sure readings, and then doubtful ones. */
static Truth
small_truth(const Case *small, unsigned removed, int added, double value)
{
	double	values[2 * MAX_SMALL + 1];
	int64_t weights[2 * MAX_SMALL + 1];
	int		held = small->sure_count + small->doubtful_count;

	for (int i = 0; i < held; i++)
	{
		values[i] = i < small->sure_count ? small->sure[i] : small->doubtful[i - small->sure_count];
		weights[i] = !(removed >> i & 1);
	}
	values[held] = value;
	weights[held] = added;
	return truth_of(values, weights, held + 1);
}

static void
judge_by_every_truth(const Case *small, Sketch *sketch, Claim *claims, int claim_count)
{
	const double unseen[] = {-INFINITY, 2.5, isnan(sketch_max(sketch)) ? NAN : INFINITY};
	int64_t		 least = sketch_least_count(sketch_count(sketch), sketch_loss(sketch));
	int64_t		 most = sketch_most_count(sketch_count(sketch), sketch_loss(sketch));

	for (unsigned removed = 0; removed < 1U << (small->sure_count + small->doubtful_count);
		 removed++)
	{
		if (__builtin_popcount(removed & ((1U << small->sure_count) - 1)) > small->loss.extra)
			continue;
		for (int added = 0; added <= small->loss.missing; added++)
			for (int place = 0; place < (added > 0 ? 3 : 1); place++)
			{
				Truth truth = small_truth(small, removed, added, unseen[place]);

				CHECK(least <= truth.count && truth.count <= most, "the count is out of bounds");
				for (int i = 0; i < claim_count && truth.count > 0; i++)
					judge(&claims[i], &truth);
				host_free(truth.ranked);
			}
	}
}

static Case
draw_case(Random *random, bool has_specials, bool has_losses)
{
	static const double specials[] = {-INFINITY, -0.0, 0, 1, INFINITY, NAN};
	uint64_t			kinds = 2 + random_below(random, 20);
	Case				small = {0};

	small.sure_count = (int) random_below(random, MAX_SMALL + 1);
	small.doubtful_count = 1 + (int) random_below(random, has_losses ? 5 : MAX_SMALL);
	for (int i = 0; i < 2 * MAX_SMALL; i++)
		(i % 2 ? small.sure : small.doubtful)[i / 2] =
			has_specials ? specials[random_below(random, 6)] : (double) random_below(random, kinds);
	if (has_losses)
	{
		small.loss.extra = (int64_t) random_below(random, 3);
		small.loss.missing = (int64_t) random_below(random, 3);
	}
	return small;
}

static Sketch *
sketch_of_case(const Case *small, double epsilon)
{
	Sketch *sketch = sketch_of(small->sure, small->sure_count, epsilon);

	for (int i = 0; i < small->doubtful_count; i++)
		sketch_add_doubtful(sketch, small->doubtful[i]);
	sketch_add_loss(sketch, small->loss);
	sketch_compact(sketch, epsilon);
	return sketch;
}

static void
check_every_truth(const Case *small, Sketch *sketch, Claim *claims)
{
	for (int step = 0; step <= PHI_STEPS; step++)
	{
		claims[step] = claim_of(sketch, (double) step / PHI_STEPS);
		CHECK(claims[step].error <= sketch_worst_error(sketch, 0.99), "it passes the worst error");
		CHECK(step == 0 || compare_readings(claims[step - 1].value, claims[step].value) <= 0,
			  "the answers fall");
	}
	judge_by_every_truth(small, sketch, claims, PHI_STEPS + 1);
}

/* Exact summaries leave no slack: some truth reaches each bound. */
static void
check_tight(const Case *small, const Claim *claim, bool has_specials)
{
	CHECK(compare_readings(claim->values.low, claim->values_reached.low) == 0 &&
			  compare_readings(claim->values.high, claim->values_reached.high) == 0,
		  "at %g the bounds are [%g, %g], and could be [%g, %g]", claim->phi, claim->values.low,
		  claim->values.high, claim->values_reached.low, claim->values_reached.high);

	/* No missing reading can lie beyond the ends of the order. */
	if (has_specials && small->loss.missing > 0)
		return;
	CHECK(claim->ranks.low == claim->ranks_reached.low &&
			  claim->ranks.high == claim->ranks_reached.high,
		  "the rank bounds are loose at %g", claim->phi);
	if (small->sure_count <= small->loss.extra)
		CHECK(claim->error == 1, "no reading is sure, and the error is %g", claim->error);
	else if (small->loss.extra == 0)
		CHECK(claim->error == claim->worst_error, "at %g the error is %g, and could be %g",
			  claim->phi, claim->error, claim->worst_error);
}

static void
every_truth_of_small_sketches(void)
{
	Random random = random_from_seed(1);
	int	   compressed = 0;

	for (int trial = 0; trial < 900; trial++)
	{
		bool	has_specials = trial % 3 == 0;
		Case	small = draw_case(&random, has_specials, trial % 2);
		Sketch *coarse = sketch_of_case(&small, 0.5);
		Claim	claims[PHI_STEPS + 1];

		check_every_truth(&small, sketch_of_case(&small, 0.01), claims);
		for (int step = 0; step <= PHI_STEPS; step++)
			check_tight(&small, &claims[step], has_specials);

		compressed += !sketch_is_exact(coarse);
		check_every_truth(&small, coarse, claims);
		for (int step = 0; step <= PHI_STEPS && !has_specials && small.loss.missing == 0; step++)
			CHECK(isfinite(claims[step].values.low) && isfinite(claims[step].values.high),
				  "a bound is infinite");

		sketch_forget_doubt(coarse);
		CHECK(store_sketch(coarse).bytes[0] == 1, "doubt was not forgotten");
		check_every_truth(&small, coarse, claims);
		free_all_allocations();
	}
	CHECK(compressed > 300, "only %d had gaps", compressed);
}

/* No other reading would have been better by more than the rounding of the target. */
static void
the_answer_is_the_best(void)
{
	Random random = random_from_seed(2);

	for (int trial = 0; trial < 400; trial++)
	{
		Case	small = draw_case(&random, false, false);
		Sketch *sketch = sketch_of_case(&small, 0.01);
		Claim	chosen = claim_of(sketch, random_uniform(&random));
		Claim	others[2 * MAX_SMALL];

		for (int i = 0; i < 2 * MAX_SMALL; i++)
		{
			others[i] = chosen;
			others[i].value = (i % 2 ? small.sure : small.doubtful)[i / 2];
			others[i].error = 1;
			others[i].ranks = (Bounds){0, 1};
		}
		judge_by_every_truth(&small, sketch, others, 2 * MAX_SMALL);
		for (int i = 0; i < 2 * MAX_SMALL && small.sure_count > 0; i++)
			CHECK(chosen.error <= others[i].worst_error + 1.0 / small.sure_count,
				  "%g has an error of %g, and %g one of %g", chosen.value, chosen.error,
				  others[i].value, others[i].worst_error);
	}
}

/* The worst subsets of many doubtful readings are runs from either end. Try them all. */
static void
every_run_of_larger_sketches(void)
{
	Random random = random_from_seed(3);

	for (int trial = 0; trial < 54; trial++)
	{
		size_t	sure = 1 + (random_below(&random, 600) >> random_below(&random, 6));
		size_t	doubtful = 70 + random_below(&random, 200);
		double *values = host_realloc(draw_readings(&random, trial % DISTRIBUTIONS, AS_DRAWN, sure),
									  (sure + doubtful) * sizeof(double));
		double *sorted =
			draw_readings(&random, (trial + trial / 27) % DISTRIBUTIONS, ASCENDING, doubtful);
		double	epsilon = trial % 2 ? 0.05 : 0.001;
		Sketch *sketch = sketch_of(values, sure, epsilon);
		Claim	claims[101];

		sketch_merge_doubtful(sketch, sketch_of(sorted, doubtful, epsilon));
		for (int step = 0; step <= 100; step++)
			claims[step] = claim_of(sketch, step / 100.0);
		for (size_t run = 0; run <= 2 * doubtful + 1; run++)
		{
			size_t length = run / 2;
			Truth  truth;

			memcpy(values + sure, sorted + (run % 2 ? doubtful - length : 0),
				   length * sizeof(double));
			truth = truth_of(values, NULL, sure + length);
			for (int step = 0; step <= 100; step++)
				judge(&claims[step], &truth);
		}
		for (int step = 0; step <= 100; step++)
		{
			CHECK(claims[step].error <= sketch_worst_error(sketch, 0.99), "it passes the worst");
			CHECK(trial % 2 || claims[step].error <= claims[step].worst_error + 1 / (double) sure,
				  "the error is %g, and could be %g", claims[step].error, claims[step].worst_error);
		}
		free_all_allocations();
	}
}

static void
the_error_vanishes_in_the_tails(void)
{
	static const double phis[] = {0.001, 0.05, 0.5, 0.95, 0.99, 0.999};
	Random				random = random_from_seed(4);
	double			   *values = draw_readings(&random, LOGNORMAL, AS_DRAWN, 220000);
	Sketch			   *sketch = sketch_of(values, 200000, 0.0005);

	sketch_merge_doubtful(sketch, sketch_of(values + 200000, 20000, 0.0005));
	for (int i = 0; i < 6; i++)
	{
		double expected = phis[i] * (1 - phis[i]) / 10;
		double error = sketch_error(sketch, phis[i], 0.99);

		CHECK(error > 0.7 * expected && error < 1.4 * expected, "%g at %g", error, phis[i]);
	}
	CHECK(sketch_worst_error(sketch, 0.99) < 0.026, "%g", sketch_worst_error(sketch, 0.99));
}

/* One reading in twenty, drawn with replacement. */
static Sketch *
sample_of(Random *random, const double *values, size_t count)
{
	Sketch *sketch = sketch_create(0.001);

	for (size_t i = 0; i < count; i += 20)
		sketch_add_weighted(sketch, values[random_below(random, count)], 20);
	sketch_add_loss(sketch, (SketchLoss){.variance = (double) count * 20});
	return sketch;
}

/* The doubtful readings are all above the sure ones and all belong, so only sampling is slack. */
static void
sampling_holds_at_its_confidence(void)
{
	Random	random = random_from_seed(5);
	double *values = draw_readings(&random, LOGNORMAL, ASCENDING, 4400);
	Truth	truth = truth_of(values, NULL, 4400);
	double	median = truth_quantile(&truth, 0.5);
	int		misses[3] = {0};

	for (int trial = 0; trial < 1000; trial++)
	{
		Sketch *sketch = sample_of(&random, values, 4000);

		sketch_merge_doubtful(sketch, sample_of(&random, values + 4000, 400));
		misses[0] += truth_rank_error(&truth, 0.5, sketch_quantile(sketch, 0.5)) >
					 sketch_error(sketch, 0.5, 0.8);
		misses[1] += median > sketch_quantile_bounds(sketch, 0.5, 0.8).high;
		misses[2] += 0.5 < sketch_rank_bounds(sketch, median, 0.8).low;
		CHECK(sketch_quantile_bounds(sketch, 0, 0.8).low == -INFINITY, "the least may be shed");
		CHECK(sketch_quantile_bounds(sketch, 1, 0.8).high == INFINITY, "the greatest may be shed");
		CHECK(sketch_error(sketch, 1, 1) == 1, "nothing is certain after sampling");
		sketch_free(sketch);
	}
	for (int i = 0; i < 3; i++)
		CHECK(misses[i] > 0 && misses[i] <= 100, "bound %d missed %d times in 1000", i, misses[i]);
}

static void
check_stored(Sketch *sketch, const char *bytes, size_t length)
{
	Stored stored = store_sketch(sketch);

	CHECK(stored.length == length && memcmp(stored.bytes, bytes, length) == 0, "the bytes differ");
}

#define CHECK_STORED(sketch, bytes) check_stored(sketch, bytes, sizeof(bytes) - 1)

/* The bytes were worked out from docs/formats/sketch.md. */
static void
golden_bytes(void)
{
	Sketch *sketch = sketch_of((double[]){42}, 1, 0.01);
	Sketch *unsure = sketch_create(0.01);

	sketch_merge_doubtful(sketch, sketch_create(0.5));
	CHECK_STORED(sketch, "\x01\x00\x01\x54");
	sketch_merge_doubtful(sketch, sketch_of((double[]){-1.5, 0.25, 0.25}, 3, 0.01));
	CHECK_STORED(sketch, "\x02\x03"
						 "\x01\x00\x01\x54"
						 "\x01\x0a\x03\x02\xab\x02\x01\xaf\x01\x02");
	sketch_add_doubtful(unsure, 42);
	sketch_add_loss(unsure, (SketchLoss){.missing = 5});
	CHECK_STORED(unsure, "\x02\x01"
						 "\x01\x80\x00\x00\x05\0\0\0\0\0\0\0\0"
						 "\x01\x00\x01\x54");
}

static void
check_counts(Sketch *sketch, int64_t count, int64_t doubtful, SketchLoss loss)
{
	Stored	   stored = store_sketch(sketch);
	SketchLoss losses[2] = {sketch_loss(sketch)};

	CHECK(sketch_count(sketch) == count && sketch_doubtful_count(sketch) == doubtful &&
			  sketch_encoded_count(stored.bytes, stored.length, &losses[1]) == count,
		  "%lld readings, %lld doubtful", (long long) sketch_count(sketch),
		  (long long) sketch_doubtful_count(sketch));
	for (int i = 0; i < 2; i++)
		CHECK(losses[i].extra == loss.extra && losses[i].missing == loss.missing &&
				  losses[i].variance == loss.variance,
			  "%lld extra, %lld missing", (long long) losses[i].extra,
			  (long long) losses[i].missing);
}

static void
doubt_is_carried(void)
{
	Case	small = {{2, 4, 6}, {-8, 16}, 3, 2, {1, 7, 9}};
	Sketch *sketch = sketch_of_case(&small, 0.01);
	Stored	stored = store_sketch(sketch);
	Stored	plain = store_sketch(sketch_of(small.sure, 3, 0.1));
	Sketch *total = sketch_copy(sketch);
	size_t	allocated;

	check_stored(total, (const char *) stored.bytes, stored.length);
	check_stored(sketch_decode(stored.bytes, stored.length), (const char *) stored.bytes,
				 stored.length);
	check_counts(total, 5, 2, (SketchLoss){3, 7, 9});
	sketch_merge_encoded(total, stored.bytes, stored.length);
	check_counts(total, 10, 4, (SketchLoss){6, 14, 18});
	sketch_merge_doubtful(total, sketch);
	check_counts(total, 15, 9, (SketchLoss){11, 21, 27});
	sketch_merge_encoded_doubtful(total, stored.bytes, stored.length);
	check_counts(total, 20, 14, (SketchLoss){16, 28, 36});
	sketch_merge_encoded_doubtful(total, plain.bytes, plain.length);
	check_counts(total, 23, 17, (SketchLoss){19, 28, 36});
	CHECK(sketch_epsilon(total) == 0.1, "the doubtful readings' epsilon counts");
	CHECK(fabs(sketch_mean_epsilon(total) - 0.5 / 23) < 1e-15, "and so does their share of it");
	CHECK_FAILS(sketch_compact(total, 0.05), "at least the sketch's own 0.1");

	CHECK(sketch_merge_checksummed(total, stored.bytes, stored.length).sum ==
			  sketch_checksum(sketch_of((double[]){2, 4, 6, -8, 16}, 5, 0.01)).sum,
		  "the checksum is of all that is held");
	stored.bytes[stored.length - 1] = 0;
	CHECK_FAILS(sketch_merge_encoded(total, stored.bytes, stored.length), "out of order");
	CHECK_FAILS(sketch_merge_encoded_doubtful(total, stored.bytes, stored.length), "out of order");
	check_counts(total, 28, 19, (SketchLoss){22, 35, 45});

	allocated = bytes_allocated();
	total = sketch_copy(sketch);
	CHECK(sketch_memory(total) == bytes_allocated() - allocated, "its memory is misreported");
	sketch_free(total);
	CHECK(bytes_allocated() == allocated, "it leaks");
}

static void
statistics_are_of_all_that_is_held(void)
{
	Case	small = {{2, 4, 6}, {-8, 16}, 3, 2, {0}};
	Sketch *sketch = sketch_of_case(&small, 0.01);
	Bounds	range;

	CHECK(sketch_min(sketch) == -8 && sketch_max(sketch) == 16, "the ends");
	CHECK(sketch_mean(sketch) == 4 && sketch_trimmed_mean(sketch, 0, 0.4) == -3, "the means");
	CHECK(sketch_count_below(sketch, 4) == 2 && sketch_count_at_most(sketch, 16) == 5,
		  "the counts");
	sketch_add_doubtful(sketch, NAN);
	CHECK(sketch_finite_range(sketch, &range) && range.low == -8 && range.high == 16, "the range");

	small = (Case){{0}, {1, 2, 3, 4, 5}, 0, 5, {0}};
	sketch = sketch_of_case(&small, 0.01);
	CHECK(sketch_quantile(sketch, 0.5) == 3, "with none sure, the doubtful answer");
	CHECK(sketch_finite_range(sketch, &range) && range.low == 1 && range.high == 5, "their range");
}

static void
forgetting_takes_the_smaller_error(void)
{
	Case	small = {{1, 2, 3, 4, 5, 6, 7, 8}, {9, 10}, 8, 2, {0}};
	Sketch *sketch = sketch_of_case(&small, 0.01);

	sketch_forget_doubt(sketch);
	check_counts(sketch, 10, 0, (SketchLoss){2, 0, 0});
	CHECK(sketch_mean(sketch) == 5.5 && sketch_max(sketch) == 10, "the readings are kept");

	/* As extra the border would be 4/10, and as missing it is 2/8. */
	small.loss.extra = 2;
	sketch = sketch_of_case(&small, 0.01);
	sketch_forget_doubt(sketch);
	check_counts(sketch, 8, 0, (SketchLoss){2, 2, 0});
	CHECK(sketch_mean(sketch) == 4.5 && sketch_max(sketch) == 8, "the readings are dropped");
}

static void
extreme_counts(void)
{
	Sketch *sketch = sketch_create(0.01);

	sketch_add_weighted(sketch, 1, INT64_MAX - 1);
	sketch_add_doubtful(sketch, 2);
	CHECK_FAILS(sketch_add(sketch, 1), "counts at most");
	CHECK_FAILS(sketch_add_doubtful(sketch, 1), "counts at most");
	CHECK_FAILS(sketch_add_loss(sketch, (SketchLoss){.extra = INT64_MAX}), "counts at most");
	CHECK(sketch_max(sketch) == 2 && sketch_error(sketch, 0.5, 0.99) == 0, "one in 2^63");
	sketch_add_loss(sketch, (SketchLoss){.missing = INT64_MAX});
	CHECK(sketch_error(sketch, 0.5, 0.99) == 1, "any number may be missing");
	CHECK(sketch_quantile_bounds(sketch, 0.9, 0.99).high == INFINITY, "and of any value");
	sketch_forget_doubt(sketch);
	check_counts(sketch, INT64_MAX, 0, (SketchLoss){1, INT64_MAX, 0});
}

int
main(void)
{
	RUN(every_truth_of_small_sketches);
	RUN(the_answer_is_the_best);
	RUN(every_run_of_larger_sketches);
	RUN(the_error_vanishes_in_the_tails);
	RUN(sampling_holds_at_its_confidence);
	RUN(golden_bytes);
	RUN(doubt_is_carried);
	RUN(statistics_are_of_all_that_is_held);
	RUN(forgetting_takes_the_smaller_error);
	RUN(extreme_counts);
	return 0;
}
