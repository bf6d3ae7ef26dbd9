/* sqm_set_source: moving a stream to another table, or to none. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/lsyscache.h"

#include "stream/commands/commands.h"

/* A lock lasts until the commit, which in a transaction block may be far off. */
static bool
may_lock_out_writers(Oid source)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, source);
	return !IsTransactionBlock() || lock_is_held(&tag, AccessExclusiveLock);
}

void
start_following(Stream *stream, bool backfills)
{
	check_columns_are_stored(stream);
	if (citus_manages(stream->source))
	{
		distribute_stream(stream, backfills);
		return;
	}
	follow_relations(stream, backfills ? FOLLOW_NEW_SOURCE : FOLLOW_LATER);
	if (backfills)
	{
		if (stream_lacks_triggers(stream))
			backfill_delete(stream);
		rebuild_stream(stream, ACTIVITY_BACKFILL);
		return;
	}

	invalidations_append(stream, ALL_WINDOWS, NULL, 0);
	backfill_save(stream, &(Backfill){.task = TASK_BACKFILL, .lacks_triggers = true});
	if (may_lock_out_writers(stream->source))
		add_lacking_triggers(stream);
}

void
store_as_detached(Stream *stream, SourceColumns *columns)
{
	stream->definition_view = definition_view_create(stream->id, stream->owner, InvalidOid,
													 (char *[SOURCE_COLUMNS]){NULL}, NULL);
	stream->source = InvalidOid;
	stream->former_columns = columns;
	stream_save_source(stream);
}

static void
name_new_source(void *stream)
{
	errcontext("new source of stream \"%s\"", ((Stream *) stream)->name);
}

static void
check_has_columns(Oid source, const SourceColumns *columns)
{
	for (int role = 0; role < SOURCE_COLUMNS; role++)
		if (columns->names[role] != NULL && get_attnum(source, columns->names[role]) <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("source must have a column \"%s\", which \"%s\" lacks",
						   columns->names[role], get_rel_name(source)),
					errhint("Add the column, or give that name to the one that stands for it."));
}

static void
store_with_source(Stream *stream, Oid source, const SourceColumns *columns)
{
	ErrorContextCallback context = {error_context_stack, name_new_source, stream};
	SavedRole			 saved;

	error_context_stack = &context;
	check_has_columns(source, columns);

	/* A column that has been given its zone needs none from the stream. */
	if (getBaseType(get_atttype(source, get_attnum(source, columns->names[COLUMN_TIME]))) ==
		TIMESTAMPTZOID)
		stream->timezone = NULL;
	check_source_columns(source, columns->names, stream->timezone);

	/* The filter's names were written out for this search path. */
	saved = role_assume(GetUserId());
	stream->definition_view =
		definition_view_create(stream->id, stream->owner, source, columns->names, columns->filter);
	role_restore(saved);
	error_context_stack = context.previous;

	stream->source = source;
	stream->former_columns = NULL;
	stream_save_source(stream);
}

/* Dropping the triggers, and replacing the views, needs these locks. */
static Stream *
lock_for_move(const Stream *stream, Oid source)
{
	stream = stream_shut_out_all(stream);
	if (OidIsValid(source))
		lock_new_source(source, ShareRowExclusiveLock);
	return stream_lock(stream, AccessExclusiveLock);
}

PG_FUNCTION_INFO_V1(sqm_set_source);

Datum
sqm_set_source(PG_FUNCTION_ARGS)
{
	Stream		  *stream = stream_argument(fcinfo, 0, "stream");
	Oid			   source = PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1);
	SourceColumns *columns;
	Oid			   former_view;
	bool		   was_distributed;

	PreventCommandIfReadOnly("sqm_set_source()");
	require_read_committed();
	if (!PG_ARGISNULL(1))
		check_relation_exists(source);
	stream = lock_for_move(stream, source);
	PushActiveSnapshot(GetLatestSnapshot());
	former_view = stream->definition_view;
	columns = OidIsValid(stream->source) ? stream_columns(stream) : stream->former_columns;
	if (columns == NULL)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("stream \"%s\" has never had a source, so it knows no columns", stream->name),
			errhint("Create another stream on the table."));

	if (!OidIsValid(unsupported_relation(stream)) && windows_awaiting_seal(stream).range_count > 0)
		settle_stream(stream);
	was_distributed = stream_is_distributed(stream);
	if (was_distributed)
		store_table_drop(reclaim_stream(stream, stream->source));

	/* Pending rows are rolled up by the old source's SRID, and dirty keys need its rows. */
	if (OidIsValid(source))
		cut_off_stream(stream, (DirtySet){.ranges = &ALL_WINDOWS, .range_count = 1});
	else
		settle_for_detaching(stream, was_distributed);
	source_forget(stream->id);

	orphans_drop(source);
	definition_view_step_aside(stream);
	if (OidIsValid(source))
		store_with_source(stream, source, columns);
	else
		store_as_detached(stream, columns);
	definition_view_move_monitors(stream);
	definition_view_supersede(former_view, stream);
	if (OidIsValid(source))
	{
		/* The new table may yet be given the rows that were sealed in the old. */
		problem_record_range(stream, PROBLEM_PURGED, stream_sealed_windows(stream), 0);
		problem_clear(stream, PROBLEM_READINGS_LOST);
		definition_view_follow_owner(stream);
		start_following(stream_by_id(stream->id), true);
	}
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
