/* Dropping streams and monitors. */
#include "postgres.h"

#include "storage/lmgr.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

void
forget_stream(int64 stream_id)
{
	Stream *stream = latest_stream(stream_id);

	PushActiveSnapshot(GetLatestSnapshot());
	writer_discard(stream_id);
	late_discard(stream_id);
	source_forget(stream_id);
	foreach_ptr (const FormerShape, shape, stream != NULL ? former_shapes(stream) : NIL)
		former_shape_drop(shape);
	if (stream != NULL)
		store_delete(stream);
	stream_delete(stream_id);
	if (stream != NULL && stream_is_distributed(stream))
	{
		marker_drop(stream_id, stream->source);
		store_table_drop(stream->store_table);
	}
	PopActiveSnapshot();
}

void
forget_monitor(int64 monitor_id)
{
	Monitor *monitor;
	Stream	*stream;

	PushActiveSnapshot(fresh_snapshot());
	monitor = monitor_by_id(monitor_id);
	stream = monitor != NULL ? stream_by_id(monitor->stream_id) : NULL;
	PopActiveSnapshot();
	if (stream == NULL)
		return;

	/* Writers may go on: maintenance ignores borders that belong to no monitor. */
	stream = stream_lock_latest(stream, STREAM_MAINTAIN_LOCK);
	PushActiveSnapshot(GetLatestSnapshot());
	monitor = monitor_by_id(monitor_id);
	if (monitor != NULL && stream != NULL)
	{
		forget_rollups(stream, monitor);
		monitor_delete(monitor_id);
		stream_cache_invalidate(stream);
	}
	PopActiveSnapshot();
}

static void
drop_view(Oid view, bool cascade)
{
	if (get_rel_name(view) != NULL)
		catalog_sql(psprintf("DROP VIEW %s %s", qualified_relation_name(view),
							 cascade ? "CASCADE" : "RESTRICT"),
					NULL, 0);
}

PG_FUNCTION_INFO_V1(sqm_drop_stream);

Datum
sqm_drop_stream(PG_FUNCTION_ARGS)
{
	Stream *stream = stream_argument(fcinfo, 0, "name");
	bool	cascade = DatumGetBool(required_argument(fcinfo, 1, "cascade"));
	List   *monitors = stream_monitors(stream);
	List   *nodes;

	PreventCommandIfReadOnly("sqm_drop_stream()");
	stream_check_owner(stream);
	if (monitors != NIL && !cascade)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot drop stream \"%s\" because monitor \"%s\" depends on it",
					   stream->name, ((Monitor *) linitial(monitors))->name),
				errhint("Pass cascade => true to drop its monitors too."));

	/* Dropping the triggers and the views needs this. */
	stream = stream_shut_out_all(stream);

	/* With its nodes forgotten, a cascade does not drop the mirrors again at commit. */
	nodes = nodes_delete(stream->id, NULL);
	drop_view(stream->definition_view, cascade);
	forget_stream(stream->id);
	try_to_drop_mirrors(stream, nodes);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_drop_monitor);

Datum
sqm_drop_monitor(PG_FUNCTION_ARGS)
{
	Monitor *monitor = monitor_by_name(TextDatumGetCString(required_argument(fcinfo, 0, "name")));
	Stream	*stream = monitor_stream(monitor);

	PreventCommandIfReadOnly("sqm_drop_monitor()");
	stream_check_owner(stream);

	/* A change of owner locks the view too. To hold the source here would deadlock with its DDL. */
	if (OidIsValid(monitor->view))
		LockRelationOid(monitor->view, AccessExclusiveLock);
	stream_recheck_owner(stream);
	drop_view(monitor->view, false);
	forget_monitor(monitor->id);
	try_to_mirror_monitors(stream, stream_nodes(stream));
	PG_RETURN_VOID();
}
