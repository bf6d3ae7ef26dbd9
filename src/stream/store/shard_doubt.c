/* Turning a shard's pending detail into a pack of extra readings. */
#include "postgres.h"

#include "utils/memutils.h"

#include "stream/catalog/shard_stream.h"
#include "stream/store/shard_doubt.h"
#include "stream/store/summarise.h"

typedef struct Doubted
{
	const Stream *stream;
	SketchMap	 *sketches;
	int64		  readings;
} Doubted;

static void
take_value(void *sketches, int64 window, CellId cell, Label tags, double value)
{
	MapEntry *entry = map_sketched_entry(sketches, &(MapKey){.cell = cell, .label = tags});

	map_entry_add(entry, value);
	sketch_add_loss(entry->sketch, (SketchLoss){.extra = 1});
}

static bool
take_run(void *context, const CellRun *run)
{
	Doubted *doubted = context;

	doubted->readings += (int64) run->count;
	run_visit_values(doubted->stream, run, take_value, doubted->sketches);
	return true;
}

static void
visit_in_doubt(const Stream *stream, const PendingRow *row, bool reports, PendingVisitor visit,
			   void *context)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm doubted row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Doubted		  doubted = {.stream = stream, .sketches = map_create(stream->epsilon)};
	PackWriter	  pack = {0};
	MapEntry	**entries;

	pending_visit_chunks(stream, row, NULL, detail_read_chunk,
						 &(DetailRead){.stream = stream, .visit = take_run, .context = &doubted});
	entries = map_sorted(doubted.sketches);
	for (size_t i = 0; i < map_size(doubted.sketches); i++)
		map_entry_pack(entries[i], &pack);
	if (reports)
		problem_record_range(stream, PROBLEM_SEALED_ROWS_REPEATED,
							 (WindowRange){row->window, row->window + 1}, doubted.readings);
	MemoryContextSwitchTo(caller);
	visit(context, &(PendingRow){.window = row->window,
								 .revises = NOT_A_REVISION,
								 .skipped = row->skipped,
								 .pack = pack.bytes,
								 .length = pack.length});
	MemoryContextDelete(memory);
}

/* Readings that their writer doubted are a pack, and not detail. */
static bool
is_trusted_late_row(const Stream *stream, const PendingRow *row)
{
	return stream->shard != NULL && range_holds(stream_sealed_windows(stream), row->window) &&
		   row->revises == NOT_A_REVISION && row->length > 0 && row_is_detail(row);
}

void
shard_weigh_pending(const Stream *stream, const PendingRow *row, bool reports, PendingVisitor visit,
					void *context)
{
	if (!is_trusted_late_row(stream, row))
		visit(context, row);
	else if (range_holds(stream->shard->purged_anywhere, row->window))
		visit_in_doubt(stream, row, reports, visit, context);
	else
	{
		range_include(&stream->shard->trusted_late, row->window);
		visit(context, row);
	}
}
