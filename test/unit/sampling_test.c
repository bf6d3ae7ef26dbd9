/* Selection is uniform, weights are whole, and the stated error of a sample is true. */
#include <stdio.h>
#include <string.h>

#include "core/edge/sampling/reservoir.h"
#include "core/edge/sampling/strata.h"
#include "core/edge/sampling/stratify.h"
#include "harness.h"
#include "readings.h"

#define TRIALS 2000

/* Each of the tallies should be binomial. Five standard deviations leave no room for chance. */
static void
check_uniform(const int *tallies, int count, int trials, double probability)
{
	double expected = trials * probability;

	for (int i = 0; i < count; i++)
		CHECK(fabs(tallies[i] - expected) <= 5 * sqrt(expected * (1 - probability)),
			  "position %d came %d times, not about %g", i, tallies[i], expected);
}

static Reservoir *
reservoir_of(int from, int to, int keep, uint64_t seed)
{
	Reservoir *reservoir = reservoir_create(keep, seed);

	for (int i = from; i < to; i++)
		reservoir_add(reservoir, i);
	return reservoir;
}

/* The stream is cut in three: two reservoirs are merged, and the rest is added after. */
static void
check_reservoir(int first_cut, int second_cut)
{
	int tallies[200] = {0};

	for (int trial = 0; trial < 40000; trial++)
	{
		Reservoir *reservoir = reservoir_of(0, first_cut, 5, 2 * trial);
		Reservoir *other = reservoir_of(first_cut, second_cut, 5, 2 * trial + 1);

		if (second_cut > first_cut)
			reservoir_merge(reservoir, other);
		for (int i = second_cut; i < 200; i++)
			reservoir_add(reservoir, i);
		for (int i = 0; i < 5; i++)
			tallies[(int) reservoir->values[i]]++;
		reservoir_free(reservoir);
		reservoir_free(other);
	}
	check_uniform(tallies, 200, 40000, 5 / 200.0);
}

static void
reservoir_is_uniform(void)
{
	check_reservoir(0, 0);
	check_reservoir(150, 200);
	check_reservoir(2, 4);
	check_reservoir(3, 90);
}

static void
reservoir_looks_at_few_readings(void)
{
	Reservoir *reservoir = reservoir_create(100, 1);
	int		   looks = 0;

	for (int i = 0; i < 1000000; i++)
	{
		looks += reservoir->entrant == i + 1;
		reservoir_add(reservoir, i);
	}
	/* On average 100 * (1 + ln 10,000), or 1,021, enter. */
	CHECK(looks > 900 && looks < 1150, "it looked at %d", looks);
}

/* As sqm_ingest does it, for readings of one cell and window. */
static void
sample_into_sketch(Sketch *sketch, const double *values, size_t count, int64_t keep, Random *random)
{
	double	*zeros = HOST_ARRAY_ZERO(double, count);
	int64_t *times = HOST_ARRAY_ZERO(int64_t, count);
	Strata	 strata =
		stratify(&(ReadingColumns){times, zeros, zeros, values, count}, 1, 1, &(uint64_t){0});
	double *drawn = strata_draw(&strata, (int64_t[]){0, keep}, random);

	sample_add_drawn(sketch, drawn, (size_t) keep, (int64_t) count, random);
	host_free(drawn);
	host_free(strata.numbers);
	host_free(times);
	host_free(zeros);
}

/* Keeping 3 of 11 gives weights 4, 4 and 3, which a sketch this small holds exactly. */
static void
selection_and_weights_are_uniform(void)
{
	static const double values[11] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
	Random				random = random_from_seed(1);
	int					heavy[11] = {0};
	int					light[11] = {0};

	for (int trial = 0; trial < 10000; trial++)
	{
		Sketch *sketch = sketch_create(0.001);
		int		weights[11] = {0};

		sample_into_sketch(sketch, values, 11, 3, &random);
		CHECK(sketch_count(sketch) == 11 && sketch_loss(sketch).variance == 41, "wrong totals");
		for (int rank = 0; rank < 11; rank++)
			weights[(int) sketch_quantile(sketch, (rank + 0.5) / 11)]++;
		for (int i = 0; i < 11; i++)
		{
			heavy[i] += weights[i] == 4;
			light[i] += weights[i] == 3;
		}
		sketch_free(sketch);
	}
	check_uniform(heavy, 11, 10000, 2 / 11.0);
	check_uniform(light, 11, 10000, 1 / 11.0);
}

static bool
same_bytes(Sketch *one, Sketch *other)
{
	uint8_t *first = host_alloc(sketch_encoded_limit(one));
	uint8_t *second = host_alloc(sketch_encoded_limit(other));
	size_t	 length = sketch_encode(one, first);

	return length == sketch_encode(other, second) && memcmp(first, second, length) == 0;
}

static void
keeping_all_or_nothing(void)
{
	static double values[30000];
	Random		  random = random_from_seed(2);
	Reservoir	 *reservoir = reservoir_create(30000, 0);
	Sketch		 *plain = sketch_create(0.01);
	Sketch		 *from_array = sketch_create(0.01);
	Sketch		 *from_stream = sketch_create(0.01);
	Sketch		 *dropped = sketch_create(0.01);

	for (int i = 0; i < 30000; i++)
	{
		values[i] = random_normal(&random);
		sketch_add(plain, values[i]);
		reservoir_add(reservoir, values[i]);
	}
	sample_into_sketch(from_array, values, 30000, 30000, &random);
	reservoir_into_sketch(reservoir, from_stream);
	CHECK(same_bytes(plain, from_array) && same_bytes(plain, from_stream), "they differ");

	sample_into_sketch(dropped, values, 30000, 0, &random);
	CHECK(sketch_count(dropped) == 0 && sketch_loss(dropped).missing == 30000, "not all missing");
}

static void
strata_get_fair_shares(void)
{
	Random random = random_from_seed(3);

	for (int trial = 0; trial < 20000; trial++)
	{
		int64_t sizes[12], shares[12];
		int64_t total = 0, occupied = 0, given = 0, largest_dropped = 0, smallest_kept = INT64_MAX;
		int64_t keep = random_below(&random, trial % 2 ? 14 : 600);

		for (int i = 0; i < 12; i++)
		{
			sizes[i] = (int64_t) exp(random_between(&random, -1, 5));
			total += sizes[i];
			occupied += sizes[i] > 0;
		}
		strata_divide(sizes, 12, keep, &random, shares);
		for (int i = 0; i < 12; i++)
		{
			CHECK(shares[i] >= 0 && shares[i] <= sizes[i], "trial %d", trial);
			given += shares[i];
			if (shares[i] == 0 && sizes[i] > largest_dropped)
				largest_dropped = sizes[i];
			if (shares[i] > 0 && sizes[i] < smallest_kept)
				smallest_kept = sizes[i];
			if (sizes[i] > 0 && keep >= occupied && keep < total)
				CHECK(fabs(shares[i] - 1 -
						   (sizes[i] - 1.0) * (keep - occupied) / (total - occupied)) < 1,
					  "trial %d is out of proportion", trial);
		}
		CHECK(given == (keep < total ? keep : total), "trial %d gave %d", trial, (int) given);
		CHECK(keep >= occupied ? largest_dropped == 0 : largest_dropped <= smallest_kept,
			  "trial %d dropped the wrong stratum", trial);
	}
}

static double
awkward_coordinate(Random *random, double size)
{
	static const double odd[] = {0, -0.0, -5e-324, 5e-324, NAN, INFINITY, -INFINITY, 1e300, -1e300};
	static const double lines[] = {0,	   3,		-7,		0x1p30,	 -0x1p30,
								   0x1p31, -0x1p31, 0x1p52, -0x1p51, -0x1.8p53};
	double line = (lines[random_below(random, 10)] + (double) random_below(random, 3) - 1) * size;

	switch (random_below(random, 8))
	{
		case 0:
			return odd[random_below(random, 9)];
		case 1:
			return line;
		case 2:
			return nextafter(line, random_below(random, 2) ? INFINITY : -INFINITY);
		default:
			return random_between(random, -9, 9) * size;
	}
}

static void
check_strata(const ReadingColumns *columns, double size, int64_t width)
{
	Strata	 strata = stratify(columns, size, width, &(uint64_t){0});
	int64_t *sizes = HOST_ARRAY_ZERO(int64_t, strata.count);

	for (size_t i = 0; i < columns->count; i++)
	{
		int64_t	   time = columns->times[i];
		StratumKey key = strata.keys[strata.numbers[i]];
		CellId	   cell;

		if (time == INT64_MIN || time == INT64_MAX ||
			!cell_of_point(columns->xs[i], columns->ys[i], size, &cell))
			CHECK(strata.numbers[i] == NO_STRATUM, "reading %zu has a stratum", i);
		else
		{
			CHECK(key.cell == cell && key.window == window_number(time, width),
				  "%a, %a in cells of %g", columns->xs[i], columns->ys[i], size);
			sizes[strata.numbers[i]]++;
		}
	}
	CHECK(memcmp(sizes, strata.sizes, strata.count * sizeof(int64_t)) == 0, "the counts differ");
	for (size_t i = 0; i < strata.count; i++)
		for (size_t j = 0; j < i; j++)
			CHECK(memcmp(&strata.keys[i], &strata.keys[j], sizeof(StratumKey)) != 0,
				  "a key comes twice");
}

static void
strata_are_the_cells_and_windows(void)
{
	static const double	 sizes[] = {1, 0.1, 250, 1e-7, 1e12};
	static const int64_t odd_times[] = {INT64_MIN, INT64_MAX, INT64_MAX - 1, -1001, 2000};
	Random				 random = random_from_seed(6);

	for (int trial = 0; trial < 30; trial++)
	{
		int64_t times[1500];
		double	xs[1500], ys[1500];
		double	size = sizes[trial % 5];

		for (int i = 0; i < 1500; i++)
		{
			times[i] =
				random_below(&random, 10) == 0 ? odd_times[random_below(&random, 5)] : 2 * i - 1500;
			xs[i] = awkward_coordinate(&random, size);
			ys[i] = awkward_coordinate(&random, size);
		}
		check_strata(&(ReadingColumns){times, xs, ys, xs, trial < 3 ? trial : 1500 - trial}, size,
					 1000);
	}
}

/* Three strata are interleaved with readings that have none. A value is its own position. */
static void
each_stratum_is_drawn_uniformly(void)
{
	static const int64_t shares[] = {0, 15, 150, 75};
	int64_t				 times[600] = {0};
	double				 xs[600], values[600];
	int					 tallies[4][150] = {0};
	Random				 random = random_from_seed(7);
	Strata				 strata;

	for (int i = 0; i < 600; i++)
	{
		xs[i] = i % 4 == 0 ? NAN : (double) (i % 4);
		values[i] = i;
	}
	strata = stratify(&(ReadingColumns){times, xs, xs, values, 600}, 1, 1, &(uint64_t){0});
	for (int trial = 0; trial < TRIALS; trial++)
	{
		const double *drawn = strata_draw(&strata, shares, &random);

		for (int stratum = 0; stratum < 4; drawn += shares[stratum++])
			for (int i = 0; i < shares[stratum]; i++)
			{
				CHECK((int) drawn[i] % 4 == stratum && (i == 0 || drawn[i] > drawn[i - 1]),
					  "it drew %g", drawn[i]);
				tallies[stratum][(int) drawn[i] / 4]++;
			}
	}
	for (int stratum = 0; stratum < 4; stratum++)
		check_uniform(tallies[stratum], 150, TRIALS, (double) shares[stratum] / 150);
}

static double
true_error(const double *values, int count, double phi, double answer)
{
	double target = fmax(1, ceil(phi * count));
	int	   below = 0;
	int	   at_most = 0;

	for (int i = 0; i < count; i++)
	{
		below += values[i] < answer;
		at_most += values[i] <= answer;
	}
	return fmax(0, fmax(below + 1 - target, target - at_most)) / count;
}

static void
add_stratum(Sketch *into, const double *values, int count, int keep, bool streamed, Random *random)
{
	Sketch *sketch = sketch_create(sketch_epsilon(into));

	if (streamed)
	{
		Reservoir *reservoir = reservoir_create(keep, random_bits(random));

		for (int i = 0; i < count; i++)
			reservoir_add(reservoir, values[i]);
		reservoir_into_sketch(reservoir, sketch);
		reservoir_free(reservoir);
	}
	else
		sample_into_sketch(sketch, values, count, keep, random);
	sketch_merge(into, sketch);
	sketch_free(sketch);
}

/* Four strata of drifting values: one kept whole, and the others at rates from 2% to 90%. */
static void
stated_error_holds_across_strata(void)
{
	static const double phis[] = {0.01, 0.25, 0.5, 0.9, 0.99};
	static const int	sizes[] = {2000, 700, 300, 100};
	Random				random = random_from_seed(4);
	int					exceeded[5] = {0};

	for (int trial = 0; trial < TRIALS; trial++)
	{
		Sketch *sketch = sketch_create(0.002);
		double	values[3100];
		int		count = 0;

		for (int stratum = 0; stratum < 4; stratum++)
		{
			int	   size = sizes[stratum];
			double rate = stratum == 3 ? 1 : exp(random_between(&random, log(0.02), log(0.9)));

			for (int i = 0; i < size; i++)
				values[count + i] = stratum + 5.0 * i / size + random_uniform(&random);
			add_stratum(sketch, values + count, size, (int) (rate * size), trial % 2, &random);
			count += size;
		}
		CHECK(sketch_count(sketch) == count, "it stands for %d", (int) sketch_count(sketch));
		for (int i = 0; i < 5; i++)
			exceeded[i] += true_error(values, count, phis[i], sketch_quantile(sketch, phis[i])) >
						   sketch_error(sketch, phis[i], 0.99);
		sketch_free(sketch);
	}
	for (int i = 0; i < 5; i++)
	{
		printf("phi %g: exceeded in %d of %d trials\n", phis[i], exceeded[i], TRIALS);
		CHECK(exceeded[i] <= TRIALS / 100, "too often");
	}
}

/* The bound is within 3 times the 99th percentile if over 1% of errors pass a third of it. */
static void
stated_error_is_not_idle(void)
{
	static double	 values[20000];
	static const int keeps[] = {10000, 3000, 200};
	Random			 random = random_from_seed(5);

	for (int i = 0; i < 20000; i++)
		values[i] = i + 1;
	for (int i = 0; i < 3; i++)
	{
		int near = 0;
		int beyond = 0;

		for (int trial = 0; trial < 300; trial++)
		{
			Sketch *sketch = sketch_create(0.001);
			double	share;

			add_stratum(sketch, values, 20000, keeps[i], trial % 2, &random);
			share = fabs(sketch_quantile(sketch, 0.5) - 10000) / 20000 /
					sketch_error(sketch, 0.5, 0.99);
			near += share >= 1 / 3.0;
			beyond += share > 1;
			sketch_free(sketch);
		}
		CHECK(near > 3 && beyond <= 3, "keeping %d: %d near, %d beyond", keeps[i], near, beyond);
	}
}

int
main(void)
{
	RUN(reservoir_is_uniform);
	RUN(reservoir_looks_at_few_readings);
	RUN(selection_and_weights_are_uniform);
	RUN(strata_get_fair_shares);
	RUN(strata_are_the_cells_and_windows);
	RUN(each_stratum_is_drawn_uniformly);
	RUN(stated_error_holds_across_strata);
	RUN(stated_error_is_not_idle);
	RUN(keeping_all_or_nothing);
	return 0;
}
