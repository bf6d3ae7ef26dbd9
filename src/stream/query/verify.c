/* Counting each key twice: in the sketches, and in the source. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "api/arguments.h"
#include "stream/query/entries.h"
#include "stream/query/results.h"
#include "stream/storage/table.h"

typedef struct Counter
{
	FunctionCallInfo fcinfo;
	const Stream	*stream;
	DirtySet		 dirty;
	bool			 in_source;
	MemoryContext	 memory;
	Tally			*counts;
} Counter;

static void
return_counts(Counter *counter)
{
	MemoryContext caller = MemoryContextSwitchTo(counter->memory);
	TallyEntry	**entries = counter->counts ? tally_sorted(counter->counts) : NULL;

	for (size_t i = 0; entries != NULL && i < tally_size(counter->counts); i++)
	{
		const TallyKey *key = &entries[i]->key;
		Label			label = key->label;
		Datum			values[] = {
					  label.text ? PointerGetDatum(cstring_to_text_with_len(label.text, (int) label.length))
								 : 0,
			Int64GetDatum(key->cell),
			period_to_range(
				stream_period(counter->stream, stream_leaf(counter->stream, key->window))),
			Int64GetDatum(counter->in_source ? 0 : entries[i]->count),
			Int64GetDatum(counter->in_source ? entries[i]->count : 0)};
		bool nulls[lengthof(values)] = {label.text == NULL};

		return_row(counter->fcinfo, values, nulls);
	}
	MemoryContextReset(counter->memory);
	counter->counts = NULL;
	MemoryContextSwitchTo(caller);
}

static void
count_key(Counter *counter, int64 window, CellId cell, Label label, int64 readings)
{
	MemoryContext caller = MemoryContextSwitchTo(counter->memory);

	if (counter->counts == NULL)
		counter->counts = tally_create(counter->stream->epsilon);
	tally_entry(counter->counts, &(TallyKey){.window = window, .cell = cell, .label = label})
		->count += readings;
	MemoryContextSwitchTo(caller);
	if (MemoryContextMemAllocated(counter->memory, false) > batch_memory_limit())
		return_counts(counter);
}

static void
count_sketch(void *counter, WindowRange leaf, const PackEntry *entry)
{
	SketchLoss loss;

	count_key(counter, leaf.first, entry->cell, entry->label,
			  sketch_encoded_count(entry->sketch, entry->sketch_length, &loss));
}

static bool
count_row(void *context, const Reading *reading)
{
	Counter *counter = context;

	if (reading->window >= stream_unsealed_from(counter->stream) &&
		!dirty_has(&counter->dirty, reading->window, reading->cell))
		count_key(counter, reading->window, reading->cell, reading->label, 1);
	return true;
}

PG_FUNCTION_INFO_V1(sqm_key_counts);

/* Dirty keys are left out: readers take those from the source already. */
Datum
sqm_key_counts(PG_FUNCTION_ARGS)
{
	Stream *stream = stream_by_name(TextDatumGetCString(required_argument(fcinfo, 0, "stream")));
	WindowRange unsealed = windows_from(stream_unsealed_from(stream));
	Period		period = stream_period(stream, unsealed);
	Counter		counter = {.fcinfo = fcinfo, .stream = stream};

	stream_check_reader(stream);
	InitMaterializedSRF(fcinfo, 0);
	if (range_is_empty(unsealed))
		return (Datum) 0;

	counter.memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm verify", ALLOCSET_DEFAULT_SIZES);
	counter.dirty = read_dirty(stream, unsealed, &(Selection){0});
	read_cells(
		&(BlockRead){stream, CELL_LAYER, ALL_CELLS, &counter.dirty, true, count_sketch, &counter},
		unsealed);
	return_counts(&counter);

	counter.in_source = true;
	source_scan(&(SourceScan){.stream = stream,
							  .periods = &period,
							  .period_count = 1,
							  .visit = count_row,
							  .context = &counter});
	return_counts(&counter);
	MemoryContextDelete(counter.memory);
	return (Datum) 0;
}
