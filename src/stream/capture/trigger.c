/* The trigger that follows writes to a source. */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "stream/capture/parts.h"
#include "stream/capture/sealing.h"
#include "stream/capture/writer.h"

/* Kept for one statement and one table. Without a reader the trigger has nothing to do. */
typedef struct Capture
{
	int64	   stream_id;
	RowReader *reader;
	Period	   overdue; /* where a delete may deserve a warning */
	Tally	  *voided_windows;
} Capture;

static Capture *
begin_capture(const TriggerData *trigger)
{
	Capture	   *capture = palloc0(sizeof(Capture));
	Writer	   *writer;
	Definition *definition;

	if (trigger->tg_trigger->tgnargs != 1)
		return capture;
	capture->stream_id = pg_strtoint64(trigger->tg_trigger->tgargs[0]);
	writer = writer_open(capture->stream_id);

	/* A dump of the schema alone brings triggers without their streams. */
	if (writer == NULL)
		return capture;
	definition = writer_definition(writer);
	capture->overdue = overdue_period(definition->stream);
	if (definition->layout != NULL &&
		list_member_oid(definition->parts, RelationGetRelid(trigger->tg_relation)))
		capture->reader = row_reader_create(definition->stream, definition->layout,
											RelationGetDescr(trigger->tg_relation));
	return capture;
}

static bool
is_same_reading(const Reading *a, const Reading *b)
{
	return a->time == b->time && a->x == b->x && a->y == b->y && a->source.srid == b->source.srid &&
		   a->source.x == b->source.x && a->source.y == b->source.y &&
		   (a->value == b->value || (isnan(a->value) && isnan(b->value))) &&
		   label_compare(a->label, b->label) == 0;
}

/* The definition's seal may lag, so the first suspect row reads it anew. One warning is enough. */
static void
check_deletion(Capture *capture, Definition *definition, TimestampTz time)
{
	Period removed = {time, time + 1};

	if (!periods_overlap(capture->overdue, removed) ||
		definition->warned_of_purge == GetTopTransactionId())
		return;
	capture->overdue = warn_if_overdue(capture->stream_id, removed);
	if (periods_overlap(capture->overdue, removed))
		definition->warned_of_purge = GetTopTransactionId();
}

/* Readers then meet the same fault, and once it is mended they find the row. */
static void
void_unknown_window(Capture *capture, Writer *writer, int64 window)
{
	Definition	 *definition = writer_definition(writer);
	MemoryContext per_row = MemoryContextSwitchTo(GetMemoryChunkContext(capture));
	bool		  is_new;

	if (capture->voided_windows == NULL)
		capture->voided_windows = tally_create(definition->stream->epsilon);
	is_new = tally_entry(capture->voided_windows, &(TallyKey){.window = window})->count++ == 0;
	MemoryContextSwitchTo(per_row);
	if (is_new)
		writer_mark_windows(writer, (WindowRange){window, window + 1});

	if (definition->warned_of_fault != GetTopTransactionId())
		ereport(
			WARNING, errcode(row_reader_fault(capture->reader)->sqlerrcode),
			errmsg("stream \"%s\" cannot read the rows written: %s", definition->stream->name,
				   row_reader_fault(capture->reader)->message),
			errdetail(
				"Until that is mended, maintenance fails, and so do queries that need source rows."),
			errhint(ROW_UNKNOWN_HINT));
	definition->warned_of_fault = GetTopTransactionId();
}

static void
capture_row(Capture *capture, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	Reading	   before;
	Reading	   after;
	RowOutcome was = old_row ? row_read(capture->reader, old_row, &before) : ROW_FILTERED;
	RowOutcome is = new_row ? row_read(capture->reader, new_row, &after) : ROW_FILTERED;
	Writer	  *writer;

	if (was == is && is != ROW_UNKNOWN && (is != ROW_READ || is_same_reading(&before, &after)))
		return;
	writer = writer_open(capture->stream_id);
	if (writer == NULL)
		return;

	if (was == ROW_UNKNOWN)
		void_unknown_window(capture, writer, before.window);
	if (is == ROW_UNKNOWN)
		void_unknown_window(capture, writer, after.window);
	if (was == ROW_READ)
		writer_mark(writer, before.window, before.cell);
	if ((was == ROW_READ || was == ROW_UNKNOWN) && new_row == NULL)
		check_deletion(capture, writer_definition(writer), before.time);

	/* A sealed window is never read from the source again. */
	if (is == ROW_SKIPPED ||
		(is == ROW_UNKNOWN && after.window < stream_unsealed_from(writer_stream(writer))))
		writer_skip(writer, 1);
	else if (is == ROW_READ && old_row == NULL)
		writer_add(writer, &after);
	else if (is == ROW_READ)
		writer_revise(writer, &after, was == ROW_READ ? before.window : after.window);
}

static void
capture_truncate(const Capture *capture, Oid table)
{
	Writer	   *writer = writer_open(capture->stream_id);
	WindowRange windows;

	if (writer == NULL)
		return;
	windows = part_windows(writer_stream(writer), table);
	writer_mark_windows(writer, windows);
	part_warn_if_overdue(writer_stream(writer), windows);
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
	if (capture == NULL)
	{
		MemoryContext per_row = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		capture = fcinfo->flinfo->fn_extra = begin_capture(trigger);
		MemoryContextSwitchTo(per_row);
	}

	if (capture->reader == NULL)
		return PointerGetDatum(NULL);
	if (TRIGGER_FIRED_BY_INSERT(trigger->tg_event))
		capture_row(capture, NULL, trigger->tg_trigslot);
	else if (TRIGGER_FIRED_BY_UPDATE(trigger->tg_event))
		capture_row(capture, trigger->tg_trigslot, trigger->tg_newslot);
	else if (TRIGGER_FIRED_BY_DELETE(trigger->tg_event))
		capture_row(capture, trigger->tg_trigslot, NULL);
	else
		capture_truncate(capture, RelationGetRelid(trigger->tg_relation));
	return PointerGetDatum(NULL);
}
