/*
 * The two tables that writers append to and maintenance empties. Each is keyed by stream, window
 * and id, and all streams share it.
 *
 * Dead rows stay in the index until a vacuum, which an old snapshot can put off for hours. So an
 * id begins with its writer's transaction, and maintenance records the snapshot under which it
 * emptied the queue. The rows of a transaction that it showed are all deleted for whoever sees
 * that record, and a scan seeks past them.
 */
#ifndef SQM_STREAM_STORE_QUEUE_H
#define SQM_STREAM_STORE_QUEUE_H

#include "stream/catalog/catalog.h"

enum
{
	QUEUE_WINDOW = 1,
	QUEUE_ID,
};

#define WHOLE_QUEUE ((WindowRange){PG_INT64_MIN, PG_INT64_MAX})

/* "numbers" are the row's bigint columns, of which this sets the id. */
extern void queue_append(StoreTable table, const Stream *stream, int64 *numbers,
						 const void *payload);

/* Returning false ends the scan. */
typedef bool (*QueueVisitor)(void *context, TableCursor *row);

/* In order of QUEUE_WINDOW, for which "keys" is the range. */
extern void queue_read(StoreTable table, const Stream *stream, WindowRange keys, QueueVisitor visit,
					   void *context);

/* Visit every row, if there is a visitor, and delete it. This needs STREAM_MAINTAIN_LOCK. */
extern void queue_take(StoreTable table, const Stream *stream, QueueVisitor visit, void *context);

/* The latest time at which a row can have been appended. After days it may seem newer. */
extern TimestampTz queue_row_time(int64 id, TimestampTz now);

/* Unique among the rows of a stream, in any table. */
extern int64 next_row_id(void);

#endif
