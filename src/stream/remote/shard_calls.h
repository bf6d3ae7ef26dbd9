/*
 * Calling a function on each shard of a distributed stream.
 *
 * The call is a query of the store table's state rows. So Citus runs it on all nodes at once, over
 * the connections that hold this transaction's writes, and fails it if a node does.
 * A shard that a split has just made may have no state row, and then this transaction has not
 * written to it. Such a shard is called over a connection of its own, or is given a row first.
 */
#ifndef SQM_STREAM_REMOTE_SHARD_CALLS_H
#define SQM_STREAM_REMOTE_SHARD_CALLS_H

#include "stream/source/source.h"

/* The function takes the OID of a shard of the store table, and then these. It is never NULL. */
typedef struct ShardCall
{
	const char		  *function;
	const SqlArgument *arguments;
	int				   argument_count;
	Oid				   role;
} ShardCall;

typedef struct ShardReply
{
	int64 shard; /* of the store table */
	Datum value;
} ShardReply;

/* A ShardReply for every shard. The function must only read. */
extern List *shards_ask(const Stream *stream, const ShardCall *call);

/* One for each shard that has a state row. Unless it is NULL, "lacking" is set if any has none. */
extern List *shards_call(const Stream *stream, const ShardCall *call, bool *lacking);

/* Call this before a function that writes. It waits for splits, and for the end of a move. */
extern void shards_begin_writing(const Stream *stream);

/* Give a state row to each shard that lacks one, unless it is empty and no key leads to it. */
extern void shards_plant_states(const Stream *stream, bool is_sealing);

/* See catalog/shard_purges.h. Only for a new store table, whose source's writers are locked out. */
extern void shards_plant_witnesses(const Stream *stream, WindowRange purged);

/* The current user, if that may read the criteria's columns, and otherwise the stream's owner. */
extern Oid shard_reader(const Stream *stream, const Criteria *criteria);

/* JSON from each shard, as an array of text: "health", "differences" or a column of sqm_streams. */
extern SqlArgument shards_report(const Stream *stream, const char *subject);

#endif
