/* sqm_set_source: moving a stream to another table, or to none. */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "api/arguments.h"
#include "stream/source/kinds.h"
#include "stream/source/ordinary.h"
#include "stream/catalog/sql.h"
#include "stream/source/definition_view.h"
#include "stream/source/orphans.h"
#include "stream/source/columns.h"
#include "stream/commands/set_source.h"
#include "stream/maintain/order.h"
#include "stream/source/scan.h"

void
start_following(const Stream *stream, const char *activity)
{
	check_columns_are_stored(stream);
	follow_relations(stream, FOLLOW_NEW_SOURCE);
	rebuild_stream(stream_by_id(stream->id), activity);
}

void
store_as_detached(const Stream *stream, const SourceColumns *columns)
{
	Oid definition_view =
		definition_view_create(stream->id, stream->owner, InvalidOid, (char *[SOURCE_COLUMNS]){NULL}, NULL);

	CATALOG_SQL("UPDATE @._sqm_streams SET anchor = $2, source = NULL, former_names = NULL, "
				"source_columns = ARRAY[$3, $4, $5, $6, $7, $8], source_filter = $9 WHERE id = $1",
				SQL_INT8(stream->id), SQL_OID(definition_view), SQL_TEXT(columns->names[COLUMN_VALUE]),
				SQL_TEXT(columns->names[COLUMN_TIME]), SQL_TEXT(columns->names[COLUMN_GEOM]),
				SQL_TEXT(columns->names[COLUMN_X]), SQL_TEXT(columns->names[COLUMN_Y]),
				SQL_TEXT(columns->names[COLUMN_LABEL]), SQL_TEXT(columns->filter));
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
store_with_source(const Stream *stream, Oid source, const SourceColumns *columns)
{
	ErrorContextCallback context = {error_context_stack, name_new_source, (void *) stream};
	const char			*timezone = stream->timezone;
	SavedRole			 saved;
	Oid					 definition_view;

	error_context_stack = &context;
	check_has_columns(source, columns);

	/* A column that has been given its zone needs none from the stream. */
	if (getBaseType(get_atttype(source, get_attnum(source, columns->names[COLUMN_TIME]))) ==
		TIMESTAMPTZOID)
		timezone = NULL;
	check_source_columns(source, columns->names, timezone);

	/* The filter's names were written out for this search path. */
	saved = role_assume(GetUserId());
	definition_view = definition_view_create(stream->id, stream->owner, source, columns->names, columns->filter);
	role_restore(saved);
	error_context_stack = context.previous;

	CATALOG_SQL("UPDATE @._sqm_streams SET anchor = $2, source = $3, timezone = $4, "
				"former_names = NULL, source_columns = NULL, source_filter = NULL WHERE id = $1",
				SQL_INT8(stream->id), SQL_OID(definition_view), SQL_OID(source), SQL_TEXT(timezone));
}

/* Dropping the triggers needs these locks, and writers take the source's before the definition view's. */
static Stream *
lock_for_move(const Stream *stream, Oid source)
{
	stream_hold_ownership(stream, AccessExclusiveLock);
	if (get_rel_name(stream->source) != NULL)
		find_all_inheritors(stream->source, AccessExclusiveLock, NULL);
	if (OidIsValid(source))
		lock_new_source(source);
	return stream_lock(stream, AccessExclusiveLock);
}

PG_FUNCTION_INFO_V1(sqm_set_source);

Datum
sqm_set_source(PG_FUNCTION_ARGS)
{
	Stream *stream = stream_by_name(TextDatumGetCString(required_argument(fcinfo, 0, "stream")));
	Oid		source = PG_ARGISNULL(1) ? InvalidOid : PG_GETARG_OID(1);
	SourceColumns *columns;
	Stream		  *moved;

	PreventCommandIfReadOnly("sqm_set_source()");
	require_read_committed();
	if (!PG_ARGISNULL(1))
		relation_owner(source);
	stream = lock_for_move(stream, source);
	columns = OidIsValid(stream->source) ? stream_columns(stream) : detached_columns(stream);
	if (columns == NULL)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("stream \"%s\" has never had a source, so it knows no columns", stream->name),
			errhint("Create another stream on the table."));

	/* Pending rows are rolled up by the old source's SRID, and dirty keys need its rows. */
	if (OidIsValid(source))
		cut_off_stream(stream, (DirtySet){.ranges = &ALL_WINDOWS, .range_count = 1});
	else
		settle_for_detaching(stream);
	source_forget(stream->id);

	orphans_drop(source);
	definition_view_step_aside(stream);
	if (OidIsValid(source))
		store_with_source(stream, source, columns);
	else
		store_as_detached(stream, columns);
	moved = stream_by_id(stream->id);
	definition_view_hand_over(stream->definition_view, moved);
	if (OidIsValid(source))
	{
		/* The new table may yet be given the rows that were sealed in the old. */
		problem_record_range(moved, PROBLEM_PURGED, stream_sealed_windows(moved), 0);
		problem_clear(moved, PROBLEM_READINGS_LOST);
		definition_view_follow_owner(moved);
		start_following(stream_by_id(stream->id), ACTIVITY_BACKFILL);
	}
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
