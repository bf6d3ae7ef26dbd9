/* What writers append: new detail or packs of sketches, and invalidations of keys that changed. */
#ifndef SQM_STREAM_STORE_PENDING_H
#define SQM_STREAM_STORE_PENDING_H

#include "core/storage/dirty.h"
#include "stream/store/queue.h"

/* For "revises": the readings are new, not new versions of others. */
#define NOT_A_REVISION AFTER_ALL_WINDOWS

typedef struct PendingRow
{
	int64		 window;
	int64		 last_layer; /* the stream's, when the borders were worked out */
	int64		 revises;	 /* the later of the readings' old and new windows */
	int64		 skipped;
	const uint8 *pack;
	size_t		 length;
} PendingRow;

typedef void (*PendingVisitor)(void *context, const PendingRow *row);

/* With no cells, all cells of the windows are invalidated. */
typedef void (*InvalidationVisitor)(void *context, WindowRange windows, const CellId *cells,
									size_t count);

/* The numbers are the row's bigint columns. */
extern PendingRow pending_from_row(const int64 *numbers, const bytea *pack);

extern void pending_append(const Stream *stream, const PendingRow *row);
extern void invalidations_append(const Stream *stream, WindowRange windows, const CellId *cells,
								 size_t count);

/* These go in order of window. The invalidations visited may reach outside the windows asked for.
 */
extern void pending_read(const Stream *stream, WindowRange windows, PendingVisitor visit,
						 void *context);
extern void invalidations_read(const Stream *stream, WindowRange windows, InvalidationVisitor visit,
							   void *context);

/* Visit all rows, and delete them. */
extern void pending_take(const Stream *stream, PendingVisitor visit, void *context);
extern void invalidations_clear(const Stream *stream);

typedef struct Backlog
{
	int64		rows;  /* pending rows and invalidations */
	TimestampTz since; /* when the oldest was written */
} Backlog;

extern Backlog stream_backlog(const Stream *stream);
extern bool	   stream_has_backlog(const Stream *stream);

/* False for a row that has expired, or that revises sealed readings. */
static inline bool
pending_counts(const Stream *stream, const PendingRow *row)
{
	return row->window >= stream->expired_before && row->revises >= stream->sealed_before;
}

#endif
