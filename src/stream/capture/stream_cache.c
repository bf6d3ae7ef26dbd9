/* The backend's cache of stream definitions. The anchor's invalidations keep it current. */
#include "postgres.h"

#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "stream/capture/stream_cache.h"
#include "stream/catalog/sql.h"

#define MAX_REMEMBERED_CELLS 20000

static List		  *definitions = NIL;
static Definition *loading = NULL;

static void
notice_change(Definition *definition, Oid relation)
{
	if (relation == InvalidOid || relation == definition->anchor || relation == definition->source)
		definition->is_current = false;
}

static void
notice_changes(Datum unused, Oid relation)
{
	ListCell *cell;

	foreach (cell, definitions)
		notice_change(lfirst(cell), relation);
	if (loading != NULL)
		notice_change(loading, relation);
}

/* Writers may still point at them, so they go with the transaction. */
static void
retire_stale_definitions(void)
{
	ListCell *cell;

	foreach (cell, definitions)
	{
		Definition *definition = lfirst(cell);

		if (!definition->is_current)
		{
			MemoryContextSetParent(definition->memory, TopTransactionContext);
			definitions = foreach_delete_current(definitions, cell);
		}
	}
}

static void
read_definition(Definition *definition)
{
	ListCell *cell;

	PushActiveSnapshot(GetLatestSnapshot());
	definition->stream = stream_by_id(definition->stream_id);
	if (definition->stream != NULL && definition->stream->anchor == definition->anchor)
	{
		definition->monitors = stream_monitors(definition->stream);
		if (OidIsValid(definition->source))
			definition->layout = stream_layout(definition->stream);
		foreach (cell, CATALOG_SQL("SELECT relation FROM @._sqm_parts WHERE stream = $1",
								   SQL_INT8(definition->stream_id)))
			definition->parts = lappend_oid(definition->parts,
											DatumGetObjectId(((SqlRow *) lfirst(cell))->values[0]));
	}
	PopActiveSnapshot();
}

/* In the current context, which becomes the definition's own. */
static Definition *
load_definition(int64 stream_id)
{
	static bool listening = false;
	Stream	   *stream = latest_stream(stream_id);
	Definition *definition;

	if (stream == NULL || !OidIsValid(stream->anchor))
		return NULL;
	if (!listening)
		CacheRegisterRelcacheCallback(notice_changes, 0);
	listening = true;

	LockRelationOid(stream->anchor, STREAM_WRITE_LOCK);
	definition = palloc(sizeof(Definition));
	*definition = (Definition){.memory = CurrentMemoryContext,
							   .stream_id = stream_id,
							   .anchor = stream->anchor,
							   .source = stream->source,
							   .is_current = true};
	loading = definition;
	PG_TRY();
	{
		read_definition(definition);
	}
	PG_FINALLY();
	{
		loading = NULL;
	}
	PG_END_TRY();
	if (definition->stream == NULL)
		return NULL;

	/* It may have been given another source while this waited. */
	return definition->stream->anchor == definition->anchor ? definition
															: load_definition(stream_id);
}

Definition *
definition_acquire(int64 stream_id)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext memory;
	Definition	 *definition;
	ListCell	 *cell;

	foreach (cell, definitions)
	{
		definition = lfirst(cell);
		if (definition->stream_id != stream_id)
			continue;
		/* Taking the lock also takes in the changes of a definer who held it. */
		LockRelationOid(definition->anchor, STREAM_WRITE_LOCK);
		if (TransactionIdIsValid(definition->only_for) &&
			definition->only_for != GetTopTransactionIdIfAny())
			definition->is_current = false;
		if (definition->is_current)
			return definition;
	}
	retire_stale_definitions();

	memory = AllocSetContextCreate(CurTransactionContext, "sqm stream", ALLOCSET_SMALL_SIZES);
	MemoryContextSwitchTo(memory);
	definition = load_definition(stream_id);
	if (definition != NULL)
	{
		MemoryContextSwitchTo(CacheMemoryContext);
		definitions = lappend(definitions, definition);
		MemoryContextSetParent(memory, CacheMemoryContext);
	}
	MemoryContextSwitchTo(caller);
	if (definition == NULL)
		MemoryContextDelete(memory);
	return definition;
}

void
definition_invalidate(const Stream *stream)
{
	if (get_rel_name(stream->anchor) != NULL)
		CacheInvalidateRelcacheByRelid(stream->anchor);
	CommandCounterIncrement();
}

/* A write to the source must not fail for a monitor's sake. The next transaction tries again. */
static void
check_projection(Definition *definition, Monitor *monitor)
{
	ErrorData *fault;

	if (monitor->geometry == 0 || monitor->region != NULL || monitor->is_unprojectable ||
		!OidIsValid(definition->source))
		return;
	fault = stream_region_fault(definition->stream, monitor->geometry);
	if (fault == NULL)
		return;
	monitor->is_unprojectable = true;
	definition->only_for = GetTopTransactionId();
	ereport(
		WARNING, errcode(fault->sqlerrcode),
		errmsg("monitor \"%s\" cannot place the rows written: %s", monitor->name, fault->message),
		errdetail("Until that is mended, maintenance fails, and so do reads of the monitor."));
}

static List *
find_bordering(Definition *definition, CellId cell)
{
	List	 *bordering = NIL;
	ListCell *item;

	foreach (item, definition->monitors)
	{
		Monitor *monitor = lfirst(item);

		check_projection(definition, monitor);
		if (monitor->is_unprojectable ||
			(monitor->geometry != 0 &&
			 region_relate_cell(monitor_region(monitor, definition->stream), cell) == CELL_BORDER))
			bordering = lappend(bordering, monitor);
	}
	return bordering;
}

static void
forget_cells(Definition *definition)
{
	if (definition->border_memory == NULL)
		definition->border_memory =
			AllocSetContextCreate(definition->memory, "sqm border cells", ALLOCSET_DEFAULT_SIZES);
	definition->border_cells = NULL;
	definition->border_lists = NIL;
	MemoryContextReset(definition->border_memory);
}

List *
monitors_bordering(Definition *definition, CellId cell)
{
	TallyKey	key = {.cell = cell};
	TallyEntry *known =
		definition->border_cells ? tally_find(definition->border_cells, &key) : NULL;
	MemoryContext caller;
	List		 *bordering;

	if (known != NULL && known->count > 0)
		return list_nth(definition->border_lists, (int) known->count - 1);

	if (definition->border_cells == NULL ||
		tally_size(definition->border_cells) >= MAX_REMEMBERED_CELLS)
		forget_cells(definition);
	caller = MemoryContextSwitchTo(definition->border_memory);
	if (definition->border_cells == NULL)
		definition->border_cells = tally_create(definition->stream->epsilon);
	bordering = find_bordering(definition, cell);
	definition->border_lists = lappend(definition->border_lists, bordering);
	tally_entry(definition->border_cells, &key)->count = list_length(definition->border_lists);
	MemoryContextSwitchTo(caller);
	return bordering;
}
