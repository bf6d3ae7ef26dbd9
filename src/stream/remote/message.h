/*
 * What a coordinator sends its nodes, and what comes back. A reply has one pack for all steps. An
 * entry's layer is the number of its step, and its label the number of its key in a list.
 */
#ifndef SQM_STREAM_REMOTE_MESSAGE_H
#define SQM_STREAM_REMOTE_MESSAGE_H

#include "stream/remote/inquiry.h"

/* An inquiry as it is sent once. */
typedef struct Message
{
	const Inquiry *inquiry;
	Times		   steps;	/* less what is known to have expired */
	List		  *regions; /* of a group: those without a fault, and each slot once */
	Datum		   askers;	/* with this stream */
} Message;

/* Both kinds of node reply with these columns. */
enum
{
	REPLY_START,
	REPLY_MISSING,
	REPLY_SOURCES,
	REPLY_LOAD,
	REPLY_SKETCHES,
	REPLY_KEYS, /* an old node has neither of the last two */
	REPLY_FAULTY_SLOTS,
	REPLY_COLUMNS,
};

/* A shard adds these: see store/shard_doubt.h. */
enum
{
	REPLY_PURGED_FIRST = REPLY_COLUMNS,
	REPLY_PURGED_END,
	REPLY_LATE_FIRST,
	REPLY_LATE_END,
	SHARD_REPLY_COLUMNS,
};

typedef struct Reply Reply;

extern Request *message_request(const Message *message);

/* shard_inquiry.c: a Call for each shard of a distributed stream, all answered. */
extern List *ask_shards(const Message *message);

/* The stream of a shard of a store table. The first is NULL if it has none that is whole. */
extern Stream *find_stream_of_store(Oid store);
extern Stream *stream_of_store(Oid store);

/* Merge every step in turn. Without a map, its sketches are passed over. */
extern Reply *reply_open(const Inquiry *inquiry, const Call *call);
extern void	  reply_merge_step(Reply *reply, size_t step, SketchMap *into);

/* old_nodes.c: a request for one of 0.1.0, and its sketches as the pack that a new node sends. */
extern const Request *old_node_request(const void *message);
extern PackWriter	  old_node_pack(const Inquiry *inquiry, ArrayType *sketches);

/* Without elements, the array is NULL. */
extern SqlArgument array_argument(Oid element_type, Datum *elements, size_t count);
extern SqlArgument cells_argument(const Question *question);
extern SqlArgument slots_argument(List *regions);

#endif
