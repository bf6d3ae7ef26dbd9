/*
 * The chunk form of detail: located readings of one window, sorted by cell. A dense cell has a
 * chunk or several to itself, and sparse cells share one.
 *
 * Reading allocates nothing. chunk_open() verifies the checksum and finds the columns. An index
 * that is stored in a column is checked when it is used, so any function here may fail with
 * FAIL_CORRUPT, though only on bytes that have a right checksum and that no writer made.
 */
#ifndef SQM_CORE_DETAIL_CHUNK_H
#define SQM_CORE_DETAIL_CHUNK_H

#include "core/detail/attributes.h"

/* The first byte. */
#define CHUNK_FORMAT 0x11

/* A chunk ends with the cell that takes it to about the target. Only one reading can pass the most.
 */
#define CHUNK_TARGET_BYTES 1500
#define CHUNK_MAX_BYTES 8000

/* A buffer of this many values holds any range of any chunk. */
#define CHUNK_MAX_READINGS COLUMN_MAX_VALUES

/* The bytes last until it returns. Chunks within one big cell have the same first and last cell. */
typedef void (*ChunkCallback)(void *context, CellId first_cell, CellId last_cell, size_t count,
							  const uint8_t *bytes, size_t length);

/*
 * Cut readings that are located and sorted by cell into chunks, in order. "positions_are_in_grid"
 * says that they were located by their own xs and ys. It only saves space.
 */
extern void chunks_write(const Readings *readings, double cell_size, bool positions_are_in_grid,
						 ChunkCallback callback, void *context);

/* The same in half the time, for chunks that are not kept: they are longer, and may pack less well.
 */
extern void chunks_write_hastily(const Readings *readings, double cell_size,
								 bool positions_are_in_grid, ChunkCallback callback, void *context);

/* It points into the bytes, which need no alignment. */
typedef struct Chunk
{
	int32_t srid;
	int		measure_count;
	int		dimension_count;
	size_t	count;
	size_t	cell_count;
	size_t	place_count; /* 0 if each reading has a position of its own */

	/* The rest is private. */
	Integers	   cell_columns;
	Integers	   cell_rows;
	Integers	   cell_surpluses;
	Integers	   places;
	const uint8_t *pixels;
	Integers	   times;
	double		   cell_size; /* 0 unless positions may be relative to their pixels */
	Reals		   xs;
	Reals		   ys;
	MeasureColumn  measures[MAX_MEASURES];
	LabelColumn	   dimensions[MAX_DIMENSIONS];
} Chunk;

/* Its cell_count cells in order. The readings of each end where those of the next start. */
typedef struct ChunkDirectory
{
	CellId cells[CHUNK_MAX_READINGS];
	size_t starts[CHUNK_MAX_READINGS + 1];
} ChunkDirectory;

extern void chunk_open(Chunk *chunk, const uint8_t *bytes, size_t length);
extern void chunk_directory(const Chunk *chunk, ChunkDirectory *directory);

/* Each of these unpacks readings first to first + count - 1, which must exist. */
extern void chunk_pixels(const Chunk *chunk, size_t first, size_t count, uint32_t *pixels);
extern void chunk_times(const Chunk *chunk, size_t first, size_t count, int64_t *times);

/* Returns how many are NULL. Their values are 0. "nulls" is filled only if there are any. */
extern size_t chunk_measure(const Chunk *chunk, int measure, size_t first, size_t count,
							double *values, bool *nulls);

/* Codes are the chunk's own, from 0 for NULL up to chunk_label_count(). */
extern void		chunk_codes(const Chunk *chunk, int dimension, size_t first, size_t count,
							uint32_t *codes);
extern uint32_t chunk_label_count(const Chunk *chunk, int dimension);
extern Label	chunk_label(const Chunk *chunk, int dimension, uint32_t code);

/* All of them, by code, from 0 for NULL. Each text is followed by at least 8 bytes of the chunk. */
extern void chunk_labels(const Chunk *chunk, int dimension, Label *labels);

/* Numbers below place_count, which must not be 0. Readings of one place have one position. */
extern void chunk_places(const Chunk *chunk, size_t first, size_t count, uint32_t *places);

/* One reading's position, in the source's own coordinates. */
extern void chunk_position(const Chunk *chunk, size_t reading, double *x, double *y);

/* Append all of its readings, located. A failure adds no row. */
extern void chunk_decode(Readings *into, const Chunk *chunk);

#endif
