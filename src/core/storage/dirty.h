/* The keys whose sketches are void, because their source rows changed. */
#ifndef SQM_CORE_DIRTY_H
#define SQM_CORE_DIRTY_H

#include "core/storage/tiers.h"

/* All labels of one cell, in the narrowest block that is kept of a window. */
typedef struct DirtyKey
{
	WindowRange leaf;
	CellId		cell;
} DirtyKey;

/* Start from zeroes. After dirty_finish() both lists are sorted and nothing is in them twice. */
typedef struct DirtySet
{
	WindowRange *ranges; /* every cell of these */
	size_t		 range_count;
	size_t		 range_capacity;
	DirtyKey	*keys;
	size_t		 key_count;
	size_t		 key_capacity;
} DirtySet;

/* Past this many, keys give way to one range around them. More is voided, never less. */
#define DIRTY_MAX_KEYS ((size_t) 1 << 19)

extern void dirty_add_range(DirtySet *dirty, WindowRange windows);
extern void dirty_add_key(DirtySet *dirty, WindowRange leaf, CellId cell);
extern void dirty_finish(DirtySet *dirty);

extern bool dirty_touches(const DirtySet *dirty, WindowRange windows);
extern bool dirty_has(const DirtySet *dirty, int64_t window, CellId cell);

static inline bool
dirty_is_empty(const DirtySet *dirty)
{
	return dirty->range_count == 0 && dirty->key_count == 0;
}

/* The distinct leaves of the keys: start "position" at 0, and call until it returns false. */
extern bool dirty_next_leaf(const DirtySet *dirty, size_t *position, WindowRange *leaf);

/* The same set with each key widened to all cells, so only ranges. */
extern DirtySet dirty_windows(const DirtySet *dirty);

#endif
