/* Counting by cell and window, and drawing. No loop over all readings has a branch to mispredict.
 */
#include "core/edge/sampling/stratify.h"

#include <string.h>

#include "core/edge/sampling/sample.h"
#include "core/sketch/key.h"

#define BLOCK 256
#define FIRST_SLOT_BITS 6
#define SLOTS_PER_STRATUM 4
#define STRATA_PER_CANCEL_CHECK 65536

/* Below the id of every cell. */
#define NO_CELL INT64_MIN

/* Adding it rounds a number to an integer, which is then in the low bits of the sum. */
#define ROUNDER 0x1.8p52

#define GOLDEN UINT64_C(0x9E3779B97F4A7C15)

/* Two at a time, which every 64-bit processor can do. A comparison gives all ones for true. */
typedef double	 Reals __attribute__((vector_size(16)));
typedef uint64_t Words __attribute__((vector_size(16)));

/* An open hash table of the strata's numbers. NO_STRATUM marks a free slot. */
typedef struct StratumIndex
{
	uint32_t *slots;
	int		  bits;
} StratumIndex;

/* A window, and the instants that are known to lie in it. */
typedef struct KnownWindow
{
	int64_t	 number;
	uint64_t start;
	uint64_t length;
} KnownWindow;

static inline Words
load_pair(const void *from)
{
	Words pair;

	memcpy(&pair, from, sizeof(pair));
	return pair;
}

/*
 * Columns or rows. It sets bits in "unusual" for what only cell_of_point() can judge: a coordinate
 * that is not finite or is far out, or whose sign the division lost.
 */
static inline Words
grid_indexes(Words coordinates, double size, Words *unusual)
{
	Reals positions = (Reals) coordinates / size;
	Reals shifted = positions + ROUNDER;
	Words indexes =
		(Words) shifted - (uint64_t) bits_of(ROUNDER) + (Words) (shifted - ROUNDER > positions);

	*unusual |= (indexes + (1 << 30)) >> 31 | (indexes ^ coordinates) >> 63;
	return indexes;
}

static __attribute__((noinline)) CellId
cell_or_none(double x, double y, double size)
{
	CellId cell;

	return cell_of_point(x, y, size, &cell) ? cell : NO_CELL;
}

/* Past the end of an array is harmless. */
static inline void
fetch_next_block(const void *element)
{
	__builtin_prefetch((const void *) ((uintptr_t) element + BLOCK * sizeof(double)));
}

/* It waits on its divisions, so it is the loop that has time to fetch for all. */
static void
locate(const ReadingColumns *columns, size_t start, size_t count, double size, CellId *cells)
{
	const double *xs = columns->xs + start;
	const double *ys = columns->ys + start;

	for (size_t i = 0; i + 1 < count; i += 2)
	{
		Words unusual = {0};
		Words column = grid_indexes(load_pair(xs + i), size, &unusual);
		Words pair = (column << 32) + grid_indexes(load_pair(ys + i), size, &unusual);

		if (i % 8 == 0)
		{
			fetch_next_block(xs + i);
			fetch_next_block(ys + i);
			fetch_next_block(columns->times + start + i);
			fetch_next_block(columns->values + start + i);
		}
		memcpy(&cells[i], &pair, sizeof(pair));
		if (__builtin_expect((unusual[0] | unusual[1]) != 0, false))
		{
			cells[i] = cell_or_none(xs[i], ys[i], size);
			cells[i + 1] = cell_or_none(xs[i + 1], ys[i + 1], size);
		}
	}
	if (count % 2 == 1)
		cells[count - 1] = cell_or_none(xs[count - 1], ys[count - 1], size);
}

/* Rows stay neighbours and the golden ratio spreads columns evenly, so a district has no collision.
 */
static inline size_t
first_slot(int bits, StratumKey key)
{
	uint64_t column = (uint64_t) cell_column(key.cell) + (uint64_t) key.window * 1000003;

	return ((column * GOLDEN >> (64 - bits)) + (uint64_t) key.cell) & (((size_t) 1 << bits) - 1);
}

static inline bool
is_same_key(StratumKey a, StratumKey b)
{
	return ((a.cell ^ b.cell) | (a.window ^ b.window)) == 0;
}

/* The key's slot, or the free one where it belongs. Each key has a stride of its own. */
static uint32_t *
find_slot(const StratumIndex *index, const StratumKey *keys, StratumKey key)
{
	size_t slot = first_slot(index->bits, key);
	size_t stride = random_mix((uint64_t) key.cell + (uint64_t) key.window * GOLDEN) | 1;

	while (index->slots[slot] != NO_STRATUM && !is_same_key(keys[index->slots[slot]], key))
		slot = (slot + stride) & (((size_t) 1 << index->bits) - 1);
	return &index->slots[slot];
}

static inline size_t
strata_capacity(const StratumIndex *index)
{
	return ((size_t) 1 << index->bits) / SLOTS_PER_STRATUM;
}

static void
enlarge(Strata *strata, StratumIndex *index)
{
	host_free(index->slots);
	index->slots = HOST_ARRAY_ZERO(uint32_t, (size_t) 1 << ++index->bits);
	strata->keys = host_realloc(strata->keys, strata_capacity(index) * sizeof(StratumKey));
	strata->sizes = host_realloc(strata->sizes, strata_capacity(index) * sizeof(int64_t));
	for (size_t number = NO_STRATUM + 1; number < strata->count; number++)
	{
		if (number % STRATA_PER_CANCEL_CHECK == 0)
			host_check_cancel();
		*find_slot(index, strata->keys, strata->keys[number]) = (uint32_t) number;
	}
}

static uint32_t
find_or_add(Strata *strata, StratumIndex *index, StratumKey key)
{
	uint32_t *slot;

	if (key.cell == NO_CELL)
		return NO_STRATUM;
	if (strata->count == strata_capacity(index))
		enlarge(strata, index);
	slot = find_slot(index, strata->keys, key);
	if (*slot == NO_STRATUM)
	{
		*slot = (uint32_t) strata->count++;
		strata->keys[*slot] = key;
		strata->sizes[*slot] = 0;
	}
	return *slot;
}

static KnownWindow
window_around(int64_t time, int64_t width)
{
	int64_t	 number = window_number(time, width);
	uint64_t start = (uint64_t) number * (uint64_t) width;
	uint64_t to_infinity = (uint64_t) INT64_MAX - start;

	return (KnownWindow){number, start,
						 to_infinity < (uint64_t) width ? to_infinity : (uint64_t) width};
}

/* Count readings from "first" on, while each is in the window and in the first slot that it tries.
 */
static __attribute__((noinline)) size_t
count_familiar(const Strata *strata, StratumIndex index, KnownWindow window, const int64_t *times,
			   const CellId *cells, uint32_t *numbers, size_t first, size_t count)
{
	const StratumKey *keys = strata->keys;
	int64_t			 *sizes = strata->sizes;
	size_t			  i = first;

	for (; i < count && (uint64_t) times[i] - window.start < window.length; i++)
	{
		StratumKey key = {window.number, cells[i]};
		uint32_t   number = index.slots[first_slot(index.bits, key)];

		if (!is_same_key(keys[number], key))
			break;
		numbers[i] = number;
		sizes[number]++;
	}
	return i;
}

static void
count_block(Strata *strata, StratumIndex *index, int64_t unit_window, const int64_t *times,
			const CellId *cells, uint32_t *numbers, size_t count)
{
	for (size_t i = 0; i < count;)
	{
		KnownWindow window;

		if (times[i] == INT64_MIN || times[i] == INT64_MAX)
		{
			numbers[i++] = NO_STRATUM;
			continue;
		}
		window = window_around(times[i], unit_window);
		numbers[i] = find_or_add(strata, index, (StratumKey){window.number, cells[i]});
		strata->sizes[numbers[i]]++;
		i = count_familiar(strata, *index, window, times, cells, numbers, i + 1, count);
	}
}

/* A sum, weighted by position, so that no reading waits for a hash of the one before. */
static uint64_t
digest_block(uint64_t digest, const int64_t *times, const CellId *cells, const double *values,
			 size_t count)
{
	Words sum = {(uint64_t) times[count - 1], (uint64_t) cells[count - 1]};
	Words sum_of_sums = {(uint64_t) bits_of(values[count - 1])};

	for (size_t i = 0; i + 1 < count; i += 2)
	{
		Words value = load_pair(values + i);

		sum += ((load_pair(times + i) << 12) + load_pair(cells + i)) ^ value ^ value >> 32;
		sum_of_sums += sum;
	}
	for (int lane = 0; lane < 2; lane++)
		digest = random_mix(random_mix(digest + sum[lane]) + sum_of_sums[lane]);
	return digest;
}

Strata
stratify(const ReadingColumns *columns, double cell_size, int64_t unit_window, uint64_t *digest)
{
	StratumIndex index = {HOST_ARRAY_ZERO(uint32_t, 1 << FIRST_SLOT_BITS), FIRST_SLOT_BITS};
	Strata		 strata = {.keys = HOST_ARRAY(StratumKey, strata_capacity(&index)),
						   .sizes = HOST_ARRAY_ZERO(int64_t, strata_capacity(&index)),
						   .count = NO_STRATUM + 1,
						   .values = columns->values,
						   .numbers = HOST_ARRAY(uint32_t, columns->count),
						   .readings = columns->count};

	strata.keys[NO_STRATUM] = (StratumKey){0, NO_CELL};
	for (size_t start = 0; start < columns->count; start += BLOCK)
	{
		size_t		   count = columns->count - start < BLOCK ? columns->count - start : BLOCK;
		const int64_t *times = columns->times + start;
		CellId		   cells[BLOCK];

		host_check_cancel();
		locate(columns, start, count, cell_size, cells);
		*digest = digest_block(*digest, times, cells, columns->values + start, count);
		count_block(&strata, &index, unit_window, times, cells, strata.numbers + start, count);
	}
	strata.sizes[NO_STRATUM] = 0;
	host_free(index.slots);
	return strata;
}

static inline bool
has_bit(const uint64_t *bits, size_t position)
{
	return bits[position / 64] >> position % 64 & 1;
}

/* Floyd's algorithm: set a uniform choice of "share" among the "size" bits from "first" on. */
static void
choose_ranks(uint64_t *chosen, size_t first, size_t size, size_t share, Random *random)
{
	for (size_t last = size - share; last < size; last++)
	{
		size_t drawn = first + sample_draw(random, last + 1);

		if (last % STRATA_PER_CANCEL_CHECK == 0)
			host_check_cancel();
		drawn = has_bit(chosen, drawn) ? first + last : drawn;
		chosen[drawn / 64] |= UINT64_C(1) << drawn % 64;
	}
}

/*
 * With the strata laid end to end, each reading has a rank. The ranks to keep are chosen first, so
 * a dropped reading costs an increment and a test of one bit, and its value is never moved.
 */
double *
strata_draw(const Strata *strata, const int64_t *shares, Random *random)
{
	uint64_t *chosen = HOST_ARRAY_ZERO(uint64_t, strata->readings / 64 + 1);
	uint32_t *next_rank = HOST_ARRAY(uint32_t, strata->count);
	uint32_t *next_place = HOST_ARRAY(uint32_t, strata->count);
	size_t	  ranks = 0;
	size_t	  places = 0;
	double	 *drawn;

	for (size_t i = NO_STRATUM + 1; i < strata->count; i++)
	{
		next_rank[i] = (uint32_t) ranks;
		next_place[i] = (uint32_t) places;
		choose_ranks(chosen, ranks, (size_t) strata->sizes[i], (size_t) shares[i], random);
		ranks += (size_t) strata->sizes[i];
		places += (size_t) shares[i];
	}
	next_rank[NO_STRATUM] = (uint32_t) ranks;
	drawn = HOST_ARRAY(double, places);

	for (size_t start = 0; start < strata->readings; start += BLOCK)
	{
		size_t			count = strata->readings - start < BLOCK ? strata->readings - start : BLOCK;
		const uint32_t *numbers = strata->numbers + start;
		uint32_t		kept[BLOCK];
		size_t			kept_count = 0;

		host_check_cancel();
#pragma GCC unroll 4
		for (uint32_t i = 0; i < count; i++)
		{
			kept[kept_count] = i;
			kept_count += has_bit(chosen, next_rank[numbers[i]]++);
		}
		for (size_t i = 0; i < kept_count; i++)
			/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a bit is 0 or 1 */
			drawn[next_place[numbers[kept[i]]]++] = strata->values[start + kept[i]];
	}
	host_free(chosen);
	host_free(next_rank);
	host_free(next_place);
	return drawn;
}
