/*
 * Maintained sketches. A block holds one layer over one run of windows. It is
 * cut into rows of about a page by cell, so a change rewrites only its own row.
 */
#ifndef SQM_STREAM_STORE_BLOCKS_H
#define SQM_STREAM_STORE_BLOCKS_H

#include "core/storage/dirty.h"
#include "api/sketch/sketch_map.h"
#include "stream/catalog/catalog.h"
#include "stream/store/filter.h"

typedef struct TierBlock
{
	const Stream *stream;
	Layer		  layer;
	WindowRange	  windows;
	int64		  retry_after; /* above zero if declined: see block_decline() */
} TierBlock;

typedef void (*EntryVisitor)(void *context, WindowRange windows, const PackEntry *entry);

/* Entries of dirty keys are left out, and so are rollups of dirty leaves. */
typedef struct BlockRead
{
	CellFilter		filter;
	const DirtySet *dirty;
	EntryVisitor	visit;
	void		   *context;
	size_t			cost; /* so far */
} BlockRead;

extern void block_read(BlockRead *read, const TierBlock *block);
extern void leaves_read(BlockRead *read, const Stream *stream, Layer layer, WindowRange leaves);

/* Covers some leaves, in order, with the widest blocks of a layer that are built and not dirty. */
typedef struct TierWalk
{
	const Stream   *stream;
	Layer			layer;
	const DirtySet *dirty;
	int64			narrower_than; /* 0 is no limit */
	void (*take_block)(void *context, const TierBlock *block);
	void (*take_gap)(void *context, WindowRange leaves);
	void *context;
} TierWalk;

extern void tiers_walk(const TierWalk *walk, WindowRange leaves);

/* The same for a layer of rollups, with its leaves in the gaps. */
extern void layer_read(BlockRead *read, const Stream *stream, Layer layer, WindowRange leaves,
					   int64 narrower_than);

/* The windows in which blocks of a width repeat narrower ones, and so are not leaves. */
extern WindowRange tier_windows(const Stream *stream, Layer layer, int64 width);

/* The first block of a width that starts within "starts". */
extern bool block_find(const Stream *stream, Layer layer, int64 width, WindowRange starts,
					   TierBlock *block);

/* The first window within "windows" for which a layer has a leaf block, or windows.end. */
extern int64 first_leaf_block(const Stream *stream, Layer layer, WindowRange windows);

/* Erase some cells of a block, and merge sorted entries into it. It is created if need be. */
extern void block_update(const TierBlock *block, CellList erased, MapEntry *const *entries,
						 size_t count);

/* Every block of the stream that starts before a window, from some layer on. */
extern List *blocks_before(const Stream *stream, Layer first_layer, Layer last_layer, int64 window);

/*
 * Record that a tier's block would not be smaller than its parts, so that it is
 * not tried again until "retry_after" more bytes have arrived.
 */
extern void block_decline(const TierBlock *block, int64 retry_after);

/* Delete the blocks of one width that hold any of the windows. */
extern void blocks_delete(const Stream *stream, Layer layer, int64 width, WindowRange windows);
extern void monitor_layers_delete(const Stream *stream, const Monitor *monitor);

/* Version 0.1.0 kept each monitor's borders, to repair rollups. */
extern void border_layers_delete(const Stream *stream);

/* What reading costs, as if in bytes of sketches. */
#define ROW_COST 100
#define ENTRY_COST 10
#define READING_COST 3

/* The most that a block may cost to read, as a share of what its parts cost. */
#define WORTHWHILE_SHARE 0.6

/* Parts that cost less are not worth squares, nor a row that says so. */
#define LEAST_PARTS_COST 8000

#endif
