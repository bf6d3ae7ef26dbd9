/* Running a scan of the source. */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "api/compat.h"
#include "stream/catalog/sql.h"
#include "stream/read/selection.h"
#include "stream/source/scan_plan.h"
#include "stream/catalog/store_tables.h"

#define ROWS_PER_CLOCK_CHECK 64
#define ROWS_PER_REPORT 1000000

typedef struct Receiver
{
	DestReceiver  destination;
	SourceScan	 *scan;
	const Layout *layout;
	RowReader	 *reader;
	MemoryContext caller;
	MemoryContext per_row;
	int64		  rows;
	double		  expected_rows;
} Receiver;

double
monotonic_seconds(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return INSTR_TIME_GET_DOUBLE(now);
}

static void
start_receiving(DestReceiver *destination, int operation, TupleDesc shape)
{
	Receiver *receiver = (Receiver *) destination;

	receiver->reader = row_reader_create(receiver->scan->stream, receiver->layout, shape);
}

static void
do_nothing(DestReceiver *destination)
{
}

static void
report_progress(const Receiver *receiver)
{
	const SourceScan *scan = receiver->scan;

	ereport(NOTICE, errmsg("%s of stream \"%s\": %lld of about %.0f rows read", scan->activity,
						   scan->stream->name, (long long) receiver->rows,
						   Max(receiver->expected_rows, (double) receiver->rows)));
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *destination)
{
	Receiver	 *receiver = (Receiver *) destination;
	SourceScan	 *scan = receiver->scan;
	MemoryContext executor = MemoryContextSwitchTo(receiver->per_row);
	Reading		  reading;
	RowOutcome	  outcome = row_read(receiver->reader, row, &reading);

	if (outcome == ROW_UNKNOWN)
		ereport(ERROR, errcode(row_reader_fault(receiver->reader)->sqlerrcode),
				errmsg("stream \"%s\" cannot read its source: %s", scan->stream->name,
					   row_reader_fault(receiver->reader)->message),
				errhint(ROW_UNKNOWN_HINT));
	MemoryContextSwitchTo(receiver->caller);
	if (outcome == ROW_SKIPPED)
	{
		scan->skipped++;
		scan->skipped_for[reading.skip_cause]++;
	}
	else if (outcome == ROW_READ && !scan->visit(scan->context, &reading))
		scan->finished = false;
	MemoryContextSwitchTo(executor);

	if (++receiver->rows % ROWS_PER_CLOCK_CHECK == 0)
	{
		MemoryContextReset(receiver->per_row);
		if (scan->deadline != 0 && monotonic_seconds() >= scan->deadline)
			scan->finished = false;
		if (scan->activity != NULL && receiver->rows % ROWS_PER_REPORT == 0)
			report_progress(receiver);
	}
	return scan->finished;
}

/* The clock is read between rows, so no step may run long without giving one. */
static void
remove_filters(Plan *plan)
{
	ListCell *cell;

	if (plan == NULL)
		return;
	plan->qual = NIL;
	remove_filters(plan->lefttree);
	if (IsA(plan, Append))
		foreach (cell, ((Append *) plan)->appendplans)
			remove_filters(lfirst(cell));
}

static _Noreturn void
source_changed(const Stream *stream)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not read the source of stream \"%s\" due to a concurrent change",
				   stream->name),
			errdetail("One of its tables was truncated, rewritten, attached, detached or dropped "
					  "after this snapshot was taken."),
			errhint("Try again."));
}

static bool
is_still_a_part(const Stream *stream, Datum id)
{
	List *rows;

	PushActiveSnapshot(GetLatestSnapshot());
	rows = CATALOG_SQL("SELECT FROM @._sqm_parts WHERE stream = $1 AND id = $2",
					   SQL_INT8(stream->id), SQL_INT8(DatumGetInt64(id)));
	PopActiveSnapshot();
	return rows != NIL;
}

/*
 * Truncating, rewriting, detaching or dropping a table hides its rows even from
 * older snapshots, which still see its sketches. Call with the tables locked.
 */
static void
check_rows_are_visible(const SourceScan *scan)
{
	const Stream *stream = scan->stream;
	WindowRange	  windows = ALL_WINDOWS;
	ListCell	 *cell;

	if (scan->period_count > 0)
		windows = (WindowRange){
			stream_window_at(stream, scan->periods[0].start),
			stream_window_at(stream, scan->periods[scan->period_count - 1].end - 1) + 1};
	foreach (
		cell,
		CATALOG_SQL(
			"SELECT id, xmax <> 0, (SELECT relfilenode FROM pg_class WHERE oid = relation::oid) "
			"    IS DISTINCT FROM pg_relation_filenode(relation::oid) "
			"FROM @._sqm_parts "
			"WHERE stream = $1 AND greatest(first_window, $2) < least(end_window, $3)",
			SQL_INT8(stream->id), SQL_INT8(windows.first), SQL_INT8(windows.end)))
	{
		const Datum *part = ((SqlRow *) lfirst(cell))->values;
		bool		 may_have_left = DatumGetBool(part[1]);
		bool		 has_new_file = DatumGetBool(part[2]);

		if (has_new_file || (may_have_left && !is_still_a_part(stream, part[0])))
			source_changed(stream);
	}
}

static List *
part_relations(const Stream *stream, Snapshot snapshot)
{
	List	 *relations = NIL;
	ListCell *cell;

	PushActiveSnapshot(snapshot);
	foreach (cell, CATALOG_SQL("SELECT relation FROM @._sqm_parts WHERE stream = $1",
							   SQL_INT8(stream->id)))
		relations = lappend_oid(relations, DatumGetObjectId(((SqlRow *) lfirst(cell))->values[0]));
	PopActiveSnapshot();
	return relations;
}

static bool
has_visible_rows(Oid oid)
{
	Relation		table = table_open(oid, AccessShareLock);
	TupleTableSlot *row = table_slot_create(table, NULL);
	TableScanDesc	scan = table_beginscan(table, GetActiveSnapshot(), 0, NULL);
	bool			found = table_scan_getnextslot(scan, ForwardScanDirection, row);

	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	table_close(table, NoLock);
	return found;
}

/* Attaching a table shows its rows even to older snapshots, which see no sketches of them. */
static void
check_no_rows_joined(const Stream *stream, const List *planned)
{
	ListCell *cell;

	if (list_length(planned) < 2)
		return;
	foreach (cell, list_difference_oid(planned, part_relations(stream, GetActiveSnapshot())))
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION &&
			has_visible_rows(lfirst_oid(cell)) &&
			list_member_oid(part_relations(stream, GetLatestSnapshot()), lfirst_oid(cell)))
			source_changed(stream);
}

static void
execute(SourcePlan plan, Receiver *receiver)
{
	QueryDesc *query;

	/* The caller's snapshot as it is, so that the rows are those that plain SQL would see. */
	PushCopiedSnapshot(GetActiveSnapshot());
	query = CreateQueryDesc(plan.statement, plan.sql, GetActiveSnapshot(), InvalidSnapshot,
							&receiver->destination, plan.parameters, NULL, 0);
	ExecutorStart(query, 0);
	executor_run_all(query);
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
}

void
source_scan(SourceScan *scan)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "sqm source scan", ALLOCSET_DEFAULT_SIZES);
	Receiver receiver = {
		.destination = {receive_row, start_receiving, do_nothing, do_nothing, DestNone},
		.scan = scan,
		.caller = MemoryContextSwitchTo(memory),
		.per_row = AllocSetContextCreate(memory, "sqm source row", ALLOCSET_DEFAULT_SIZES),
	};
	SavedRole  saved = role_assume(scan->stream->owner);
	SourcePlan plan;

	/* Capture sees every row, so this must too. */
	SetUserIdAndSecContext(scan->stream->owner,
						   saved.security_context | SECURITY_LOCAL_USERID_CHANGE |
							   SECURITY_RESTRICTED_OPERATION | SECURITY_NOFORCE_RLS);
	set_local_option("row_security", "off");
	set_local_option("jit", "off");
	if (scan->deadline != 0)
		set_local_option("enable_bitmapscan", "off");

	/* The query is written with names, which must not change under it. */
	LockRelationOid(scan->stream->source, AccessShareLock);
	receiver.layout = stream_layout(scan->stream);
	plan = source_plan(scan, receiver.layout);
	check_rows_are_visible(scan);
	check_no_rows_joined(scan->stream, plan.statement->relationOids);
	receiver.expected_rows = plan.statement->planTree->plan_rows;
	if (scan->deadline != 0)
		remove_filters(plan.statement->planTree);
	scan->finished = true;
	execute(plan, &receiver);
	if (scan->activity != NULL && strcmp(scan->activity, ACTIVITY_BACKFILL) == 0)
		warn_of_skipped_rows(scan->stream, scan->skipped_for);

	role_restore(saved);
	MemoryContextSwitchTo(receiver.caller);
	MemoryContextDelete(memory);
}

void
source_scan_dirty_keys(SourceScan *scan, const DirtySet *dirty)
{
	DirtySet windows = dirty_windows(dirty);
	Period	*periods = palloc(sizeof(Period) * windows.range_count);

	for (size_t i = 0; i < windows.range_count; i++)
		periods[i] = stream_period(scan->stream, windows.ranges[i]);
	scan->periods = periods;
	scan->period_count = windows.range_count;

	if (dirty->range_count == 0)
	{
		CellId *cells = palloc(sizeof(CellId) * dirty->key_count);

		for (size_t i = 0; i < dirty->key_count; i++)
			cells[i] = dirty->keys[i].cell;
		scan->cells = cells;
		scan->cell_count = cells_sort(cells, dirty->key_count);
	}
}
