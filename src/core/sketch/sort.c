/* The two instances of sort_template.h. */
#include "core/sketch/sort.h"

/* Runs up to this long are left to the insertion sort. */
#define SHORT_RUN 24

#define MAX_RADIX_BITS 11

/* Two passes of a bubble sort, with no branch on the keys, spare insertion most of its wrong
 * guesses. */
static void
settle_keys(Key *keys, size_t count)
{
	for (int pass = 0; pass < 2; pass++)
	{
		Key carried = keys[0];

		for (size_t i = 1; i < count; i++)
		{
			Key key = keys[i];

			keys[i - 1] = key < carried ? key : carried;
			carried = key < carried ? carried : key;
		}
		keys[count - 1] = carried;
	}
}

#define SORT sort_keys
#define SORT_SETTLE settle_keys
#define SORT_SPREAD spread_keys
#define SORT_ITEM Key
#define SORT_KEY(item) (item)
#include "core/sketch/sort_template.h"

#define SORT sort_steps
#define SORT_SETTLE(items, count)
#define SORT_SPREAD spread_steps
#define SORT_ITEM Step
#define SORT_KEY(item) ((item).key)
#include "core/sketch/sort_template.h"
