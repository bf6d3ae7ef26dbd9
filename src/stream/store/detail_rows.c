/* Finding the rows of _sqm_detail, and opening their chunks. */
#include "postgres.h"

#include "stream/store/detail_rows.h"

#define SEEK_COLUMNS (DETAIL_LAST_CELL + 1)

/* Without a better guess a seek reaches this many cells ahead, which in dense detail is enough. */
#define FIRST_REACH 4
#define REACH_GROWTH 8

#define REMEMBERED_CELLS 256

/* Opens the stored bytes or, without any, the next chunk of a pending row. */
static bool
open_checked(const Stream *stream, ByteReader *pending, const bytea *stored, Chunk *chunk)
{
	MemoryContext caller = CurrentMemoryContext;
	volatile bool is_found = true;

	PG_TRY();
	{
		if (stored == NULL)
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

/*
 * An index scan tests at once all of a page that its bounds let through. So each seek is given a
 * last cell, and is repeated from there if that fell short. Most windows are cut into the same
 * rows, which makes the earlier ones the best guide to that, and to the next wanted cell.
 */
typedef struct DetailScan
{
	TableCursor		  cursor;
	int64			  run[SEEK_COLUMNS + 1];
	const CellFilter *filter;
	RowVisitor		  visit;
	void			 *context;
	bool			  has_rows; /* the latest window had some */
	bool			  is_stopped;

	/* By slot_of() a cell. */
	CellId asked[REMEMBERED_CELLS];
	CellId next[REMEMBERED_CELLS];
	bool   is_known[REMEMBERED_CELLS];
	CellId farthest[REMEMBERED_CELLS]; /* that seeks from there have gone: only a guess */
} DetailScan;

static inline size_t
slot_of(CellId cell)
{
	return ((uint32) cell_column(cell) * 37 + (uint32) cell_row(cell)) % REMEMBERED_CELLS;
}

static CellId
next_wanted(DetailScan *scan, CellId from)
{
	size_t slot = slot_of(from);

	if (!scan->is_known[slot] || scan->asked[slot] != from)
	{
		scan->next[slot] = filter_next(scan->filter, from);
		scan->asked[slot] = from;
		scan->is_known[slot] = true;
	}
	return scan->next[slot];
}

static inline CellId
cell_ahead(CellId cell, int64 reach)
{
	return reach < PG_INT16_MAX && cell < BEYOND_ALL_CELLS - reach ? cell + reach
																   : BEYOND_ALL_CELLS;
}

/* To the rows that end in a range of cells. Returns the last cell that it reaches. */
static CellId
seek_cells(DetailScan *scan, CellId first, CellId last)
{
	if (scan->filter->next == NULL)
		last = BEYOND_ALL_CELLS;
	scan->run[DETAIL_LAST_CELL] = first;
	cursor_seek_range(&scan->cursor, scan->run, SEEK_COLUMNS, last);
	return last;
}

/* Visit the rows from a wanted cell on, up to one that has none. Returns the next wanted cell. */
static CellId
scan_stretch(DetailScan *scan, CellId wanted)
{
	const int64 *row = scan->cursor.numbers;
	CellId		*farthest = &scan->farthest[slot_of(wanted)];
	int64		 reach = FIRST_REACH;
	CellId		 reached =
		seek_cells(scan, wanted, *farthest >= wanted ? *farthest : cell_ahead(wanted, reach));

	for (;;)
	{
		bool has_rows = false;

		for (; cursor_next(&scan->cursor); has_rows = true)
		{
			scan->has_rows = true;
			*farthest = Max(*farthest, row[DETAIL_LAST_CELL]);
			if (wanted < row[DETAIL_FIRST_CELL])
				wanted = next_wanted(scan, row[DETAIL_FIRST_CELL]);
			if (wanted > row[DETAIL_LAST_CELL])
				return wanted;
			scan->is_stopped = !scan->visit(scan->context, &scan->cursor);

			/* The next row can start with this one's last cell. */
			wanted = scan->is_stopped ? BEYOND_ALL_CELLS : next_wanted(scan, row[DETAIL_LAST_CELL]);
			if (wanted == BEYOND_ALL_CELLS || wanted > reached)
				return wanted;
		}
		if (reached == BEYOND_ALL_CELLS)
		{
			*farthest = BEYOND_ALL_CELLS;
			return BEYOND_ALL_CELLS;
		}
		reach *= REACH_GROWTH;
		reached = seek_cells(scan, reached + 1,
							 has_rows ? cell_ahead(reached + 1, reach) : BEYOND_ALL_CELLS);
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
	for (size_t slot = 0; slot < REMEMBERED_CELLS; slot++)
		scan.farthest[slot] = PG_INT64_MIN;
	scan.cursor = cursor_open(DETAIL_TABLE, scan.run, lengthof(scan.run));
	srids = list_srids(&scan.cursor, stream->store);
	for (; first != BEYOND_ALL_CELLS && !scan.is_stopped; windows.first++)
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
			for (CellId wanted = first; wanted != BEYOND_ALL_CELLS && !scan.is_stopped;)
				wanted = scan_stretch(&scan, wanted);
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
