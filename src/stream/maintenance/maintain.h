/* Maintenance makes reads faster and storage smaller. Answers are right without it. */
#ifndef SQM_STREAM_MAINTAIN_H
#define SQM_STREAM_MAINTAIN_H

#include "stream/catalog/monitor.h"

/*
 * One whole round: store what is pending, rebuild dirty keys, build tiers, seal,
 * coarsen and expire. It takes its own locks and snapshot, checks no rights and
 * does not commit. The transaction must be READ COMMITTED, with a snapshot active.
 */
extern void maintain_stream(const Stream *stream);

/* Whether a round would change anything but maintained_at. Cheap, and writes nothing. */
extern bool stream_needs_maintenance(const Stream *stream);

/* The rest need stream_lock(). This one leaves nothing pending and nothing dirty. */
extern void settle_stream(Stream *stream);

/* Sketch the unsealed windows anew from the source, reporting progress as "activity". */
extern void rebuild_stream(Stream *stream, const char *activity);

/* Settle the stream, and seal the windows before this one. */
extern void seal_stream(Stream *stream, int64 window);

/* Give a new monitor its past. The stream must have been settled before the monitor was added. */
extern void backfill_monitor(Stream *stream, Monitor *monitor);

#endif
