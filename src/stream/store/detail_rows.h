/* The rows of _sqm_detail, for detail.c, which reads them, and detail_write.c, which changes them.
 */
#ifndef SQM_STREAM_STORE_DETAIL_ROWS_H
#define SQM_STREAM_STORE_DETAIL_ROWS_H

#include "stream/store/detail.h"

enum
{
	DETAIL_SRID = 1,
	DETAIL_WINDOW,
	DETAIL_LAST_CELL,
	DETAIL_FIRST_CELL,
};

/* Returning false ends the scan. */
typedef bool (*RowVisitor)(void *context, TableCursor *row);

/* The rows whose range of cells has a wanted one, in order of window. */
extern void scan_detail(const Stream *stream, WindowRange windows, const CellFilter *filter,
						RowVisitor visit, void *context);

/* These name the stream if a chunk is damaged. The second returns false at the end of its row. */
extern void open_stored_chunk(const Stream *stream, TableCursor *row, Chunk *chunk);
extern bool open_pending_chunk(const Stream *stream, ByteReader *pending, Chunk *chunk);

#endif
