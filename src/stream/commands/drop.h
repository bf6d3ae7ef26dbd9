/* Removing what sqm stores for a stream or a monitor. The views are the caller's to drop. */
#ifndef SQM_STREAM_DROP_H
#define SQM_STREAM_DROP_H

#include "stream/catalog/monitor.h"

/* These take their own locks and snapshots, and do nothing if the object is gone. */
extern void forget_stream(int64 stream_id);
extern void forget_monitor(int64 monitor_id);

extern void delete_monitor_layers(int64 stream_id, int32 layer);

#endif
