/*
 * read/ answers a Question from this server's store. A question flows down once:
 *
 *   answer.c     turns it into an Area and some Times, which times.c cuts into spans
 *   rollup.c     for a monitor, merges its rollups and adds what they lack
 *   gather.c     for any other area, descends through the store
 *   regrid.c     does so by the cells of another grid
 *   border.c     resolves from the source the border cells that have no detail
 *   collector.c  takes what any of those find into a sketch for each group
 *   labelling.c  tells it which labels are wanted, and their groups
 *   spill.c      moves its sketches to disk, if they are too many for memory
 *   entries.c    supplies them with pending rows, and with the rows of dirty keys
 *
 * Sketches and rows are read under the statement's snapshot, plus what this transaction holds in
 * memory, so the store and the source agree. Triggers are checked, and the transaction's late rows
 * weighed, under the latest. If DDL has hidden rows from the snapshot, the read fails.
 *
 * A read takes AccessShareLock: on the private tables that it opens, and on the definition view
 * and the source's relations when it needs their layout or their rows. To weigh its own late rows
 * it takes STREAM_WRITE_LOCK again. It waits only for DDL, and it writes nothing.
 */
#ifndef SQM_STREAM_READ_READ_H
#define SQM_STREAM_READ_READ_H

#include "stream/capture/capture.h"
#include "stream/read/answer.h"
#include "stream/read/collector.h"
#include "stream/read/entries.h"
#include "stream/read/gather.h"
#include "stream/read/rollup.h"
#include "stream/read/times.h"

#endif
