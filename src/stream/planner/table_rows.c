/*
 * The part of a period that comes from the table: what is sealed, what has no detail, and dirty
 * keys. One scan reads it for all buckets and regions. If there is much of it, the ordinary plan is
 * better.
 */
#include "postgres.h"

#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "stream/planner/run.h"

/* A scan this cheap is made whatever the ordinary plan costs. */
#define CHEAP_SCAN 5000

/* A Reading as far as the stream's measures, and then its labels. */
static size_t
head_size(const Stream *stream)
{
	return offsetof(Reading, values) + stream->arity.measures * sizeof(double);
}

static bool
hold_reading(void *context, const Reading *reading)
{
	Run		  *run = context;
	TableRows *rows = &run->table_rows;
	char	  *held;
	Label	  *labels;

	if (!dirty_has(&rows->keys, reading->window, reading->cell))
		return true;
	if (reading_has_gap(reading))
		gaps_add_reading(&rows->gaps, reading);
	held = palloc(head_size(run->stream) + run->stream->arity.dimensions * sizeof(Label));
	labels =
		(Label *) ((char *) memcpy(held, reading, head_size(run->stream)) + head_size(run->stream));
	for (int d = 0; d < run->stream->arity.dimensions; d++)
	{
		labels[d] = reading->labels[d];
		if (labels[d].text != NULL)
			labels[d].text = memcpy(palloc(labels[d].length), labels[d].text, labels[d].length);
	}
	rows->readings = lappend(rows->readings, held);
	return list_length(rows->readings) % 256 != 0 ||
		   MemoryContextMemAllocated(rows->memory, false) < get_hash_memory_limit();
}

static TimestampTz
time_of(const void *held)
{
	StaticAssertStmt(offsetof(Reading, time) == 0, "a held reading starts with its time");
	return *(const TimestampTz *) held;
}

static int
compare_times(const ListCell *a, const ListCell *b)
{
	CHECK_FOR_INTERRUPTS();
	return (time_of(lfirst(a)) > time_of(lfirst(b))) - (time_of(lfirst(a)) < time_of(lfirst(b)));
}

static bool
are_same_keys(const DirtySet *a, const DirtySet *b)
{
	return a->range_count == b->range_count && a->key_count == b->key_count &&
		   (a->range_count == 0 ||
			memcmp(a->ranges, b->ranges, a->range_count * sizeof(WindowRange)) == 0) &&
		   (a->key_count == 0 || memcmp(a->keys, b->keys, a->key_count * sizeof(DirtyKey)) == 0);
}

static DirtySet
copy_keys(const DirtySet *dirty, WindowRange more)
{
	DirtySet keys = {0};

	for (size_t i = 0; i < dirty->range_count; i++)
		dirty_add_range(&keys, dirty->ranges[i]);
	for (size_t i = 0; i < dirty->key_count; i++)
		dirty_add_key(&keys, dirty->keys[i].leaf, dirty->keys[i].cell);
	if (!range_is_empty(more))
		dirty_add_range(&keys, more);
	dirty_finish(&keys);
	return keys;
}

/* An error leaves them marked as not read. */
static void
scan_keys(Run *run, const DirtySet *keys)
{
	TableRows	 *rows = &run->table_rows;
	MemoryContext caller = MemoryContextSwitchTo(rows->memory);
	SourceScan	  scan = {.stream = run->stream,
						  .max_cost = Max(run->shape->ordinary_cost, CHEAP_SCAN),
						  .visit = hold_reading,
						  .context = run};

	MemoryContextReset(rows->memory);
	*rows = (TableRows){.memory = rows->memory};
	rows->keys = copy_keys(keys, NO_WINDOWS);
	if (!dirty_is_empty(keys))
	{
		source_scan_dirty_keys(&scan, keys);
		source_scan(&scan);
		list_sort(rows->readings, compare_times);
	}
	rows->skipped = scan.gaps;
	rows->are_read = scan.finished || dirty_is_empty(keys);
	MemoryContextSwitchTo(caller);
}

static void
check_no_gaps(const Run *run, uint32 problems)
{
	bool has_time = false;
	bool has_place = false;
	bool has_plane = false;

	foreach_ptr (const Condition, condition, run->shape->conditions)
	{
		has_time |= is_about_time(condition);
		has_place |= is_about_places(condition);
		has_plane |= is_about_places(condition) && !condition->is_geography;
	}
	if (problems >> PROBLEM_GAP_NULL_TIME & !has_time)
		decline("stream \"%s\" has skipped rows that have no time, so give the query a period",
				run->stream->name);
	if (problems >> PROBLEM_GAP_NO_POSITION & !has_place)
		decline("stream \"%s\" has skipped rows that have no position, so give the query a region, "
				"or give both a filter that leaves those out",
				run->stream->name);
	if (problems >> PROBLEM_GAP_WRAPPED & has_plane)
		decline(
			"stream \"%s\" has projected longitudes past 180, so keep them within that and call sqm_rebuild",
			run->stream->name);
	if (problems & (1 << PROBLEM_GAP_UNREAD | 1 << PROBLEM_READINGS_LOST))
		decline(
			"stream \"%s\" has skipped rows in the period, so repair or remove them and call sqm_rebuild",
			run->stream->name);
}

/* The stream must hold just what a query of the hypertable would find. */
static void
check_hypertable(const Run *run)
{
	DirtySet purged;

	if (!is_hypertable(run->stream->source))
		return;
	if (!timescaledb_shows_all_rows())
		decline("TimescaleDB leaves out compressed rows in this session, so finish the restore, or "
				"set timescaledb.enable_columnarscan");
	check_source_is_supported(run->stream);
	purged = windows_awaiting_seal(run->stream);
	if (dirty_touches(&purged, run->from_stream))
		decline("a retention policy has dropped rows of the period, so shorten it or call "
				"sqm_maintain");
}

void
read_table_rows(Run *run, Period period)
{
	const Stream *stream = run->stream;
	TableRows	 *rows = &run->table_rows;
	int64		  horizon = Max(stream_unsealed_from(stream), stream->detail_from);
	WindowRange	  windows = stream_windows(stream, period);
	Period		  streamed;
	DirtySet	  keys;

	run->from_stream = range_intersection(windows, windows_from(horizon));
	if (range_is_empty(run->from_stream))
		decline(
			"all of the period is sealed or has no detail, so ask sqm_sketches for the history");
	check_hypertable(run);
	streamed = stream_period(stream, run->from_stream);
	check_no_gaps(run, problems_during(stream, streamed) | writers_gaps_during(stream, streamed));

	run->dirty = read_dirty(stream, run->from_stream, NULL);
	keys = copy_keys(&run->dirty, range_intersection(windows, windows_before(horizon)));
	if (!are_same_keys(&keys, &rows->keys) || (dirty_is_empty(&keys) && !rows->are_read))
		scan_keys(run, &keys);
	if (!rows->are_read)
		decline(
			"too much of the period is sealed or awaits maintenance, so shorten it, index the time "
			"column or call sqm_maintain");
	check_no_gaps(run, gaps_during(&rows->gaps, stream, period) |
						   gaps_during(&rows->skipped, stream, period));
}

static int
first_from(const List *readings, TimestampTz instant)
{
	int low = 0;

	for (int high = list_length(readings); low < high;)
	{
		int middle = low + (high - low) / 2;

		if (time_of(list_nth(readings, middle)) < instant)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void
visit_table_rows(const Run *run, Period period, ReadingVisitor visit, void *context)
{
	const List *readings = run->table_rows.readings;
	size_t		head = head_size(run->stream);

	for (int i = first_from(readings, period.start), end = first_from(readings, period.end);
		 i < end; i++)
	{
		const char *held = list_nth(readings, i);
		Reading		reading;

		CHECK_FOR_INTERRUPTS();
		memcpy(&reading, held, head);
		memcpy(reading.labels, held + head, run->stream->arity.dimensions * sizeof(Label));
		visit(context, &reading);
	}
}

TimestampTz
next_table_row(const Run *run, TimestampTz from)
{
	const List *readings = run->table_rows.readings;
	int			next = first_from(readings, from);

	return next < list_length(readings) ? time_of(list_nth(readings, next)) : DT_NOEND;
}
