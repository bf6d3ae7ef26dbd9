/*
 * core/storage has the parts of a stream's store that need no server. A sketch is found by its
 * layer (this file), its block of windows (tiers.h), its cell and its tags (tags.h), and many are
 * stored in one pack (pack.h). dirty.h lists the keys that a change has made void, and ledger.h
 * compares the rest with the source before they are sealed.
 */
#ifndef SQM_CORE_STORAGE_LAYER_H
#define SQM_CORE_STORAGE_LAYER_H

#include <stdbool.h>
#include <stdint.h>

typedef enum LayerKind
{
	LAYER_CELLS,   /* a sketch for each cell, measure and combination of labels */
	LAYER_SQUARES, /* the same for wider squares, or over all labels. It has no leaves */
	LAYER_ROLLUP,  /* a sketch for each region and key of a monitor */
	LAYER_BORDER, /* in pending packs: the part of each border cell that is in a monitor's region */
} LayerKind;

/* A kind and a number, as they are stored. Only this file knows how they are combined. */
typedef int32_t Layer;

#define CELL_LAYER 0
#define SQUARE_LAYERS (1 << 30)

/* Squares of 4, 16 and 64 cells a side. Each level costs storage, and saves most of the next. */
#define LEVEL_STEP 2
#define TOP_LEVEL 6

static inline Layer
monitor_layer(LayerKind kind, int32_t monitor_number)
{
	return kind == LAYER_BORDER ? -monitor_number : monitor_number;
}

static inline Layer
square_layer(int level, bool has_labels)
{
	return level == 0 && has_labels ? CELL_LAYER : SQUARE_LAYERS + 2 * level + !has_labels;
}

static inline LayerKind
layer_kind(Layer layer)
{
	if (layer == CELL_LAYER)
		return LAYER_CELLS;
	return layer >= SQUARE_LAYERS ? LAYER_SQUARES : layer > 0 ? LAYER_ROLLUP : LAYER_BORDER;
}

static inline int
layer_level(Layer layer)
{
	return layer_kind(layer) == LAYER_SQUARES ? (layer - SQUARE_LAYERS) / 2 : 0;
}

static inline bool
layer_has_labels(Layer layer)
{
	return layer_kind(layer) != LAYER_SQUARES || (layer - SQUARE_LAYERS) % 2 == 0;
}

#endif
