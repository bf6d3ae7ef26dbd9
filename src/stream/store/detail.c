/* The rows of _sqm_detail. */
#include "postgres.h"

#include "access/detoast.h"

#include "stream/store/detail.h"

enum
{
	DETAIL_SRID = 1,
	DETAIL_WINDOW,
	DETAIL_LAST_CELL,
	DETAIL_FIRST_CELL,
};

#define SEEK_COLUMNS 4

/* A seek first looks only this many cells ahead, which in dense detail is enough. */
#define FIRST_REACH 4

#define REMEMBERED_CELLS 256

/* A dense cell's chunk of this size is left alone, or each new reading would rewrite them all. */
#define FULL_CHUNK_BYTES (CHUNK_MAX_BYTES / 2)

Readings *
detail_create(const Stream *stream, int32 srid)
{
	return readings_create(srid, stream->arity.measures, stream->arity.dimensions);
}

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

static TableCursor
open_run(const Stream *stream, int64 window, int64 srid, CellId from)
{
	return cursor_open(DETAIL_TABLE, (int64[]){stream->store, srid, window, from}, SEEK_COLUMNS);
}

typedef bool (*RowVisitor)(void *context, TableCursor *cursor);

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
static void
scan_cells(const Stream *stream, WindowRange windows, const CellFilter *filter, RowVisitor visit,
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

static void
pass_run(DetailRead *read, CellRun *run)
{
	read->cost += READING_COST * run->count * run->chunk->measure_count;
	if (run->count > 0 && !read->is_stopped)
		read->is_stopped = !read->visit(read->context, run);
	run->count = 0;
}

void
detail_read_chunk(void *context, int64 window, const Chunk *chunk)
{
	static uint64 chunks_read = 0;
	DetailRead	 *read = context;
	bool		  has_dirty_keys =
		read->dirty != NULL && dirty_touches(read->dirty, (WindowRange){window, window + 1});
	CellRun run = {.chunk = chunk, .chunk_number = ++chunks_read, .window = window};

	read->cost += ROW_COST;
	for (size_t number = 0; number < chunk->cell_count; number++)
	{
		ChunkCell	 cell = chunk_cell(chunk, number);
		CellRelation relation = filter_relate(&read->filter, cell.cell);

		if (has_dirty_keys && dirty_has(read->dirty, window, cell.cell))
			relation = CELL_OUTSIDE;
		if (!(read->joins_covered && relation == CELL_COVERED && run.relation == CELL_COVERED))
		{
			pass_run(read, &run);
			run.cell = cell.cell;
			run.relation = relation;
			run.first = cell.first;
		}
		if (relation != CELL_OUTSIDE)
			run.count += cell.count;
	}
	pass_run(read, &run);
}

static bool
read_stored(void *context, TableCursor *cursor)
{
	DetailRead *read = context;
	Chunk		chunk;

	open_checked(read->stream, NULL, cursor_payload(cursor), &chunk);
	detail_read_chunk(read, cursor->numbers[DETAIL_WINDOW], &chunk);
	return !read->is_stopped;
}

void
detail_read(DetailRead *read, WindowRange windows)
{
	scan_cells(read->stream, windows, &read->filter, read_stored, read);
}

void
pending_visit_chunks(const Stream *stream, const PendingRow *row, const DirtySet *dirty,
					 ChunkVisitor visit, void *context)
{
	ByteReader pending = pending_open(row->pack, row->length);
	Chunk	   chunk;

	/* So a rebuild gets past a row that is damaged. */
	for (size_t i = 0; dirty != NULL && i < dirty->range_count; i++)
		if (range_holds(dirty->ranges[i], row->window))
			return;
	while (open_checked(stream, &pending, NULL, &chunk))
		visit(context, row->window, &chunk);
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

typedef struct ChunkWrite
{
	const Stream   *stream;
	int64			window;
	const DirtySet *dirty;
	int32			srid;
} ChunkWrite;

static void
append_chunk(void *context, CellId first_cell, CellId last_cell, size_t count, const uint8 *bytes,
			 size_t length)
{
	const ChunkWrite *write = context;

	table_append_bytes(DETAIL_TABLE,
					   (int64[]){write->stream->store, write->srid, write->window, last_cell,
								 first_cell, next_row_id()},
					   bytes, length);
}

static void
drop_dirty(Readings *readings, int64 window, const DirtySet *dirty)
{
	bool *keep;

	if (!dirty_touches(dirty, (WindowRange){window, window + 1}))
		return;
	keep = HOST_ARRAY(bool, readings->count);
	for (size_t i = 0; i < readings->count; i++)
		keep[i] = !dirty_has(dirty, window, readings->cells[i]);
	readings_filter(readings, keep);
	host_free(keep);
}

/* Leaves the readings empty. */
static void
write_readings(ChunkWrite write, Readings *readings)
{
	write.srid = readings->srid;
	if (readings->count > 0)
	{
		readings_sort_by_cell(readings);
		chunks_write(readings, write.stream->cell_size, readings->srid == 0, append_chunk, &write);
	}
	readings_reset(readings);
}

static void
take_stored(const Stream *stream, TableCursor *cursor, Readings *into)
{
	Chunk chunk;

	open_checked(stream, NULL, cursor_payload(cursor), &chunk);
	chunk_decode(into, &chunk);
	cursor_delete(cursor);
}

/* Each stored chunk takes the new readings up to its last cell, and only then is it rewritten. */
void
detail_merge(const Stream *stream, int64 window, Readings *readings, const DirtySet *dirty)
{
	ChunkWrite	write = {.stream = stream, .window = window};
	Readings   *merged = detail_create(stream, readings->srid);
	TableCursor cursor;
	size_t		next = 0;

	drop_dirty(readings, window, dirty);
	if (readings->count == 0)
		return;
	readings_sort_by_cell(readings);
	cursor = open_run(stream, window, readings->srid, readings->cells[0]);
	while (next < readings->count && cursor_next(&cursor))
	{
		CellId last = cursor.numbers[DETAIL_LAST_CELL];
		bool   is_full = last == cursor.numbers[DETAIL_FIRST_CELL] &&
					   toast_raw_datum_size(PointerGetDatum(cursor.stored)) >= FULL_CHUNK_BYTES;
		size_t end = next;

		while (end < readings->count &&
			   (readings->cells[end] < last || (readings->cells[end] == last && !is_full)))
			end++;
		if (end == next)
			continue;
		if (!is_full)
			take_stored(stream, &cursor, merged);
		readings_append_range(merged, readings, next, end - next);
		write_readings(write, merged);
		next = end;
	}
	cursor_close(&cursor);
	readings_append_range(merged, readings, next, readings->count - next);
	write_readings(write, merged);
	readings_free(merged);
}

static bool
erase_from_chunk(void *context, TableCursor *cursor)
{
	ChunkWrite *write = context;
	Readings   *kept = detail_create(write->stream, 0);

	write->window = cursor->numbers[DETAIL_WINDOW];
	take_stored(write->stream, cursor, kept);
	drop_dirty(kept, write->window, write->dirty);
	write_readings(*write, kept);
	readings_free(kept);
	return true;
}

void
detail_erase_keys(const Stream *stream, const DirtySet *dirty, WindowRange leaf, CellList cells)
{
	CellFilter filter = filter_of_list(&cells);

	scan_cells(stream, leaf, &filter, erase_from_chunk,
			   &(ChunkWrite){.stream = stream, .dirty = dirty});
}

typedef struct Relabelling
{
	const Stream *stream;
	bits8		  dimensions;
	Label		  old;
	Label new;
} Relabelling;

static bool
relabel_chunk(void *context, TableCursor *cursor)
{
	const Relabelling *change = context;
	Readings		  *readings = detail_create(change->stream, 0);
	bool			   is_changed = false;
	Chunk			   chunk;

	open_checked(change->stream, NULL, cursor_payload(cursor), &chunk);
	chunk_decode(readings, &chunk);
	for (int d = 0; d < readings->dimension_count; d++)
	{
		uint32 old = change->dimensions >> d & 1
						 ? dictionary_find(&readings->dictionaries[d], change->old)
						 : 0;
		uint32 new = old != 0 ? dictionary_code(&readings->dictionaries[d], change->new) : 0;

		for (size_t i = 0; old != 0 && i < readings->count; i++)
			readings->codes[d][i] = readings->codes[d][i] == old ? new : readings->codes[d][i];
		is_changed |= old != 0;
	}
	if (is_changed)
	{
		cursor_delete(cursor);
		write_readings(
			(ChunkWrite){.stream = change->stream, .window = cursor->numbers[DETAIL_WINDOW]},
			readings);
	}
	readings_free(readings);
	return true;
}

void
detail_relabel(const Stream *stream, WindowRange windows, bits8 dimensions, Label old, Label new)
{
	scan_cells(stream, windows, &(CellFilter){0}, relabel_chunk,
			   &(Relabelling){stream, dimensions, old, new});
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
