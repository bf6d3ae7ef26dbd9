/* All that a stream holds for a reader: maintained, pending and in this transaction's memory. */
#ifndef SQM_STREAM_READ_ENTRIES_H
#define SQM_STREAM_READ_ENTRIES_H

#include "stream/store/store.h"

/* The invalidated keys in some whole leaves, less those that are sealed or outside the area.
 */
extern DirtySet read_invalidated(const Stream *stream, WindowRange leaves, Area *area);

/* Those, and all windows for which the stream cannot vouch: what a reader takes from the source. */
extern DirtySet read_dirty(const Stream *stream, WindowRange leaves, Area *area);

/* Pending rows that count, this transaction's too. */
extern void read_pending(const Stream *stream, WindowRange windows, PendingVisitor visit,
						 void *context);

/* descend(), and then what is pending. */
extern void read_cells(Descent *descent, WindowRange leaves);

extern bool has_pending_readings(const Stream *stream, WindowRange windows);

typedef struct SkipCounts
{
	int64 all;
	int64 in_fault; /* not for a NULL value */
	Gaps  gaps;
} SkipCounts;

/* The source's readings for the dirty keys, at least those in the area. Returns the rows skipped.
 */
extern SkipCounts read_dirty_rows(const Stream *stream, const DirtySet *dirty, Area *area,
								  const char *activity, ReadingVisitor visit, void *context);

#endif
