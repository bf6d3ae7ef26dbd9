/* Keeping the sealed history of a stream that a cascade drops. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_rewrite.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "stream/source/kinds.h"
#include "stream/source/ordinary.h"
#include "stream/catalog/sql.h"
#include "stream/catalog/subtransaction.h"
#include "stream/source/definition_view.h"
#include "stream/commands/drop.h"
#include "stream/commands/rescue.h"
#include "stream/commands/set_source.h"
#include "stream/maintain/order.h"

/* Room for "_detached_" and a number. */
#define SUFFIX_BYTES 20

typedef struct DroppedView
{
	Oid			   definition_view;
	Oid			   owner;
	SourceColumns *columns;		  /* NULL if it named no source */
	bool		   was_converted; /* to a kind whose writes are not followed */
} DroppedView;

static object_access_hook_type next_hook = NULL;

/* Of this transaction, the latest first. */
static List *dropped_views = NIL;

static void
forget_dropped_views(void *unused)
{
	dropped_views = NIL;
}

static Oid
view_of_rule(Oid rule)
{
	Relation	rules = table_open(RewriteRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	tuple;
	Oid			view;

	ScanKeyInit(&key, Anum_pg_rewrite_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(rule));
	scan = systable_beginscan(rules, RewriteOidIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	view = tuple != NULL ? ((Form_pg_rewrite) GETSTRUCT(tuple))->ev_class : InvalidOid;
	systable_endscan(scan);
	table_close(rules, AccessShareLock);
	return view;
}

static void
note_definition_view(Oid definition_view)
{
	static MemoryContextCallback at_end = {.func = forget_dropped_views};
	MemoryContext				 caller = MemoryContextSwitchTo(TopTransactionContext);
	DroppedView				*dropped = palloc(sizeof(DroppedView));
	bool						 is_first = dropped_views == NIL;

	*dropped = (DroppedView){definition_view, relation_owner(definition_view), view_columns(definition_view), false};
	if (dropped->columns != NULL)
		dropped->was_converted = unsupported_kind(dropped->columns->table) != NULL;
	dropped_views = lcons(dropped, dropped_views);
	if (is_first)
		MemoryContextRegisterResetCallback(TopTransactionContext, &at_end);
	MemoryContextSwitchTo(caller);
}

/* A view's rule goes first, while all that it names is still there. */
static void
before_drop(ObjectAccessType access, Oid catalog, Oid object, int column, void *argument)
{
	Oid	  view;
	char *name;

	if (next_hook != NULL)
		next_hook(access, catalog, object, column, argument);
	if (access != OAT_DROP || catalog != RewriteRelationId)
		return;
	view = view_of_rule(object);
	name = get_rel_name(view);
	if (name != NULL && strncmp(name, DEFINITION_VIEW_PREFIX, strlen(DEFINITION_VIEW_PREFIX)) == 0 &&
		get_rel_relkind(view) == RELKIND_VIEW)
		note_definition_view(view);
}

void
rescue_register_hook(void)
{
	next_hook = object_access_hook;
	object_access_hook = before_drop;
}

static const DroppedView *
dropped_view(const Stream *stream)
{
	ListCell *cell;

	foreach (cell, extension_awaits_update() ? NIL : dropped_views)
	{
		const DroppedView *dropped = lfirst(cell);

		if (dropped->definition_view == stream->definition_view && dropped->columns != NULL)
			return dropped;
	}
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("this would drop the sealed history of stream \"%s\"", stream->name),
			extension_awaits_update()
				? errhint("Run ALTER EXTENSION sqm UPDATE first, or call sqm_drop_stream.")
				: errhint("Detach it first with sqm_set_source, or call sqm_drop_stream."));
}

static char *
unused_name(const char *name)
{
	int	  kept = pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN - 1 - SUFFIX_BYTES);
	char *unused = psprintf("%.*s_detached", kept, name);

	for (int number = 2; stream_find(unused) != NULL; number++)
		unused = psprintf("%.*s_detached_%d", kept, name, number);
	return unused;
}

/* The windows that may lack rows because no trigger saw them. */
static DirtySet
unfollowed_windows(const Stream *stream, const DroppedView *dropped)
{
	DirtySet  windows = {0};
	ListCell *cell;

	if (dropped->was_converted)
		dirty_add_range(&windows, ALL_WINDOWS);
	foreach (cell, CATALOG_SQL(
					   "SELECT first_window, end_window FROM @._sqm_parts p "
					   "WHERE stream = $1 AND NOT EXISTS (SELECT FROM @._sqm_followed f WHERE "
					   "    (f.stream, f.relation) = (p.stream, p.relation::oid) AND version <> 0)",
					   SQL_INT8(stream->id)))
		dirty_add_range(&windows,
						(WindowRange){DatumGetInt64(((SqlRow *) lfirst(cell))->values[0]),
									  DatumGetInt64(((SqlRow *) lfirst(cell))->values[1])});
	return windows;
}

static void
settle_now(void *stream)
{
	settle_stream(stream_lock(stream, STREAM_MAINTAIN_LOCK));
	PopActiveSnapshot();
}

void
rescue_prepare(Oid table)
{
	ListCell *cell;

	foreach (cell, all_streams())
	{
		Stream *stream = lfirst(cell);

		if (stream->source != table || !has_privs_of_role(GetUserId(), stream->owner) ||
			!has_sealed_history(stream))
			continue;
		LockRelationOid(table, AccessExclusiveLock);
		flush_captured(stream);
		in_subtransaction(settle_now, stream);
	}
}

bool
rescue_stream(int64 stream_id)
{
	Stream				*stream = stream_by_id(stream_id);
	const DroppedView *dropped;
	char				*name;
	DirtySet			 lost;
	ListCell			*cell;

	if (!OidIsValid(stream->source) || !has_sealed_history(stream))
		return false;
	dropped = dropped_view(stream);
	lost = unfollowed_windows(stream, dropped);
	name = unused_name(stream->name);
	stream->owner = dropped->owner;

	/* Their views have gone with the definition view. */
	foreach (cell, stream_monitors(stream))
		forget_monitor(((Monitor *) lfirst(cell))->id);
	CATALOG_SQL("DELETE FROM @._sqm_nodes WHERE stream = $1", SQL_INT8(stream_id));
	source_forget(stream_id);
	store_as_detached(stream, dropped->columns);
	stream->definition_view = stream_by_id(stream_id)->definition_view;
	lost = cut_off_stream(stream, lost);
	if (!dirty_is_empty(&lost))
		problem_record(stream, PROBLEM_READINGS_LOST, &lost, 0);
	CATALOG_SQL("UPDATE @._sqm_streams SET name = $2 WHERE id = $1", SQL_INT8(stream_id),
				SQL_TEXT(name));

	ereport(WARNING,
			errmsg("stream \"%s\" has sealed history, so it stays as the detached stream \"%s\"",
				   stream->name, name),
			dirty_is_empty(&lost)
				? 0
				: errdetail(
					  "It lacks the readings that were waiting to be read again: see sqm_health."),
			errhint("Give it a table with sqm_set_source, or drop it with sqm_drop_stream."));
	return true;
}
