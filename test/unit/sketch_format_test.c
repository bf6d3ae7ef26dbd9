/* The stored form: it is small, gives every value back, and lets nothing unusable in. */
#include <string.h>

#include "harness.h"
#include "readings.h"

static bool
same_bits(double left, double right)
{
	return isnan(left) ? isnan(right) : left == right && signbit(left) == signbit(right);
}

/* Returns the stored length of these values, which must rise. */
static size_t
check_round_trip(const double *values, size_t count)
{
	Stored	stored = store_sketch(sketch_of(values, count, SKETCH_DEFAULT_EPSILON));
	Sketch *sketch = sketch_decode(stored.bytes, stored.length);
	Stored	again = store_sketch(sketch);

	for (size_t i = 0; i < count; i++)
	{
		double value = sketch_quantile(sketch, ((double) i + 0.5) / (double) count);

		CHECK(same_bits(value, values[i]), "%.17g came back as %.17g", values[i], value);
	}
	CHECK(again.length == stored.length && memcmp(again.bytes, stored.bytes, stored.length) == 0,
		  "the bytes changed");
	return stored.length;
}

/* Each is at the edge of a coding, and any three share a sketch. */
static void
values_come_back_bit_for_bit(void)
{
	static const double edges[] = {-INFINITY,
								   -1.7976931348623157e308,
								   -0x1.fffffep127,
								   -1e15,
								   -999999999999999,
								   -0.1,
								   -0x1p-149,
								   -5e-324,
								   -0.0,
								   0,
								   5e-324,
								   0x1p-150,
								   0.000001,
								   0.00001,
								   0.1,
								   (float) 0.1,
								   0.3,
								   0.1 + 0.2,
								   1,
								   9999999999.99999,
								   10000000000,
								   99999999999999.9,
								   999999999999999,
								   1e15,
								   0x1p53,
								   0x1.fffffep127,
								   0x1p128,
								   INFINITY,
								   NAN};
	size_t				count = sizeof(edges) / sizeof(double);
	Random				random = random_from_seed(1);

	for (size_t i = 0; i < count; i++)
		for (size_t j = i; j < count; j++)
			for (size_t k = j; k < count; k++)
				check_round_trip((double[]){edges[i], edges[j], edges[k]}, 3);
	for (int trial = 0; trial < 2000; trial++)
	{
		size_t length = 1 + random_below(&random, 100);

		check_round_trip(draw_readings(&random, trial % SPECIAL_VALUES, ASCENDING, length), length);
	}
}

static void
small_sketches_are_small(void)
{
	Random random = random_from_seed(2);

	CHECK(check_round_trip((double[]){M_PI}, 1) == 11, "a float8");
	CHECK(check_round_trip((double[]){(float) M_PI}, 1) == 8, "a float4");
	CHECK(check_round_trip((double[]){12.3}, 1) == 5, "a decimal");
	CHECK(check_round_trip((double[]){42}, 1) == 4, "an integer");
	CHECK(check_round_trip(draw_readings(&random, LOGNORMAL, ASCENDING, 10), 10) <= 83, "ten");
}

/* Whatever is accepted must answer in order, merge, and be accepted again. */
static void
use_sketch(Sketch *sketch)
{
	double previous = -INFINITY;
	Stored stored = store_sketch(sketch);

	for (int step = 0; step <= 10 && sketch_count(sketch) > 0; step++)
	{
		double answer = sketch_quantile(sketch, step / 10.0);
		double error = sketch_error(sketch, step / 10.0, 0.99);
		Bounds bounds = sketch_quantile_bounds(sketch, step / 10.0, 0.99);

		CHECK(compare_readings(previous, answer) <= 0, "the answers fall");
		CHECK(error >= 0 && error <= 1, "the error is %g", error);
		CHECK(compare_readings(bounds.low, bounds.high) <= 0, "the bounds cross");
		previous = answer;
	}
	sketch_merge_encoded(sketch, stored.bytes, stored.length);
	sketch_add(sketch, 1);
	sketch_trimmed_mean(sketch, 0.1, 0.9);
	sketch_compact(sketch, 0.5);
	stored = store_sketch(sketch);
	sketch_decode(stored.bytes, stored.length);
}

/* NULL if the bytes are refused. */
static Sketch *
try_decode(const uint8_t *bytes, size_t length)
{
	Sketch *sketch;

	if (setjmp(*catch_next_failure()) != 0)
		return NULL;
	sketch = sketch_decode(bytes, length);
	stop_catching_failures();
	return sketch;
}

static Stored
varied_sketch(Random *random, int trial)
{
	size_t	count = random_below(random, 60);
	double *values = draw_readings(random, trial % DISTRIBUTIONS, AS_DRAWN, count + 5);
	Sketch *sketch = sketch_of(values, count, trial % 2 ? 0.01 : 1 / 3.0);

	if (trial % 5 == 0)
		sketch_merge(sketch, sketch_of(values + count, 5, 0.2));
	if (trial % 7 == 0)
		sketch_add_loss(sketch, (SketchLoss){3, 200, 16});
	if (trial % 4 == 0)
		sketch_merge_doubtful(sketch, sketch_of(values + count / 2, count - count / 2 + 5, 0.1));
	return store_sketch(sketch);
}

static void
damage_is_refused_or_harmless(void)
{
	Random random = random_from_seed(3);
	int	   accepted = 0;

	for (int trial = 0; trial < 400; trial++)
	{
		Stored stored = varied_sketch(&random, trial);

		CHECK(stored.length >= 3, "there is no header");
		for (size_t length = 0; length < stored.length; length++)
			CHECK(!try_decode(memcpy(host_alloc(length), stored.bytes, length), length),
				  "%zu of %zu bytes were accepted", length, stored.length);
		for (int attempt = 0; attempt < 100; attempt++)
		{
			uint8_t *bytes = memcpy(host_alloc(stored.length), stored.bytes, stored.length);
			Sketch	*sketch;

			for (int flips = 0; flips <= attempt % 3; flips++)
				bytes[random_below(&random, stored.length)] ^= 1 << random_below(&random, 8);
			sketch = try_decode(bytes, stored.length);
			if (sketch != NULL)
			{
				use_sketch(sketch);
				accepted++;
			}
		}
		free_all_allocations();
	}
	CHECK(accepted > 1000 && accepted < 39000, "%d were accepted", accepted);
}

static void
a_refused_part_changes_nothing(void)
{
	double	values[] = {1, 2, 3};
	Sketch *sketch = sketch_of(values, 3, 0.01);
	Stored	stored = store_sketch(sketch);

	stored.bytes[stored.length - 1] = 0;
	CHECK_FAILS(sketch_merge_encoded(sketch, stored.bytes, stored.length), "out of order");
	CHECK(sketch_count(sketch) == 3 && sketch_entry_count(sketch) == 3 && sketch_mean(sketch) == 2,
		  "the sketch changed");
}

int
main(void)
{
	RUN(values_come_back_bit_for_bit);
	RUN(small_sketches_are_small);
	RUN(damage_is_refused_or_harmless);
	RUN(a_refused_part_changes_nothing);
	return 0;
}
