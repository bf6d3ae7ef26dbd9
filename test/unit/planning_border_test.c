/* The choice of border cells, against brute force and splits planted in the input. */
#include <math.h>

#include "core/edge/planning/border.h"
#include "core/edge/planning/overlap.h"
#include "core/random.h"
#include "harness.h"
#include "readings.h"

static double
certificate(double certain, double extra, double missing)
{
	double held = certain + extra;

	if (extra + missing == 0)
		return 0;
	if (extra >= held)
		return 1;
	return fmin(1, fmax(extra / held, missing / (held - extra + missing)) + 1 / (held - extra));
}

/* The greater of extra and missing, once the term returned is seen to be that of the choice. */
static double
doubtful_volume(double certain, const double *volumes, size_t count)
{
	bool  *included = HOST_ARRAY(bool, count);
	size_t before = bytes_allocated();
	double error = border_least_error(certain, volumes, count, included);
	double sums[2] = {0};

	CHECK(bytes_allocated() == before, "memory is left");
	for (size_t i = 0; i < count; i++)
		sums[included[i]] += volumes[i];
	CHECK(fabs(error - certificate(certain, sums[1], sums[0])) < 1e-12, "%g is not true", error);
	return fmax(sums[0], sums[1]);
}

static double
best_of_all(const double *volumes, size_t count, double extra, double missing)
{
	if (count == 0)
		return fmax(extra, missing);
	return fmin(best_of_all(volumes + 1, count - 1, extra + volumes[0], missing),
				best_of_all(volumes + 1, count - 1, extra, missing + volumes[0]));
}

static void
test_few_cells_match_brute_force(void)
{
	Random random = random_from_seed(1);

	for (int trial = 0; trial < 2000; trial++)
	{
		double volumes[14];
		size_t count = random_below(&random, 15);
		double found;

		for (size_t i = 0; i < count; i++)
		{
			volumes[i] = exp(random_normal(&random)) * pow(100, trial % 5);
			volumes[i] = trial % 2 ? floor(volumes[i]) : volumes[i];
		}
		found = doubtful_volume(1e6, volumes, count);
		CHECK(found <= best_of_all(volumes, count, 0, 0) * (1 + 1e-14), "trial %d", trial);
	}
}

/* Whole volumes that can be split exactly in two. Returns the half. */
static double
plant_even_split(Random *random, double *volumes, size_t count, double least, uint64_t spread)
{
	double sums[2] = {0};

	for (size_t i = 0; i + 1 < count; i++)
	{
		volumes[i] = least + (double) random_below(random, spread);
		sums[sums[1] < sums[0]] += volumes[i];
	}
	volumes[count - 1] = fabs(sums[0] - sums[1]);
	return fmax(sums[0], sums[1]);
}

static void
test_planted_splits_are_found(void)
{
	static const struct
	{
		size_t	 count;
		double	 least;
		uint64_t spread;
	} kinds[] = {{32, 0, UINT64_C(1) << 40}, {40, 0, 150000}, {61, 50000, 9}, {100000, 1, 1000000}};
	Random	random = random_from_seed(2);
	double *volumes = HOST_ARRAY(double, 100000);

	for (int trial = 0; trial < 20; trial++)
	{
		size_t count = kinds[trial % 4].count;
		double half = plant_even_split(&random, volumes, count, kinds[trial % 4].least,
									   kinds[trial % 4].spread);

		CHECK(doubtful_volume(1e9, volumes, count) == half, "trial %d", trial);
	}
}

/* Differencing cancels the fifties in pairs, and is left with one thirty. */
static void
test_repeated_volumes(void)
{
	double volumes[107];

	for (int i = 0; i < 107; i++)
		volumes[i] = i < 6 ? 50 : 30;
	CHECK(doubtful_volume(1e4, volumes, 107) == 1670, "4 * 50 + 49 * 30 is nearest to half");
}

/* The first try orders only the cells at the start, which are too small to make amends. */
static void
test_large_cells_that_come_last(void)
{
	static const double last[] = {3e6, 3e6, 2e6, 2e6, 1e7};
	double			   *volumes = HOST_ARRAY(double, 5005);

	for (int i = 0; i < 5005; i++)
		volumes[i] = i < 5000 ? 1 : last[i - 5000];
	CHECK(doubtful_volume(1e9, volumes, 5005) == 1e7 + 2500, "the split is not even");
}

static void
test_hopeless_border_is_included(void)
{
	bool included[3];

	CHECK(border_least_error(0, (double[]){5, 5, 0}, 3, included) == 1, "nothing is certain");
	CHECK(included[0] && included[1] && included[2], "there would be less of an answer");
}

static void
test_overlap_of_a_triangle(void)
{
	static const Edge	edges[] = {{-2, 0, 6, 0}, {6, 0, -2, 4}, {-2, 4, -2, 0}};
	static const double shares[3][5] = {{1, 1, 0.75, 0.25, 0}, {0.75, 0.25}, {0}};

	for (int row = 0; row < 3; row++)
		for (int column = 0; column < 5; column++)
		{
			double share = overlap_share(edges, 3, cell_at(column - 1, row), 2);

			CHECK(fabs(share - shares[row][column]) < 1e-15, "%d, %d: %g", column, row, share);
		}
}

int
main(void)
{
	RUN(test_few_cells_match_brute_force);
	RUN(test_planted_splits_are_found);
	RUN(test_repeated_volumes);
	RUN(test_large_cells_that_come_last);
	RUN(test_hopeless_border_is_included);
	RUN(test_overlap_of_a_triangle);
	return 0;
}
