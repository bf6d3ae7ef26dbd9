/*
 * Maintained detail: each window's readings with their positions, sorted by cell and cut into
 * chunks of a row each. Positions in another SRID than the grid's make a run of their own.
 * Within a run two chunks share at most the cell at their ends, so key order is cell order.
 */
#ifndef SQM_STREAM_STORE_DETAIL_H
#define SQM_STREAM_STORE_DETAIL_H

#include "api/sketch/sketch_map.h"
#include "core/detail/pending.h"
#include "stream/store/pending.h"
#include "stream/store/blocks.h"

/* Readings that lie together in a chunk: those of a cell, or of several that are covered. */
typedef struct CellRun
{
	const Chunk *chunk;
	uint64		 chunk_number; /* tells one chunk from the next */
	int64		 window;
	CellId		 cell;
	CellRelation relation;
	size_t		 first;
	size_t		 count;
} CellRun;

/* Returning false ends the reading. */
typedef bool (*RunVisitor)(void *context, const CellRun *run);
typedef void (*ChunkVisitor)(void *context, int64 window, const Chunk *chunk);

/* Dirty keys are left out. */
typedef struct DetailRead
{
	const Stream   *stream;
	CellFilter		filter;
	const DirtySet *dirty;
	bool			joins_covered;
	RunVisitor		visit;
	void		   *context;
	size_t			cost; /* so far */
	bool			is_stopped;
} DetailRead;

static inline bool
row_is_detail(const PendingRow *row)
{
	return is_pending_detail(row->pack, row->length);
}

extern Readings *detail_create(const Stream *stream, int32 srid);

/* In order of window. */
extern void detail_read(DetailRead *read, WindowRange windows);

/* A ChunkVisitor, for a DetailRead. */
extern void detail_read_chunk(void *read, int64 window, const Chunk *chunk);

/* The chunks of a pending row, unless all of its window is dirty. */
extern void pending_visit_chunks(const Stream *stream, const PendingRow *row, const DirtySet *dirty,
								 ChunkVisitor visit, void *context);

/* The first window within "windows" that has detail or a leaf block of cells, or windows.end. */
extern int64 first_stored_window(const Stream *stream, WindowRange windows);

/* Store located readings of one window, less dirty keys. They are of no use afterwards. */
extern void detail_merge(const Stream *stream, int64 window, Readings *readings,
						 const DirtySet *dirty);

/* The cells are the dirty ones of the leaf. */
extern void detail_erase_keys(const Stream *stream, const DirtySet *dirty, WindowRange leaf,
							  CellList cells);
extern void detail_delete(const Stream *stream, WindowRange windows);

/* Give one label, as it is stored, another's place in some dimensions. */
extern void detail_relabel(const Stream *stream, WindowRange windows, bits8 dimensions, Label old,
						   Label new);

#endif
