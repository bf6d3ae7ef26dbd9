/*
 * Late rows in time that any shard has purged.
 *
 * A purged row can come back with another distribution key, to a shard that has never held it. Its
 * writer cannot know, but leaves it pending, and the coordinator tells each read and each task what
 * all shards have purged. Late rows in that time are then taken as extra readings.
 *
 * Nodes share no order of commits, so this includes those that came just before the purge.
 */
#ifndef SQM_STREAM_STORE_SHARD_DOUBT_H
#define SQM_STREAM_STORE_SHARD_DOUBT_H

#include "stream/store/pending.h"

/* Visit a row of any stream, as extra readings if it is such a row. "reports" records the problem.
 */
extern void shard_weigh_pending(const Stream *stream, const PendingRow *row, bool reports,
								PendingVisitor visit, void *context);

#endif
