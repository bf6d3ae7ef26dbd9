/* The index of ranges, against a scan. */
#include <string.h>

#include "core/grid/range_index.h"
#include "core/random.h"
#include "harness.h"

static CellRange
random_range(Random *random)
{
	int32_t	 column = (int32_t) random_below(random, 400) - 200;
	int32_t	 row = (int32_t) random_below(random, 400) - 200;
	uint64_t most = UINT64_C(1) << random_below(random, 9);

	if (random_below(random, 100) == 0)
		return (CellRange){-GRID_MAX_INDEX, row, GRID_MAX_INDEX, GRID_MAX_INDEX};
	return (CellRange){column, row, column + (int32_t) random_below(random, most),
					   row + (int32_t) random_below(random, most)};
}

static void
count_visit(void *visits, size_t number)
{
	((int *) visits)[number]++;
}

static void
each_range_that_meets_is_visited_once(void)
{
	static const size_t counts[] = {0, 1, 8, 9, 64, 65, 10000};
	Random				random = random_from_seed(1);

	for (size_t c = 0; c < sizeof(counts) / sizeof(*counts); c++)
	{
		CellRange  *ranges = HOST_ARRAY(CellRange, counts[c]);
		int		   *visits = HOST_ARRAY(int, counts[c]);
		RangeIndex *index;

		for (size_t i = 0; i < counts[c]; i++)
			ranges[i] = random_range(&random);
		index = range_index_create(ranges, counts[c]);
		for (int round = 0; round < 300; round++)
		{
			CellRange cells = random_range(&random);

			memset(visits, 0, sizeof(int) * counts[c]);
			range_index_visit(index, cells, count_visit, visits);
			for (size_t i = 0; i < counts[c]; i++)
			{
				bool is_apart =
					ranges[i].max_column < cells.min_column || ranges[i].max_row < cells.min_row ||
					cells.max_column < ranges[i].min_column || cells.max_row < ranges[i].min_row;

				CHECK(visits[i] == !is_apart, "range %zu of %zu had %d visits", i, counts[c],
					  visits[i]);
			}
		}
	}
}

int
main(void)
{
	RUN(each_range_that_meets_is_visited_once);
	return 0;
}
