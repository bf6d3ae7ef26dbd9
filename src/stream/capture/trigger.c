/* The trigger that follows writes to a source. */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "stream/capture/follow.h"
#include "stream/capture/follow_hypertable.h"
#include "stream/capture/footprint.h"
#include "stream/capture/late.h"
#include "stream/capture/sealing.h"
#include "stream/capture/shard_writes.h"

/* Kept for one statement and one table. Without a reader the trigger has nothing to do. */
typedef struct Capture
{
	int64	   stream_id;
	Arity	   arity;
	RowReader *reader;
	Footprint *footprint;
	Period	   overdue; /* where a delete may deserve a warning */
	SketchMap *invalid_windows;
} Capture;

/* One row, before or after a write. */
typedef struct RowVersion
{
	RowOutcome outcome; /* ROW_FILTERED if there is none */
	Reading	   reading;
} RowVersion;

static Capture *
begin_capture(const TriggerData *trigger)
{
	Capture		 *capture = palloc0(sizeof(Capture));
	Writer		 *writer;
	CachedStream *cached;

	if (!is_own_trigger(trigger->tg_trigger))
		return capture;
	capture->stream_id = pg_strtoint64(trigger->tg_trigger->tgargs[0]);
	if (is_shard_stream(capture->stream_id) && citus_is_transferring_rows())
		return capture;

	/* A purge must know of the seal that it relies on. */
	AcceptInvalidationMessages();
	writer = writer_open(capture->stream_id);

	/* A dump of the schema alone brings triggers without their streams. */
	if (writer == NULL)
		return capture;
	cached = writer_cache(writer);
	if (cached->layout == NULL)
		return capture;

	/* A dump of the data then brings rows that the same dump's sketches hold. */
	if (session_loads_dump() && stream_is_restored(cached->stream))
		return capture;
	if (!list_member_oid(cached->relations, RelationGetRelid(trigger->tg_relation)) &&
		!(cached->is_hypertable && hypertable_admits(cached, trigger)))
		return capture;

	if (cached->stream->shard != NULL && !shard_prepare_capture(cached->stream, trigger))
		return capture;

	capture->arity = cached->stream->arity;
	capture->overdue = overdue_period(cached->stream);
	capture->footprint = footprint_of(capture->stream_id);
	capture->reader = cached_row_reader(cached, trigger->tg_relation);
	return capture;
}

static bool
is_same_reading(Arity arity, const Reading *a, const Reading *b)
{
	bool is_same = a->time == b->time && a->x == b->x && a->y == b->y &&
				   a->source.srid == b->source.srid && a->source.x == b->source.x &&
				   a->source.y == b->source.y && a->present == b->present;

	for (int m = 0; m < arity.measures; m++)
		is_same &= float8_eq(a->values[m], b->values[m]);
	for (int d = 0; d < arity.dimensions; d++)
		is_same &= label_compare(a->labels[d], b->labels[d]) == 0;
	return is_same;
}

static bool
is_unchanged(Arity arity, const RowVersion *before, const RowVersion *after)
{
	if (before->outcome != after->outcome || after->outcome == ROW_UNKNOWN)
		return false;

	/* A skipped row's gap is where its time is. A filter fails before that is read. */
	if (after->outcome == ROW_SKIPPED)
		return before->reading.skip_cause == after->reading.skip_cause &&
			   (after->reading.skip_cause == SKIP_FILTER_ERROR ||
				before->reading.time == after->reading.time);
	return after->outcome == ROW_FILTERED ||
		   is_same_reading(arity, &before->reading, &after->reading);
}

static bool
is_sealed(const Writer *writer, const RowVersion *row)
{
	return (row->outcome == ROW_READ || row->outcome == ROW_UNKNOWN) &&
		   range_holds(stream_sealed_windows(writer_stream(writer)), row->reading.window);
}

/* The cache's horizons may lag, so the first suspect row reads them anew. */
static void
check_deletion(Capture *capture, TimestampTz time)
{
	Period removed = {time, time + 1};

	if (!periods_overlap(capture->overdue, removed) || capture->footprint->has_warned_of_purge)
		return;
	capture->overdue = warn_if_overdue(capture->stream_id, removed);
	capture->footprint->has_warned_of_purge = periods_overlap(capture->overdue, removed);
}

/* Readers then meet the same fault, and once it is repaired they find the row. */
static void
invalidate_unknown_window(Capture *capture, Writer *writer, int64 window)
{
	const Stream *stream = writer_stream(writer);
	MemoryContext per_row = MemoryContextSwitchTo(GetMemoryChunkContext(capture));
	bool		  is_new;

	if (capture->invalid_windows == NULL)
		capture->invalid_windows = map_create(stream->epsilon);
	is_new = map_entry(capture->invalid_windows, &(MapKey){.window = window})->count++ == 0;
	MemoryContextSwitchTo(per_row);
	if (is_new)
		writer_invalidate_windows(writer, (WindowRange){window, window + 1});

	if (!capture->footprint->has_warned_of_fault)
		ereport(
			WARNING, errcode(row_reader_fault(capture->reader)->sqlerrcode),
			errmsg("stream \"%s\" cannot read the rows written: %s", stream->name,
				   row_reader_fault(capture->reader)->message),
			errdetail(
				"Until that is repaired, maintenance fails, and so do queries that need source rows."),
			errhint(ROW_UNKNOWN_HINT));
	capture->footprint->has_warned_of_fault = true;
}

/* Take a row's old version out of the stream, as far as the seal allows. */
static void
take_out(Capture *capture, Writer *writer, const RowVersion *row, bool is_update)
{
	const Reading *reading = &row->reading;

	if (row->outcome == ROW_SKIPPED)
		problem_log_unskip(writer_problems(writer), reading->skip_cause);
	if (row->outcome == ROW_SKIPPED || row->outcome == ROW_FILTERED)
		return;
	if (row->outcome == ROW_UNKNOWN)
		invalidate_unknown_window(capture, writer, reading->window);

	if (!is_sealed(writer, row))
	{
		if (row->outcome == ROW_READ)
			writer_invalidate(writer, reading->window, reading->cell);
		range_include(&capture->footprint->removed, reading->window);
		if (!is_update)
			check_deletion(capture, reading->time);
	}
	/* If a seal came between this transaction's insert and its delete, they may be a move. */
	else if (is_update || range_holds(capture->footprint->added, reading->window))
		writer_report(writer, PROBLEM_SEALED_ROWS_CHANGED, reading->window, 1);
	else if (row->outcome == ROW_READ)
		late_remove(writer_stream(writer), reading);
}

/* True if a new version is a reading. Any other is dealt with here. */
static bool
admit(Capture *capture, Writer *writer, const RowVersion *row)
{
	if (row->outcome == ROW_SKIPPED)
		problem_log_skip_row(writer_problems(writer), writer_stream(writer), &row->reading);
	else if (row->outcome == ROW_UNKNOWN)
	{
		invalidate_unknown_window(capture, writer, row->reading.window);

		/* A sealed window is never read from the source again. */
		if (is_sealed(writer, row))
			writer_lose(writer, row->reading.window);
	}
	return row->outcome == ROW_READ;
}

static void
capture_update(Capture *capture, Writer *writer, const RowVersion *before, const RowVersion *after)
{
	bool was_unsealed = before->outcome == ROW_READ && !is_sealed(writer, before);

	take_out(capture, writer, before, true);
	if (!admit(capture, writer, after))
		return;

	/* The key is now dirty, so whatever was appended for it would be left out. */
	if (was_unsealed && before->reading.window == after->reading.window &&
		before->reading.cell == after->reading.cell)
		return;
	if (was_unsealed || !is_sealed(writer, after))
		writer_revise(writer, &after->reading,
					  was_unsealed ? before->reading.window : after->reading.window);
	else
		writer_report(writer, PROBLEM_SEALED_ROWS_CHANGED, after->reading.window,
					  !is_sealed(writer, before));
}

static void
capture_insert(Capture *capture, Writer *writer, const RowVersion *row, bool ends_move)
{
	const Reading *reading = &row->reading;
	bool		   is_read = admit(capture, writer, row);

	if (is_read && is_sealed(writer, row))
	{
		if (ends_move)
			late_update(writer_stream(writer), reading, capture->footprint->moving_from);
		else
			late_insert(writer_stream(writer), reading);
		return;
	}
	if (ends_move)
		writer_report(writer, PROBLEM_SEALED_ROWS_CHANGED, capture->footprint->moving_from, 1);
	if (!is_read)
		return;

	/* Should a seal overtake this transaction and void its deletes, their other halves go too. */
	if (range_holds(capture->footprint->removed, reading->window))
		writer_revise(writer, reading, reading->window);
	else
		writer_add(writer, reading);
	range_include(&capture->footprint->added, reading->window);
}

static void
read_version(const Capture *capture, TupleTableSlot *slot, RowVersion *row)
{
	row->outcome = slot != NULL ? row_read(capture->reader, slot, &row->reading) : ROW_FILTERED;
}

/* A row with no value is kept only so that plain SQL can count it, and that leaves sealed windows
 * alone. */
static void
skip_if_valueless(const Writer *writer, RowVersion *row)
{
	if (row->outcome != ROW_READ || row->reading.present != 0 || !is_sealed(writer, row))
		return;
	row->outcome = ROW_SKIPPED;
	row->reading.skip_cause = SKIP_NULL_VALUE;
}

static bool
lacks_value(const RowVersion *row)
{
	return row->outcome == ROW_READ && row->reading.present == 0;
}

/* Most rows are new ones of unsealed windows, in a transaction that has removed none. */
static bool
capture_plain_insert(Capture *capture, TupleTableSlot *slot, RowVersion *row)
{
	Footprint  *footprint = capture->footprint;
	Writer	   *writer = writer_open(capture->stream_id);
	WindowRange plain = NO_WINDOWS;

	if (writer != NULL && range_is_empty(footprint->removed) && !footprint->is_moving_sealed_row)
		plain = windows_from(stream_unsealed_from(writer_stream(writer)));
	row->outcome = row_read_deferring(capture->reader, slot, plain, &row->reading);
	if (row->outcome == ROW_UNLOCATED)
		writer_add_unlocated(writer, &row->reading);
	else if (row->outcome == ROW_READ && row->reading.present != 0 &&
			 range_holds(plain, row->reading.window))
		writer_add(writer, &row->reading);
	else
		return false;
	range_include(&footprint->added, row->reading.window);
	return true;
}

static void
capture_row(Capture *capture, const TriggerData *trigger)
{
	Footprint *footprint = capture->footprint;
	bool	   is_insert = TRIGGER_FIRED_BY_INSERT(trigger->tg_event);
	bool	   is_update = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event);
	bool	   ends_move = footprint->is_moving_sealed_row;
	RowVersion before;
	RowVersion after;
	Writer	  *writer;

	if (is_insert && capture_plain_insert(capture, trigger->tg_trigslot, &after))
		return;
	footprint->is_moving_sealed_row = false;
	read_version(capture, is_insert ? NULL : trigger->tg_trigslot, &before);
	if (!is_insert)
		read_version(capture, trigger->tg_newslot, &after);
	if ((is_unchanged(capture->arity, &before, &after) && !ends_move) ||
		(writer = writer_open(capture->stream_id)) == NULL)
		return;

	skip_if_valueless(writer, &before);
	skip_if_valueless(writer, &after);
	if (lacks_value(&after) && !lacks_value(&before))
		problem_log_skip(writer_problems(writer), SKIP_NULL_VALUE);
	if (is_insert)
		capture_insert(capture, writer, &after, ends_move);
	else if (is_update)
		capture_update(capture, writer, &before, &after);
	else
	{
		take_out(capture, writer, &before, false);
		footprint->is_moving_sealed_row =
			is_sealed(writer, &before) &&
			HeapTupleHeaderIndicatesMovedPartitions(trigger->tg_trigtuple->t_data);
		if (footprint->is_moving_sealed_row)
			footprint->moving_from = before.reading.window;
	}
}

static void
capture_truncate(const Capture *capture, Oid table)
{
	Writer *writer = writer_open(capture->stream_id);

	if (writer != NULL && is_hypertable(table))
		hypertable_truncated(writer_stream(writer));
	else if (writer != NULL)
		relation_lose_rows(writer_stream(writer),
						   kind_of(table)->windows
							   ? kind_of(table)->windows(writer_stream(writer), table)
							   : ALL_WINDOWS);
}

static void
note_command(Footprint *footprint)
{
	CommandId next = GetActiveSnapshot()->curcid + 1;

	/* A move does not outlast its statement. */
	if (next > footprint->next_command)
	{
		footprint->next_command = next;
		footprint->is_moving_sealed_row = false;
	}
}

PG_FUNCTION_INFO_V1(sqm_capture);

Datum
sqm_capture(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	Capture			  *capture = fcinfo->flinfo->fn_extra;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(trigger->tg_event) ||
		TRIGGER_FIRED_FOR_ROW(trigger->tg_event) == TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("_sqm_capture must be fired after each row, or after TRUNCATE"));

	/* PostgreSQL does not check between the triggers that a statement has queued. */
	CHECK_FOR_INTERRUPTS();
	if (capture == NULL)
	{
		MemoryContext per_row = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		/* Logical replication truncates with no snapshot. */
		PushActiveSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());
		capture = fcinfo->flinfo->fn_extra = begin_capture(trigger);
		if (capture->reader != NULL)
			note_command(capture->footprint);
		PopActiveSnapshot();
		MemoryContextSwitchTo(per_row);
	}

	if (capture->reader == NULL)
		return PointerGetDatum(NULL);
	if (TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event))
		capture_truncate(capture, RelationGetRelid(trigger->tg_relation));
	else
		capture_row(capture, trigger);
	return PointerGetDatum(NULL);
}
