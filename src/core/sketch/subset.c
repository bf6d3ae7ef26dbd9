/* Comparing two summaries, value by value. */
#include "core/sketch/subset.h"
#include "core/sketch/summary.h"

/* Sums are rounded in the order of arrival. */
#define SUM_TOLERANCE 1e-9

static bool
have_same_mean(Sketch *a, Sketch *b)
{
	double scale = fmax(fabs(sketch_min(a)), fabs(sketch_max(a)));

	return !(fabs(sketch_mean(a) - sketch_mean(b)) > SUM_TOLERANCE * scale);
}

Subset
sketch_subset(Sketch *part, Sketch *whole)
{
	Subset subset = {.is_possible = part->count <= whole->count};

	sketch_flush(part);
	sketch_flush(whole);
	for (size_t i = 0; i < part->entry_count; i++)
	{
		Key		key = part->entries[i].key;
		int64_t needed = part->entries[i].least - (i > 0 ? part->entries[i - 1].most : 0);
		Entry	through = summary_at(whole, key);
		Entry	below = summary_at(whole, key - 1);
		bool	is_shared = through.key == key && through.most > 0;

		check_cancel_at(i);
		subset.is_possible &= through.most - below.least >= (needed > 1 ? needed : 1);
		subset.shares_value |= is_shared;
		subset.shares_rare_value |= is_shared && through.least - below.most <= 1;
	}
	if (part->count > 0 && part->count == whole->count)
		subset.is_possible &= have_same_mean(part, whole);
	return subset;
}
