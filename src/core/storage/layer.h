/* A stream's sketches lie in layers: one of cells, and two for each monitor. */
#ifndef SQM_CORE_LAYER_H
#define SQM_CORE_LAYER_H

#include <stdint.h>

typedef enum LayerKind
{
	LAYER_CELLS,  /* a sketch for each cell and label */
	LAYER_ROLLUP, /* one sketch of a monitor's whole region */
	LAYER_BORDER, /* for each cell on a monitor's border, the readings that lie in the region */
} LayerKind;

/* A kind and a monitor's number, as they are stored. Only this file knows how they are combined. */
typedef int32_t Layer;

#define CELL_LAYER 0

static inline Layer
monitor_layer(LayerKind kind, int32_t monitor_number)
{
	return kind == LAYER_BORDER ? -monitor_number : monitor_number;
}

static inline LayerKind
layer_kind(Layer layer)
{
	return layer == CELL_LAYER ? LAYER_CELLS : layer > 0 ? LAYER_ROLLUP : LAYER_BORDER;
}

#endif
