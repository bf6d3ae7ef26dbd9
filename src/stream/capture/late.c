/* The transaction's log of rows that entered and left sealed windows. */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "stream/capture/footprint.h"
#include "stream/capture/late_log.h"

uint64
reading_fingerprint(const Stream *stream, const Reading *reading)
{
	uint64 place = random_mix(random_mix((uint64) reading->time + random_mix(bits_of(reading->x))) +
							  bits_of(reading->y));
	uint64 content = reading->present;

	for (int m = 0; m < stream->arity.measures; m++)
		content = random_mix(content + (uint64) key_from_value(reading->values[m]));
	for (const Label *label = reading->labels; label < reading->labels + stream->arity.dimensions;
		 label++)
		content =
			random_mix(content + (label->text != NULL
									  ? hash_bytes((const uint8 *) label->text, (int) label->length)
									  : 0));
	return (place & ~CONTENT_MASK) | (content & CONTENT_MASK);
}

static TupleDesc
entry_shape(void)
{
	static TupleDesc shape = NULL;

	if (shape == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
		TupleDesc	  made = CreateTemplateTupleDesc(1);

		TupleDescInitBuiltinEntry(made, 1, "entry", TEXTOID, -1, 0);
		shape = made;
		MemoryContextSwitchTo(caller);
	}
	return shape;
}

/* A savepoint can catch a full disk, or temp_file_limit. Only a whole rollback frees the file. */
static void
check_not_torn(const LateLog *log)
{
	if (log->is_torn)
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("this transaction's rows for sealed windows of a stream were lost"),
				errdetail("An earlier statement failed to write them to a temporary file."),
				errhint("Roll the whole transaction back."));
}

void
late_end_all(void)
{
	foreach_ptr (Footprint, footprint, all_footprints())
	{
		if (footprint->late == NULL)
			continue;
		check_not_torn(footprint->late);
		late_flush(footprint->stream_id);
		tuplestore_end(footprint->late->added);
		footprint->late = NULL;
	}
}

static void
on_transaction(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		late_end_all();
}

/* Levels are numbered in the order of their start, so those inside this one are higher. */
static void
roll_back(LateLog *log, SubTransactionId level)
{
	int64		  written = log->state.added.end;
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	while (log->state.level >= level)
	{
		log->state = *(LateState *) llast(log->saved);
		log->saved = list_delete_last(log->saved);
	}
	for (int64 position = written - 1; position >= log->state.added.end; position--)
		log->undone = bms_add_member(log->undone, (int) position);
	log->state.added.end = written;
	log->emptied = list_truncate(log->emptied, (int) log->state.emptied_count);
	MemoryContextSwitchTo(caller);
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId level, SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		foreach_ptr (Footprint, footprint, all_footprints())
			if (footprint->late != NULL)
				roll_back(footprint->late, level);
}

static LateLog *
create_log(void)
{
	static bool	  listening = false;
	ResourceOwner owner = CurrentResourceOwner;
	LateLog		 *log = palloc0(sizeof(LateLog));

	if (!listening)
	{
		RegisterXactCallback(on_transaction, NULL);
		RegisterSubXactCallback(on_subtransaction, NULL);
		listening = true;
	}
	log->state.added_windows = log->state.removed_windows = NO_WINDOWS;
	log->removed_capacity = 64;
	log->removed = HOST_ARRAY(uint64, log->removed_capacity);

	/* Its file must outlive the statement. */
	CurrentResourceOwner = TopTransactionResourceOwner;
	log->added = tuplestore_begin_heap(false, false, work_mem);
	CurrentResourceOwner = owner;
	return log;
}

static LateLog *
log_for_change(int64 stream_id)
{
	Footprint	 *footprint = footprint_of(stream_id);
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	LateLog		 *log;

	if (footprint->late == NULL)
		footprint->late = create_log();
	log = footprint->late;
	if (log->state.level != GetCurrentSubTransactionId())
	{
		log->saved =
			lappend(log->saved, memcpy(palloc(sizeof(LateState)), &log->state, sizeof(LateState)));
		log->state.level = GetCurrentSubTransactionId();
	}
	MemoryContextSwitchTo(caller);
	return log;
}

/* An entry is logged up to its last value, and then each label with its text. */
static size_t
fixed_bytes(Arity arity)
{
	return offsetof(LateEntry, reading.values) + arity.measures * sizeof(double);
}

static void
add_entry(const Stream *stream, LateEntry entry)
{
	LateLog		  *log = log_for_change(stream->id);
	const Reading *reading = &entry.reading;
	StringInfoData bytes;

	check_not_torn(log);
	if (log->state.added.end == PG_INT32_MAX)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a transaction can add at most %d rows to the sealed windows of stream \"%s\"",
				   PG_INT32_MAX, stream->name));
	initStringInfo(&bytes);
	appendStringInfoSpaces(&bytes, VARHDRSZ);
	appendBinaryStringInfo(&bytes, (const char *) &entry, (int) fixed_bytes(stream->arity));
	for (const Label *label = reading->labels; label < reading->labels + stream->arity.dimensions;
		 label++)
	{
		appendBinaryStringInfo(&bytes, (const char *) label, sizeof(Label));
		if (label->text != NULL)
			appendBinaryStringInfo(&bytes, label->text, (int) label->length);
	}
	SET_VARSIZE(bytes.data, bytes.len);
	log->is_torn = true;
	tuplestore_putvalues(log->added, entry_shape(), (Datum[]){PointerGetDatum(bytes.data)},
						 (bool[]){false});
	log->is_torn = false;
	pfree(bytes.data);
	log->state.arity = stream->arity;
	log->state.added.end++;
	range_include(&log->state.added_windows, reading->window);
}

void
late_insert(const Stream *stream, const Reading *reading)
{
	add_entry(stream, (LateEntry){.reading = *reading, .arrival = ARRIVAL_INSERTED});
}

void
late_update(const Stream *stream, const Reading *reading, int64 old_window)
{
	add_entry(stream, (LateEntry){ARRIVAL_UPDATED, old_window, *reading});
}

void
late_log_visit(LateLog *log, LateVisitor visit, void *context)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(entry_shape(), &TTSOpsMinimalTuple);
	Stretch			added = log->state.added;

	check_not_torn(log);
	tuplestore_rescan(log->added);
	for (int64 position = 0; position < added.end; position++)
	{
		bool		is_null;
		const char *bytes;
		LateEntry	entry;

		CHECK_FOR_INTERRUPTS();
		log->is_torn = true; /* the first read writes out the file's buffer */
		if (!tuplestore_gettupleslot(log->added, true, false, slot))
			elog(ERROR, "the log of late readings is cut short");
		log->is_torn = false;
		if (position < added.first || bms_is_member((int) position, log->undone))
			continue;
		bytes = VARDATA_ANY(DatumGetPointer(slot_getattr(slot, 1, &is_null)));
		memcpy(&entry, bytes, fixed_bytes(log->state.arity));
		bytes += fixed_bytes(log->state.arity);
		for (Label *label = entry.reading.labels;
			 label < entry.reading.labels + log->state.arity.dimensions; label++)
		{
			memcpy(label, bytes, sizeof(Label));
			label->text = label->text != NULL ? bytes + sizeof(Label) : NULL;
			bytes += sizeof(Label) + label->length;
		}
		visit(context, &entry, position - added.first);
	}
	ExecDropSingleTupleTableSlot(slot);
}

static void
add_emptied(LateLog *log, Period period)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	log->emptied = lappend(log->emptied, memcpy(palloc(sizeof(period)), &period, sizeof(period)));
	log->state.emptied_count++;
	MemoryContextSwitchTo(caller);
}

void
late_remove(const Stream *stream, const Reading *reading)
{
	LateLog *log = log_for_change(stream->id);
	Stretch *removed = &log->state.removed;

	range_include(&log->state.removed_windows, reading->window);

	/* Past the memory allowed, a purge is as good as a truncation of its windows. */
	if (removed->end == log->removed_capacity &&
		removed->end * (int64) sizeof(uint64) >= maintenance_work_mem * INT64CONST(512))
	{
		if (log->emptied == NIL || !was_emptied(llast(log->emptied), reading))
			add_emptied(log, stream_period(stream, log->state.removed_windows));
		return;
	}
	if (removed->end == log->removed_capacity)
	{
		log->removed = host_realloc(log->removed, sizeof(uint64) * 2 * log->removed_capacity);
		log->removed_capacity *= 2;
	}
	log->removed[removed->end++] = reading_fingerprint(stream, reading);
}

void
late_remove_windows(const Stream *stream, WindowRange windows)
{
	LateLog *log;

	windows = range_intersection(windows, stream_sealed_windows(stream));
	if (range_is_empty(windows))
		return;
	log = log_for_change(stream->id);
	add_emptied(log, stream_period(stream, windows));
	log->state.removed_windows = range_span(log->state.removed_windows, windows);
}

void
late_add_table(const Stream *stream, Oid oid, WindowRange windows, Arrival arrival)
{
	MemoryContext	caller = CurrentMemoryContext;
	MemoryContext	per_row;
	Relation		table;
	RowReader	   *reader;
	TupleTableSlot *row;
	TableScanDesc	scan;
	Reading			reading;

	windows = range_intersection(windows, stream_sealed_windows(stream));
	if (range_is_empty(windows))
		return;

	/* Rows that are in the log may be in the table too. */
	late_flush(stream->id);
	per_row = AllocSetContextCreate(caller, "sqm late row", ALLOCSET_DEFAULT_SIZES);
	table = table_open(oid, AccessShareLock);
	reader = row_reader_create(stream, stream_layout(stream), RelationGetDescr(table));
	row = table_slot_create(table, NULL);
	scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		RowOutcome outcome;

		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(per_row);
		outcome = row_read(reader, row, &reading);
		if (outcome == ROW_READ && reading.present != 0 && range_holds(windows, reading.window))
			add_entry(stream, (LateEntry){.reading = reading, .arrival = arrival});
		else if (outcome == ROW_UNKNOWN && range_holds(windows, reading.window))
			writer_lose(writer_open(stream->id), reading.window);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(per_row);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	table_close(table, NoLock);
	MemoryContextDelete(per_row);
}

typedef struct ScannedArrival
{
	const Stream *stream;
	WindowRange	  windows;
	Arrival		  arrival;
} ScannedArrival;

static bool
add_scanned(void *context, const Reading *reading)
{
	const ScannedArrival *scanned = context;

	if (reading->present != 0 && range_holds(scanned->windows, reading->window))
		add_entry(scanned->stream, (LateEntry){.reading = *reading, .arrival = scanned->arrival});
	return true;
}

void
late_add_chunk(const Stream *stream, Oid chunk, WindowRange windows, Arrival arrival)
{
	ScannedArrival scanned = {stream, range_intersection(windows, stream_sealed_windows(stream)),
							  arrival};
	Period		   period = stream_period(stream, scanned.windows);

	if (range_is_empty(scanned.windows))
		return;
	late_flush(stream->id);
	source_scan(&(SourceScan){.stream = stream,
							  .relation = chunk,
							  .periods = &period,
							  .period_count = 1,
							  .visit = add_scanned,
							  .context = &scanned});
}

static LateLog *
unflushed_log(int64 stream_id)
{
	Footprint *footprint = footprint_find(stream_id);
	LateLog	  *log = footprint != NULL ? footprint->late : NULL;

	if (log == NULL ||
		(range_is_empty(log->state.added_windows) && range_is_empty(log->state.removed_windows)))
		return NULL;
	return log;
}

void
late_flush(int64 stream_id)
{
	LateLog *log = unflushed_log(stream_id);
	Writer	*writer;

	/* This transaction may have dropped the whole extension. */
	if (log == NULL || !extension_exists())
		return;
	PushActiveSnapshot(GetLatestSnapshot());
	writer = writer_open(stream_id);
	if (writer != NULL)
	{
		late_log_weigh(log, writer, true);
		writer_flush(writer);
	}
	PopActiveSnapshot();

	late_discard(stream_id);
}

void
late_discard(int64 stream_id)
{
	LateLog *log;

	if (unflushed_log(stream_id) == NULL)
		return;
	log = log_for_change(stream_id);
	log->state.added.first = log->state.added.end;
	log->state.removed.first = log->state.removed.end;
	log->state.added_windows = log->state.removed_windows = NO_WINDOWS;
}

WindowRange
late_removed_windows(int64 stream_id)
{
	const LateLog *log = unflushed_log(stream_id);

	return log != NULL ? log->state.removed_windows : NO_WINDOWS;
}

void
late_read(const Stream *stream, WindowRange windows, PendingVisitor visit, void *context)
{
	LateLog *log = unflushed_log(stream->id);
	Writer	*scratch;

	if (log == NULL || range_is_empty(range_intersection(windows, log->state.added_windows)))
		return;
	scratch = writer_open_scratch(stream->id);
	if (scratch == NULL)
		return;
	late_log_weigh(log, scratch, false);
	writer_close_scratch(scratch, windows, visit, context);
}
