/* The rows of _sqm_pending and _sqm_marks. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/arguments.h"
#include "stream/store/pending.h"

enum
{
	PENDING_WINDOW = 1,
	PENDING_LAST_LAYER = 3,
	PENDING_REVISES,
	PENDING_SKIPPED,
};

enum
{
	INVALIDATION_END_WINDOW = 1,
	INVALIDATION_FIRST_WINDOW = 3,
};

#define ROW_ID 2
#define PID_BITS 22

/* A burst of ids, or another server's clock, can run ahead of this one. */
#define CLOCK_SLACK USECS_PER_HOUR

/* The clock above the process id. A sequence would change the writer's lastval(). */
int64
next_row_id(void)
{
	static int64 tick = 0;
	int64		 now = GetCurrentTimestamp();

	tick = Max(tick + 1, now);
	return (int64) (((uint64) tick << PID_BITS ^ (uint64) MyProcPid) & PG_INT64_MAX);
}

void
pending_append(const Stream *stream, const PendingRow *row)
{
	int64 numbers[] = {stream->store,	row->window,  next_row_id(),
					   row->last_layer, row->revises, row->skipped};

	table_append_bytes(PENDING_TABLE, numbers, row->pack, row->length);
}

void
invalidations_append(const Stream *stream, WindowRange windows, const CellId *cells, size_t count)
{
	int64	   numbers[] = {stream->store, windows.end, next_row_id(), windows.first};
	ArrayType *array = NULL;

	if (count > 0)
	{
		Datum *elements = palloc(sizeof(Datum) * count);

		for (size_t i = 0; i < count; i++)
			elements[i] = Int64GetDatum(cells[i]);
		array = construct_array(elements, (int) count, INT8OID, sizeof(int64), FLOAT8PASSBYVAL,
								TYPALIGN_DOUBLE);
	}
	table_append(INVALIDATIONS_TABLE, numbers, array);
}

static void
scan_pending(const Stream *stream, WindowRange windows, bool delete, PendingVisitor visit,
			 void *context)
{
	TableCursor cursor = cursor_open(PENDING_TABLE, (int64[]){stream->store, windows.first}, 2);

	while (cursor_next(&cursor) && cursor.numbers[PENDING_WINDOW] < windows.end)
	{
		bytea *pack = cursor_payload(&cursor);

		visit(context, &(PendingRow){
						   .window = cursor.numbers[PENDING_WINDOW],
						   .last_layer = cursor.numbers[PENDING_LAST_LAYER],
						   .revises = cursor.numbers[PENDING_REVISES],
						   .skipped = cursor.numbers[PENDING_SKIPPED],
						   .pack = (const uint8 *) VARDATA(pack),
						   .length = VARSIZE(pack) - VARHDRSZ,
					   });
		if (delete)
			cursor_delete(&cursor);
	}
	cursor_close(&cursor);
}

void
pending_read(const Stream *stream, WindowRange windows, PendingVisitor visit, void *context)
{
	scan_pending(stream, windows, false, visit, context);
}

void
pending_take(const Stream *stream, PendingVisitor visit, void *context)
{
	scan_pending(stream, ALL_WINDOWS, true, visit, context);
}

void
invalidations_read(const Stream *stream, WindowRange windows, InvalidationVisitor visit,
				   void *context)
{
	TableCursor cursor =
		cursor_open(INVALIDATIONS_TABLE, (int64[]){stream->store, windows.first + 1}, 2);

	while (cursor_next(&cursor))
	{
		WindowRange	  invalid = {cursor.numbers[INVALIDATION_FIRST_WINDOW],
								 cursor.numbers[INVALIDATION_END_WINDOW]};
		const CellId *cells = NULL;
		int			  count = 0;

		if (invalid.first >= windows.end)
			continue;
		if (cursor_payload(&cursor) != NULL)
			cells = int8_elements((ArrayType *) cursor_payload(&cursor), "cells", &count);
		visit(context, invalid, cells, count);
	}
	cursor_close(&cursor);
}

void
invalidations_clear(const Stream *stream)
{
	table_delete_from(INVALIDATIONS_TABLE, (int64[]){stream->store, PG_INT64_MIN}, 2);
}

static bool
has_rows(StoreTable table, const Stream *stream)
{
	TableCursor cursor = cursor_open(table, (int64[]){stream->store, PG_INT64_MIN}, 2);
	bool		found = cursor_next(&cursor);

	cursor_close(&cursor);
	return found;
}

static void
add_backlog(Backlog *backlog, StoreTable table, const Stream *stream)
{
	TableCursor cursor = cursor_open(table, (int64[]){stream->store, PG_INT64_MIN}, 2);
	TimestampTz now = GetCurrentTimestamp();

	/* An id has only the low bits of the clock, which come round every 25 days. */
	for (; cursor_next(&cursor); backlog->rows++)
	{
		int64 age =
			(now + CLOCK_SLACK - (cursor.numbers[ROW_ID] >> PID_BITS)) & (PG_INT64_MAX >> PID_BITS);

		backlog->since = Min(backlog->since, now + CLOCK_SLACK - age);
	}
	cursor_close(&cursor);
}

Backlog
stream_backlog(const Stream *stream)
{
	Backlog backlog = {.since = DT_NOEND};

	add_backlog(&backlog, PENDING_TABLE, stream);
	add_backlog(&backlog, INVALIDATIONS_TABLE, stream);
	return backlog;
}

bool
stream_has_backlog(const Stream *stream)
{
	return has_rows(PENDING_TABLE, stream) || has_rows(INVALIDATIONS_TABLE, stream);
}
