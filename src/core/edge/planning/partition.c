/* Splitting volumes into two sides whose sums are as near as can be. */
#include <float.h>
#include <math.h>

#include "core/edge/planning/heap.h"
#include "core/edge/planning/partition.h"

/* Enough volumes to even out, to the last unit, what a careless split of the rest leaves. */
#define FIRST_TRY_ORDERED 2048

typedef struct Subset
{
	double	 sum;
	uint32_t members;
} Subset;

/* Two volumes that go to different sides. */
typedef struct Opposition
{
	size_t larger;
	size_t smaller;
} Opposition;

/* Every subset of the entries from "first" up to "end", by rising sum. */
static Subset *
sorted_subsets(const HeapEntry *entries, size_t first, size_t end)
{
	Subset *subsets = HOST_ARRAY(Subset, (size_t) 1 << (end - first));

	subsets[0] = (Subset){0, 0};
	for (size_t i = first, known = 1; i < end; i++, known *= 2)
	{
		/* Merge the list with itself plus the new entry, from the back and so in place. */
		for (size_t without = known, with = known; with > 0;)
		{
			Subset	grown = {subsets[with - 1].sum + entries[i].key,
							 subsets[with - 1].members | UINT32_C(1) << i};
			Subset *place = &subsets[without + with - 1];

			if (without > 0 && subsets[without - 1].sum > grown.sum)
				*place = subsets[--without];
			else
			{
				*place = grown;
				with--;
			}
		}
	}
	return subsets;
}

/* The best split of a few entries, by meeting in the middle (Horowitz and Sahni). */
static void
split_by_search(const HeapEntry *entries, size_t count, bool *side)
{
	size_t	 middle = count / 2;
	Subset	*rising = sorted_subsets(entries, 0, middle);
	Subset	*falling = sorted_subsets(entries, middle, count);
	size_t	 up = 0;
	size_t	 down = (size_t) 1 << (count - middle);
	double	 half = 0;
	double	 nearest = INFINITY;
	uint32_t members = 0;

	for (size_t i = 0; i < count; i++)
		half += entries[i].key / 2;
	while (up < (size_t) 1 << middle && down > 0)
	{
		double over = rising[up].sum + falling[down - 1].sum - half;

		if (fabs(over) < nearest)
		{
			nearest = fabs(over);
			members = rising[up].members | falling[down - 1].members;
		}
		up += over < 0;
		down -= over >= 0;
	}
	for (size_t i = 0; i < count; i++)
		side[entries[i].item] = (members >> i) & 1;
	host_free(rising);
	host_free(falling);
}

/* Record that two entries go to different sides. Their difference stands for both. */
static HeapEntry
oppose(HeapEntry a, HeapEntry b, Opposition *opposition)
{
	*opposition = a.key >= b.key ? (Opposition){a.item, b.item} : (Opposition){b.item, a.item};
	return (HeapEntry){fabs(a.key - b.key), opposition->larger};
}

/*
 * Oppose the two largest volumes again and again, until only "searched" are left
 * to be split in the best way. Those after the first "ordered" are opposed as they come.
 */
static void
split_by_differencing(const double *volumes, size_t count, size_t ordered, size_t searched,
					  bool *side)
{
	Heap		heap = {HOST_ARRAY(HeapEntry, ordered), 0};
	Opposition *oppositions = HOST_ARRAY(Opposition, count);
	size_t		opposed = 0;

	for (size_t i = 0; i < count; i++)
	{
		HeapEntry entry = {volumes[i], i};

		side[i] = true;
		if (heap.count == ordered)
			heap.entries[0] = oppose(heap.entries[0], entry, &oppositions[opposed++]);
		else if (entry.key > 0)
			heap.entries[heap.count++] = entry;
	}
	heap_order(&heap);
	while (heap.count > searched)
	{
		HeapEntry largest = heap_pop(&heap);

		if (opposed % 4096 == 0)
			host_check_cancel();
		heap.entries[0] = oppose(largest, heap.entries[0], &oppositions[opposed++]);
		if (heap.entries[0].key == 0)
			heap_pop(&heap);
		else
			heap_sink(&heap, 0);
	}
	split_by_search(heap.entries, heap.count, side);
	while (opposed-- > 0)
		side[oppositions[opposed].smaller] = !side[oppositions[opposed].larger];
	host_free(heap.entries);
	host_free(oppositions);
}

/* The best split of whole numbers, from a bitmap of the sums that subsets reach. */
static void
split_by_table(const double *volumes, size_t count, double total, bool *side)
{
	size_t	  sum = (size_t) (total / 2);
	size_t	  words = sum / 64 + 1;
	uint64_t *reached = HOST_ARRAY_ZERO(uint64_t, words);
	uint32_t *reached_by = HOST_ARRAY(uint32_t, words * 64);

	reached[0] = 1;
	for (size_t i = 0; i < count; i++)
	{
		size_t	 skip = (size_t) volumes[i] / 64;
		unsigned shift = (size_t) volumes[i] % 64;

		side[i] = false;
		for (size_t word = words; word-- > skip;)
		{
			uint64_t fresh = reached[word - skip] << shift;

			if (shift > 0 && word > skip)
				fresh |= reached[word - skip - 1] >> (64 - shift);
			fresh &= ~reached[word];
			reached[word] |= fresh;
			for (; fresh != 0; fresh &= fresh - 1)
				reached_by[word * 64 + __builtin_ctzll(fresh)] = (uint32_t) i;
		}
	}
	while (!((reached[sum / 64] >> (sum % 64)) & 1))
		sum--;
	for (; sum > 0; sum -= (size_t) volumes[reached_by[sum]])
		side[reached_by[sum]] = true;
	host_free(reached);
	host_free(reached_by);
}

/* How much the marked side outweighs the other. */
static double
imbalance(const double *volumes, size_t count, const bool *side)
{
	double difference = 0;

	for (size_t i = 0; i < count; i++)
		difference += side[i] ? volumes[i] : -volumes[i];
	return difference;
}

void
partition_evenly(const double *volumes, size_t count, bool *heavier)
{
	double total = 0;
	double largest = 0;
	bool   whole = true;
	double unavoidable;

	for (size_t i = 0; i < count; i++)
	{
		total += volumes[i];
		largest = volumes[i] > largest ? volumes[i] : largest;
		whole = whole && volumes[i] == floor(volumes[i]);
	}
	unavoidable = fmax(2 * largest - total, whole ? 1 : 0) + total * DBL_EPSILON;

	/* This is nearly always perfect, and takes linear time. */
	split_by_differencing(volumes, count, FIRST_TRY_ORDERED, 1, heavier);
	if (fabs(imbalance(volumes, count, heavier)) > unavoidable)
	{
		if (whole && total <= PARTITION_EXACT_TOTAL &&
			total * (double) count <= PARTITION_EXACT_WORK)
			split_by_table(volumes, count, total, heavier);
		else
			split_by_differencing(volumes, count, count, PARTITION_EXACT_COUNT, heavier);
	}
	if (imbalance(volumes, count, heavier) < 0)
		for (size_t i = 0; i < count; i++)
			heavier[i] = !heavier[i];
}
