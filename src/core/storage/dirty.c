/* Sorted lists of dirty windows and keys. */
#include "core/merge_sort.h"
#include "core/storage/dirty.h"

static void *
make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
	if (count < *capacity)
		return items;
	*capacity = count > 0 ? 2 * count : 16;
	return items ? host_realloc(items, *capacity * item_size) : host_alloc(*capacity * item_size);
}

static int
compare_ranges(const void *a, const void *b)
{
	int64_t left = ((const WindowRange *) a)->first;
	int64_t right = ((const WindowRange *) b)->first;

	return (left > right) - (left < right);
}

static int
compare_keys(const void *a, const void *b)
{
	const DirtyKey *left = a;
	const DirtyKey *right = b;
	int				by_leaf = compare_ranges(&left->leaf, &right->leaf);

	return by_leaf != 0 ? by_leaf : (left->cell > right->cell) - (left->cell < right->cell);
}

static bool
ranges_touch(const DirtySet *dirty, WindowRange windows)
{
	size_t low = 0;

	for (size_t high = dirty->range_count; low < high;)
	{
		size_t middle = low + (high - low) / 2;

		if (dirty->ranges[middle].end <= windows.first)
			low = middle + 1;
		else
			high = middle;
	}
	return low < dirty->range_count && dirty->ranges[low].first < windows.end;
}

/* The first key that is not before the cell in the window's leaf, or NULL. */
static const DirtyKey *
seek_key(const DirtySet *dirty, int64_t window, CellId cell)
{
	size_t low = 0;

	for (size_t high = dirty->key_count; low < high;)
	{
		size_t			middle = low + (high - low) / 2;
		const DirtyKey *key = &dirty->keys[middle];

		if (key->leaf.end <= window || (key->leaf.first <= window && key->cell < cell))
			low = middle + 1;
		else
			high = middle;
	}
	return low < dirty->key_count ? &dirty->keys[low] : NULL;
}

void
dirty_add_range(DirtySet *dirty, WindowRange windows)
{
	if (range_is_empty(windows))
		return;
	dirty->ranges =
		make_room(dirty->ranges, dirty->range_count, &dirty->range_capacity, sizeof(WindowRange));
	dirty->ranges[dirty->range_count++] = windows;
}

void
dirty_add_key(DirtySet *dirty, WindowRange leaf, CellId cell)
{
	if (dirty->key_count == 2 * DIRTY_MAX_KEYS)
		dirty_finish(dirty);
	dirty->keys = make_room(dirty->keys, dirty->key_count, &dirty->key_capacity, sizeof(DirtyKey));
	dirty->keys[dirty->key_count++] = (DirtyKey){leaf, cell};
}

static void
join_ranges(DirtySet *dirty)
{
	size_t last = 0;

	if (dirty->range_count == 0)
		return;
	merge_sort(dirty->ranges, dirty->range_count, sizeof(WindowRange), compare_ranges);
	for (size_t i = 1; i < dirty->range_count; i++)
		if (dirty->ranges[i].first > dirty->ranges[last].end)
			dirty->ranges[++last] = dirty->ranges[i];
		else if (dirty->ranges[i].end > dirty->ranges[last].end)
			dirty->ranges[last].end = dirty->ranges[i].end;
	dirty->range_count = last + 1;
}

void
dirty_finish(DirtySet *dirty)
{
	DirtyKey *keys = dirty->keys;
	size_t	  kept = 0;

	join_ranges(dirty);
	if (dirty->key_count == 0)
		return;

	merge_sort(keys, dirty->key_count, sizeof(DirtyKey), compare_keys);
	for (size_t i = 0; i < dirty->key_count; i++)
		if ((kept == 0 || compare_keys(&keys[kept - 1], &keys[i]) != 0) &&
			!ranges_touch(dirty, keys[i].leaf))
			keys[kept++] = keys[i];
	dirty->key_count = kept;

	if (kept > DIRTY_MAX_KEYS)
	{
		dirty_add_range(dirty, (WindowRange){keys[0].leaf.first, keys[kept - 1].leaf.end});
		dirty->key_count = 0;
		join_ranges(dirty);
	}
}

bool
dirty_touches(const DirtySet *dirty, WindowRange windows)
{
	const DirtyKey *key = seek_key(dirty, windows.first, INT64_MIN);

	return (key != NULL && key->leaf.first < windows.end) || ranges_touch(dirty, windows);
}

bool
dirty_has(const DirtySet *dirty, int64_t window, CellId cell)
{
	const DirtyKey *key = seek_key(dirty, window, cell);

	return (key != NULL && key->leaf.first <= window && key->cell == cell) ||
		   ranges_touch(dirty, (WindowRange){window, window + 1});
}

bool
dirty_next_leaf(const DirtySet *dirty, size_t *position, WindowRange *leaf)
{
	if (*position >= dirty->key_count)
		return false;
	*leaf = dirty->keys[*position].leaf;
	while (*position < dirty->key_count && dirty->keys[*position].leaf.first == leaf->first)
		(*position)++;
	return true;
}

DirtySet
dirty_windows(const DirtySet *dirty)
{
	DirtySet	widened = {0};
	WindowRange leaf;

	for (size_t i = 0; i < dirty->range_count; i++)
		dirty_add_range(&widened, dirty->ranges[i]);
	for (size_t position = 0; dirty_next_leaf(dirty, &position, &leaf);)
		dirty_add_range(&widened, leaf);
	join_ranges(&widened);
	return widened;
}
