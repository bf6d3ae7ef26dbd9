/*
 * capture/ is the write path. A row goes this way:
 *
 *   trigger.c   makes a Reading of the new row, and invalidates the key of the old
 *   late.c      holds it until the commit, if its window is sealed; weigh.c then decides
 *   writer.c    gathers it in memory, as detail (located.c) or in a sketch (sketched.c), and
 *               appends those to pending. A row that gives no reading goes to problem_log.c
 *
 * Rows that come and go by DDL fire no trigger. follow.c makes their windows dirty.
 *
 * Why a write is counted once. The trigger fires once for each row, on the relation that holds
 * it. What it captures is written by the same subtransaction as the row, so they commit or roll
 * back together. A scan of the source never adds to what is stored for a key, but stands in its
 * place: all of it for a dirty key, and a cell's sketch on a border. A writer that is still open
 * is hidden from the scan's snapshot along with its pending rows. Maintenance flushes its own
 * transaction's captures first, or is refused. A reader adds them from memory, less dirty keys.
 * Only a row that was purged from a sealed window can come again as a new one: see late.h.
 *
 * A writer holds STREAM_WRITE_LOCK, and so waits only for whoever redefines the stream.
 */
#ifndef SQM_STREAM_CAPTURE_CAPTURE_H
#define SQM_STREAM_CAPTURE_CAPTURE_H

#include "stream/capture/arrays.h"
#include "stream/capture/follow.h"
#include "stream/capture/follow_hypertable.h"
#include "stream/capture/footprint.h"
#include "stream/capture/late.h"
#include "stream/capture/sealing.h"
#include "stream/capture/stream_cache.h"
#include "stream/capture/writer.h"
#include "stream/store/store.h"

#endif
