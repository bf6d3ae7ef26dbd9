/*
 * Maintained sketches. A block holds one layer over one run of windows. It is
 * cut into rows of about a page by cell, so a change rewrites only its own row.
 */
#ifndef SQM_STREAM_STORE_BLOCKS_H
#define SQM_STREAM_STORE_BLOCKS_H

#include "core/storage/dirty.h"
#include "api/sketch/sketch_map.h"
#include "stream/catalog/catalog.h"

typedef struct TierBlock
{
	const Stream *stream;
	Layer		  layer;
	WindowRange	  windows;
	int64		  retry_after; /* above zero if declined: see block_decline() */
} TierBlock;

/* Cell ids from the first to the last, both included. */
typedef struct CellSpan
{
	CellId first;
	CellId last;
} CellSpan;

#define ALL_CELLS ((CellSpan){PG_INT64_MIN, PG_INT64_MAX})

typedef void (*EntryVisitor)(void *context, WindowRange windows, const PackEntry *entry);

/* What to read. Entries of dirty keys are left out, and so are rollups of dirty windows. */
typedef struct BlockRead
{
	const Stream   *stream;
	Layer			layer;
	CellSpan		cells;
	const DirtySet *dirty;
	bool			leaves_only;
	EntryVisitor	visit;
	void		   *context;
} BlockRead;

/*
 * Visit the entries of the fewest blocks that make up some whole leaves. Returns
 * what that cost, in bytes.
 */
extern size_t blocks_read(const BlockRead *read, WindowRange leaves);

/* The first block of a width that starts within "starts". */
extern bool block_find(const Stream *stream, Layer layer, int64 width, WindowRange starts,
					   TierBlock *block);

/* The first window within "windows" for which a layer has a leaf, or windows.end. */
extern int64 first_stored_window(const Stream *stream, Layer layer, WindowRange windows);

/* Merge sorted entries into a block, which is created if need be. */
extern void block_merge(const TierBlock *block, MapEntry *const *entries, size_t count);
extern void block_erase_dirty(const TierBlock *block, const DirtySet *dirty);

/*
 * Record that a tier's block would not be smaller than its parts, so that it is
 * not tried again until "retry_after" more bytes have arrived.
 */
extern void block_decline(const TierBlock *block, int64 retry_after);

/* Delete the blocks of one width that hold any of the windows. */
extern void blocks_delete(const Stream *stream, Layer layer, int64 width, WindowRange windows);
extern void monitor_layers_delete(const Monitor *monitor);

/* What reading one more row costs, as if in bytes of sketches. */
#define ROW_COST 100

#endif
