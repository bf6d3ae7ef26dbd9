/* The backend's cache of stream definitions. The definition view's relcache messages keep it
 * current.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "stream/capture/footprint.h"
#include "stream/capture/stream_cache.h"

#define MAX_REMEMBERED_CELLS 20000
#define MAX_KEPT_READERS 64

/* Ready for tests, a region takes about 30 times its stored size. */
#define MAX_REGION_BYTES (256 << 10)

/* On the definition view, beside that of sealing.c. */
#define MONITOR_LOCK_ID 2

static List			*cached_streams = NIL;
static CachedStream *loading = NULL;

static void
notice_change(CachedStream *cached, Oid relation)
{
	if (relation == InvalidOid || relation == cached->definition_view || relation == cached->source)
		cached->is_current = false;
	if (cached->is_hypertable)
		cached->relations = list_delete_oid(cached->relations, relation);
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

static LOCKTAG
monitor_lock(const Stream *stream)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, stream->definition_view,
					   MONITOR_LOCK_ID);
	return tag;
}

void
announce_monitor(const Stream *stream)
{
	LOCKTAG tag = monitor_lock(stream);

	LockAcquire(&tag, ExclusiveLock, false, false);
}

bool
monitor_is_announced(const Stream *stream)
{
	LOCKTAG tag = monitor_lock(stream);

	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ShareLock, false);

	/* One may have been committed since this transaction last took a lock. */
	AcceptInvalidationMessages();
	return false;
}

/* A monitor that is newer than last_layer does no harm: its borders are ignored. */
List *
cached_monitors(CachedStream *cached)
{
	MemoryContext caller;
	List		 *monitors = NIL;

	if (cached->knows_monitors || OidIsValid(cached->source))
		return cached->monitors;
	caller = MemoryContextSwitchTo(cached->memory);
	PushActiveSnapshot(fresh_snapshot());
	foreach_ptr (Monitor, monitor, stream_monitors(cached->stream))
	{
		monitor->stored_label = label_to_stored(cached->stream, criteria_label(&monitor->criteria));
		if (!monitor->is_group)
			monitors = lappend(monitors, monitor);
	}
	PopActiveSnapshot();
	MemoryContextSwitchTo(caller);
	cached->knows_monitors = true;
	return cached->monitors = monitors;
}

/* Regions that are too much for each writer to hold are rolled up from detail, by maintenance. */
void
cached_stream_choose_form(CachedStream *cached, bool keeps_positions)
{
	cached->sketched_before = keeps_positions || cached->has_heavy_monitors
								  ? BEFORE_ALL_WINDOWS
								  : cached->stream->detail_from;
}

static void
read_monitors(CachedStream *cached)
{
	cached->last_layer = cached->stream->last_layer;
	cached->has_heavy_monitors = monitors_outweigh(cached->stream, MAX_REGION_BYTES);
	if (!cached->has_heavy_monitors)
		cached_monitors(cached);
	cached_stream_choose_form(cached, false);
}

static void
read_cached_stream(CachedStream *cached)
{
	PushActiveSnapshot(latest_snapshot());
	cached->stream = stream_by_id(cached->stream_id);
	if (cached->stream != NULL && cached->stream->definition_view == cached->definition_view)
	{
		cached->sketched_before = BEFORE_ALL_WINDOWS;
		if (OidIsValid(cached->source))
			cached->layout = stream_layout(cached->stream);
		else
			read_monitors(cached);
		cached->is_hypertable = is_hypertable(cached->source);
		if (!cached->is_hypertable)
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
		listen_for_relation_changes(notice_changes);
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

static CachedStream *
find_or_load(int64 stream_id)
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

CachedStream *
cached_stream_acquire(int64 stream_id)
{
	CachedStream *cached = find_or_load(stream_id);

	if (cached != NULL)
		footprint_of(stream_id)->store = cached->stream->store;
	return cached;
}

typedef struct KeptReader
{
	Oid		   table;
	RowReader *reader;
} KeptReader;

/* A table's columns keep their numbers, and a change to one that is read spoils the stream. */
RowReader *
cached_row_reader(CachedStream *cached, Relation table)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext memory;
	KeptReader	 *made;

	foreach_ptr (const KeptReader, kept, cached->readers)
		if (kept->table == RelationGetRelid(table))
		{
			row_reader_restart(kept->reader);
			return kept->reader;
		}
	memory = AllocSetContextCreate(caller, "sqm row reader", ALLOCSET_SMALL_SIZES);
	MemoryContextSwitchTo(memory);
	made = palloc(sizeof(KeptReader));
	*made = (KeptReader){RelationGetRelid(table), row_reader_create(cached->stream, cached->layout,
																	RelationGetDescr(table))};
	if (list_length(cached->readers) < MAX_KEPT_READERS && row_reader_is_reusable(made->reader))
	{
		MemoryContextSwitchTo(cached->memory);
		cached->readers = lappend(cached->readers, made);
		MemoryContextSetParent(memory, cached->memory);
	}
	MemoryContextSwitchTo(caller);
	return made->reader;
}

void
stream_cache_invalidate(const Stream *stream)
{
	if (get_rel_name(stream->definition_view) != NULL)
		CacheInvalidateRelcacheByRelid(stream->definition_view);
	CommandCounterIncrement();
}

static List *
find_bordering(CachedStream *cached, CellId cell)
{
	List *bordering = NIL;

	foreach_ptr (Monitor, monitor, cached_monitors(cached))
		if (monitor->geometry != 0 &&
			region_relate_cell(monitor_region(monitor, cached->stream), cell) == CELL_BORDER)
			bordering = lappend(bordering, monitor);
	return bordering;
}

static void
forget_cells(CachedStream *cached)
{
	if (cached->border_memory == NULL)
		cached->border_memory =
			AllocSetContextCreate(cached->memory, "sqm border cells", ALLOCSET_DEFAULT_SIZES);
	cached->border_cells = NULL;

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
		return known->payload;

	if (cached->border_cells == NULL || map_size(cached->border_cells) >= MAX_REMEMBERED_CELLS)
		forget_cells(cached);
	caller = MemoryContextSwitchTo(cached->border_memory);
	if (cached->border_cells == NULL)
		cached->border_cells = map_create(cached->stream->epsilon);
	bordering = find_bordering(cached, cell);
	known = map_entry(cached->border_cells, &key);
	known->payload = bordering;
	known->count = 1;
	MemoryContextSwitchTo(caller);
	return bordering;
}
