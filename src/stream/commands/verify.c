/* Summing up each key twice: from the sketches, and from the source. sqm_verify compares them. */
#include "postgres.h"

#include <float.h>

#include "funcapi.h"
#include "utils/float.h"
#include "utils/json.h"
#include "utils/memutils.h"

#include "stream/commands/commands.h"
#include "stream/remote/shard_calls.h"

/* At this scale, no arithmetic of sqm_verify's overflows. */
#define TOTAL_SCALE 0x1p-128

/* What is known of some readings. The last four stand in where a sketch has no checksum. */
typedef struct Facts
{
	int64	 count;
	Checksum checksum;
	Key		 least;
	Key		 greatest;
	double	 total;
	double	 magnitude; /* the total of the absolute values, which bounds the rounding */
} Facts;

typedef struct Counter
{
	FunctionCallInfo fcinfo;
	const Stream	*stream;
	const Fields	*fields;
	DirtySet		 dirty;
	bool			 in_source;
	MemoryContext	 memory;
	SketchMap		*counts; /* each count is a position in "facts", plus one */
	List			*facts;
} Counter;

/* With several measures or dimensions, it is a JSON array of the measure's name and the key. */
static Label
label_to_show(const Fields *fields, Label stored)
{
	const Stream *stream = fields->stream;
	StringInfo	  json = makeStringInfo();
	Tags		  tags;

	if (stream->arity.measures == 1 && stream->arity.dimensions <= 1)
		return label_from_stored(stream, stored);
	tags_decode(stream->arity, stored, &tags);
	appendStringInfoChar(json, '[');
	escape_json(json, fields->measures[tags.measure]);
	appendStringInfo(
		json, ", %s]",
		JsonbToCString(NULL, &DatumGetJsonbP(fields_key(fields, ALL_DIMENSIONS, stored))->root, 0));
	return (Label){json->data, json->len};
}

/* Version 0.1.0 declares only the first five columns, and gets only those. */
static void
return_key(const Counter *counter, const MapKey *key, const Facts *facts)
{
	Label label = label_to_show(counter->fields, key->label);
	Datum values[] = {
		label.text ? PointerGetDatum(cstring_to_text_with_len(label.text, (int) label.length)) : 0,
		Int64GetDatum(key->cell),
		period_to_range(stream_period(counter->stream, stream_leaf(counter->stream, key->window))),
		Int64GetDatum(counter->in_source ? 0 : facts->count),
		Int64GetDatum(counter->in_source ? facts->count : 0),
		BoolGetDatum(facts->checksum.readings == facts->count),
		Int64GetDatum((int64) (counter->in_source ? 0 - facts->checksum.sum : facts->checksum.sum)),
		Int64GetDatum(key_without_minus_zero(facts->least)),
		Int64GetDatum(key_without_minus_zero(facts->greatest)),
		Float8GetDatum(counter->in_source ? -facts->total : facts->total),
		/* In SQL nothing exceeds NaN, so totals that are not finite never differ. */
		Float8GetDatum(isfinite(facts->total) ? facts->magnitude : get_float8_nan())};
	bool nulls[lengthof(values)] = {label.text == NULL};

	return_row(counter->fcinfo, values, nulls);
}

static void
return_counts(Counter *counter)
{
	MemoryContext caller = MemoryContextSwitchTo(counter->memory);
	MapEntry	**entries = counter->counts ? map_sorted(counter->counts) : NULL;

	for (size_t i = 0; entries != NULL && i < map_size(counter->counts); i++)
		return_key(counter, &entries[i]->key,
				   list_nth(counter->facts, (int) entries[i]->count - 1));
	MemoryContextReset(counter->memory);
	counter->counts = NULL;
	counter->facts = NIL;
	MemoryContextSwitchTo(caller);
}

static void
add_facts(Facts *facts, const Facts *more)
{
	facts->count += more->count;
	checksum_add(&facts->checksum, more->checksum);
	facts->least = Min(facts->least, more->least);
	facts->greatest = Max(facts->greatest, more->greatest);
	facts->total += more->total;

	/* Scaling rounds the tiniest values by more than their share. */
	facts->magnitude += fabs(more->total) + DBL_MIN;
}

static void
count_key(Counter *counter, int64 window, CellId cell, Label label, const Facts *more)
{
	MemoryContext caller = MemoryContextSwitchTo(counter->memory);
	MapEntry	 *entry;

	if (counter->counts == NULL)
		counter->counts = map_create(counter->stream->epsilon);
	entry = map_entry(counter->counts, &(MapKey){.window = window, .cell = cell, .label = label});
	if (entry->count == 0)
	{
		Facts *facts = palloc(sizeof(Facts));

		*facts = (Facts){.least = PG_INT64_MAX, .greatest = PG_INT64_MIN};
		counter->facts = lappend(counter->facts, facts);
		entry->count = list_length(counter->facts);
	}
	add_facts(list_nth(counter->facts, (int) entry->count - 1), more);
	MemoryContextSwitchTo(caller);
	if (MemoryContextMemAllocated(counter->memory, false) > batch_memory_limit())
		return_counts(counter);
}

static void
count_sketch(void *counter, WindowRange leaf, const PackEntry *entry)
{
	Sketch *sketch = sketch_decode(entry->sketch, entry->sketch_length);
	int64	count = sketch_count(sketch);

	if (count > 0)
		count_key(counter, leaf.first, entry->cell, entry->label,
				  &(Facts){.count = count,
						   .checksum = pack_entry_checksum(entry, sketch),
						   .least = key_from_value(sketch_min(sketch)),
						   .greatest = key_from_value(sketch_max(sketch)),
						   .total = sketch_mean(sketch) * TOTAL_SCALE * (double) count});
	sketch_free(sketch);
}

static void
count_value(void *context, int64 window, CellId cell, Label tags, double value)
{
	Counter *counter = context;

	count_key(counter, window, cell, tags,
			  &(Facts){.count = 1,
					   .checksum = checksum_of_value(value),
					   .least = key_from_value(value),
					   .greatest = key_from_value(value),
					   .total = value * TOTAL_SCALE});
}

static bool
count_run(void *counter, const CellRun *run)
{
	run_visit_values(((Counter *) counter)->stream, run, count_value, counter);
	return true;
}

static bool
count_row(void *context, const Reading *reading)
{
	Counter *counter = context;

	if (reading->window >= stream_unsealed_from(counter->stream) &&
		!dirty_has(&counter->dirty, reading->window, reading->cell))
		reading_visit_values(counter->stream, reading, count_value, counter);
	return true;
}

/* Each shard compares its own. A key that it lists gets a checksum that cannot cancel. */
static void
return_differences_of_shards(FunctionCallInfo fcinfo, const Stream *stream)
{
	foreach_ptr (
		SqlRow, row,
		CATALOG_SQL(
			"SELECT d.*, true, 1::bigint, 0::bigint, 0::bigint, 0::float8, 0::float8 "
			"FROM unnest($1) report, jsonb_to_recordset(report::jsonb) "
			"    d(label text, cell bigint, period tstzrange, sketched bigint, source bigint)",
			shards_report(stream, "differences")))
		return_row(fcinfo, row->values, row->nulls);
}

PG_FUNCTION_INFO_V1(sqm_key_counts);

/* Dirty keys are left out: readers take those from the source already. */
Datum
sqm_key_counts(PG_FUNCTION_ARGS)
{
	Stream	   *stream = stream_argument(fcinfo, 0, "stream");
	Counter		counter = {.fcinfo = fcinfo, .stream = stream};
	WindowRange unsealed;
	Period		period;
	DirtySet	purged;

	stream_check_columns(stream, PG_UINT32_MAX, ALL_DIMENSIONS);
	check_source_is_supported(stream);
	InitMaterializedSRF(fcinfo, 0);
	purged = windows_awaiting_seal(stream);
	if (!dirty_is_empty(&purged))
		stream->sealed_before = purged.ranges[purged.range_count - 1].end;
	unsealed = windows_from(stream_unsealed_from(stream));
	period = stream_period(stream, unsealed);
	if (stream_is_distributed(stream))
		return_differences_of_shards(fcinfo, stream);
	if (range_is_empty(unsealed))
		return (Datum) 0;

	counter.fields = stream_fields(stream);
	counter.memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm verify", ALLOCSET_DEFAULT_SIZES);

	/* Windows that no trigger vouches for are just those worth comparing, but a hypertable has such
	 * windows after each of its own operations. */
	counter.dirty = capture_is_out_of_step(stream) || is_hypertable(stream->source)
						? read_dirty(stream, unsealed, NULL)
						: read_invalidated(stream, unsealed, NULL);
	read_cells(&(Descent){.stream = stream,
						  .dirty = &counter.dirty,
						  .top_level = LEAVES_ONLY,
						  .visit_entry = count_sketch,
						  .visit_run = count_run,
						  .context = &counter},
			   unsealed);
	return_counts(&counter);

	counter.in_source = true;
	source_scan(&(SourceScan){.stream = stream,
							  .periods = &period,
							  .period_count = 1,
							  .visit = count_row,
							  .context = &counter});
	return_counts(&counter);
	fields_check_labels(counter.fields);
	MemoryContextDelete(counter.memory);
	return (Datum) 0;
}
