/* The rows of _sqm_places. A crowded cell has an empty one. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/store/places.h"

#define PLACES_CELL 1
#define PLACE_BYTES (2 * sizeof(double) + VARINT_MAX_BYTES)

typedef struct CellPlaces
{
	bool		 is_crowded;
	bool		 is_stored;
	bool		 is_changed;
	int			 count;
	SourcePoint *points;
} CellPlaces;

struct Places
{
	const Stream *stream;
	MemoryContext parent;
	MemoryContext memory; /* NULL until it is used */
	SketchMap	 *cells;  /* each payload is a CellPlaces */
};

Places *
places_create(const Stream *stream)
{
	Places *places = palloc(sizeof(Places));

	*places = (Places){.stream = stream, .parent = CurrentMemoryContext};
	return places;
}

static void
append_point(CellPlaces *cell, SourcePoint point)
{
	size_t size = sizeof(SourcePoint) * (cell->count + 1);

	cell->points = cell->points ? repalloc(cell->points, size) : host_alloc_beside(cell, size);
	cell->points[cell->count++] = point;
}

static void
parse_places(CellPlaces *cell, const bytea *stored)
{
	const uint8 *start = (const uint8 *) VARDATA(stored);
	ByteReader	 bytes = {start, start + VARSIZE(stored) - VARHDRSZ, "list of places"};

	cell->is_stored = true;
	cell->is_crowded = bytes_left(&bytes) == 0;
	while (bytes_left(&bytes) > 0 && cell->count < MAX_PLACES)
	{
		SourcePoint point = {.srid = (int32) take_signed_varint(&bytes)};

		point.x = take_double(&bytes);
		point.y = take_double(&bytes);
		append_point(cell, point);
	}
}

static TableCursor
open_cell(const Places *places, CellId cell)
{
	return cursor_open(PLACES_TABLE, (int64[]){places->stream->store, cell}, 2);
}

static CellPlaces *
load_cell(Places *places, CellId id)
{
	MemoryContext caller = CurrentMemoryContext;
	CellPlaces	 *cell;
	TableCursor	  cursor;

	if (places->memory != NULL &&
		MemoryContextMemAllocated(places->memory, false) > batch_memory_limit() / 2)
		places_save(places);
	if (places->memory == NULL)
		places->memory =
			AllocSetContextCreate(places->parent, "sqm places", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(places->memory);
	if (places->cells == NULL)
		places->cells = map_create(places->stream->epsilon);
	cell = map_entry(places->cells, &(MapKey){.cell = id})->payload = palloc0(sizeof(CellPlaces));
	MemoryContextSwitchTo(caller);

	cell->is_crowded = extension_awaits_update();
	if (cell->is_crowded)
		return cell;
	cursor = open_cell(places, id);
	if (cursor_next(&cursor) && cursor.numbers[PLACES_CELL] == id)
		parse_places(cell, cursor_payload(&cursor));
	cursor_close(&cursor);
	return cell;
}

/* It is good until the next call. */
static CellPlaces *
places_of(Places *places, CellId cell)
{
	MapEntry *known = places->cells ? map_find(places->cells, &(MapKey){.cell = cell}) : NULL;

	return known != NULL ? known->payload : load_cell(places, cell);
}

bool
cell_is_crowded(Places *places, CellId cell)
{
	return places_of(places, cell)->is_crowded;
}

bool
cell_may_have_detail(Places *places, CellId id, Area *area)
{
	const CellPlaces *cell = places_of(places, id);

	for (int i = 0; i < cell->count; i++)
		if (area_holds(area, id, &cell->points[i]))
			return true;
	return cell->is_crowded;
}

bool
place_of_entry(Places *places, const PackEntry *entry, SourcePoint *position)
{
	const CellPlaces *cell = entry->place > 0 ? places_of(places, entry->cell) : NULL;

	if (cell == NULL || entry->place > cell->count)
		return false;
	*position = cell->points[entry->place - 1];
	return true;
}

static int
find_place(const CellPlaces *cell, SourcePoint point)
{
	for (int i = 0; i < cell->count; i++)
		if (cell->points[i].x == point.x && cell->points[i].y == point.y &&
			cell->points[i].srid == point.srid)
			return i + 1;
	return 0;
}

static int
add_place(CellPlaces *cell, SourcePoint point)
{
	cell->is_changed = true;
	cell->is_crowded = cell->count == MAX_PLACES;
	if (cell->is_crowded)
		cell->count = 0;
	else
		append_point(cell, point);
	return cell->count;
}

static void
number_places(CellPlaces *cell, const CellRun *run, bool may_add, uint8 *numbers)
{
	const Chunk *chunk = run->chunk;
	uint32		 own[CHUNK_MAX_READINGS];

	if (chunk->place_count > 0)
		chunk_places(chunk, run->first, run->count, own);
	for (size_t i = 0; i < run->count && !cell->is_crowded; i++)
	{
		SourcePoint point = {.srid = chunk->srid};

		if (i > 0 && chunk->place_count > 0 && own[i] == own[i - 1])
		{
			numbers[i] = numbers[i - 1];
			continue;
		}
		chunk_position(chunk, run->first + i, &point.x, &point.y);
		numbers[i] = find_place(cell, point);
		if (numbers[i] == 0 && may_add)
			numbers[i] = add_place(cell, point);
	}
}

bool
places_of_run(Places *places, const CellRun *run, uint8 *numbers)
{
	CellPlaces *cell = places_of(places, run->cell);

	number_places(cell, run, false, numbers);
	return !cell->is_crowded;
}

void
places_add_run(Places *places, const CellRun *run)
{
	CellPlaces *cell = places_of(places, run->cell);
	uint8		numbers[CHUNK_MAX_READINGS];

	if (!cell->is_crowded)
		number_places(cell, run, true, numbers);
}

int
places_add(Places *places, CellId id, SourcePoint position)
{
	CellPlaces *cell = places_of(places, id);
	int			number = find_place(cell, position);

	return number > 0 || cell->is_crowded ? number : add_place(cell, position);
}

static void
store_cell(const Places *places, CellId id, const CellPlaces *cell)
{
	uint8  bytes[MAX_PLACES * PLACE_BYTES];
	uint8 *out = bytes;

	if (cell->is_stored)
	{
		TableCursor cursor = open_cell(places, id);

		if (cursor_next(&cursor))
			cursor_delete(&cursor);
		cursor_close(&cursor);
	}
	for (const SourcePoint *point = cell->points;
		 point != NULL && point < cell->points + cell->count; point++)
		out = put_double(put_double(put_signed_varint(out, point->srid), point->x), point->y);
	table_append_bytes(PLACES_TABLE, (int64[]){places->stream->store, id}, bytes, out - bytes);
}

void
places_save(Places *places)
{
	MemoryContext caller;
	MapEntry	**cells;

	if (places->cells == NULL)
		return;
	caller = MemoryContextSwitchTo(places->memory);
	cells = map_sorted(places->cells);
	for (size_t i = 0; i < map_size(places->cells); i++)
		if (((CellPlaces *) cells[i]->payload)->is_changed)
			store_cell(places, cells[i]->key.cell, cells[i]->payload);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(places->memory);
	places->cells = NULL;
}

void
places_delete(const Stream *stream)
{
	if (!extension_awaits_update())
		table_delete_from(PLACES_TABLE, (int64[]){stream->store, PG_INT64_MIN}, 2);
}
