/* Checking windows against the source, before a seal puts them beyond repair. */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "core/storage/ledger.h"
#include "stream/maintain/steps.h"

typedef struct Check
{
	const Stream *stream;
	WindowRange	  leaves;
	Ledger		  ledger;
} Check;

static void
add_sketch(void *check, WindowRange leaf, const PackEntry *entry)
{
	ledger_add_sketch(&((Check *) check)->ledger, leaf, entry);
}

static void
add_value(void *context, int64 window, CellId cell, Label tags, double value)
{
	Check *check = context;

	ledger_add_reading(&check->ledger, stream_leaf(check->stream, window), cell, tags, value);
}

static bool
add_run(void *check, const CellRun *run)
{
	run_visit_values(((Check *) check)->stream, run, add_value, check);
	return true;
}

static void
take_value(void *context, int64 window, CellId cell, Label tags, double value)
{
	Check *check = context;

	ledger_take_reading(&check->ledger, stream_leaf(check->stream, window), cell, tags, value);
}

static bool
take_reading(void *context, const Reading *reading)
{
	Check *check = context;

	if (range_holds(check->leaves, reading->window))
		reading_visit_values(check->stream, reading, take_value, check);
	return true;
}

static Ledger
compare_with_source(const Stream *stream, WindowRange leaves, const char *activity)
{
	Check  check = {stream, leaves, ledger_create(batch_memory_limit())};
	Period period = stream_period(stream, leaves);

	descend(&(Descent){.stream = stream,
					   .top_level = LEAVES_ONLY,
					   .visit_entry = add_sketch,
					   .visit_run = add_run,
					   .context = &check},
			leaves);
	ledger_end_sketches(&check.ledger);
	source_scan(&(SourceScan){.stream = stream,
							  .periods = &period,
							  .period_count = 1,
							  .activity = activity,
							  .visit = take_reading,
							  .context = &check});
	return check.ledger;
}

static void
warn_of_difference(const Stream *stream, WindowRange windows)
{
	Period period = stream_period(stream, windows);
	char  *start = pstrdup(timestamptz_to_str(period.start));

	ereport(
		WARNING,
		errmsg("stream \"%s\" differed from its source in windows that are being sealed",
			   stream->name),
		errdetail("Those that differed, between %s and %s, were rebuilt from the source first.",
				  start, timestamptz_to_str(period.end)),
		errhint("Some writes went past the stream's triggers. sqm_verify checks later windows."));
}

void
repair_from_source(Maintenance *work, WindowRange leaves)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext memory;
	Ledger		  ledger;
	DirtySet	  doubted = {0};
	WindowRange	  differing = NO_WINDOWS;

	if (range_is_empty(leaves))
		return;
	memory = AllocSetContextCreate(caller, "sqm check", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(memory);
	ledger = compare_with_source(work->stream, leaves, "seal");
	MemoryContextSwitchTo(caller);

	for (const LedgerRun *run = ledger.runs; run < ledger.runs + ledger.count; run++)
	{
		/* Version 0.1.0 stored no checksums, so nothing vouches for its larger sketches. */
		if (ledger_run_differs(run) || run->lacks_checksum)
			dirty_add_range(&doubted, run->used);
		if (ledger_run_differs(run))
			differing = range_span(differing, run->used);
	}
	MemoryContextDelete(memory);
	if (dirty_is_empty(&doubted))
		return;

	dirty_finish(&doubted);
	rebuild_dirty(work, &doubted, "rebuild");
	drain_pending(work, &(DirtySet){0});
	if (!range_is_empty(differing))
		warn_of_difference(work->stream, differing);
}

int64
end_of_differences(const Stream *stream, WindowRange leaves)
{
	Ledger ledger = range_is_empty(leaves) ? (Ledger){0}
										   : compare_with_source(stream, leaves, "detail backfill");

	for (size_t i = 0; i < ledger.count; i++)
		if (ledger_run_differs(&ledger.runs[i]))
			leaves.first = ledger.runs[i].used.end;
	return leaves.first;
}
