/*
 * Detail is a stream's log of readings: for each a time, a position, measures and labels, none of
 * them rounded. It passes through this folder in order:
 *
 * 1. A writer gathers a Readings, sorts it by cell, and appends it as a run of chunks (pending.h).
 * 2. Maintenance merges those with the chunks that the window has (chunk.h).
 * 3. A question opens chunks, and unpacks only the ranges of the columns that it needs.
 *
 * A chunk is made of the columns of integers.h, reals.h and attributes.h, and ends in a
 * checksum (crc32c.h). docs/formats/detail.md has the layout.
 *
 * This file has the form in memory: an array for each column.
 */
#ifndef SQM_CORE_DETAIL_READINGS_H
#define SQM_CORE_DETAIL_READINGS_H

#include "core/detail/dictionary.h"
#include "core/grid/grid.h"
#include "core/storage/tags.h"

/* So that a uint32_t can number the rows. */
#define READINGS_MAX_COUNT ((size_t) INT32_MAX)

/* All of its memory lies in the region in which it was created. Arrays move as it grows. */
typedef struct Readings
{
	int32_t srid; /* of xs and ys */
	int		measure_count;
	int		dimension_count;
	size_t	count; /* may be lowered, to forget the last rows */
	size_t	capacity;

	int64_t *times; /* microseconds */
	double	*xs;	/* the source's own coordinates */
	double	*ys;

	double *measures[MAX_MEASURES]; /* 0 where the measure is NULL */
	bool   *nulls[MAX_MEASURES];	/* no array until the measure has had a NULL */

	uint32_t  *codes[MAX_DIMENSIONS]; /* 0 is NULL */
	Dictionary dictionaries[MAX_DIMENSIONS];

	bool	  located; /* whether every row has the two below */
	CellId	 *cells;
	uint32_t *pixels; /* x in the high half, y in the low */
} Readings;

static inline uint16_t
pixel_x(uint32_t pixel)
{
	return (uint16_t) (pixel >> PIXEL_BITS);
}

static inline uint16_t
pixel_y(uint32_t pixel)
{
	return (uint16_t) pixel;
}

extern Readings *readings_create(int32_t srid, int measure_count, int dimension_count);
extern void		 readings_free(Readings *readings);

/* Forget the rows and labels, and keep the arrays. */
extern void readings_reset(Readings *readings);

/* The bytes allocated, with the room not yet used. */
extern size_t readings_memory(const Readings *readings);

/* Make room for this many more rows. */
extern void readings_reserve(Readings *readings, size_t more);

/* A measure's null flags, which are made, all false, if it had none. */
extern bool *readings_nulls(Readings *readings, int measure);

/*
 * Bit m of "null_mask" makes measure m NULL, and NO_LABEL does so for a dimension. Labels are
 * copied. A failure adds no row.
 */
static inline void
readings_append(Readings *readings, int64_t time, double x, double y, const double *values,
				uint32_t null_mask, const Label *labels)
{
	size_t row = readings->count;

	if (row == readings->capacity)
		readings_reserve(readings, 1);
	readings->times[row] = time;
	readings->xs[row] = x;
	readings->ys[row] = y;
	for (int m = 0; m < readings->measure_count; m++)
	{
		bool is_null = (null_mask >> m) & 1;

		readings->measures[m][row] = is_null ? 0 : values[m];
		if (is_null || readings->nulls[m] != NULL)
			readings_nulls(readings, m)[row] = is_null;
	}
	for (int d = 0; d < readings->dimension_count; d++)
		readings->codes[d][row] = dictionary_code(&readings->dictionaries[d], labels[d]);
	readings->located = false;
	readings->count = row + 1;
}

/*
 * Append rows of another Readings, which must have as many measures and dimensions. Here and when
 * a stored form is appended, an empty "into" takes the rows' SRID, and any other must have it
 * already. It ends up located if all of its rows were.
 */
extern void readings_append_range(Readings *into, const Readings *from, size_t first, size_t count);

/*
 * For code that fills the arrays itself: applies the rules above, and makes room. The caller
 * raises "count" once the rows are whole.
 */
extern void readings_prepare_append(Readings *into, int32_t srid, int measure_count,
									int dimension_count, size_t count, bool located);

/* Keep the flagged rows, in their order. Here and in a sort, a cancel leaves the rows of no use. */
extern void readings_filter(Readings *readings, const bool *keep);

/*
 * Give each row its cell and pixel, from its coordinates in the grid's SRID, which may be xs and ys
 * themselves. Sets every keep[i] to whether the row has a cell, and returns how many have none.
 * Those get cell 0, and are for readings_filter() to remove.
 */
extern size_t readings_locate(Readings *readings, const double *grid_xs, const double *grid_ys,
							  double cell_size, bool *keep);

/* The rows must be located. Those of one cell keep their order. */
extern void readings_sort_by_cell(Readings *readings);

/* The same, as a new Readings. */
extern Readings *readings_sorted_by_cell(const Readings *readings);

#endif
