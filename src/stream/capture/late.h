/*
 * Rows that enter and leave sealed windows.
 *
 * A sealed window ignores deletes and takes inserts, so a row that is deleted and
 * inserted again would count twice. Whether an insert is new is known only when
 * its transaction ends. So both are logged until then, and weighed together:
 * against each other, and against what the stream holds.
 */
#ifndef SQM_STREAM_CAPTURE_LATE_H
#define SQM_STREAM_CAPTURE_LATE_H

#include "stream/capture/writer.h"

typedef enum Arrival
{
	ARRIVAL_INSERTED,
	ARRIVAL_UPDATED,	/* the new version of a sealed row, in another partition */
	ARRIVAL_REPLACING,	/* inserted where this transaction has removed unknown rows */
	ARRIVAL_ATTACHED,	/* in a table that joined the source */
	ARRIVAL_UNFOLLOWED, /* in a table whose triggers were not firing for a while */
	ARRIVAL_NEW_SOURCE, /* or in a restored one. These never count, but may be reported */
} Arrival;

extern void late_insert(const Stream *stream, const Reading *reading);
extern void late_update(const Stream *stream, const Reading *reading, int64 old_window);
extern void late_remove(const Stream *stream, const Reading *reading);

/* For a truncation and the like, which shows no rows. Unsealed windows are left out. */
extern void late_remove_windows(const Stream *stream, WindowRange windows);

/* Log a table's rows in sealed windows, as the active snapshot shows them. */
extern void late_add_table(const Stream *stream, Oid table, WindowRange windows, Arrival arrival);

/* The same for a hypertable's chunk, whose compressed rows only a query finds. */
extern void late_add_chunk(const Stream *stream, Oid chunk, WindowRange windows, Arrival arrival);

/* Weigh the log now, and give the outcome to the writer. A commit does this by itself. */
extern void late_flush(int64 stream_id);

/* What a commit does, for work that comes after that. */
extern void late_end_all(void);

/* For a stream that is dropped: a restore can bring back another with the same id. */
extern void late_discard(int64 stream_id);

/* The hull of the sealed windows from which rows were removed since the last flush. */
extern WindowRange late_removed_windows(int64 stream_id);

/* What late_flush() would add, for the transaction's own reads. */
extern void late_read(const Stream *stream, WindowRange windows, PendingVisitor visit,
					  void *context);

#endif
