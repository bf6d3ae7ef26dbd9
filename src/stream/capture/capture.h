/*
 * capture/ is the write path. A row goes this way:
 *
 *   trigger.c   makes a Reading of the new row, and invalidates the key of the old
 *   late.c      holds it until the commit, if its window is sealed; weigh.c then decides
 *   writer.c    adds it to a sketch in memory, and appends those to pending
 *
 * Why a write is counted once. The trigger fires once for each row, on the relation that holds
 * it. What it captures is written by the same subtransaction as the row, so they commit or roll
 * back together. The one other way in is a scan of the source, by a reader or by maintenance. A
 * scan takes only rows of dirty keys, and all that is stored for those keys is left out. A writer
 * that is still open is hidden from the scan's snapshot along with its pending rows. The
 * scanning transaction's own captures are flushed first, or else the scan is refused.
 *
 * A writer holds STREAM_WRITE_LOCK, and so waits only for whoever redefines the stream.
 */
#ifndef SQM_STREAM_CAPTURE_CAPTURE_H
#define SQM_STREAM_CAPTURE_CAPTURE_H

#include "stream/capture/arrays.h"
#include "stream/capture/follow.h"
#include "stream/capture/footprint.h"
#include "stream/capture/late.h"
#include "stream/capture/sealing.h"
#include "stream/capture/stream_cache.h"
#include "stream/capture/writer.h"
#include "stream/store/store.h"

#endif
