/* Generated readings, and their exact ranks. Nothing here shares code with the sketch's own order.
 */
#include <float.h>
#include <stdlib.h>

#include "readings.h"

int
compare_readings(double left, double right)
{
	if (isnan(left) || isnan(right))
		return !!isnan(left) - !!isnan(right);
	return (left > right) - (left < right);
}

/* Serves for Ranked too, which starts with its value. */
static int
compare_pointed(const void *left, const void *right)
{
	return compare_readings(*(const double *) left, *(const double *) right);
}

static double
draw_reading(Random *random, Distribution distribution, double progress)
{
	static const double specials[] = {NAN,	   -NAN,	 INFINITY, -INFINITY, 0.0,	  -0.0,
									  DBL_MAX, -DBL_MAX, 5e-324,   -5e-324,	  DBL_MIN};
	double				normal = random_normal(random);

	switch (distribution)
	{
		case TWENTY_VALUES:
			return (double) random_below(random, 20);
		case TWO_CLUSTERS:
			return normal + 1e9 * (double) random_below(random, 2);
		case MOSTLY_ZEROS:
			return random_uniform(random) < 0.9 ? 0 : exp(normal);
		case ALL_MAGNITUDES:
			return copysign(pow(10, random_between(random, -100, 100)), normal);
		case DRIFTING:
			return normal + 20 * progress;
		case DECIMALS:
			return floor(normal * 3000) / 100;
		case FLOAT4S:
			return (float) normal;
		case SPECIAL_VALUES:
			return normal > 0 ? specials[random_below(random, sizeof(specials) / sizeof(double))]
							  : random_normal(random);
		default:
			return exp(normal);
	}
}

double *
draw_readings(Random *random, Distribution distribution, Order order, size_t count)
{
	double *drawn = HOST_ARRAY(double, count);
	double *ordered;

	for (size_t i = 0; i < count; i++)
		drawn[i] = draw_reading(random, distribution, (double) i / (double) count);
	if (order == AS_DRAWN)
		return drawn;
	qsort(drawn, count, sizeof(double), compare_pointed);
	ordered = HOST_ARRAY(double, count);
	for (size_t i = 0; i < count; i++)
	{
		size_t from_ends = i % 2 == 0 ? i / 2 : count - 1 - i / 2;
		size_t place = order == ASCENDING || order == CLOSING_IN ? i : count - 1 - i;

		ordered[place] = drawn[order == ASCENDING || order == DESCENDING ? i : from_ends];
	}
	host_free(drawn);
	return ordered;
}

Truth
truth_of(const double *values, const int64_t *weights, size_t length)
{
	Truth truth = {HOST_ARRAY(Ranked, length), 0, 0, 0};

	for (size_t i = 0; i < length; i++)
		if (weights == NULL || weights[i] > 0)
			truth.ranked[truth.length++] = (Ranked){values[i], weights ? weights[i] : 1};
	qsort(truth.ranked, truth.length, sizeof(Ranked), compare_pointed);
	for (size_t i = 0; i < truth.length; i++)
	{
		truth.count += truth.ranked[i].through;
		truth.ranked[i].through = truth.count;
		truth.distinct += i == 0 || compare_pointed(&truth.ranked[i - 1], &truth.ranked[i]) != 0;
	}
	return truth;
}

/* The weight of the readings whose comparison with the value is below "limit". */
static int64_t
weight_before(const Truth *truth, double value, int limit)
{
	size_t passed = 0;

	for (size_t stride = (size_t) 1 << 24; stride > 0; stride /= 2)
		if (passed + stride <= truth->length &&
			compare_readings(truth->ranked[passed + stride - 1].value, value) < limit)
			passed += stride;
	return passed > 0 ? truth->ranked[passed - 1].through : 0;
}

int64_t
truth_below(const Truth *truth, double value)
{
	return weight_before(truth, value, 0);
}

int64_t
truth_at_most(const Truth *truth, double value)
{
	return weight_before(truth, value, 1);
}

static int64_t
target_rank(const Truth *truth, double phi)
{
	return phi == 1 ? truth->count : (int64_t) fmax(1, ceil(phi * (double) truth->count));
}

double
truth_quantile(const Truth *truth, double phi)
{
	size_t passed = 0;

	for (size_t stride = (size_t) 1 << 24; stride > 0; stride /= 2)
		if (passed + stride < truth->length &&
			truth->ranked[passed + stride - 1].through < target_rank(truth, phi))
			passed += stride;
	return truth->ranked[passed].value;
}

double
truth_rank_error(const Truth *truth, double phi, double answer)
{
	int64_t target = target_rank(truth, phi);
	int64_t over = truth_below(truth, answer) + 1 - target;
	int64_t under = target - truth_at_most(truth, answer);

	return fmax(0, (double) (over > under ? over : under)) / (double) truth->count;
}

Stored
store_sketch(Sketch *sketch)
{
	Stored stored = {host_alloc(sketch_encoded_limit(sketch)), 0};

	stored.length = sketch_encode(sketch, stored.bytes);

	/* No slack, so that the sanitizer sees any read past the end. */
	stored.bytes = host_realloc(stored.bytes, stored.length);
	return stored;
}

Sketch *
sketch_of(const double *values, size_t count, double epsilon)
{
	Sketch *sketch = sketch_create(epsilon);

	sketch_add_many(sketch, values, count);
	return sketch;
}
