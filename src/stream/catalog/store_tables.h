/*
 * Direct access to the tables that hold sketches, detail and invalidations, for less than
 * a planned statement costs. Each has bigint columns, led by its primary key,
 * and ends in one variable-length column. Those of a shard's stream are in shard_store.h.
 */
#ifndef SQM_STREAM_CATALOG_STORE_TABLES_H
#define SQM_STREAM_CATALOG_STORE_TABLES_H

#include "access/genam.h"
#include "utils/snapshot.h"

typedef enum StoreTable
{
	PENDING_TABLE, /* the numbers of these two are stored */
	INVALIDATIONS_TABLE,
	BLOCKS_TABLE,
	DETAIL_TABLE,
	PLACES_TABLE,
	DRAINED_TABLE,
} StoreTable;

#define MAX_STORE_COLUMNS 7

typedef struct TableCursor
{
	Relation		table;
	Relation		index;
	Snapshot		snapshot;
	SysScanDesc		scan;
	HeapTuple		tuple;
	int64			numbers[MAX_STORE_COLUMNS];
	struct varlena *stored;
	struct varlena *fetched;
	int64			kind; /* in a shard's store, what stands for the first column; otherwise 0 */
} TableCursor;

/*
 * Rows in key order whose first "count - 1" columns equal those of "key", from
 * the last one given onwards. The cursor sees the active snapshot, and what this
 * transaction wrote before it opened.
 */
extern TableCursor cursor_open(StoreTable table, const int64 *key, int count);
extern bool		   cursor_next(TableCursor *cursor);
extern void		   cursor_delete(TableCursor *cursor);
extern void		   cursor_close(TableCursor *cursor);

/*
 * A cursor over the index alone, which starts with cursor_seek(). It gives the key of every entry,
 * dead or alive, and fetching tells which. It takes no predicate locks, but does notice a
 * serializable writer whose row it cannot see.
 */
extern TableCursor cursor_open_keys(StoreTable table, int64 store, int count);
extern bool		   cursor_next_key(TableCursor *cursor);
extern bool		   cursor_fetch(TableCursor *cursor);

/* Over a shard's store, with a ShardRowKind first in the key. */
extern TableCursor cursor_open_shard(Oid store, const int64 *key, int count);

/* The last column, with a plain header and good until the next row. It may be NULL. */
extern struct varlena *cursor_payload(TableCursor *cursor);

extern bytea *bytes_as_payload(const uint8 *bytes, size_t length);
extern void	  table_append(StoreTable table, const int64 *numbers, const void *payload);
extern void	  table_append_bytes(StoreTable table, const int64 *numbers, const uint8 *bytes,
								 size_t length);

/* Delete every row that cursor_open() would give. */
extern void table_delete_from(StoreTable table, const int64 *key, int count);

/* How much memory one step of capture or maintenance may fill before it writes out. */
extern size_t batch_memory_limit(void);

/* Start again at another key, of no more columns than the cursor was opened with. */
extern void cursor_seek(TableCursor *cursor, const int64 *key, int count);

/*
 * The same up to a greatest value of the last column, and for a seek with fewer columns than the
 * cursor has keys. An index scan tests all the rest of a page at once, which this spares it.
 */
extern TableCursor cursor_open_range(StoreTable table, const int64 *key, int count, int64 greatest);
extern void cursor_seek_range(TableCursor *cursor, const int64 *key, int count, int64 greatest);

#endif
