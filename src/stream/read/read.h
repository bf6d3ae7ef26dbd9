/*
 * read/ answers a Question from this server's store. A question flows down once:
 *
 *   answer.c    turns it into a Selection of cells, and a period
 *   rollup.c    for a monitor, merges its rollups, and has gather.c do the windows that are cut
 *   gather.c    merges the cells that the region covers, and counts those that it cuts
 *   border.c    chooses which of those to resolve from the source, and resolves them
 *   entries.c   supplies them with blocks, pending rows, and the rows of dirty keys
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

#include "stream/read/answer.h"
#include "stream/read/entries.h"
#include "stream/read/gather.h"
#include "stream/read/rollup.h"
#include "stream/read/selection.h"
#include "stream/capture/capture.h"

#endif
