/*
 * Writing to a stream. What is written gathers in memory, and is appended to the
 * pending table before the subtransaction commits, or when memory runs short.
 */
#ifndef SQM_STREAM_CAPTURE_WRITER_H
#define SQM_STREAM_CAPTURE_WRITER_H

#include "stream/capture/problem_log.h"
#include "stream/capture/stream_cache.h"

typedef struct Writer Writer;

/*
 * Take STREAM_WRITE_LOCK and return the writer, which knows the latest monitors.
 * It is good until the subtransaction ends or a stream is redefined. NULL if the
 * stream is gone. No rights are checked.
 */
extern Writer *writer_open(int64 stream_id);

/* A writer that stores nothing. Closing it shows what it was given, in the form of stored rows. */
extern Writer *writer_open_scratch(int64 stream_id);
extern void	   writer_close_scratch(Writer *scratch, WindowRange windows, PendingVisitor visit,
									void *context);

extern CachedStream *writer_cache(const Writer *writer);
extern const Stream *writer_stream(const Writer *writer);
extern List			*writer_monitors(const Writer *writer);

extern void writer_add(Writer *writer, const Reading *reading);

/* One that is ROW_UNLOCATED. */
extern void writer_add_unlocated(Writer *writer, const Reading *reading);

/* Add a reading that the stream may hold already. */
extern void writer_add_in_doubt(Writer *writer, const Reading *reading);

/* It is recorded with the readings. */
extern ProblemLog *writer_problems(Writer *writer);

/* Warn, and put the window on record for sqm_health. */
extern void writer_report(Writer *writer, Problem problem, int64 window, int64 readings);

/* The same for a row of a sealed window that could not be read. */
extern void writer_lose(Writer *writer, int64 window);

/*
 * The sketch that this transaction gathers for one key, to add or merge into. It
 * is good until the next call on the writer. Whoever fills a cell's sketch this
 * way must also fill BORDER_LAYER(monitor), with NO_LABEL, for every
 * monitor that has the cell on its border.
 */
extern Sketch *writer_sketch(Writer *writer, Layer layer, int64 window, CellId cell, Label label);

/* An updated row's new reading. It is void once its old and its new window are both sealed. */
extern void writer_revise(Writer *writer, const Reading *reading, int64 old_window);

/* Invalidate one key, or every cell of some windows. Readers then take them from the source. */
extern void writer_invalidate(Writer *writer, int64 window, CellId cell);
extern void writer_invalidate_windows(Writer *writer, WindowRange windows);

extern void writer_flush(Writer *writer);
extern void writer_discard(int64 stream_id);

/* Refused while an outer subtransaction holds readings, which only it can flush. */
extern void writers_flush_stream(const Stream *stream);

/* What this transaction has gathered and not yet appended, in the form of stored rows. */
extern void writers_read(const Stream *stream, WindowRange windows, PendingVisitor visit,
						 void *context);
extern void writers_read_invalidations(const Stream *stream, WindowRange windows,
									   InvalidationVisitor visit, void *context);

/* The same for its gaps, as problems_during() gives them. */
extern uint32 writers_gaps_during(const Stream *stream, Period period);

#endif
