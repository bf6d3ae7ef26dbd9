/* What the trigger on a shard must settle before it captures. */
#ifndef SQM_STREAM_CAPTURE_SHARD_WRITES_H
#define SQM_STREAM_CAPTURE_SHARD_WRITES_H

#include "commands/trigger.h"

#include "stream/store/store.h"

/* Whether Citus is bringing the rows from another placement, whose store it brings too. */
extern bool citus_is_transferring_rows(void);

/* Make sure that the shard's store can be written. False if the source has none beside it. */
extern bool shard_prepare_capture(const Stream *stream, const TriggerData *trigger);

/* The hull of the shard's purges, with what this transaction has removed so far. */
extern WindowRange shard_purges_so_far(const Stream *stream);

#endif
