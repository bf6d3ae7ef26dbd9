/*
 * Writing to a stream. What is written gathers in memory, and is appended to the
 * pending table before the subtransaction commits, or when memory runs short.
 */
#ifndef SQM_STREAM_WRITER_H
#define SQM_STREAM_WRITER_H

#include "stream/capture/definition.h"
#include "stream/storage/pending.h"

typedef struct Writer Writer;

/*
 * Take STREAM_WRITE_LOCK and return the writer, which knows the latest monitors.
 * It is good until the subtransaction ends or a stream is redefined. NULL if the
 * stream is gone. No rights are checked.
 */
extern Writer *writer_open(int64 stream_id);

extern Definition	*writer_definition(const Writer *writer);
extern const Stream *writer_stream(const Writer *writer);
extern List			*writer_monitors(const Writer *writer);

extern void writer_add(Writer *writer, const Reading *reading);
extern void writer_skip(Writer *writer, int64 rows);

/* Add the reading to one monitor's border alone, if it lies there. */
extern void writer_add_to_border(Writer *writer, const Reading *reading, Monitor *monitor);

/*
 * The sketch that this transaction gathers for one key, to add or merge into. It
 * is good until the next call on the writer. Whoever fills a cell's sketch this
 * way must also fill BORDER_LAYER(monitor->layer), with NO_LABEL, for every
 * monitor that has the cell on its border.
 */
extern Sketch *writer_sketch(Writer *writer, int32 layer, int64 window, CellId cell, Label label);

/* An updated row's new reading. It is void once its old and its new window are both sealed. */
extern void writer_revise(Writer *writer, const Reading *reading, int64 old_window);

/* Void one key, or every cell of some windows. Readers then take them from the source. */
extern void writer_mark(Writer *writer, int64 window, CellId cell);
extern void writer_mark_windows(Writer *writer, WindowRange windows);

extern void writer_flush(Writer *writer);

/*
 * Flush before maintenance. It is refused while an outer subtransaction holds
 * readings, or a running statement has yet to hand its rows over: they would be
 * read from the source now, and counted again later.
 */
extern void writers_flush_stream(const Stream *stream);

/* What this transaction has gathered and not yet appended, in the form of stored rows. */
extern void writers_read(const Stream *stream, WindowRange windows, PendingVisitor visit,
						 void *context);
extern void writers_read_marks(const Stream *stream, WindowRange windows, MarkVisitor visit,
							   void *context);

#endif
