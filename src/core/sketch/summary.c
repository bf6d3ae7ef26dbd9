/*
 * Bringing a batch into the summary.
 *
 * Most of a batch would be dropped again at once, so it is never sorted. Each item is tallied in
 * its bucket: an entry, or the gap before one. A gap that can hold its whole tally takes it. Only
 * the items of the other gaps are sorted and merged in, and then the summary is compressed.
 */
#include "core/sketch/search.h"
#include "core/sketch/sort.h"

/* The tests build this file with more than the invariant allows, to show that they notice. */
#ifndef GAP_FACTOR
#define GAP_FACTOR 4
#endif

/* Keeps rounding on the safe side of the invariant, at any count. */
#define ROUNDING_MARGIN (1 - 0x1p-32)

/* The largest sketch takes a second to touch, so it is zeroed and copied this many bytes at a time.
 */
#define PIECE_BYTES ((size_t) 1 << 24)

/* The invariant, for a summary of a given count. */
typedef struct Budget
{
	int64_t count;
	double	factor_squared;
	double	widest; /* the limit that a mix of epsilons sets */
} Budget;

/* The steps that a batch has in one bucket. */
typedef struct Tally
{
	int64_t least;
	int64_t most;
} Tally;

/* The state of one batch on its way in. */
typedef struct Intake
{
	Budget	  budget;
	Step	 *held;	   /* the summary's steps, with the tallies that they took */
	uint32_t *buckets; /* by item */
	Tally	 *tallies; /* by bucket; what was taken is zeroed */
} Intake;

/* With no source, fill with zeroes. */
static inline void *
fill_in_pieces(void *target, const void *source, size_t size)
{
	for (size_t at = 0; at < size; at += PIECE_BYTES)
	{
		size_t length = size - at < PIECE_BYTES ? size - at : PIECE_BYTES;

		if (at > 0)
			host_check_cancel();
		if (source == NULL)
			memset((char *) target + at, 0, length);
		else
			memcpy((char *) target + at, (const char *) source + at, length);
	}
	return target;
}

static Budget
budget_for(const Sketch *sketch, int64_t count, double share)
{
	double factor = GAP_FACTOR * sketch->epsilon * share * ROUNDING_MARGIN;
	double ranks = sketch->epsilon * (double) count - sketch->withheld;

	return (Budget){count, factor * factor, GAP_FACTOR * ranks / 2 * share * ROUNDING_MARGIN};
}

/*
 * A summary that has spent all of its epsilon cannot shrink after a merge. So it starts with 40%,
 * and gains 1.5% each time that its count doubles. The logarithm is a piecewise linear one, which
 * is the same in every C library.
 */
static Budget
growing_budget(const Sketch *sketch, int64_t count)
{
	int	   exponent;
	double mantissa = frexp(sketch->epsilon * (double) count, &exponent);
	double doublings = exponent < 1 ? 0 : exponent - 2 + 2 * mantissa;

	return budget_for(sketch, count, doublings < 40 ? 0.4 + 0.015 * doublings : 1);
}

static inline bool
gap_fits(const Budget *budget, int64_t least, int64_t most)
{
	double gap = (double) (most - least);

	return gap * gap <= budget->factor_squared * (double) least * (double) (budget->count - most) &&
		   gap <= budget->widest;
}

bool
summary_is_exact(const Entry *entries, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (entries[i].least != entries[i].most)
			return false;
	return true;
}

static bool
must_stay_exact(const Sketch *sketch, const Entry *entries, size_t count)
{
	return count <= exact_entry_limit(sketch->epsilon) && summary_is_exact(entries, count);
}

/* Drop every entry that the budget allows, from the lowest up. Returns how many are left. */
static size_t
compress(Budget budget, Entry *entries, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count - 1; i++)
	{
		Entry entry = entries[i];

		while (i + 2 < count && gap_fits(&budget, entry.least, entries[i + 1].most))
			i++;
		entry.most = entries[i].most;
		entries[kept++] = entry;
	}
	entries[kept++] = entries[count - 1];
	return kept;
}

void
summary_compact(Sketch *sketch)
{
	if (!must_stay_exact(sketch, sketch->entries, sketch->entry_count))
		sketch->entry_count = compress(budget_for(sketch, sure_count(sketch), 1), sketch->entries,
									   sketch->entry_count);
}

static Intake
begin_intake(const Sketch *sketch, int64_t readings)
{
	size_t count = sketch->entry_count;
	Intake intake = {0};

	if (count > 0)
	{
		readings += sketch->entries[count - 1].least;
		intake.held = HOST_ARRAY(Step, count);
		for (size_t i = 0; i < count; i++)
		{
			check_cancel_at(i);
			intake.held[i] = entry_step(sketch->entries, i);
		}
	}
	intake.budget = growing_budget(sketch, readings);
	return intake;
}

static void
find_buckets(const Sketch *sketch, Intake *intake, const Key *keys, size_t count)
{
	size_t buckets = 2 * (size_t) sketch->entry_count + 1;

	intake->buckets = HOST_ARRAY(uint32_t, count);
	intake->tallies = fill_in_pieces(HOST_ARRAY(Tally, buckets), NULL, buckets * sizeof(Tally));
	search_buckets(sketch->entries, sketch->entry_count, keys, count, intake->buckets);
}

/*
 * Let each entry take its ties, and each gap its tally if the gap then fits the ranks that it will
 * have once the whole batch is in. Returns whether any tally is left.
 */
static bool
take_tallies(const Sketch *sketch, Intake *intake)
{
	const Entry *entries = sketch->entries;
	size_t		 count = sketch->entry_count;
	bool		 gaps_open = !must_stay_exact(sketch, entries, count);
	Tally		 passed = intake->tallies[0];
	bool		 left = passed.least > 0;

	for (size_t i = 0; i < count; i++)
	{
		Tally *ties = &intake->tallies[2 * i + 1];
		Tally *gap = ties + 1;

		check_cancel_at(i);
		intake->held[i].least += ties->least;
		intake->held[i].most += ties->most;
		passed.least += ties->least;
		passed.most += ties->most + gap->most;
		*ties = (Tally){0};
		if (gaps_open && i + 1 < count &&
			gap_fits(&intake->budget, entries[i].least + passed.least,
					 entries[i].most + passed.most))
		{
			intake->held[i].most += gap->most;
			intake->held[i + 1].least += gap->least;
			passed.least += gap->least;
			*gap = (Tally){0};
		}
		passed.least += gap->least;
		left |= gap->least > 0;
	}
	return left;
}

/* Add up two sorted lists of steps, not both empty, into entries. Returns how many. */
static size_t
merge_steps(const Step *held, size_t held_count, const Step *added, size_t added_count, Entry *out)
{
	Entry  total = {KEY_END, 0, 0};
	size_t count = 0;

	for (size_t i = 0, j = 0; i < held_count || j < added_count;)
	{
		bool		from_held = j == added_count || (i < held_count && held[i].key <= added[j].key);
		const Step *step = from_held ? &held[i++] : &added[j++];

		check_cancel_at(i + j);
		count += step->key != total.key;
		total = (Entry){step->key, total.least + step->least, total.most + step->most};
		out[count - 1] = total;
	}
	return count;
}

/* Replace the summary by these entries, compressed if need be. */
static void
install_entries(Sketch *sketch, Entry *entries, size_t count, bool trim)
{
	if ((trim || count > sketch->entry_capacity || count > SKETCH_MAX_ENTRIES) &&
		!must_stay_exact(sketch, entries, count))
		count = compress(growing_budget(sketch, entries[count - 1].least), entries, count);
	if (count > SKETCH_MAX_ENTRIES)
		host_fail(FAIL_LIMIT, "a sketch holds at most %d entries, not %zu", SKETCH_MAX_ENTRIES,
				  count);
	host_check_cancel();
	if (count > sketch->entry_capacity)
	{
		size_t capacity = trim && sketch->entries == NULL ? count : count + count / 2;
		Entry *larger = host_alloc_beside(sketch, capacity * sizeof(Entry));

		fill_in_pieces(larger, entries, count * sizeof(Entry));
		host_free(sketch->entries);
		sketch->entries = larger;
		sketch->entry_capacity = capacity;
	}
	else
		memcpy(sketch->entries, entries, count * sizeof(Entry));
	sketch->entry_count = count;
}

/* Replace the summary by the held steps and these sorted ones. */
static void
finish_intake(Sketch *sketch, Intake *intake, const Step *added, size_t added_count, bool trim)
{
	Entry *merged = HOST_ARRAY(Entry, sketch->entry_count + added_count);

	host_check_cancel();
	install_entries(sketch, merged,
					merge_steps(intake->held, sketch->entry_count, added, added_count, merged),
					trim);
	host_free(merged);
	host_free(intake->held);
	host_free(intake->buckets);
	host_free(intake->tallies);
}

/* If the keys only rise or only fall, leave them rising and return true. */
static bool
order_run(Key *keys, size_t count)
{
	size_t length = 1;

	if (keys[0] <= keys[count - 1])
	{
		while (length < count && keys[length - 1] <= keys[length])
			length++;
		return length == count;
	}
	while (length < count && keys[length - 1] >= keys[length])
		length++;
	if (length < count)
		return false;
	for (size_t low = 0, high = count - 1; low < high; low++, high--)
	{
		Key key = keys[low];

		keys[low] = keys[high];
		keys[high] = key;
	}
	return true;
}

/* Count the keys that the summary has room for. The others move to the front: returns how many. */
static size_t
sift_values(const Sketch *sketch, Intake *intake, Key *keys, size_t count)
{
	size_t			left = 0;
	const uint32_t *buckets;
	Tally		   *tallies;

	find_buckets(sketch, intake, keys, count);
	buckets = intake->buckets;
	tallies = intake->tallies;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		tallies[buckets[i]].least++;
	for (size_t i = 0; i <= 2 * (size_t) sketch->entry_count; i++)
		tallies[i].most = tallies[i].least;
	if (!take_tallies(sketch, intake))
		return 0;
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
	{
		keys[left] = keys[i];
		left += tallies[buckets[i]].least > 0;
	}
	return left;
}

/* Most sketches only ever see one batch, and it has nothing to be merged with. */
static void
absorb_first_values(Sketch *sketch, Key *keys, size_t count, bool trim)
{
	Entry  few[SKETCH_INLINE_VALUES];
	Entry *entries = count <= SKETCH_INLINE_VALUES ? few : HOST_ARRAY(Entry, count);
	size_t last = 0;

	sort_keys(keys, count);
	entries[0] = (Entry){keys[0], 1, 1};
	for (size_t i = 1; i < count; i++)
	{
		last += keys[i] != keys[i - 1];
		entries[last] = (Entry){keys[i], (int64_t) i + 1, (int64_t) i + 1};
	}
	install_entries(sketch, entries, last + 1, trim);
	if (entries != few)
		host_free(entries);
}

static void
absorb_later_values(Sketch *sketch, Key *keys, size_t count, bool trim)
{
	Intake intake = begin_intake(sketch, (int64_t) count);
	Step  *steps;

	if (!order_run(keys, count))
	{
		count = sift_values(sketch, &intake, keys, count);
		sort_keys(keys, count);
	}
	steps = HOST_ARRAY(Step, count);
	for (size_t i = 0; i < count; i++)
		steps[i] = (Step){keys[i], 1, 1};
	finish_intake(sketch, &intake, steps, count, trim);
	host_free(steps);
}

/*
 * Writes the values' keys, and returns the sum with them added. Four sums are kept, so that no
 * addition waits for the one before, and always the same four, so that every processor agrees.
 */
static Sum
keys_and_sum(const double *values, size_t count, Key *keys, Sum before)
{
	typedef double Doubles __attribute__((vector_size(16)));
	typedef Key	   Keys __attribute__((vector_size(16)));
	Doubles		   totals[2] = {{0}};
	Sum			   sum = before;
	size_t		   i = 0;

	for (; i + 4 <= count; i += 4)
#pragma GCC unroll 2
		for (size_t half = 0; half < 2; half++)
		{
			Keys bits;

			memcpy(&bits, &values[i + 2 * half], sizeof(bits));
			totals[half] += (Doubles) bits;
			bits ^= (bits >> 63) & INT64_MAX;
			memcpy(&keys[i + 2 * half], &bits, sizeof(bits));
		}
	totals[0] += totals[1];
	sum.total += totals[0][0] + totals[0][1];
	if (sum.scaled || !isfinite(sum.total))
	{
		/* There is a NaN, an infinity or an overflow: go over them again, with care. */
		sum = before;
		i = 0;
	}
	for (; i < count; i++)
	{
		keys[i] = key_from_value(values[i]);
		sum_add(&sum, values[i], 1);
	}
	return sum;
}

void
summary_absorb_batch(Sketch *sketch, const double *values, size_t count, bool trim)
{
	Key	 few[SKETCH_INLINE_VALUES];
	Key *keys = count <= SKETCH_INLINE_VALUES ? few : HOST_ARRAY(Key, count);
	Sum	 sum = keys_and_sum(values, count, keys, sketch->sum);

	if (count == 0)
		return;
	if (sketch->entry_count == 0)
		absorb_first_values(sketch, keys, count, trim);
	else
		absorb_later_values(sketch, keys, count, trim);
	sketch->sum = sum;
	if (keys != few)
		host_free(keys);
}

void
summary_absorb_values(Sketch *sketch, bool trim)
{
	summary_absorb_batch(sketch, sketch->values, sketch->value_count, trim);
	sketch->value_count = 0;
}

/* As sift_values(), for the buffered steps. Those left over are copied to "out". */
static size_t
sift_steps(const Sketch *sketch, Intake *intake, Step *out)
{
	const Step *steps = sketch->steps;
	size_t		count = sketch->step_count;
	Key		   *keys = HOST_ARRAY(Key, count);
	size_t		left = 0;

	for (size_t i = 0; i < count; i++)
	{
		check_cancel_at(i);
		keys[i] = steps[i].key;
	}
	find_buckets(sketch, intake, keys, count);
	host_free(keys);
	for (size_t i = 0; i < count; i++)
	{
		check_cancel_at(i);
		intake->tallies[intake->buckets[i]].least += steps[i].least;
		intake->tallies[intake->buckets[i]].most += steps[i].most;
	}
	if (!take_tallies(sketch, intake))
		return 0;
	for (size_t i = 0; i < count; i++)
	{
		check_cancel_at(i);
		out[left] = steps[i];
		left += intake->tallies[intake->buckets[i]].least > 0;
	}
	return left;
}

void
summary_absorb_steps(Sketch *sketch, bool trim)
{
	size_t	count = sketch->step_count;
	Step   *steps = HOST_ARRAY(Step, count);
	int64_t readings = 0;
	Intake	intake;

	for (size_t i = 0; i < count; i++)
		readings += sketch->steps[i].least;
	intake = begin_intake(sketch, readings);
	if (sketch->entry_count > 0)
		count = sift_steps(sketch, &intake, steps);
	else
		fill_in_pieces(steps, sketch->steps, count * sizeof(Step));
	sort_steps(steps, count);
	finish_intake(sketch, &intake, steps, count, trim);
	sketch->step_count = 0;
	host_free(steps);
}
