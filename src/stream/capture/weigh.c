/*
 * Which of a transaction's late readings count. In order:
 *
 * 1. One that equals a removed reading has only moved.
 * 2. One at a removed reading's time and position is a change, which a sealed window
 *    ignores. So are all the rest, if exactly as many were removed.
 * 3. Where the stream holds nothing, the rest count.
 * 4. Elsewhere only plain inserts do. If they look like readings that were purged
 *    before, they count as "extra", so the error is true whichever they are. So do all
 *    in purged time that a shard cannot compare, because another node has their history.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/sketch/subset.h"
#include "core/storage/fingerprints.h"
#include "stream/capture/follow_hypertable.h"
#include "stream/capture/footprint.h"
#include "stream/capture/late_log.h"
#include "stream/catalog/shard_purges.h"

/* A few readings can share a common value with those held by chance. */
#define TELLING_READINGS 16

/* What the readings of one arrival in one leaf showed, as flags in a map's count. */
enum
{
	LEAF_IS_HELD = 1,
	HAS_NEW_READINGS = 2,
	SHARES_VALUES = 4,
	SHARES_RARE_VALUE = 8,
	MAY_BE_HELD_ELSEWHERE = 16,
	FILLS_FORMER_LEAF = 32,
};

typedef struct Weighing
{
	LateLog		 *log;
	Writer		 *writer;
	const Stream *stream;
	bool		  reports;

	Fingerprints removed;
	int64		 unmatched_removed;
	int64		 unmatched_added;
	bool		*is_matched; /* by position */

	WindowRange	  purged;
	MemoryContext batch_memory;
	SketchMap	 *batch;	/* by leaf, arrival, cell and label */
	SketchMap	 *verdicts; /* by leaf and arrival */
	SketchMap	 *arrived;	/* the readings of each verdict */
	SketchMap	 *held;		/* and those that the stream holds in its leaf */
	bool		  has_archive;
} Weighing;

static bool
take_removed(Weighing *weighing, uint64 fingerprint, uint64 ignored)
{
	bool is_taken = fingerprints_take(&weighing->removed, fingerprint, ignored);

	weighing->unmatched_removed -= is_taken;
	return is_taken;
}

static void
report(const Weighing *weighing, Problem problem, const Reading *reading)
{
	if (weighing->reports)
		writer_report(weighing->writer, problem, reading->window, 1);
}

static void
match_moved(void *context, const LateEntry *entry, int64 position)
{
	Weighing *weighing = context;

	weighing->is_matched[position] =
		take_removed(weighing, reading_fingerprint(weighing->stream, &entry->reading), 0);
}

static void
match_changed(void *context, const LateEntry *entry, int64 position)
{
	Weighing *weighing = context;

	if (weighing->is_matched[position])
		return;
	if (entry->arrival == ARRIVAL_UPDATED)
	{
		weighing->unmatched_removed--;
		if (weighing->reports)
			writer_report(weighing->writer, PROBLEM_SEALED_ROWS_CHANGED, entry->old_window, 0);
	}
	else if (entry->arrival != ARRIVAL_INSERTED ||
			 !take_removed(weighing, reading_fingerprint(weighing->stream, &entry->reading),
						   CONTENT_MASK))
	{
		weighing->unmatched_added += entry->arrival == ARRIVAL_INSERTED;
		return;
	}
	weighing->is_matched[position] = true;
	report(weighing, PROBLEM_SEALED_ROWS_CHANGED, &entry->reading);
}

static void
match_rest(void *context, const LateEntry *entry, int64 position)
{
	Weighing *weighing = context;

	if (weighing->is_matched[position] || entry->arrival != ARRIVAL_INSERTED)
		return;
	weighing->is_matched[position] = true;
	report(weighing, PROBLEM_SEALED_ROWS_CHANGED, &entry->reading);
}

static void
match_with_removed(Weighing *weighing)
{
	LateLog *log = weighing->log;

	for (int64 i = log->state.removed.first; i < log->state.removed.end; i++)
		fingerprints_add(&weighing->removed, log->removed[i]);
	fingerprints_rewind(&weighing->removed);
	if (weighing->removed.count > 0)
		late_log_visit(log, match_moved, weighing);
	late_log_visit(log, match_changed, weighing);
	if (weighing->unmatched_added > 0 && weighing->unmatched_added == weighing->unmatched_removed)
		late_log_visit(log, match_rest, weighing);
}

static MapKey
verdict_key(const Weighing *weighing, const LateEntry *entry)
{
	const LateLog *log = weighing->log;
	MapKey		   key = {.window = stream_leaf(weighing->stream, entry->reading.window).first,
						  .group = entry->arrival};

	for (int64 i = log->state.emptied_count - 1; i >= 0 && key.group == ARRIVAL_INSERTED; i--)
		if (was_emptied(list_nth(log->emptied, (int) i), &entry->reading))
			key.group = ARRIVAL_REPLACING;
	return key;
}

typedef struct Sketching
{
	const Stream *stream;
	SketchMap	 *sketches;
	MapKey		  key; /* all but its cell and label */
} Sketching;

static Sketch *
sketch_of(Sketching *sketching, CellId cell, Label tags)
{
	sketching->key.cell = cell;
	sketching->key.label = tags;
	return map_sketch(sketching->sketches, &sketching->key);
}

static void
take_entry(void *sketching, WindowRange windows, const PackEntry *entry)
{
	sketch_merge_encoded(sketch_of(sketching, entry->cell, entry->label), entry->sketch,
						 entry->sketch_length);
}

static void
take_value(void *sketching, int64 window, CellId cell, Label tags, double value)
{
	sketch_add(sketch_of(sketching, cell, tags), value);
}

static bool
take_run(void *sketching, const CellRun *run)
{
	run_visit_values(((Sketching *) sketching)->stream, run, take_value, sketching);
	return true;
}

static SketchMap *
read_held(const Stream *stream, WindowRange leaf)
{
	Sketching held = {.stream = stream, .sketches = map_create(stream->epsilon)};
	Descent	  descent = {.stream = stream,
						 .top_level = LEAVES_ONLY,
						 .visit_entry = take_entry,
						 .visit_run = take_run,
						 .context = &held};

	descend(&descent, leaf);
	pending_read(stream, leaf, descend_into_pending, &descent);
	writers_read(stream, leaf, descend_into_pending, &descent);
	return held.sketches;
}

/* A key's readings may be spread over the shapes, so it is compared with all of them together. */
static Subset
subset_of_all_shapes(const MapEntry *late, const MapEntry *same_key, List *former_leaves)
{
	Sketch *all = sketch_create(SKETCH_MIN_EPSILON);
	bool	lacks_measure = former_leaves_gather(former_leaves, &late->key, all);
	Subset	subset;

	if (same_key != NULL)
		sketch_merge(all, same_key->sketch);
	subset = sketch_count(all) > 0 ? sketch_subset(late->sketch, all) : (Subset){0};
	sketch_free(all);

	/* An added measure tells nothing of whether its row is new. */
	subset.is_possible |= lacks_measure;
	return subset;
}

static int64
compare_with_held(const MapEntry *late, const SketchMap *held, List *former_leaves)
{
	MapEntry *same_key =
		map_find(held, &(MapKey){.cell = late->key.cell, .label = late->key.label});
	Subset subset = {0};

	if (former_leaves != NIL)
		subset = subset_of_all_shapes(late, same_key, former_leaves);
	else if (same_key != NULL)
		subset = sketch_subset(late->sketch, same_key->sketch);
	return (subset.is_possible ? 0 : HAS_NEW_READINGS) | (subset.shares_value ? SHARES_VALUES : 0) |
		   (subset.shares_rare_value ? SHARES_RARE_VALUE : 0);
}

static int64
count_readings(const SketchMap *sketches)
{
	MapEntry **entries = map_sorted(sketches);
	int64	   count = 0;

	for (size_t i = 0; i < map_size(sketches); i++)
		count += sketch_count(entries[i]->sketch);
	return count;
}

static void
judge_batch(Weighing *weighing)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext per_leaf = AllocSetContextCreate(caller, "sqm leaf", ALLOCSET_DEFAULT_SIZES);
	MapEntry	**entries = map_sorted(weighing->batch);
	SketchMap	 *held = NULL;
	List		 *former_leaves = NIL;

	for (size_t i = 0; i < map_size(weighing->batch); i++)
	{
		const MapKey *key = &entries[i]->key;
		MapKey		  by_arrival = {.window = key->window, .group = key->group};
		MapEntry	 *verdict = map_entry(weighing->verdicts, &by_arrival);
		MapEntry	 *held_count = map_entry(weighing->held, &(MapKey){.window = key->window});

		map_entry(weighing->arrived, &by_arrival)->count += sketch_count(entries[i]->sketch);
		MemoryContextSwitchTo(per_leaf);
		if (i == 0 || key->window != entries[i - 1]->key.window)
		{
			MemoryContextReset(per_leaf);
			held = read_held(weighing->stream, stream_leaf(weighing->stream, key->window));
			held_count->count = count_readings(held);
			former_leaves = former_leaves_read(
				weighing->stream, stream_leaf(weighing->stream, key->window), &held_count->count);
		}
		verdict->count |= compare_with_held(entries[i], held, former_leaves) |
						  (held_count->count > 0 ? LEAF_IS_HELD : 0);

		/* Another shard, or the coordinator, may hold what this one lacks. */
		if (weighing->stream->shard != NULL && key->window < weighing->stream->shard->own_from)
			verdict->count |= LEAF_IS_HELD | MAY_BE_HELD_ELSEWHERE;
		MemoryContextSwitchTo(caller);
	}
	host_free(entries);
	MemoryContextDelete(per_leaf);
	MemoryContextReset(weighing->batch_memory);
	weighing->batch = NULL;
}

static void
add_to_batch(void *context, const LateEntry *entry, int64 position)
{
	Weighing	 *weighing = context;
	MapKey		  key = verdict_key(weighing, entry);
	MemoryContext caller;

	/* A replacement is compared whole, with the rows of it that only moved. */
	if ((weighing->is_matched[position] && key.group != ARRIVAL_REPLACING) ||
		(key.group == ARRIVAL_INSERTED && !range_holds(weighing->purged, entry->reading.window)))
		return;
	caller = MemoryContextSwitchTo(weighing->batch_memory);
	if (weighing->batch == NULL)
		weighing->batch = map_create(weighing->stream->epsilon);
	reading_visit_values(weighing->stream, &entry->reading, take_value,
						 &(Sketching){weighing->stream, weighing->batch, key});
	MemoryContextSwitchTo(caller);
	if (MemoryContextMemAllocated(weighing->batch_memory, false) > batch_memory_limit())
		judge_batch(weighing);
}

static int64
count_held(const Weighing *weighing, WindowRange leaves)
{
	MemoryContext caller = MemoryContextSwitchTo(weighing->batch_memory);
	int64		  count = count_readings(read_held(weighing->stream, leaves));

	former_leaves_read(weighing->stream, leaves, &count);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(weighing->batch_memory);
	return count;
}

/* A former shape's leaf may span several, whose replacements can match its count only together. */
static void
judge_former_leaves(Weighing *weighing)
{
	const Stream *stream = weighing->stream;
	MapEntry	**arrived = map_sorted(weighing->arrived);
	size_t		  count = map_size(weighing->arrived);

	for (size_t first = 0, end = 0; first < count; first = end)
	{
		WindowRange leaves =
			leaves_in_all_shapes(stream, stream_leaf(stream, arrived[first]->key.window));
		int64 replacing = 0;

		for (; end < count && arrived[end]->key.window < leaves.end; end++)
			replacing += arrived[end]->key.group == ARRIVAL_REPLACING ? arrived[end]->count : 0;
		if (replacing > 0 && replacing == count_held(weighing, leaves))
			for (size_t i = first; i < end; i++)
				map_entry(weighing->verdicts, &arrived[i]->key)->count |= FILLS_FORMER_LEAF;
	}
}

/* As many as the leaf holds may also be a corrected copy. */
static bool
looks_repeated(int64 verdict, int64 arrived, int64 held)
{
	return (verdict & (SHARES_RARE_VALUE | MAY_BE_HELD_ELSEWHERE)) ||
		   (arrived > 1 && arrived == held) ||
		   ((verdict & SHARES_VALUES) && arrived >= TELLING_READINGS);
}

static void
warn_of_archive(const Stream *stream)
{
	Footprint *footprint = footprint_of(stream->id);

	if (!footprint->has_warned_of_archive && !footprint->has_warned[PROBLEM_SEALED_ROWS_UNCOUNTED])
		ereport(
			WARNING,
			errmsg("stream \"%s\": a table was attached with rows in sealed windows", stream->name),
			errdetail("The stream seems to hold them already, so they are not counted again."),
			errhint("If they are other rows, call sqm_reload for their period."));
	footprint->has_warned_of_archive = true;
}

static void
carry_out(void *context, const LateEntry *entry, int64 position)
{
	Weighing *weighing = context;
	MapKey	  key = verdict_key(weighing, entry);
	MapEntry *judged = map_find(weighing->verdicts, &key);
	int64	  verdict = judged != NULL ? judged->count : HAS_NEW_READINGS;
	int64	  arrived = judged ? map_find(weighing->arrived, &key)->count : 0;
	int64	  held = judged ? map_find(weighing->held, &(MapKey){.window = key.window})->count : 0;

	if (weighing->is_matched[position])
		return;
	if (key.group == ARRIVAL_INSERTED && looks_repeated(verdict, arrived, held))
	{
		writer_add_in_doubt(weighing->writer, &entry->reading);
		report(weighing, PROBLEM_SEALED_ROWS_REPEATED, &entry->reading);
	}
	else if (key.group == ARRIVAL_INSERTED ||
			 (key.group != ARRIVAL_NEW_SOURCE && !(verdict & LEAF_IS_HELD)))
		writer_add(weighing->writer, &entry->reading);
	else if ((verdict & HAS_NEW_READINGS) ||
			 (key.group == ARRIVAL_REPLACING && arrived != held && !(verdict & FILLS_FORMER_LEAF)))
		report(weighing, PROBLEM_SEALED_ROWS_UNCOUNTED, &entry->reading);
	else if (key.group == ARRIVAL_ATTACHED)
		weighing->has_archive = true;
}

/* A dump need not say what was purged. */
static bool
knows_purges(const Stream *stream)
{
	return !stream_is_restored(stream) && (stream->shard == NULL || shard_knows_purges(stream));
}

/* For windows in which the source has no row. Nothing is pending when a stream gets a source. */
static void
record_emptied(const Stream *stream, WindowRange windows)
{
	if (range_is_empty(windows))
		return;
	if (!former_shapes_hold(stream, stream_period(stream, windows)))
		windows.first = first_stored_window(stream, windows);
	problem_record_range(stream, PROBLEM_PURGED, windows, 0);
}

/*
 * A coordinator weighs only the whole of a new source. Its shards will doubt every late row in
 * purged time, so that is narrowed to the leaves whose readings the source does not have.
 */
static void
narrow_purged(const Weighing *weighing)
{
	const Stream *stream = weighing->stream;
	MapEntry	**leaves = map_sorted(weighing->verdicts);
	WindowRange	  rest = stream_sealed_windows(stream);
	WindowRange	  differing = NO_WINDOWS;

	problem_clear(stream, PROBLEM_PURGED);
	for (size_t i = 0; i < map_size(weighing->verdicts); i++)
	{
		WindowRange leaf = stream_leaf(stream, leaves[i]->key.window);
		int64		arrived = map_find(weighing->arrived, &leaves[i]->key)->count;
		int64		held = map_find(weighing->held, &(MapKey){.window = leaf.first})->count;

		record_emptied(stream, (WindowRange){rest.first, leaf.first});
		if (held > 0 && (arrived != held || (leaves[i]->count & HAS_NEW_READINGS)))
			differing = range_span(differing, leaf);
		rest.first = leaf.end;
	}
	record_emptied(stream, rest);
	problem_record_range(stream, PROBLEM_PURGED, differing, 0);
}

static void
weigh_additions(Weighing *weighing)
{
	LateLog *log = weighing->log;

	weighing->is_matched = HOST_ARRAY_ZERO(bool, log->state.added.end - log->state.added.first);
	match_with_removed(weighing);

	weighing->purged =
		knows_purges(weighing->stream) ? purged_windows(weighing->stream) : ALL_WINDOWS;
	if (weighing->unmatched_added > 0)
		weighing->purged = range_span(weighing->purged, chunks_in_doubt(weighing->stream));
	weighing->verdicts = map_create(weighing->stream->epsilon);
	weighing->arrived = map_create(weighing->stream->epsilon);
	weighing->held = map_create(weighing->stream->epsilon);
	weighing->batch_memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm late batch", ALLOCSET_DEFAULT_SIZES);
	late_log_visit(log, add_to_batch, weighing);
	if (weighing->batch != NULL)
		judge_batch(weighing);
	if (weighing->reports && log->state.emptied_count > 0 && former_shapes(weighing->stream) != NIL)
		judge_former_leaves(weighing);
	late_log_visit(log, carry_out, weighing);
	if (weighing->reports && stream_is_distributed(weighing->stream))
		narrow_purged(weighing);
	if (weighing->has_archive && weighing->reports)
		warn_of_archive(weighing->stream);
}

void
late_log_weigh(LateLog *log, Writer *writer, bool reports)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm weighing", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Weighing	  weighing = {.log = log,
							  .writer = writer,
							  .reports = reports,
							  .unmatched_removed = log->state.removed.end - log->state.removed.first};

	/* The writer's copy of the stream does not follow coarsening. */
	PushActiveSnapshot(latest_snapshot());
	weighing.stream = stream_by_id(writer_stream(writer)->id);
	if (!range_is_empty(log->state.added_windows))
		weigh_additions(&weighing);
	if (reports && (weighing.unmatched_removed > 0 || log->state.emptied_count > 0))
		problem_record_range(weighing.stream, PROBLEM_PURGED, log->state.removed_windows, 0);
	PopActiveSnapshot();
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}
