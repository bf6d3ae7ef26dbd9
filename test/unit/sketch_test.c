/* The promise, against exact ranks: true error <= stated error <= promised error. */
#include <string.h>

#include "core/sketch/search.h"

#include "harness.h"
#include "readings.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PHI_STEPS 200

static const double epsilons[] = {0.5, 0.1, 0.01, 0.003, 0.0001};

/* The epsilons of the parts: the largest, and their mean by count. */
typedef struct Promise
{
	double largest;
	double mean;
} Promise;

static void
check_quantile(Sketch *sketch, const Truth *truth, Promise promise, double phi)
{
	double answer = sketch_quantile(sketch, phi);
	double actual = truth_rank_error(truth, phi, answer);
	double stated = sketch_error(sketch, phi, 0.99);
	double promised = fmin(promise.mean, promise.largest * 2 * sqrt(phi * (1 - phi)));
	Bounds bounds = sketch_quantile_bounds(sketch, phi, 0.99);
	double exact = truth_quantile(truth, phi);

	CHECK(truth_at_most(truth, answer) > truth_below(truth, answer), "%g is no input", answer);
	CHECK(actual <= stated, "at %g the error is %g, but %g is stated", phi, actual, stated);
	CHECK(stated <= promised + 1 / (double) truth->count, "the promise is broken at %g: %g > %g",
		  phi, stated, promised);
	CHECK(compare_readings(bounds.low, exact) <= 0 && compare_readings(exact, bounds.high) <= 0,
		  "at %g, %g is outside [%g, %g]", phi, exact, bounds.low, bounds.high);
	CHECK(compare_readings(bounds.low, answer) <= 0 && compare_readings(answer, bounds.high) <= 0,
		  "at %g, the answer %g is outside [%g, %g]", phi, answer, bounds.low, bounds.high);
	if (phi == 0 || phi == 1 || (double) truth->distinct <= 1 / promise.largest)
		CHECK(stated == 0, "the answer at %g should be exact", phi);
}

static void
check_rank(Sketch *sketch, const Truth *truth, double value)
{
	double	count = (double) truth->count;
	int64_t at_most = truth_at_most(truth, value);
	Bounds	bounds = sketch_rank_bounds(sketch, value, 0.99);
	double	slack = sketch_worst_error(sketch, 0.99) * count * (1 + 1e-12);

	CHECK(bounds.low <= (double) at_most / count && (double) at_most / count <= bounds.high,
		  "the rank of %g is outside [%g, %g]", value, bounds.low, bounds.high);
	CHECK(fabs((double) (sketch_count_at_most(sketch, value) - at_most)) <= slack, "at %g", value);
	CHECK(fabs((double) (sketch_count_below(sketch, value) - truth_below(truth, value))) <= slack,
		  "below %g", value);
}

static void
check_sketch(Sketch *sketch, const Truth *truth, Promise promise)
{
	double worst = sketch_worst_error(sketch, 0.99);
	double previous = -INFINITY;

	CHECK(sketch_count(sketch) == truth->count, "the count is %lld",
		  (long long) sketch_count(sketch));
	for (int step = 0; step <= PHI_STEPS; step++)
	{
		double phi = (double) step / PHI_STEPS;
		double answer = sketch_quantile(sketch, phi);

		check_quantile(sketch, truth, promise, phi);
		check_quantile(sketch, truth, promise, pow(phi, 6));
		check_quantile(sketch, truth, promise, 1 - pow(phi, 6));
		CHECK(sketch_error(sketch, phi, 0.99) <= worst, "the worst error is not the worst");
		CHECK(compare_readings(previous, answer) <= 0, "the answers fall at %g", phi);
		previous = answer;
		check_rank(sketch, truth, answer);
		check_rank(sketch, truth, nextafter(truth_quantile(truth, phi), 0));
	}
}

/* The sketch as it is, after storage, and with all of its budget spent. */
static void
check_all_forms(Sketch *sketch, const Truth *truth, Promise promise)
{
	Stored	stored = store_sketch(sketch);
	Sketch *reloaded = sketch_decode(stored.bytes, stored.length);

	check_sketch(reloaded, truth, promise);
	for (int step = 0; step <= 20; step++)
		CHECK(key_from_value(sketch_quantile(sketch, step / 20.0)) ==
				  key_from_value(sketch_quantile(reloaded, step / 20.0)),
			  "storage changed an answer");
	sketch_compact(reloaded, promise.largest);
	check_sketch(reloaded, truth, (Promise){promise.largest, promise.largest});
}

static void
every_distribution_and_order(void)
{
	Random random = random_from_seed(1);

	for (int distribution = 0; distribution < DISTRIBUTIONS; distribution++)
		for (int order = 0; order < ORDERS; order++)
		{
			size_t	count = 10000 + random_below(&random, 20000);
			double *values = draw_readings(&random, distribution, order, count);
			Truth	truth = truth_of(values, NULL, count);

			for (size_t i = 0; i < LENGTH(epsilons); i++)
				check_all_forms(sketch_of(values, count, epsilons[i]), &truth,
								(Promise){epsilons[i], epsilons[i]});
			free_all_allocations();
		}
}

/* As a window function does. Every rank is tried, so the worst error must be reached. */
static void
read_after_every_value(void)
{
	Random random = random_from_seed(2);

	for (int trial = 0; trial < 45; trial++)
	{
		double	epsilon = epsilons[trial % 3];
		double *values = draw_readings(&random, trial % DISTRIBUTIONS, trial % ORDERS, 150);
		Sketch *sketch = sketch_create(epsilon);

		for (size_t count = 1; count <= 150; count++)
		{
			Truth  truth = truth_of(values, NULL, count);
			double worst = 0;

			sketch_add(sketch, values[count - 1]);
			for (size_t rank = 1; rank <= count; rank++)
			{
				double phi = ((double) rank - 0.5) / (double) count;

				check_quantile(sketch, &truth, (Promise){epsilon, epsilon}, phi);
				worst = fmax(worst, sketch_error(sketch, phi, 0.99));
			}
			CHECK(worst == sketch_worst_error(sketch, 0.99), "the worst error is %g", worst);
		}
	}
}

static void
weights(void)
{
	static const uint64_t limits[] = {3, 1000, UINT64_C(1) << 50};
	Random				  random = random_from_seed(3);

	for (int trial = 0; trial < 45; trial++)
	{
		size_t	 count = 1 + random_below(&random, 8000);
		double	*values = draw_readings(&random, trial % DISTRIBUTIONS, trial % ORDERS, count);
		int64_t *weight = HOST_ARRAY(int64_t, count);
		double	 epsilon = epsilons[random_below(&random, LENGTH(epsilons))];
		Sketch	*sketch = sketch_create(epsilon);
		Truth	 truth;

		for (size_t i = 0; i < count; i++)
		{
			weight[i] = (int64_t) random_below(&random, limits[trial / 15]) + (i == 0);
			sketch_add_weighted(sketch, values[i], weight[i]);
		}
		truth = truth_of(values, weight, count);
		check_all_forms(sketch, &truth, (Promise){epsilon, epsilon});
	}
}

/* Merge two sketches into the first, either live or through the stored form. */
static void
merge_somehow(Random *random, Sketch *into, Sketch *from)
{
	if (random_below(random, 2) == 0)
		sketch_merge(into, from);
	else
	{
		Stored stored = store_sketch(from);

		sketch_merge_encoded(into, stored.bytes, stored.length);
		host_free(stored.bytes);
	}
	sketch_free(from);
}

static void
random_merge_trees(void)
{
	Random random = random_from_seed(4);

	for (int trial = 0; trial < 135; trial++)
	{
		size_t	 count = 1 + random_below(&random, 20000);
		double	*values = draw_readings(&random, trial % DISTRIBUTIONS, trial % ORDERS, count);
		Truth	 truth = truth_of(values, NULL, count);
		size_t	 longest = (size_t) 4 << random_below(&random, 12);
		bool	 mixed = random_below(&random, 2) == 0;
		double	 epsilon = epsilons[random_below(&random, LENGTH(epsilons))];
		Sketch **parts = HOST_ARRAY(Sketch *, 4 * count + 20);
		size_t	 part_count = 0;
		Promise	 promise = {0, 0};

		for (size_t done = 0; done < count;)
		{
			size_t length = random_below(&random, longest);

			length = length < count - done ? length : count - done;
			if (mixed)
				epsilon = epsilons[random_below(&random, LENGTH(epsilons))];
			parts[part_count++] = sketch_of(values + done, length, length > 0 ? epsilon : 0.5);
			promise.largest = fmax(promise.largest, length > 0 ? epsilon : 0);
			promise.mean += epsilon * (double) length / (double) count;
			done += length;
		}
		while (part_count > 1)
		{
			size_t	taken = random_below(&random, part_count);
			Sketch *from = parts[taken];

			parts[taken] = parts[--part_count];
			merge_somehow(&random, parts[trial % 2 ? 0 : random_below(&random, part_count)], from);
		}
		CHECK(sketch_epsilon(parts[0]) == promise.largest, "%g", sketch_epsilon(parts[0]));
		CHECK(fabs(sketch_mean_epsilon(parts[0]) - promise.mean) < 1e-9, "the mean epsilon is off");
		check_all_forms(parts[0], &truth, promise);
		free_all_allocations();
	}
}

/* Around the inline buffer, the exact limit and the batch. */
static void
reload_near_buffer_sizes(void)
{
	static const size_t sizes[] = {13, 32, 100, 512, 1024, 2048, 4096};
	Random				random = random_from_seed(5);

	for (size_t i = 0; i < LENGTH(sizes); i++)
		for (size_t count = sizes[i] - 2; count <= sizes[i] + 2; count++)
		{
			double *values = draw_readings(&random, LOGNORMAL, AS_DRAWN, 3 * count);
			Truth	truth = truth_of(values, NULL, 3 * count);
			Stored	stored = store_sketch(sketch_of(values, count, 0.01));
			Sketch *sketch = sketch_decode(stored.bytes, stored.length);

			sketch_add_many(sketch, values + count, count);
			merge_somehow(&random, sketch, sketch_of(values + 2 * count, count, 0.01));
			check_sketch(sketch, &truth, (Promise){0.01, 0.01});
		}
}

static void
merge_with_itself_up_to_the_count_limit(void)
{
	Random	 random = random_from_seed(6);
	double	*values = draw_readings(&random, LOGNORMAL, AS_DRAWN, 2047);
	int64_t *weight = HOST_ARRAY(int64_t, 2047);
	Sketch	*sketch = sketch_of(values, 2047, 0.01);
	Truth	 truth;

	for (int doubling = 0; doubling < 52; doubling++)
		sketch_merge(sketch, sketch);
	CHECK_FAILS(sketch_merge(sketch, sketch), "counts at most");
	for (size_t i = 0; i < 2047; i++)
		weight[i] = INT64_C(1) << 52;
	weight[0] += INT64_MAX - sketch_count(sketch);
	sketch_add_weighted(sketch, values[0], INT64_MAX - sketch_count(sketch));
	CHECK_FAILS(sketch_add(sketch, 1), "counts at most");
	CHECK_FAILS(sketch_add_weighted(sketch, 1, 2), "counts at most");
	truth = truth_of(values, weight, 2047);
	check_all_forms(sketch, &truth, (Promise){0.01, 0.01});
}

static void
every_search_path_gives_the_same_bytes(void)
{
	Random random = random_from_seed(7);

	for (int trial = 0; trial < 2 * DISTRIBUTIONS; trial++)
	{
		double *values = draw_readings(&random, trial % DISTRIBUTIONS, AS_DRAWN, 30000);
		Stored	first = {0};

		for (int path = SEARCH_AUTO; path <= SEARCH_AVX512; path++)
		{
			Sketch *sketch = sketch_create(epsilons[trial % LENGTH(epsilons)]);
			Stored	stored;

			if (!search_path_available(path))
				continue;
			search_use_path(path);
			for (size_t i = 0; i < 30000; i++)
				sketch_add_weighted(sketch, values[i], i % 4 == 0 ? 5 : 1);
			stored = store_sketch(sketch);
			if (first.bytes == NULL)
				first = stored;
			CHECK(stored.length == first.length &&
					  memcmp(stored.bytes, first.bytes, first.length) == 0,
				  "path %d differs in trial %d", path, trial);
		}
	}
	search_use_path(SEARCH_AUTO);
}

static void
means(void)
{
	Random	random = random_from_seed(8);
	double *values = draw_readings(&random, LOGNORMAL, ASCENDING, 20000);
	Sketch *sketch = sketch_of(values, 7000, 0.01);
	Sketch *huge = sketch_create(0.01);
	Stored	stored;
	double	sum = 0;
	double	middle = 0;

	merge_somehow(&random, sketch, sketch_of(values + 7000, 13000, 0.01));
	for (size_t i = 0; i < 20000; i++)
	{
		sum += values[i];
		middle += i >= 2000 && i < 18000 ? values[i] : 0;
		sketch_add(huge, values[i] * 1e306);
	}
	CHECK(fabs(sketch_mean(sketch) / (sum / 20000) - 1) < 1e-12, "%g", sketch_mean(sketch));
	CHECK(fabs(sketch_trimmed_mean(sketch, 0.1, 0.9) / (middle / 16000) - 1) < 0.005, "trimmed");

	/* The sum is past the range of a double, and the mean is not. */
	stored = store_sketch(huge);
	sketch_merge_encoded(huge, stored.bytes, stored.length);
	CHECK(fabs(sketch_mean(huge) / 1e306 / (sum / 20000) - 1) < 1e-12, "%g", sketch_mean(huge));
}

/* Streams make sketches by the million, in memory that outlives each of them. */
static void
memory_is_counted_and_returned(void)
{
	Random	random = random_from_seed(9);
	double *values = draw_readings(&random, DRIFTING, AS_DRAWN, 50000);
	size_t	before = bytes_allocated();
	Sketch *sketch = sketch_of(values, 10, 0.01);

	CHECK(sketch_memory(sketch) <= 256, "ten values take %zu bytes", sketch_memory(sketch));
	sketch_add_many(sketch, values, 50000);
	for (size_t i = 0; i < 50; i++)
		merge_somehow(&random, sketch, sketch_of(values + 1000 * i, 1000, 0.01));
	sketch_flush(sketch);
	CHECK(bytes_allocated() - before == sketch_memory(sketch), "scratch memory was kept");
	sketch_free(sketch);
	CHECK(bytes_allocated() == before, "%zu bytes leaked", bytes_allocated() - before);
}

int
main(void)
{
	RUN(every_distribution_and_order);
	RUN(read_after_every_value);
	RUN(weights);
	RUN(random_merge_trees);
	RUN(reload_near_buffer_sizes);
	RUN(merge_with_itself_up_to_the_count_limit);
	RUN(every_search_path_gives_the_same_bytes);
	RUN(means);
	RUN(memory_is_counted_and_returned);
	return 0;
}
