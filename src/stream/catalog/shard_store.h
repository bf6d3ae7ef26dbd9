/*
 * The store of a shard's stream. Citus moves and splits only its own tables, so all that must
 * outlive a shard's placement is in one table that is colocated with the source. It has the rows
 * of all store tables, with a kind in place of the stream, and last a distribution key.
 *
 * All rows of a shard that depend on each other have one key, that of its state row. So a split
 * gives them whole to one of the new shards.
 */
#ifndef SQM_STREAM_CATALOG_SHARD_STORE_H
#define SQM_STREAM_CATALOG_SHARD_STORE_H

#include "stream/catalog/store_tables.h"

#define STORE_TABLE_PREFIX "_sqm_store_"

/* These are stored, and reading in their order meets each row before those that refer to it. */
typedef enum ShardRowKind
{
	SHARD_STATE = 1,
	SHARD_MONITOR,
	SHARD_REGION,
	SHARD_PLACES,
	SHARD_PENDING,
	SHARD_INVALIDATION,
	SHARD_BLOCK,
	SHARD_DETAIL,
	SHARD_SKIPS,   /* it has skipped rows, of which only the node keeps a record */
	SHARD_WITNESS, /* these two are of shard_purges.h, and have keys of their own */
	SHARD_PURGE,
} ShardRowKind;

/* The columns, from 0: the kind and five more numbers, and then these. */
enum
{
	SHARD_PAYLOAD = 6,
	SHARD_KEY,
	SHARD_COLUMNS,
};

/* The numbers of a state row. One that is not blank comes first, and its key is the one that is
 * used. */
enum
{
	STATE_IS_BLANK = 1,
	STATE_SOURCE_SHARD,
	STATE_STORE_SHARD,
	STATE_ID,
	STATE_SKIPPED,
};

/* The id of a shard's stream is even, and that of any other stream or store is odd. */
static inline bool
is_shard_stream(int64 id)
{
	return id % 2 == 0;
}

extern int64 shard_stream_id(int64 parent, int64 shard);

/* The number that Citus appends to the name of a shard or a copy. -1 if the name has none. */
extern int64 citus_name_suffix(const char *name);

/* This server's shard of the store table, or InvalidOid if there is none or it is not known yet. */
extern Oid find_shard_store(int64 stream_id);

/* The same, with an error. */
extern Oid shard_store(int64 stream_id);

/* The reverse, or 0. The caller's rights are not checked. */
extern int64 stream_of_shard_store(Oid store);

/* Record what those two found, which then holds without Citus's metadata. */
extern void shard_store_record(int64 stream_id);

/* False while Citus is still filling a new placement, and after it has given one up. */
extern bool shard_is_in_service(int64 stream_id);

/* It refuses a table of another shape. */
extern Relation shard_store_open(Oid store, LOCKMODE mode);

/* The numbers are the kind and "count - 1" more. False if there is no state row to give the key. */
extern bool shard_store_append(Oid store, const int64 *numbers, int count, const void *payload);
extern void shard_store_append_with_key(Oid store, const int64 *numbers, int count,
										const void *payload, Datum key);

/* A copy of the key of the cursor's row. */
extern Datum shard_row_key(const TableCursor *cursor);

/* NULL if the store has no state row. */
extern const Datum *shard_store_key(Oid store);

/* The table's owner could have written anything. This returns a payload that is safe to read. */
extern struct varlena *shard_payload(ShardRowKind kind, struct varlena *stored);

#endif
