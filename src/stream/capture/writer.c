/*
 * A transaction's unwritten readings. Each subtransaction has writers of its own
 * and flushes only those, so a rollback takes exactly its own readings with it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "stream/capture/footprint.h"
#include "stream/capture/located.h"
#include "stream/capture/sealing.h"
#include "stream/capture/sketched.h"
#include "stream/capture/writer.h"

#define STEPS_PER_MEMORY_CHECK 256

struct Writer
{
	CachedStream	*cached;
	SubTransactionId level;
	bool			 holds_change_lock;
	uint32			 steps;
	MemoryContext	 memory; /* of what follows */
	LocatedReadings *located;
	SketchMap		*sketches; /* of the readings for which no detail is kept */
	SketchMap		*invalidations;
	ProblemLog		 problems;
	bool			 is_scratch;
};

/* Outer levels first. All of it is in one context under the transaction's. */
static List			*writers = NIL;
static MemoryContext writers_memory = NULL;

static bool
is_empty(const Writer *writer)
{
	return writer->located == NULL && writer->sketches == NULL && writer->invalidations == NULL &&
		   problem_log_is_empty(&writer->problems);
}

static void
emit_readings(const Writer *writer, WindowRange windows, PendingVisitor visit, void *context)
{
	if (writer->located != NULL)
		located_emit(writer->located, writer_stream(writer), windows, visit, context);
	if (writer->sketches != NULL)
		sketched_emit(writer->sketches, writer->cached, windows, visit, context);
}

static void
emit_invalidations(const Writer *writer, WindowRange windows, InvalidationVisitor visit,
				   void *context)
{
	size_t	   count = map_size(writer->invalidations);
	MapEntry **entries = map_sorted(writer->invalidations);
	CellId	  *cells = HOST_ARRAY(CellId, count);
	size_t	   gathered = 0;

	for (size_t i = 0; i < count; i++)
	{
		int64 window = entries[i]->key.window;

		cells[gathered++] = entries[i]->key.cell;
		if (i + 1 < count && entries[i + 1]->key.window == window)
			continue;
		if (range_holds(windows, window))
			visit(context, (WindowRange){window, window + 1}, cells, gathered);
		gathered = 0;
	}
	host_free(cells);
	host_free(entries);
}

static void
append_row(void *writer, const PendingRow *row)
{
	pending_append(writer_stream(writer), row);
}

static void
append_invalidations(void *writer, WindowRange windows, const CellId *cells, size_t count)
{
	invalidations_append(writer_stream(writer), windows, cells, count);
}

/* Returns how many of the rows that awaited their transform turn out to be skipped. */
static int64
finish_locating(Writer *writer)
{
	WindowRange windows;
	int64		skipped =
		  writer->located ? located_skipped(writer->located, writer_stream(writer), &windows) : 0;

	if (skipped > 0)
		problem_log_add_unread(&writer->problems, windows);
	return skipped;
}

static void
append_all(Writer *writer)
{
	PushActiveSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());
	for (int64 i = finish_locating(writer); i > 0; i--)
		problem_log_skip(&writer->problems, SKIP_NO_TRANSFORM);
	emit_readings(writer, ALL_WINDOWS, append_row, writer);
	if (writer->invalidations != NULL)
		emit_invalidations(writer, ALL_WINDOWS, append_invalidations, writer);
	problem_log_record(&writer->problems, writer_stream(writer));
	PopActiveSnapshot();
}

static void
forget_gathered(Writer *writer)
{
	writer->located = NULL;
	writer->sketches = writer->invalidations = NULL;
	writer->problems = (ProblemLog){.memory = writer->memory};
	MemoryContextReset(writer->memory);
}

void
writer_flush(Writer *writer)
{
	MemoryContext caller;

	if (is_empty(writer) || writer->is_scratch)
		return;
	caller = MemoryContextSwitchTo(writer->memory);
	/* This transaction may have dropped the stream, or the whole extension. */
	if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(writer->cached->definition_view)) ||
		(extension_exists() && latest_stream(writer->cached->stream_id) != NULL))
		append_all(writer);
	MemoryContextSwitchTo(caller);
	forget_gathered(writer);
}

void
writer_discard(int64 stream_id)
{
	foreach_ptr (Writer, writer, writers)
		if (writer->cached->stream_id == stream_id && writer->level == GetCurrentSubTransactionId())
			forget_gathered(writer);
}

static void
flush_level(SubTransactionId level)
{
	for (int i = list_length(writers) - 1; i >= 0; i--)
	{
		Writer *writer = list_nth(writers, i);

		if (writer->level != level)
			break;
		writer_flush(writer);
	}
}

static void
on_transaction(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		flush_level(GetCurrentSubTransactionId());
	else if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE || event == XACT_EVENT_ABORT)
	{
		writers = NIL;
		writers_memory = NULL;
	}
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId level, SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_PRE_COMMIT_SUB)
		flush_level(level);
	else if (event == SUBXACT_EVENT_COMMIT_SUB || event == SUBXACT_EVENT_ABORT_SUB)
		while (writers != NIL && ((Writer *) llast(writers))->level == level)
		{
			MemoryContextDelete(((Writer *) llast(writers))->memory);
			pfree(llast(writers));
			writers = list_delete_last(writers);
		}
}

static Writer *
create_writer(CachedStream *cached)
{
	static bool	  listening = false;
	MemoryContext caller;
	Writer		 *writer;

	if (!listening)
	{
		RegisterXactCallback(on_transaction, NULL);
		RegisterSubXactCallback(on_subtransaction, NULL);
		listening = true;
	}
	if (writers_memory == NULL)
		writers_memory =
			AllocSetContextCreate(TopTransactionContext, "sqm writers", ALLOCSET_SMALL_SIZES);

	caller = MemoryContextSwitchTo(writers_memory);
	writer = palloc0(sizeof(Writer));
	writer->cached = cached;
	writer->level = GetCurrentSubTransactionId();
	/* Small blocks, so that the limit on memory is kept closely. */
	writer->memory = AllocSetContextCreate(writers_memory, "sqm writer", 0, 8 * 1024, 128 * 1024);
	writer->problems.memory = writer->memory;
	writers = lappend(writers, writer);
	MemoryContextSwitchTo(caller);
	return writer;
}

Writer *
writer_open(int64 stream_id)
{
	SubTransactionId level = GetCurrentSubTransactionId();
	Writer			*writer = NULL;
	CachedStream	*cached;

	for (int i = list_length(writers) - 1; i >= 0 && writer == NULL; i--)
	{
		Writer *candidate = list_nth(writers, i);

		if (candidate->level == level && candidate->cached->stream_id == stream_id)
			writer = candidate;
	}
	if (writer != NULL && writer->cached->is_current)
		return writer;

	cached = cached_stream_acquire(stream_id);
	if (cached == NULL)
		return NULL;
	if (writer == NULL)
		return create_writer(cached);
	if (cached->last_layer != writer->cached->last_layer)
		writer_flush(writer);
	writer->cached = cached;
	return writer;
}

Writer *
writer_open_scratch(int64 stream_id)
{
	Writer *writer = writer_open(stream_id);
	Writer *scratch;

	if (writer == NULL)
		return NULL;
	scratch = palloc(sizeof(Writer));
	*scratch = (Writer){.cached = writer->cached,
						.memory = AllocSetContextCreate(CurrentMemoryContext, "sqm scratch",
														ALLOCSET_DEFAULT_SIZES),
						.is_scratch = true};
	scratch->problems.memory = scratch->memory;
	return scratch;
}

void
writer_close_scratch(Writer *scratch, WindowRange windows, PendingVisitor visit, void *context)
{
	emit_readings(scratch, windows, visit, context);
	MemoryContextDelete(scratch->memory);
	pfree(scratch);
}

CachedStream *
writer_cache(const Writer *writer)
{
	return writer->cached;
}

const Stream *
writer_stream(const Writer *writer)
{
	return writer->cached->stream;
}

List *
writer_monitors(const Writer *writer)
{
	return cached_monitors(writer->cached);
}

ProblemLog *
writer_problems(Writer *writer)
{
	return &writer->problems;
}

/* All streams share one allowance. A small writer is not worth a flush. */
static inline void
limit_memory(Writer *writer)
{
	size_t limit;

	if (++writer->steps % STEPS_PER_MEMORY_CHECK != 0)
		return;
	limit = batch_memory_limit();
	if ((writer->located != NULL && located_is_worth_appending(writer->located)) ||
		(MemoryContextMemAllocated(writers_memory, true) > limit &&
		 MemoryContextMemAllocated(writer->memory, false) * 2 * list_length(writers) > limit))
		writer_flush(writer);
}

/* Flush if need be, and switch to the writer's memory. Returns the caller's context. */
static inline MemoryContext
enter(Writer *writer)
{
	limit_memory(writer);
	return MemoryContextSwitchTo(writer->memory);
}

static inline SketchMap *
own_sketches(Writer *writer)
{
	if (writer->sketches == NULL)
		writer->sketches = map_create(writer_stream(writer)->epsilon);
	return writer->sketches;
}

static inline LocatedReadings *
located_for(Writer *writer, const Reading *reading)
{
	if (unlikely(reading_has_gap(reading)))
		problem_log_add_reading(&writer->problems, reading);
	if (writer->located == NULL)
		writer->located = located_create();
	return writer->located;
}

Sketch *
writer_sketch(Writer *writer, Layer layer, int64 window, CellId cell, Label label)
{
	MemoryContext caller = enter(writer);
	MapKey		  key = {
			   .window = window, .revises = NOT_A_REVISION, .layer = layer, .cell = cell, .label = label};
	Sketch *sketch = map_sketch(own_sketches(writer), &key);

	MemoryContextSwitchTo(caller);
	return sketch;
}

/* Detail needs no sketch and no knowledge of monitors: maintenance makes those from it. */
static void
add_reading(Writer *writer, const Reading *reading, int64 revises)
{
	MemoryContext caller = enter(writer);

	if (reading->window < writer->cached->sketched_before)
		sketched_add(own_sketches(writer), writer->cached, reading);
	else
		located_add(located_for(writer, reading), writer_stream(writer), reading, revises);
	MemoryContextSwitchTo(caller);
}

void
writer_add(Writer *writer, const Reading *reading)
{
	add_reading(writer, reading, NOT_A_REVISION);
}

void
writer_add_unlocated(Writer *writer, const Reading *reading)
{
	MemoryContext caller = enter(writer);

	located_add_unlocated(located_for(writer, reading), writer_stream(writer), reading);
	MemoryContextSwitchTo(caller);
}

void
writer_add_in_doubt(Writer *writer, const Reading *reading)
{
	MemoryContext caller = enter(writer);

	sketched_add_in_doubt(own_sketches(writer), writer_stream(writer), reading);
	MemoryContextSwitchTo(caller);
}

void
writer_revise(Writer *writer, const Reading *reading, int64 old_window)
{
	add_reading(writer, reading, Max(old_window, reading->window));
}

void
writer_report(Writer *writer, Problem problem, int64 window, int64 readings)
{
	warn_once(writer_stream(writer), problem);
	limit_memory(writer);
	problem_log_add(&writer->problems, problem, window, readings);
}

void
writer_lose(Writer *writer, int64 window)
{
	writer->problems.skipped++;
	writer_report(writer, PROBLEM_SEALED_ROWS_UNCOUNTED, window, 1);
}

static void
announce_change(Writer *writer)
{
	if (!writer->holds_change_lock)
		take_change_lock(writer->cached->stream);
	writer->holds_change_lock = true;
}

void
writer_invalidate(Writer *writer, int64 window, CellId cell)
{
	MemoryContext caller;

	announce_change(writer);
	caller = enter(writer);
	if (writer->invalidations == NULL)
		writer->invalidations = map_create(writer->cached->stream->epsilon);
	map_entry(writer->invalidations, &(MapKey){.window = window, .cell = cell});
	MemoryContextSwitchTo(caller);
}

void
writer_invalidate_windows(Writer *writer, WindowRange windows)
{
	windows =
		range_intersection(windows, windows_from(stream_unsealed_from(writer_stream(writer))));
	if (range_is_empty(windows))
		return;
	announce_change(writer);
	invalidations_append(writer_stream(writer), windows, NULL, 0);
}

void
writers_flush_stream(const Stream *stream)
{
	foreach_ptr (Writer, writer, writers)
	{
		if (writer->cached->stream_id != stream->id || is_empty(writer))
			continue;
		if (writer->level != GetCurrentSubTransactionId())
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("stream \"%s\" has unsaved readings from before the current savepoint",
						   stream->name),
					errhint("Do this outside the savepoint or exception block, or commit first."));
		writer_flush(writer);
	}
}

void
writers_read(const Stream *stream, WindowRange windows, PendingVisitor visit, void *context)
{
	foreach_ptr (Writer, writer, writers)
		if (writer->cached->stream_id == stream->id)
			emit_readings(writer, windows, visit, context);
}

void
writers_read_invalidations(const Stream *stream, WindowRange windows, InvalidationVisitor visit,
						   void *context)
{
	foreach_ptr (Writer, writer, writers)
		if (writer->cached->stream_id == stream->id && writer->invalidations != NULL)
			emit_invalidations(writer, windows, visit, context);
}

uint32
writers_gaps_during(const Stream *stream, Period period)
{
	uint32 found = 0;

	foreach_ptr (Writer, writer, writers)
		if (writer->cached->stream_id == stream->id)
		{
			finish_locating(writer);
			if (writer->problems.gaps != NULL)
				found |= gaps_during(writer->problems.gaps, stream, period);
		}
	return found;
}
