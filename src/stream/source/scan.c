/* Running a scan of the source. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "portability/instr_time.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/compat.h"
#include "stream/source/coverage.h"
#include "stream/source/hypertable.h"
#include "stream/source/hypertable_chunks.h"
#include "stream/source/kinds.h"
#include "stream/source/ordinary.h"
#include "stream/source/progress.h"
#include "stream/source/scan_plan.h"

#define ROWS_PER_CLOCK_CHECK 64
#define ROWS_PER_REPORT 8000
#define ROWS_PER_NOTICE 1000000

typedef struct Receiver
{
	DestReceiver  destination;
	SourceScan	 *scan;
	const Layout *layout;
	RowReader	 *reader;
	MemoryContext caller;
	MemoryContext per_row;
	int64		  rows;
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

	progress_report(scan->stream, scan->activity, TASK_READING, receiver->rows,
					(int64) scan->expected_rows);
	if (receiver->rows > 0 && receiver->rows % ROWS_PER_NOTICE == 0)
		ereport(NOTICE, errmsg("%s of stream \"%s\": %lld of about %.0f rows read", scan->activity,
							   scan->stream->name, (long long) receiver->rows,
							   Max(scan->expected_rows, (double) receiver->rows)));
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
	if (outcome == ROW_SKIPPED || (outcome == ROW_READ && reading.present == 0))
	{
		scan->skipped++;
		scan->skipped_for[outcome == ROW_SKIPPED ? reading.skip_cause : SKIP_NULL_VALUE]++;
	}
	if (outcome == ROW_SKIPPED)
		gaps_add_skipped(&scan->gaps, scan->stream, &reading);
	if (outcome == ROW_READ && !scan->visit(scan->context, &reading))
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

/*
 * The clock is read between rows, so no node may run long without giving one, as a filter that
 * rejects every row would. Dropping a node's filter only lets more rows through, and that is safe:
 * - The plan is this scan's own, of one table with no join or subplan, and is not cached.
 * - Its conditions are all ours, and the visitor judges each reading again. A policy's cannot be
 *   among them, because with row_security off the planner raises an error instead.
 * - No other field of a node refers to its filter. A node that this misses keeps its own.
 * regress/stream_deadline holds this on each version.
 */
static void
remove_filters(Plan *plan)
{
	if (plan == NULL)
		return;
	plan->qual = NIL;
	remove_filters(plan->lefttree);
	if (IsA(plan, Append))
		foreach_ptr (Plan, child, ((Append *) plan)->appendplans)
			remove_filters(child);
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

static WindowRange
scanned_windows(const SourceScan *scan)
{
	return scan->period_count == 0
			   ? ALL_WINDOWS
			   : stream_windows(scan->stream, (Period){scan->periods[0].start,
													   scan->periods[scan->period_count - 1].end});
}

/*
 * Truncating, rewriting, detaching or dropping a table hides its rows even from
 * older snapshots, which still see its sketches. Call with the tables locked.
 */
static void
check_rows_are_visible(const SourceScan *scan)
{
	if (relations_have_changed(scan->stream, scanned_windows(scan)))
		source_changed(scan->stream);
}

/* Attaching a table shows its rows even to older snapshots, which see no sketches of them. */
static void
check_no_rows_joined(const Stream *stream, const List *planned)
{
	List *unknown =
		list_length(planned) > 1 ? list_difference_oid(planned, known_relations(stream->id)) : NIL;
	List	 *latest;
	ListCell *cell;

	if (unknown == NIL)
		return;
	PushActiveSnapshot(latest_snapshot());
	latest = known_relations(stream->id);
	PopActiveSnapshot();
	foreach (cell, unknown)
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION &&
			list_member_oid(latest, lfirst_oid(cell)) && has_visible_rows(lfirst_oid(cell)))
			source_changed(stream);
}

/* The source would stand in for readings that it no longer has. */
static void
check_none_await_seal(const SourceScan *scan)
{
	DirtySet purged = windows_awaiting_seal(scan->stream);
	bool	 is_touched = scan->period_count == 0 && !dirty_is_empty(&purged);

	for (size_t i = 0; i < scan->period_count; i++)
		is_touched |= dirty_touches(&purged, stream_windows(scan->stream, scan->periods[i]));
	if (is_touched)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("stream \"%s\" needs rows that a retention policy has dropped",
					   scan->stream->name),
				errdetail("Their windows are yet to be sealed."),
				errhint("Run maintenance, or call sqm_maintain(%s).",
						quote_literal_cstr(scan->stream->name)));
}

/*
 * TimescaleDB plans by its latest catalog, whatever the snapshot. A chunk that it left out is
 * locked here, since only the lock waits for the news of a change that has just committed.
 */
static void
check_chunks_are_visible(const SourceScan *scan)
{
	WindowRange windows = scanned_windows(scan);
	bool		is_settled = false;
	ListCell   *cell;

	if (!OidIsValid(scan->relation))
	{
		foreach (cell, known_relations_in(scan->stream->id, windows))
			if (OidIsValid(lfirst_oid(cell)))
				LockRelationOid(lfirst_oid(cell), AccessShareLock);
		is_settled = source_is_surely_followed(scan->stream);
	}
	if ((!is_settled || partial_chunks_have_changed()) &&
		chunks_have_changed(scan->stream, scan->relation, windows))
		source_changed(scan->stream);
	if (!is_settled && !OidIsValid(scan->relation))
		check_none_await_seal(scan);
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

static void
scan_rows(SourceScan *scan)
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
	bool	   has_chunks;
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
	has_chunks = is_hypertable(scan->stream->source);
	if (has_chunks)
		hypertable_prepare_scan(scan->stream);
	plan = source_plan(scan, receiver.layout);
	if (has_chunks && relation_refusal(scan->stream->source) == NULL)
		check_chunks_are_visible(scan);
	if (!OidIsValid(scan->relation))
	{
		check_rows_are_visible(scan);
		check_no_rows_joined(scan->stream, plan.statement->relationOids);
	}
	scan->expected_rows = plan.statement->planTree->plan_rows;
	scan->cost = plan.statement->planTree->total_cost;
	if (scan->deadline != 0)
		remove_filters(plan.statement->planTree);
	scan->finished = scan->max_cost == 0 || plan.statement->planTree->total_cost <= scan->max_cost;
	if (scan->activity != NULL)
		report_progress(&receiver);
	if (scan->finished && !scan->only_plans)
		execute(plan, &receiver);
	if (scan->activity != NULL && strcmp(scan->activity, ACTIVITY_BACKFILL) == 0)
		warn_of_skipped_rows(scan->stream, scan->skipped_for);

	role_restore(saved);
	MemoryContextSwitchTo(receiver.caller);
	MemoryContextDelete(memory);
}

/* The rows of a distributed stream are its shards' to read. */
void
source_scan(SourceScan *scan)
{
	if (stream_is_distributed(scan->stream))
		scan->finished = true;
	else
		scan_rows(scan);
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
