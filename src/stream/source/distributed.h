/*
 * What a distributed stream has in Citus: its store table, and a marker on its source.
 *
 * The marker is a trigger that never fires. Citus creates it on each shard that it makes, moves or
 * splits, once the rows are there. Its argument is the stream's definition, so the event trigger
 * that sees it arrive can give the shard a stream, on a node that has never heard of this one.
 */
#ifndef SQM_STREAM_SOURCE_DISTRIBUTED_H
#define SQM_STREAM_SOURCE_DISTRIBUTED_H

#include "stream/catalog/catalog.h"

#define MARKER_PREFIX "_sqm_shards_"
#define STORE_GUARD_PREFIX "_sqm_guard_"

extern Oid	store_table_create(const Stream *stream);
extern void store_table_drop(Oid table);
extern void store_table_follow_owner(const Stream *stream);

/* Take back all rights to this node's store tables, but those by which any role can call a shard.
 */
extern void store_tables_guard(void);

extern void marker_create(const Stream *stream);
extern void marker_drop(int64 stream_id, Oid table);

/* The coordinator's marker is the one that Citus copies, so no other is kept up to date. */
extern bool marker_is_current(const Stream *stream);
extern void marker_refresh(const Stream *stream);

extern char *stream_definition(const Stream *stream);

/* Whether the stream is distributed, and its store lies beside its source. */
extern bool stream_is_in_place(const Stream *stream);

/*
 * Whether it must be laid out anew before it can be used: it was restored from a dump, or its
 * source was distributed or regrouped unseen. False if the source is of a kind that no stream can
 * follow.
 */
extern bool stream_is_misplaced(const Stream *stream);

#endif
