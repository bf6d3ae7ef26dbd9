/* What the writer and the reader of chunks must agree on. */
#ifndef SQM_CORE_DETAIL_CHUNK_FORMAT_H
#define SQM_CORE_DETAIL_CHUNK_FORMAT_H

#include "core/detail/chunk.h"

/* The byte that starts a chunk's positions. */
typedef enum PositionLayout
{
	POSITIONS_APART,	/* a pixel, an x and a y for each reading */
	POSITIONS_ANCHORED, /* the same after the cell size, so x and y may be relative to the pixel */
	POSITIONS_BY_PLACE, /* a place for each reading, and those three for each place */
} PositionLayout;

/*
 * Where a pixel starts, given its cell's column or row. It need not be exact, since the remainder
 * makes up the difference, but it must be the same on every processor: only the product rounds.
 */
static inline double
pixel_anchor(int32_t cell_index, uint16_t pixel, double cell_size)
{
	return (cell_index + pixel / (double) (1 << PIXEL_BITS)) * cell_size;
}

static inline void
find_anchors(const CellId *cells, const uint32_t *pixels, size_t count, double cell_size, bool of_y,
			 double *anchors)
{
	for (size_t i = 0; i < count; i++)
		anchors[i] = of_y ? pixel_anchor(cell_row(cells[i]), pixel_y(pixels[i]), cell_size)
						  : pixel_anchor(cell_column(cells[i]), pixel_x(pixels[i]), cell_size);
}

static inline bool
is_cell_size(double size)
{
	return size > 0 && size <= DBL_MAX;
}

#endif
