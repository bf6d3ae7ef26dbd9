/* The rows of _sqm_pending and _sqm_marks. */
#include "postgres.h"

#include "api/arguments.h"
#include "stream/store/pending.h"

enum
{
	PENDING_LAST_LAYER = QUEUE_ID + 1,
	PENDING_REVISES,
	PENDING_SKIPPED,
};

/* Its QUEUE_WINDOW is the end of its range. */
#define INVALIDATION_FIRST_WINDOW (QUEUE_ID + 1)

void
pending_append(const Stream *stream, const PendingRow *row)
{
	int64  numbers[] = {stream->store, row->window, 0, row->last_layer, row->revises, row->skipped};
	bytea *pack = bytes_as_payload(row->pack, row->length);

	queue_append(PENDING_TABLE, stream, numbers, pack);
	pfree(pack);
}

void
invalidations_append(const Stream *stream, WindowRange windows, const CellId *cells, size_t count)
{
	int64	   numbers[] = {stream->store, windows.end, 0, windows.first};
	ArrayType *array = NULL;

	if (count > 0)
	{
		Datum *elements = palloc(sizeof(Datum) * count);

		for (size_t i = 0; i < count; i++)
			elements[i] = Int64GetDatum(cells[i]);
		array = construct_array(elements, (int) count, INT8OID, sizeof(int64), FLOAT8PASSBYVAL,
								TYPALIGN_DOUBLE);
	}
	queue_append(INVALIDATIONS_TABLE, stream, numbers, array);
}

typedef struct PendingScan
{
	PendingVisitor visit;
	void		  *context;
} PendingScan;

PendingRow
pending_from_row(const int64 *numbers, const bytea *pack)
{
	return (PendingRow){
		.window = numbers[QUEUE_WINDOW],
		.last_layer = numbers[PENDING_LAST_LAYER],
		.revises = numbers[PENDING_REVISES],
		.skipped = numbers[PENDING_SKIPPED],
		.pack = (const uint8 *) VARDATA(pack),
		.length = VARSIZE(pack) - VARHDRSZ,
	};
}

static bool
visit_pending(void *context, TableCursor *cursor)
{
	const PendingScan *scan = context;
	PendingRow		   row = pending_from_row(cursor->numbers, cursor_payload(cursor));

	scan->visit(scan->context, &row);
	return true;
}

void
pending_read(const Stream *stream, WindowRange windows, PendingVisitor visit, void *context)
{
	queue_read(PENDING_TABLE, stream, windows, visit_pending, &(PendingScan){visit, context});
}

void
pending_take(const Stream *stream, PendingVisitor visit, void *context)
{
	queue_take(PENDING_TABLE, stream, visit_pending, &(PendingScan){visit, context});
}

typedef struct InvalidationScan
{
	int64				end;
	InvalidationVisitor visit;
	void			   *context;
} InvalidationScan;

static bool
visit_invalidation(void *context, TableCursor *cursor)
{
	const InvalidationScan *scan = context;
	WindowRange				invalid = {cursor->numbers[INVALIDATION_FIRST_WINDOW],
									   cursor->numbers[QUEUE_WINDOW]};
	const CellId		   *cells = NULL;
	int						count = 0;

	if (invalid.first >= scan->end)
		return true;
	if (cursor_payload(cursor) != NULL)
		cells = int8_elements((ArrayType *) cursor_payload(cursor), "cells", &count);
	scan->visit(scan->context, invalid, cells, count);
	return true;
}

void
invalidations_read(const Stream *stream, WindowRange windows, InvalidationVisitor visit,
				   void *context)
{
	queue_read(INVALIDATIONS_TABLE, stream, (WindowRange){windows.first + 1, PG_INT64_MAX},
			   visit_invalidation, &(InvalidationScan){windows.end, visit, context});
}

void
invalidations_clear(const Stream *stream)
{
	queue_take(INVALIDATIONS_TABLE, stream, NULL, NULL);
}

static bool
add_to_backlog(void *context, TableCursor *cursor)
{
	Backlog	   *backlog = context;
	TimestampTz written = queue_row_time(cursor->numbers[QUEUE_ID], GetCurrentTimestamp());

	backlog->rows++;
	backlog->since = Min(backlog->since, written);
	return true;
}

Backlog
stream_backlog(const Stream *stream)
{
	Backlog backlog = {.since = DT_NOEND};

	queue_read(PENDING_TABLE, stream, WHOLE_QUEUE, add_to_backlog, &backlog);
	queue_read(INVALIDATIONS_TABLE, stream, WHOLE_QUEUE, add_to_backlog, &backlog);
	return backlog;
}

static bool
note_row(void *found, TableCursor *cursor)
{
	*(bool *) found = true;
	return false;
}

bool
stream_has_backlog(const Stream *stream)
{
	bool found = false;

	queue_read(PENDING_TABLE, stream, WHOLE_QUEUE, note_row, &found);
	queue_read(INVALIDATIONS_TABLE, stream, WHOLE_QUEUE, note_row, &found);
	return found;
}
