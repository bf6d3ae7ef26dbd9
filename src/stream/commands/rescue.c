/*
 * Keeping the sealed history of a stream that a cascade drops. The event trigger that hears of a
 * drop runs when the definition view is gone, so a hook reads the view just before.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_rewrite.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "stream/commands/commands.h"

/* Room for "_detached_" and a number. */
#define SUFFIX_BYTES 20

typedef struct DroppedView
{
	Oid			   definition_view;
	Oid			   owner;
	SourceColumns *columns;		  /* NULL if it named no source */
	bool		   may_be_behind; /* its table's kind can change rows unseen */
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
	DroppedView					*dropped = palloc(sizeof(DroppedView));
	bool						 is_first = dropped_views == NIL;

	*dropped = (DroppedView){definition_view, relation_owner(definition_view),
							 view_columns(definition_view), false};
	if (dropped->columns != NULL)
		dropped->may_be_behind = relation_refusal(dropped->columns->table) != NULL ||
								 is_hypertable(dropped->columns->table);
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
	if (name != NULL &&
		strncmp(name, DEFINITION_VIEW_PREFIX, strlen(DEFINITION_VIEW_PREFIX)) == 0 &&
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
	bool has_lost_store =
		stream_is_distributed(stream) && get_rel_name(stream->store_table) == NULL;

	foreach_ptr (const DroppedView, dropped,
				 extension_awaits_update() || has_lost_store ? NIL : dropped_views)
		if (dropped->definition_view == stream->definition_view && dropped->columns != NULL)
			return dropped;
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

static void
settle_now(void *stream)
{
	settle_stream(stream_lock(stream, STREAM_MAINTAIN_LOCK));
}

void
rescue_prepare(Oid table)
{
	/* TimescaleDB has dropped the chunks by now. */
	if (is_hypertable(table))
		return;
	foreach_ptr (Stream, stream, all_streams())
	{
		if (stream->source != table || !has_privs_of_role(GetUserId(), stream->owner) ||
			stream_is_distributed(stream) || !has_sealed_history(stream))
			continue;
		LockRelationOid(table, AccessExclusiveLock);
		flush_captured(stream);
		in_subtransaction(settle_now, stream);
	}
}

/* Only by taking the shards' stores back can it be known what they hold. */
static bool
may_have_history(const Stream *stream)
{
	if (!stream_is_distributed(stream))
		return stream->shard == NULL && has_sealed_history(stream);
	return !range_is_empty(stream_sealed_windows(stream));
}

bool
rescue_stream(Stream *stream)
{
	const DroppedView *dropped;
	char			  *name = stream->name;
	DirtySet		   lost;

	if (!OidIsValid(stream->source) || !may_have_history(stream))
		return false;
	dropped = dropped_view(stream);
	lost = windows_never_followed(stream);
	if (dropped->may_be_behind)
		dirty_add_range(&lost, ALL_WINDOWS);
	stream->name = unused_name(name);
	stream->owner = dropped->owner;

	/* Their views have gone with the definition view. */
	foreach_ptr (Monitor, monitor, stream_monitors(stream))
		forget_monitor(monitor->id);
	nodes_delete(stream->id, NULL);
	source_forget(stream->id);
	store_as_detached(stream, dropped->columns);
	if (stream_is_distributed(stream))
		store_table_drop(reclaim_stream(stream, dropped->columns->table));

	/* What was dirty of the source is known only to a stream that has one. */
	stream->source = dropped->columns->table;
	lost = cut_off_stream(stream, lost);
	if (!dirty_is_empty(&lost))
		problem_record(stream, PROBLEM_READINGS_LOST, &lost, 0);

	ereport(WARNING,
			errmsg("stream \"%s\" has sealed history, so it stays as the detached stream \"%s\"",
				   name, stream->name),
			dirty_is_empty(&lost)
				? 0
				: errdetail(
					  "It lacks the readings that were waiting to be read again: see sqm_health."),
			errhint("Give it a table with sqm_set_source, or drop it with sqm_drop_stream."));
	return true;
}
