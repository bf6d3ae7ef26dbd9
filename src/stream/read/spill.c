/* Results that outgrow memory. */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/tuplesort.h"

#include "api/compat.h"
#include "api/sketch/datum.h"
#include "stream/read/spill.h"

/* A sketch that is being filled takes tens of kilobytes, so work_mem alone would hold too few. */
#define LEAST_MEMORY ((size_t) 128 << 20)

/* Sorted by those before the sketch, which is the order of map_sorted(). */
enum
{
	PART_CELL,
	PART_LABEL_LENGTH, /* -1 for no label */
	PART_LABEL,
	PART_SKETCH,
	PART_COLUMNS,
};

struct Spill
{
	size_t		  limit;
	MemoryContext entries;
	MemoryContext scratch;
	ResourceOwner owner; /* of the sort's files: the map may fill up in a scan that ends earlier */
	TupleDesc	  columns;
	Tuplesortstate *parts; /* NULL while the map has never been full */
};

Spill *
spill_create(void)
{
	Spill *spill = palloc(sizeof(Spill));

	*spill = (Spill){.limit = Max(LEAST_MEMORY, (size_t) work_mem * 1024),
					 .owner = CurrentResourceOwner,
					 .entries = AllocSetContextCreate(CurrentMemoryContext, "sqm results",
													  ALLOCSET_DEFAULT_SIZES),
					 .scratch = AllocSetContextCreate(CurrentMemoryContext, "sqm result",
													  ALLOCSET_DEFAULT_SIZES)};
	return spill;
}

MapEntry *
spill_entry(Spill *spill, SketchMap *results, const MapKey *key)
{
	MemoryContext caller = MemoryContextSwitchTo(spill->entries);
	MapEntry	 *entry = map_sketched_entry(results, key);

	MemoryContextSwitchTo(caller);
	return entry;
}

static void
begin_sort(Spill *spill)
{
	static const Oid types[PART_COLUMNS] = {INT8OID, INT4OID, BYTEAOID, BYTEAOID};
	MemoryContext	 caller = MemoryContextSwitchTo(GetMemoryChunkContext(spill));

	spill->columns = CreateTemplateTupleDesc(PART_COLUMNS);
	for (int i = 0; i < PART_COLUMNS; i++)
		TupleDescInitEntry(spill->columns, (AttrNumber) (i + 1), NULL, types[i], -1, 0);
	spill->parts = tuplesort_begin_heap(
		spill->columns, PART_SKETCH,
		(AttrNumber[]){PART_CELL + 1, PART_LABEL_LENGTH + 1, PART_LABEL + 1},
		(Oid[]){Int8LessOperator, Int4LessOperator, ByteaLessOperator}, (Oid[PART_SKETCH]){0},
		(bool[PART_SKETCH]){false}, work_mem, NULL, TUPLESORT_NONE);
	MemoryContextSwitchTo(caller);
}

/* In order of key, and each in the scratch memory. */
static void
visit_map(Spill *spill, SketchMap *results, ResultVisitor visit, void *context)
{
	MapEntry	**entries = map_sorted(results);
	MemoryContext caller = MemoryContextSwitchTo(spill->scratch);

	for (size_t i = 0; i < map_size(results); i++)
	{
		CHECK_FOR_INTERRUPTS();
		visit(context, &entries[i]->key, entries[i]->sketch);
		sketch_free(entries[i]->sketch);
		MemoryContextReset(spill->scratch);
	}
	MemoryContextSwitchTo(caller);
	pfree(entries);
	map_clear(results);
	MemoryContextReset(spill->entries);
}

typedef struct PartWriter
{
	Tuplesortstate *parts;
	TupleTableSlot *row;
} PartWriter;

static void
put_part(void *context, const MapKey *key, Sketch *sketch)
{
	const PartWriter *writer = context;
	Datum			 *values = ExecClearTuple(writer->row)->tts_values;
	Label			  label = key->label;

	values[PART_CELL] = Int64GetDatum(key->cell);
	values[PART_LABEL_LENGTH] = Int32GetDatum(label.text != NULL ? (int32) label.length : -1);
	values[PART_LABEL] = PointerGetDatum(
		cstring_to_text_with_len(label.text != NULL ? label.text : "", (int) label.length));
	values[PART_SKETCH] = sketch_to_datum(sketch);
	memset(writer->row->tts_isnull, false, PART_COLUMNS * sizeof(bool));
	tuplesort_puttupleslot(writer->parts, ExecStoreVirtualTuple(writer->row));
}

static void
empty_into_sort(Spill *spill, SketchMap *results)
{
	ResourceOwner caller = CurrentResourceOwner;
	PartWriter	  writer;

	CurrentResourceOwner = spill->owner;
	if (spill->parts == NULL)
		begin_sort(spill);
	writer = (PartWriter){spill->parts, MakeSingleTupleTableSlot(spill->columns, &TTSOpsVirtual)};
	visit_map(spill, results, put_part, &writer);
	ExecDropSingleTupleTableSlot(writer.row);
	CurrentResourceOwner = caller;
}

bool
spill_if_full(Spill *spill, SketchMap *results)
{
	if (MemoryContextMemAllocated(spill->entries, false) <= spill->limit || map_size(results) < 2)
		return false;
	empty_into_sort(spill, results);
	return true;
}

static bool
next_part(Spill *spill, TupleTableSlot *row, MapKey *key)
{
	CHECK_FOR_INTERRUPTS();
	if (!tuplesort_gettupleslot(spill->parts, true, false, row, NULL))
		return false;
	slot_getallattrs(row);
	*key = (MapKey){.cell = DatumGetInt64(row->tts_values[PART_CELL])};
	if (DatumGetInt32(row->tts_values[PART_LABEL_LENGTH]) >= 0)
		key->label = (Label){VARDATA_ANY(DatumGetPointer(row->tts_values[PART_LABEL])),
							 (size_t) DatumGetInt32(row->tts_values[PART_LABEL_LENGTH])};
	return true;
}

static void
merge_parts(Spill *spill, ResultVisitor visit, void *context)
{
	TupleTableSlot *row = MakeSingleTupleTableSlot(spill->columns, &TTSOpsMinimalTuple);
	MemoryContext	caller = MemoryContextSwitchTo(spill->scratch);
	MapKey			next;

	for (bool has_next = next_part(spill, row, &next); has_next;)
	{
		MapKey	key = next;
		Sketch *sketch = sketch_from_datum(row->tts_values[PART_SKETCH]);

		if (key.label.text != NULL)
			key.label.text = memcpy(palloc(key.label.length), key.label.text, key.label.length);
		while ((has_next = next_part(spill, row, &next)) && next.cell == key.cell &&
			   label_compare(next.label, key.label) == 0)
			sketch_merge_datum(sketch, row->tts_values[PART_SKETCH]);
		visit(context, &key, sketch);
		MemoryContextReset(spill->scratch);
	}
	MemoryContextSwitchTo(caller);
	ExecDropSingleTupleTableSlot(row);
}

void
spill_drain(Spill *spill, SketchMap *results, ResultVisitor visit, void *context)
{
	if (spill->parts == NULL)
	{
		visit_map(spill, results, visit, context);
		return;
	}
	empty_into_sort(spill, results);
	tuplesort_performsort(spill->parts);
	merge_parts(spill, visit, context);
	tuplesort_end(spill->parts);
	spill->parts = NULL;
}
