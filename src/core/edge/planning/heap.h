/* A binary heap of numbered items, with the greatest key on top. */
#ifndef SQM_CORE_PLANNING_HEAP_H
#define SQM_CORE_PLANNING_HEAP_H

#include "core/host.h"

typedef struct HeapEntry
{
	double key;
	size_t item;
} HeapEntry;

typedef struct Heap
{
	HeapEntry *entries;
	size_t	   count;
} Heap;

/* Restore the order after the key at "position" has fallen. */
static inline void
heap_sink(Heap *heap, size_t position)
{
	HeapEntry *entries = heap->entries;
	HeapEntry  sinking = entries[position];

	for (size_t child = 2 * position + 1; child < heap->count; child = 2 * position + 1)
	{
		if (child + 1 < heap->count)
			child += entries[child + 1].key > entries[child].key;
		if (entries[child].key <= sinking.key)
			break;
		entries[position] = entries[child];
		position = child;
	}
	entries[position] = sinking;
}

static inline void
heap_order(Heap *heap)
{
	for (size_t position = heap->count / 2; position-- > 0;)
		heap_sink(heap, position);
}

static inline HeapEntry
heap_pop(Heap *heap)
{
	HeapEntry top = heap->entries[0];

	heap->entries[0] = heap->entries[--heap->count];
	heap_sink(heap, 0);
	return top;
}

#endif
