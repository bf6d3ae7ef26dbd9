/*
 * A search starts at the entry that the directory gives and walks up. So it is right for any scale
 * that never falls as the key rises, and the choice of scale decides only how long the walks are.
 */
#include "core/sketch/directory.h"

#define MAX_ENTRIES 4096
#define SLOTS_PER_ENTRY 6

/* A search passes this many entries without a branch. */
#define FREE_STEPS 2
#define LONGEST_WALK 16

/* So many at each end may be outliers, and are left off the scale. Few readings lie beyond them. */
#define OUTER_ENTRIES 8

/* Slots are filled this many at a time, which for most entries is once. */
#define FILL_SLOTS 16

/* A key as an unsigned number in the same order, whose comparisons add up in fewer instructions. */
typedef uint64_t Ordinal;

/*
 * The stretch from "cut_from" to "cut_to" takes no room on the scale. It is the emptiest one:
 * between readings of both signs, say, lie nearly all the keys that there are.
 */
typedef struct Scale
{
	Ordinal	 low;
	Ordinal	 cut_from;
	Ordinal	 cut_to;
	uint64_t length;
	uint64_t density; /* slots for each 2^64 keys */
} Scale;

static inline Ordinal
ordinal_of(Key key)
{
	return (uint64_t) key ^ (UINT64_C(1) << 63);
}

static inline __attribute__((always_inline)) size_t
slot_of(const Scale *scale, bool is_cut, Ordinal key)
{
	uint64_t distance = key - scale->low;

	if (is_cut)
		distance = (key < scale->cut_from ? key : scale->cut_from) +
				   (key > scale->cut_to ? key : scale->cut_to) - (scale->low + scale->cut_to);

	/* A key below the scale has wrapped around. */
	if (__builtin_expect(distance > scale->length, false))
		distance = key < scale->low ? 0 : scale->length;
	return (size_t) ((unsigned __int128) distance * scale->density >> 64);
}

static Scale
fit_scale(const Ordinal *sorted, size_t count)
{
	size_t first = count / 32 < OUTER_ENTRIES ? count / 32 : OUTER_ENTRIES;
	size_t last = count - 1 - first;
	size_t slots = SLOTS_PER_ENTRY * count;
	Scale  scale = {.low = sorted[first], .cut_from = sorted[first], .cut_to = sorted[first]};

	/* The cut spans two gaps, since zero may be an entry in the middle of the emptiness. */
	for (size_t i = first; i + 2 <= last; i++)
		if (sorted[i + 2] - sorted[i] > scale.cut_to - scale.cut_from)
		{
			scale.cut_from = sorted[i];
			scale.cut_to = sorted[i + 2];
		}
	if (scale.cut_to - scale.cut_from < (sorted[last] - scale.low) / 4)
		scale.cut_from = scale.cut_to = scale.low;
	scale.length = (scale.cut_from - scale.low) + (sorted[last] - scale.cut_to);
	scale.density = scale.length < slots ? UINT64_MAX : UINT64_MAX / (scale.length / slots + 1);
	return scale;
}

/* Gives each slot the first entry that is not in an earlier one. False if entries crowd. */
static bool
fill_directory(Scale scale, const Ordinal *sorted, size_t count, uint16_t *directory)
{
	size_t next_slot = 0;
	size_t walk = 0;
	size_t slow_steps = 0;

	for (size_t i = 0; i < count; i++)
	{
		size_t slot = slot_of(&scale, true, sorted[i]);

		walk = (walk + 1) * (slot < next_slot);
		slow_steps += walk >= FREE_STEPS;
		if (walk > LONGEST_WALK)
			return false;

		/* What is written past the entry's slot is overwritten by the next entry. */
		do
		{
			for (size_t j = 0; j < FILL_SLOTS; j++)
				directory[next_slot + j] = (uint16_t) i;
			next_slot += FILL_SLOTS;
		} while (next_slot <= slot);
		next_slot = slot + 1;
	}
	return slow_steps <= 2 * OUTER_ENTRIES + count / 4;
}

/* Compiled twice, since most scales have no cut. */
static inline __attribute__((always_inline)) void
look_up(Scale scale, bool is_cut, const Ordinal *sorted, const uint16_t *directory, const Key *keys,
		size_t count, uint32_t *buckets)
{
	for (size_t i = 0; i < count; i++)
	{
		Ordinal key = ordinal_of(keys[i]);
		size_t	start = directory[slot_of(&scale, is_cut, key)];
		size_t	entry = start + (sorted[start] < key);

		entry += sorted[start + 1] < key;
		while (__builtin_expect(sorted[entry] < key, false))
			entry++;

		/* This asks whether the two are equal, in one instruction less. */
		buckets[i] = 2 * entry + (sorted[entry] < key + 1);
	}
}

bool
directory_buckets(const Entry *entries, size_t entry_count, const Key *keys, size_t count,
				  uint32_t *buckets)
{
	Ordinal	 *sorted;
	uint16_t *directory;
	Scale	  scale;
	bool	  is_fit;

	if (entry_count == 0 || entry_count > MAX_ENTRIES || count < 2 * entry_count)
		return false;
	sorted = HOST_ARRAY(Ordinal, entry_count + FREE_STEPS);
	for (size_t i = 0; i < entry_count; i++)
		sorted[i] = ordinal_of(entries[i].key);
	for (size_t i = 0; i < FREE_STEPS; i++)
		sorted[entry_count + i] = ordinal_of(KEY_END);
	scale = fit_scale(sorted, entry_count);
	directory = HOST_ARRAY(uint16_t, SLOTS_PER_ENTRY * entry_count + FILL_SLOTS);
	is_fit = fill_directory(scale, sorted, entry_count, directory);
	if (is_fit && scale.cut_from < scale.cut_to)
		look_up(scale, true, sorted, directory, keys, count, buckets);
	else if (is_fit)
		look_up(scale, false, sorted, directory, keys, count, buckets);
	host_free(directory);
	host_free(sorted);
	return is_fit;
}
