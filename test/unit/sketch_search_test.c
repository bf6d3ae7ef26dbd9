/* Every way of finding keys among entries, against a plain binary search. */
#include "core/sketch/directory.h"
#include "core/sketch/search.h"

#include "harness.h"
#include "readings.h"

#define DRAWN 3000

static uint32_t
plain_bucket(const Sketch *sketch, Key key)
{
	size_t through = summary_entries_through(sketch, key);

	return 2 * through - (through > 0 && sketch->entries[through - 1].key == key);
}

/* Each entry's key and its neighbours, the extremes, and readings like and unlike the sketch's. */
static Key *
keys_to_find(Random *random, const Sketch *sketch, Distribution distribution, size_t *count)
{
	const double *like = draw_readings(random, distribution, AS_DRAWN, DRAWN);
	const double *unlike = draw_readings(random, ALL_MAGNITUDES, AS_DRAWN, DRAWN);
	Key			 *keys = HOST_ARRAY(Key, 3 * sketch->entry_count + 2 * DRAWN + 2);
	Key			 *next = keys;

	for (size_t i = 0; i < sketch->entry_count; i++)
		for (int offset = -1; offset <= 1; offset++)
			*next++ = sketch->entries[i].key + offset;
	for (size_t i = 0; i < DRAWN; i++)
	{
		*next++ = key_from_value(like[i]);
		*next++ = key_from_value(i % 2 == 0 ? unlike[i] : -like[i]);
	}
	*next++ = KEY_MINUS_INFINITY;
	*next++ = KEY_NAN;
	*count = next - keys;
	return keys;
}

/* Returns whether a directory served. */
static bool
check_searches(Random *random, Sketch *sketch, Distribution distribution)
{
	size_t	  count;
	Key		 *keys;
	uint32_t *buckets;

	sketch_flush(sketch);
	keys = keys_to_find(random, sketch, distribution, &count);
	buckets = HOST_ARRAY(uint32_t, count);
	for (int path = SEARCH_AUTO; path <= SEARCH_AVX512; path++)
	{
		if (!search_path_available(path))
			continue;
		search_use_path(path);
		memset(buckets, 0xFF, count * sizeof(uint32_t));
		search_buckets(sketch->entries, sketch->entry_count, keys, count, buckets);
		for (size_t i = 0; i < count; i++)
			CHECK(buckets[i] == plain_bucket(sketch, keys[i]), "path %d, distribution %d, %a", path,
				  distribution, key_value(keys[i]));
	}
	return directory_buckets(sketch->entries, sketch->entry_count, keys, count, buckets);
}

static void
every_distribution_and_size(void)
{
	static const size_t sizes[] = {1, 2, 3, 40, 500, 6000};
	Random				random = random_from_seed(1);
	int					served[2] = {0};

	for (int distribution = 0; distribution < DISTRIBUTIONS; distribution++)
		for (size_t i = 0; i < 2 * sizeof(sizes) / sizeof(sizes[0]); i++)
		{
			size_t	size = sizes[i / 2];
			double *values = draw_readings(&random, distribution, AS_DRAWN, size);
			Sketch *sketch = sketch_of(values, size, i % 2 == 0 ? 0.01 : 0.0001);

			served[check_searches(&random, sketch, distribution)]++;
		}
	CHECK(served[false] >= 10 && served[true] >= 10, "%d trees and %d directories", served[false],
		  served[true]);
}

/* A scale with a cut, and one with fewer keys than slots. */
static void
both_signs_and_adjacent_numbers(void)
{
	Random	random = random_from_seed(2);
	Sketch *normal = sketch_create(0.01);
	Sketch *adjacent = sketch_create(0.01);

	for (int i = 0; i < 20000; i++)
	{
		sketch_add(normal, i % 50 == 0 ? 0 : random_normal(&random));
		sketch_add(adjacent, 1 + (i % 90) * 0x1p-52);
	}
	CHECK(check_searches(&random, normal, DRIFTING), "normal readings need the tree");
	CHECK(check_searches(&random, adjacent, LOGNORMAL), "adjacent numbers need the tree");
}

int
main(void)
{
	RUN(every_distribution_and_size);
	RUN(both_signs_and_adjacent_numbers);
	return 0;
}
