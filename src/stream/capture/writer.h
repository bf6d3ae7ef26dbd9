/*
 * Writing to a stream. What is written gathers in memory, and is appended to the
 * pending table before the subtransaction commits, or when memory runs short.
 */
#ifndef SQM_STREAM_WRITER_H
#define SQM_STREAM_WRITER_H

#include "stream/catalog/monitor.h"

/* A reading that has a cell and a window, with its position in the grid's SRID. */
typedef struct Reading
{
	TimestampTz time;
	double		x;
	double		y;
	double		value;
	Label		label;
	int64		window;
	CellId		cell;
} Reading;

typedef struct Writer Writer;

/* Set the cell and the window. False if there is none. */
extern bool reading_locate(Reading *reading, const Stream *stream);

/*
 * Take STREAM_WRITE_LOCK and return the writer, which knows the latest monitors.
 * It is good until the subtransaction ends or a stream is redefined. NULL if the
 * stream is gone. No rights are checked.
 */
extern Writer *writer_open(int64 stream_id);

extern const Stream *writer_stream(const Writer *writer);
extern List			*writer_monitors(const Writer *writer);

extern void writer_add(Writer *writer, const Reading *reading);
extern void writer_skip(Writer *writer);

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

#endif
