/* Changing stored detail. A chunk that changes is decoded, deleted and written again. */
#include "postgres.h"

#include "access/detoast.h"

#include "stream/store/detail_rows.h"

/* A dense cell's chunk of this size is left alone, or each new reading would rewrite them all. */
#define FULL_CHUNK_BYTES (CHUNK_MAX_BYTES / 2)

Readings *
detail_create(const Stream *stream, int32 srid)
{
	return readings_create(srid, stream->arity.measures, stream->arity.dimensions);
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

	open_stored_chunk(stream, cursor, &chunk);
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
	cursor = cursor_open(DETAIL_TABLE,
						 (int64[]){stream->store, readings->srid, window, readings->cells[0]},
						 DETAIL_LAST_CELL + 1);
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

	scan_detail(stream, leaf, &filter, erase_from_chunk,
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

	open_stored_chunk(change->stream, cursor, &chunk);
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
	scan_detail(stream, windows, &(CellFilter){0}, relabel_chunk,
				&(Relabelling){stream, dimensions, old, new});
}
