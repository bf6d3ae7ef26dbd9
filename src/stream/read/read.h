/*
 * read/ answers a Question from this server's store. A question flows down once:
 *
 *   answer.c    turns it into a Selection of cells, and a period
 *   rollup.c    for a monitor, merges its rollups; or
 *   gather.c    merges the cells that the region covers, and counts those that it cuts
 *   border.c    chooses which of those to resolve from the source, and resolves them
 *   entries.c   supplies both with blocks, pending rows, and the rows of dirty keys
 *
 * All of it is read under the statement's one snapshot, plus what this transaction holds in
 * memory. So the store and the source agree, and no lock is needed to keep them so.
 *
 * A read takes AccessShareLock and no more: on the private tables that it opens, and on the
 * definition view and the source's relations when it needs their layout or their rows. It
 * never waits for a writer or for maintenance, only for DDL. It writes nothing.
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
