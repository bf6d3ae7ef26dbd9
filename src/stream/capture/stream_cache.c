/* The backend's cache of stream definitions. The definition view's relcache messages keep it
 * current.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "stream/capture/stream_cache.h"

#define MAX_REMEMBERED_CELLS 20000

static List			*cached_streams = NIL;
static CachedStream *loading = NULL;

static void
notice_change(CachedStream *cached, Oid relation)
{
	if (relation == InvalidOid || relation == cached->definition_view || relation == cached->source)
		cached->is_current = false;
}

static void
notice_changes(Datum unused, Oid relation)
{
	ListCell *cell;

	foreach (cell, cached_streams)
		notice_change(lfirst(cell), relation);
	if (loading != NULL)
		notice_change(loading, relation);
}

/* Writers may still point at them, so they go with the transaction. */
static void
retire_stale_streams(void)
{
	ListCell *cell;

	foreach (cell, cached_streams)
	{
		CachedStream *cached = lfirst(cell);

		if (!cached->is_current)
		{
			MemoryContextSetParent(cached->memory, TopTransactionContext);
			cached_streams = foreach_delete_current(cached_streams, cell);
		}
	}
}

static void
read_cached_stream(CachedStream *cached)
{
	PushActiveSnapshot(GetLatestSnapshot());
	cached->stream = stream_by_id(cached->stream_id);
	if (cached->stream != NULL && cached->stream->definition_view == cached->definition_view)
	{
		cached->monitors = stream_monitors(cached->stream);
		foreach_ptr (Monitor, monitor, cached->monitors)
			monitor->stored_label = label_to_stored(cached->stream, monitor->label);
		if (OidIsValid(cached->source))
			cached->layout = stream_layout(cached->stream);
		cached->relations = known_relations(cached->stream_id);
	}
	PopActiveSnapshot();
}

/* In the current context, which becomes the definition's own. */
static CachedStream *
load_cached_stream(int64 stream_id)
{
	static bool	  listening = false;
	Stream		 *stream = latest_stream(stream_id);
	CachedStream *cached;

	if (stream == NULL || !OidIsValid(stream->definition_view))
		return NULL;
	if (!listening)
		CacheRegisterRelcacheCallback(notice_changes, 0);
	listening = true;

	LockRelationOid(stream->definition_view, STREAM_WRITE_LOCK);
	cached = palloc(sizeof(CachedStream));
	*cached = (CachedStream){.memory = CurrentMemoryContext,
							 .stream_id = stream_id,
							 .definition_view = stream->definition_view,
							 .source = stream->source,
							 .is_current = true};
	loading = cached;
	PG_TRY();
	{
		read_cached_stream(cached);
	}
	PG_FINALLY();
	{
		loading = NULL;
	}
	PG_END_TRY();
	if (cached->stream == NULL)
		return NULL;

	/* It may have been given another source while this waited. */
	return cached->stream->definition_view == cached->definition_view
			   ? cached
			   : load_cached_stream(stream_id);
}

CachedStream *
cached_stream_acquire(int64 stream_id)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext memory;
	CachedStream *cached;
	ListCell	 *cell;

	foreach (cell, cached_streams)
	{
		cached = lfirst(cell);
		if (cached->stream_id != stream_id)
			continue;
		/* Taking the lock also takes in the changes of a definer who held it. */
		LockRelationOid(cached->definition_view, STREAM_WRITE_LOCK);
		if (TransactionIdIsValid(cached->only_for) &&
			cached->only_for != GetTopTransactionIdIfAny())
			cached->is_current = false;
		if (cached->is_current)
			return cached;
	}
	retire_stale_streams();

	memory = AllocSetContextCreate(CurTransactionContext, "sqm stream", ALLOCSET_SMALL_SIZES);
	MemoryContextSwitchTo(memory);
	cached = load_cached_stream(stream_id);
	if (cached != NULL)
	{
		MemoryContextSwitchTo(CacheMemoryContext);
		cached_streams = lappend(cached_streams, cached);
		MemoryContextSetParent(memory, CacheMemoryContext);
	}
	MemoryContextSwitchTo(caller);
	if (cached == NULL)
		MemoryContextDelete(memory);
	return cached;
}

void
stream_cache_invalidate(const Stream *stream)
{
	if (get_rel_name(stream->definition_view) != NULL)
		CacheInvalidateRelcacheByRelid(stream->definition_view);
	CommandCounterIncrement();
}

/* A write to the source must not fail for a monitor's sake. The next transaction tries again. */
static void
check_projection(CachedStream *cached, Monitor *monitor)
{
	ErrorData *fault;

	if (monitor->geometry == 0 || monitor->region != NULL || monitor->is_unprojectable ||
		!OidIsValid(cached->source))
		return;
	fault = stream_region_fault(cached->stream, monitor->geometry);
	if (fault == NULL)
		return;
	monitor->is_unprojectable = true;
	cached->only_for = GetTopTransactionId();
	ereport(
		WARNING, errcode(fault->sqlerrcode),
		errmsg("monitor \"%s\" cannot place the rows written: %s", monitor->name, fault->message),
		errdetail("Until that is repaired, maintenance fails, and so do reads of the monitor."));
}

static List *
find_bordering(CachedStream *cached, CellId cell)
{
	List *bordering = NIL;

	foreach_ptr (Monitor, monitor, cached->monitors)
	{
		check_projection(cached, monitor);
		if (monitor->is_unprojectable ||
			(monitor->geometry != 0 &&
			 region_relate_cell(monitor_region(monitor, cached->stream), cell) == CELL_BORDER))
			bordering = lappend(bordering, monitor);
	}
	return bordering;
}

static void
forget_cells(CachedStream *cached)
{
	if (cached->border_memory == NULL)
		cached->border_memory =
			AllocSetContextCreate(cached->memory, "sqm border cells", ALLOCSET_DEFAULT_SIZES);
	cached->border_cells = NULL;
	cached->border_lists = NIL;
	MemoryContextReset(cached->border_memory);
}

List *
monitors_bordering(CachedStream *cached, CellId cell)
{
	MapKey		  key = {.cell = cell};
	MapEntry	 *known = cached->border_cells ? map_find(cached->border_cells, &key) : NULL;
	MemoryContext caller;
	List		 *bordering;

	if (known != NULL && known->count > 0)
		return list_nth(cached->border_lists, (int) known->count - 1);

	if (cached->border_cells == NULL || map_size(cached->border_cells) >= MAX_REMEMBERED_CELLS)
		forget_cells(cached);
	caller = MemoryContextSwitchTo(cached->border_memory);
	if (cached->border_cells == NULL)
		cached->border_cells = map_create(cached->stream->epsilon);
	bordering = find_bordering(cached, cell);
	cached->border_lists = lappend(cached->border_lists, bordering);
	map_entry(cached->border_cells, &key)->count = list_length(cached->border_lists);
	MemoryContextSwitchTo(caller);
	return bordering;
}
