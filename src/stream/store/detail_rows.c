/* Finding the rows of _sqm_detail, and opening their chunks. */
#include "postgres.h"

#include "stream/store/detail_rows.h"

#define SEEK_COLUMNS (DETAIL_LAST_CELL + 1)

/* A seek first looks only this many cells ahead, which in dense detail is enough. */
#define FIRST_REACH 4

#define REMEMBERED_CELLS 256

/* Opens the next chunk of a pending row or, without one, the bytes given. */
static bool
open_checked(const Stream *stream, ByteReader *pending, const bytea *stored, Chunk *chunk)
{
	MemoryContext caller = CurrentMemoryContext;
	volatile bool is_found = true;

	PG_TRY();
	{
		if (pending != NULL)
			is_found = pending_next_chunk(pending, chunk);
		else
			chunk_open(chunk, (const uint8 *) VARDATA(stored), VARSIZE(stored) - VARHDRSZ);
		if (is_found && (chunk->measure_count != stream->arity.measures ||
						 chunk->dimension_count != stream->arity.dimensions))
			host_fail(FAIL_CORRUPT, "invalid detail: it has other columns than its stream");
	}
	PG_CATCH();
	{
		ErrorData *error;

		if (geterrcode() != ERRCODE_INVALID_BINARY_REPRESENTATION)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		ereport(
			ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("the detail of stream \"%s\" is damaged", stream->name),
			errdetail_internal("%s", error->message),
			errhint(
				"sqm_rebuild reads its unsealed windows from the source again, and sqm_reload with force does so for sealed ones."));
	}
	PG_END_TRY();
	return is_found;
}

void
open_stored_chunk(const Stream *stream, TableCursor *row, Chunk *chunk)
{
	open_checked(stream, NULL, cursor_payload(row), chunk);
}

bool
open_pending_chunk(const Stream *stream, ByteReader *pending, Chunk *chunk)
{
	return open_checked(stream, pending, NULL, chunk);
}

typedef struct DetailScan
{
	TableCursor		  cursor;
	int64			  run[SEEK_COLUMNS + 1];
	const CellFilter *filter;
	RowVisitor		  visit;
	void			 *context;
	bool			  has_rows;	   /* the latest window had some */
	int				  rows;		   /* that the latest seek has given */
	int				  empty_seeks; /* less those that were not */

	/* Most windows are cut into the same rows, and finding a next cell may walk over many. */
	CellId asked[REMEMBERED_CELLS];
	CellId next[REMEMBERED_CELLS];
	bool   is_known[REMEMBERED_CELLS];
} DetailScan;

static CellId
next_wanted(DetailScan *scan, CellId from)
{
	size_t slot = ((uint32) cell_column(from) * 37 + (uint32) cell_row(from)) % REMEMBERED_CELLS;

	if (!scan->is_known[slot] || scan->asked[slot] != from)
	{
		scan->next[slot] = filter_next(scan->filter, from);
		scan->asked[slot] = from;
		scan->is_known[slot] = true;
	}
	return scan->next[slot];
}

/* Returns the last cell that it reaches. */
static CellId
seek_cell(DetailScan *scan, CellId cell, int64 reach)
{
	bool is_bounded = scan->filter->next != NULL && scan->empty_seeks < 2 &&
					  cell < BEYOND_ALL_CELLS - reach && reach < PG_INT16_MAX;

	scan->run[DETAIL_LAST_CELL] = cell;
	scan->rows = 0;
	cursor_seek_range(&scan->cursor, scan->run, SEEK_COLUMNS,
					  is_bounded ? cell + reach : BEYOND_ALL_CELLS);
	return is_bounded ? cell + reach : BEYOND_ALL_CELLS;
}

/* A row that holds no wanted cell costs one seek, past all others before the next that may. */
static bool
scan_run(DetailScan *scan, CellId wanted)
{
	const int64 *row = scan->cursor.numbers;
	int64		 reach = FIRST_REACH;
	CellId		 reached = seek_cell(scan, wanted, reach);

	for (;;)
	{
		if (!cursor_next(&scan->cursor))
		{
			if (reached == BEYOND_ALL_CELLS)
				return true;
			scan->empty_seeks += scan->rows == 0;
			reach = scan->rows == 0 ? PG_INT16_MAX : reach * 8;
			reached = seek_cell(scan, reached + 1, reach);
			continue;
		}
		scan->has_rows = true;
		if (scan->rows++ == 0 && reached != BEYOND_ALL_CELLS)
			scan->empty_seeks--;
		if (wanted < row[DETAIL_FIRST_CELL])
			wanted = next_wanted(scan, row[DETAIL_FIRST_CELL]);
		if (wanted == BEYOND_ALL_CELLS)
			return true;
		if (wanted <= row[DETAIL_LAST_CELL])
		{
			if (!scan->visit(scan->context, &scan->cursor))
				return false;

			/* The next row can start with this one's last cell. */
			wanted = next_wanted(scan, row[DETAIL_LAST_CELL]);
			if (wanted == BEYOND_ALL_CELLS)
				return true;
			if (wanted <= reached)
				continue;
		}
		reached = seek_cell(scan, wanted, reach = FIRST_REACH);
	}
}

/* Those that the stream's detail has. Nearly always there is one. */
static List *
list_srids(TableCursor *cursor, int64 store)
{
	List *srids = NIL;

	for (int64 key[] = {store, PG_INT64_MIN};; key[DETAIL_SRID] = llast_int(srids) + 1)
	{
		cursor_seek(cursor, key, lengthof(key));
		if (!cursor_next(cursor))
			return srids;
		srids = lappend_int(srids, (int) cursor->numbers[DETAIL_SRID]);
	}
}

static int64
first_window(TableCursor *cursor, int64 store, const List *srids, WindowRange windows)
{
	ListCell *srid;

	foreach (srid, srids)
	{
		cursor_seek(cursor, (int64[]){store, lfirst_int(srid), windows.first}, DETAIL_WINDOW + 1);
		if (cursor_next(cursor))
			windows.end = Min(windows.end, cursor->numbers[DETAIL_WINDOW]);
	}
	return windows.end;
}

/* A window that had rows is mostly followed by another, so only an empty one costs a search. */
void
scan_detail(const Stream *stream, WindowRange windows, const CellFilter *filter, RowVisitor visit,
			void *context)
{
	DetailScan scan = {
		.run = {stream->store}, .filter = filter, .visit = visit, .context = context};
	CellId	  first = PG_INT64_MIN;
	List	 *srids;
	ListCell *srid;

	windows.first = Max(windows.first, stream->detail_from);
	if (range_is_empty(windows))
		return;
	scan.cursor = cursor_open(DETAIL_TABLE, scan.run, lengthof(scan.run));
	srids = list_srids(&scan.cursor, stream->store);
	for (; first != BEYOND_ALL_CELLS; windows.first++)
	{
		if (!scan.has_rows)
			windows.first = first_window(&scan.cursor, stream->store, srids, windows);
		if (range_is_empty(windows))
			break;
		if (first == PG_INT64_MIN)
			first = filter_next(filter, first);
		scan.has_rows = false;
		scan.run[DETAIL_WINDOW] = windows.first;
		foreach (srid, srids)
		{
			scan.run[DETAIL_SRID] = lfirst_int(srid);
			if (first != BEYOND_ALL_CELLS && !scan_run(&scan, first))
				first = BEYOND_ALL_CELLS;
		}
	}
	cursor_close(&scan.cursor);
	list_free(srids);
}

int64
first_stored_window(const Stream *stream, WindowRange windows)
{
	int64		first = first_leaf_block(stream, CELL_LAYER, windows);
	int64		from = Max(windows.first, stream->detail_from);
	TableCursor cursor;
	List	   *srids;

	if (from >= first)
		return first;
	cursor = cursor_open(DETAIL_TABLE, (int64[]){stream->store, 0, from}, DETAIL_WINDOW + 1);
	srids = list_srids(&cursor, stream->store);
	first = first_window(&cursor, stream->store, srids, (WindowRange){from, first});
	list_free(srids);
	cursor_close(&cursor);
	return first;
}

void
detail_delete(const Stream *stream, WindowRange windows)
{
	TableCursor cursor =
		cursor_open(DETAIL_TABLE, (int64[]){stream->store, 0, 0}, DETAIL_WINDOW + 1);
	List	 *srids = list_srids(&cursor, stream->store);
	ListCell *srid;

	foreach (srid, srids)
	{
		cursor_seek(&cursor, (int64[]){stream->store, lfirst_int(srid), windows.first},
					DETAIL_WINDOW + 1);
		while (cursor_next(&cursor) && cursor.numbers[DETAIL_WINDOW] < windows.end)
			cursor_delete(&cursor);
	}
	cursor_close(&cursor);
}
