/*
 * Where a directory would be slow, the entries' keys are laid out as a tree whose nodes are eight
 * keys, or one cache line. A key in an upper level is the last key of its child. The whole batch
 * descends one level at a time, so no comparison waits for the one before it, and nothing branches
 * on the data.
 */
#include "core/sketch/search.h"
#include "core/sketch/directory.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define FANOUT 8
#define NODE_BYTES (FANOUT * sizeof(Key))
#define MAX_LEVELS 9

/* Move each key from its node in a level to its child: the first of the node's keys not below it.
 */
typedef void (*Descend)(const Key *level, const Key *keys, size_t count, uint32_t *nodes);

static SearchPath chosen_path = SEARCH_AUTO;

static void
descend_portable(const Key *level, const Key *keys, size_t count, uint32_t *nodes)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
	{
		size_t child = (size_t) nodes[i] * FANOUT;

		child += (size_t) (level[child + 3] < keys[i]) * 4;
		child += (size_t) (level[child + 1] < keys[i]) * 2;
		nodes[i] = child + (level[child] < keys[i]);
	}
}

#ifdef __x86_64__
__attribute__((target("avx2,popcnt"))) static void
descend_avx2(const Key *level, const Key *keys, size_t count, uint32_t *nodes)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
	{
		size_t		   first = (size_t) nodes[i] * FANOUT;
		const __m256i *node = (const __m256i *) (level + first);
		__m256i		   key = _mm256_set1_epi64x(keys[i]);
		__m256i		   below = _mm256_blend_epi32(_mm256_cmpgt_epi64(key, node[0]),
												  _mm256_cmpgt_epi64(key, node[1]), 0xAA);

		nodes[i] = first + __builtin_popcount(_mm256_movemask_ps(_mm256_castsi256_ps(below)));
	}
}

__attribute__((target("avx512f,popcnt"))) static void
descend_avx512(const Key *level, const Key *keys, size_t count, uint32_t *nodes)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
	{
		size_t	 first = (size_t) nodes[i] * FANOUT;
		__mmask8 below =
			_mm512_cmpgt_epi64_mask(_mm512_set1_epi64(keys[i]), _mm512_load_si512(level + first));

		nodes[i] = first + __builtin_popcountll(below);
	}
}
#endif

/* NULL if this processor lacks the path. */
static Descend
descend_for(SearchPath path)
{
#ifdef __x86_64__
	if ((path == SEARCH_AVX512 || path == SEARCH_AUTO) && __builtin_cpu_supports("avx512f"))
		return descend_avx512;
	if ((path == SEARCH_AVX2 || path == SEARCH_AUTO) && __builtin_cpu_supports("avx2"))
		return descend_avx2;
#endif
	return path == SEARCH_PORTABLE || path == SEARCH_AUTO ? descend_portable : NULL;
}

bool
search_path_available(SearchPath path)
{
	return descend_for(path) != NULL;
}

void
search_use_path(SearchPath path)
{
	chosen_path = path;
}

SearchPath
search_chosen_path(void)
{
	return chosen_path;
}

/* Fill a level's last node with keys that end any search, one at least. Returns its nodes. */
static size_t
pad_level(Key *level, size_t length)
{
	do
		level[length++] = KEY_END;
	while (length % FANOUT != 0);
	return length / FANOUT;
}

static void
tree_buckets(const Entry *entries, size_t entry_count, const Key *keys, size_t count,
			 uint32_t *buckets)
{
	Descend descend = descend_for(chosen_path);
	char   *block = host_alloc((entry_count / (FANOUT - 1) + MAX_LEVELS + 2) * NODE_BYTES);
	Key	   *leaves = (Key *) (block + (0 - (uintptr_t) block) % NODE_BYTES);
	Key	   *levels[MAX_LEVELS] = {leaves};
	int		top = 0;

	for (size_t i = 0; i < entry_count; i++)
	{
		check_cancel_at(i);
		leaves[i] = entries[i].key;
	}
	for (size_t nodes = pad_level(leaves, entry_count); nodes > 1; top++)
	{
		levels[top + 1] = levels[top] + nodes * FANOUT;
		for (size_t i = 0; i < nodes - 1; i++)
			levels[top + 1][i] = levels[top][i * FANOUT + FANOUT - 1];
		nodes = pad_level(levels[top + 1], nodes - 1);
	}

	host_check_cancel();
	memset(buckets, 0, count * sizeof(uint32_t));
	for (; top >= 0; top--)
	{
		descend(levels[top], keys, count, buckets);
		host_check_cancel();
	}
	for (size_t i = 0; i < count; i++)
		buckets[i] = 2 * buckets[i] + (leaves[buckets[i]] == keys[i]);
	host_free(block);
}

void
search_buckets(const Entry *entries, size_t entry_count, const Key *keys, size_t count,
			   uint32_t *buckets)
{
	if (!directory_buckets(entries, entry_count, keys, count, buckets))
		tree_buckets(entries, entry_count, keys, count, buckets);
}

size_t
summary_entries_through(const Sketch *sketch, Key key)
{
	size_t low = 0;
	size_t high = sketch->entry_count;

	while (low < high)
	{
		size_t middle = (low + high) / 2;

		if (sketch->entries[middle].key <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
