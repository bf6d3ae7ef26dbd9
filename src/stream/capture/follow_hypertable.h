/*
 * Keeping a stream in step with a hypertable's chunks: see source/hypertable.h.
 *
 * What must hold: before the store gets a reading from a chunk, the chunk is on record with windows
 * that hold the reading. Otherwise it could be dropped, and leave no sign of what went with it. So
 * writers put chunks on record too, by appending, which lets none wait for another.
 */
#ifndef SQM_STREAM_CAPTURE_FOLLOW_HYPERTABLE_H
#define SQM_STREAM_CAPTURE_FOLLOW_HYPERTABLE_H

#include "commands/trigger.h"

#include "stream/capture/follow.h"
#include "stream/capture/stream_cache.h"

/* Whether the rows of a trigger's statement are the stream's. This takes in a new chunk. */
extern bool hypertable_admits(CachedStream *cached, const TriggerData *trigger);

/* After TRUNCATE of the hypertable itself, with which create_hypertable also ends its migration. */
extern void hypertable_truncated(const Stream *stream);

/* For follow_relations(). It leaves those that are COVERAGE_PURGED. */
extern bool follow_hypertable(const Stream *stream, Following following, bool is_restored);

/* The rest do nothing, or find nothing, for other sources. */

/* Whether maintenance would mend its triggers, as after attach_chunk. */
extern bool chunk_lacks_triggers(const Stream *stream, const SourceRelation *table);

/* Put on record any chunk that the active snapshot shows, before rows are read under it. */
extern void know_all_chunks(const Stream *stream);

/* Returns the windows_awaiting_seal(), which the caller must seal. */
extern DirtySet forget_purged_chunks(const Stream *stream);

/* The hull of the windows from which rows may have gone since the last maintenance. */
extern WindowRange chunks_in_doubt(const Stream *stream);

#endif
