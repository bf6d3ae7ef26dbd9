/*
 * The lower staircase of a summary is itself a list of weighted readings, whose ranks fall short of
 * the true ones by at most the widest gap. So cut it anywhere in the range, and the counts on the
 * two sides are together at most one gap too high, and at most one gap too low. That many readings
 * are "extra", and as many doubtful ones at each end of the range stand for those that may be
 * lacking. Unlike "missing" ones, they keep the bounds finite.
 */
#include "core/sketch/slice.h"
#include "core/sketch/summary.h"

static void
add_doubtful_ends(Sketch *slice, Key least, Key greatest, int64_t weight)
{
	Sketch *ends = sketch_create(slice->epsilon);

	sketch_add_weighted(ends, key_value(least), weight);
	sketch_add_weighted(ends, key_value(greatest), weight);
	sketch_merge_doubtful(slice, ends);
	sketch_free(ends);
}

/* The keys between Infinity and NaN are those of no value. */
static Key
valid_key(Key key, Key otherwise)
{
	return key > KEY_INFINITY && key < KEY_NAN ? otherwise : key;
}

static Sketch *
slice_of_summary(const Sketch *from, KeyRange range)
{
	Sketch *slice = sketch_create(from->epsilon);
	size_t	first = summary_entries_through(from, range.least - 1);
	size_t	end = summary_entries_through(from, range.greatest);
	int64_t gap = 0;
	int64_t held;

	for (size_t i = first > 0 ? first - 1 : 0; i < end; i++)
	{
		Entry entry = from->entries[i];

		check_cancel_at(i);
		gap = entry.most - entry.least > gap ? entry.most - entry.least : gap;
		if (i >= first)
			sketch_add_weighted(slice, key_value(entry.key), entry_step(from->entries, i).least);
	}
	held = slice->count;
	sketch_add_loss(slice, (SketchLoss){.extra = sure_loss(from).extra < held - gap
													 ? sure_loss(from).extra + gap
													 : held});
	if (gap > 0)
		add_doubtful_ends(slice, first > 0 ? valid_key(range.least, KEY_NAN) : from->entries[0].key,
						  end < from->entry_count ? valid_key(range.greatest, KEY_INFINITY)
												  : from->entries[end - 1].key,
						  gap);
	return slice;
}

void
sketch_merge_slice(Sketch *into, Sketch *from, KeyRange range, bool as_doubtful)
{
	if (range.least > range.greatest)
		return;
	sketch_flush(from);
	if (from->count == 0 || (key_from_value(sketch_min(from)) >= range.least &&
							 key_from_value(sketch_max(from)) <= range.greatest))
	{
		(as_doubtful ? sketch_merge_doubtful : sketch_merge)(into, from);
		return;
	}
	for (const Sketch *summary = from; summary != NULL; summary = summary->doubtful)
	{
		Sketch *slice = slice_of_summary(summary, range);

		(as_doubtful || summary != from ? sketch_merge_doubtful : sketch_merge)(into, slice);
		sketch_free(slice);
	}
	sketch_add_loss(into,
					(SketchLoss){.missing = from->loss.missing, .variance = from->loss.variance});
}
