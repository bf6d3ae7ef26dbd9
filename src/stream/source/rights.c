/* Who may read a stream, who may change it, and the locks that keep that so. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"

#include "stream/source/brief_lock.h"
#include "stream/source/layout.h"
#include "stream/source/rights.h"

static bool
may_select(const Stream *stream, AttrNumber column)
{
	return column == InvalidAttrNumber ||
		   pg_attribute_aclcheck(stream->source, column, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

/* Every answer tells of times, positions and the filter. The masks say what else is asked about. */
static bool
has_column_rights(const Stream *stream, uint32 measures, bits8 dimensions)
{
	Layout *layout;
	bool	has_rights = true;

	if (pg_class_aclcheck(stream->source, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	layout = stream_layout(stream);
	for (SourceColumn role = COLUMN_TIME; role <= COLUMN_Y; role++)
		has_rights &= may_select(stream, layout->numbers[role]);
	for (int column = -1; (column = bms_next_member(layout->filter_columns, column)) >= 0;)
		has_rights &= may_select(stream, (AttrNumber) column);
	for (int m = 0; m < MAX_MEASURES; m++)
		has_rights &=
			!(measures >> m & 1) || may_select(stream, layout->numbers[measure_column(m)]);
	for (int d = 0; d < MAX_DIMENSIONS; d++)
		has_rights &=
			!(dimensions >> d & 1) || may_select(stream, layout->numbers[dimension_column(d)]);
	return has_rights;
}

/* Why the current user may not read the stream, or NULL. */
static const char *
reason_to_refuse(const Stream *stream, uint32 measures, bits8 dimensions)
{
	if (get_rel_name(stream->source) == NULL)
		return has_privs_of_role(GetUserId(), stream->owner)
				   ? NULL
				   : "A stream without a source is read by members of its owner.";
	if (!has_column_rights(stream, measures, dimensions))
		return "Reading a stream needs SELECT on the columns of its source.";
	if (check_enable_rls(stream->source, InvalidOid, true) == RLS_ENABLED)
		return "Row-level security applies to you on its source, and sketches hold all rows.";
	return NULL;
}

void
stream_check_columns(const Stream *stream, uint32 measures, bits8 dimensions)
{
	const char *reason = reason_to_refuse(stream, measures, dimensions);

	if (reason != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for stream \"%s\"", stream->name),
				errdetail_internal("%s", reason));
}

void
stream_check_reader(const Stream *stream)
{
	stream_check_columns(stream, 1, 1);
}

void
stream_check_criteria(const Stream *stream, const Criteria *criteria)
{
	stream_check_columns(stream, 1U << criteria->measure, criteria->group_by | criteria->matched);
}

bool
stream_allows_criteria(const Stream *stream, const Criteria *criteria)
{
	return reason_to_refuse(stream, 1U << criteria->measure,
							criteria->group_by | criteria->matched) == NULL;
}

void
stream_check_owner(const Stream *stream)
{
	if (stream->shard != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("a shard of stream \"%s\" cannot be changed on its own", stream->name),
				errhint("Change the stream on the coordinator."));
	stream_check_shard_owner(stream);
}

void
stream_check_shard_owner(const Stream *stream)
{
	if (!has_privs_of_role(GetUserId(), stream->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of stream \"%s\"", stream->name));
}

void
stream_recheck_owner(const Stream *stream)
{
	stream = latest_stream(stream->id);
	if (stream != NULL)
		stream_check_owner(stream);
}

/* The first check keeps strangers out of the lock's queue. */
void
stream_hold_ownership(const Stream *stream, LOCKMODE mode)
{
	Oid owned = OidIsValid(stream->source) ? stream->source : stream->definition_view;

	stream_check_owner(stream);
	if (OidIsValid(owned))
		LockRelationOid(owned, mode);
	stream_recheck_owner(stream);
}

void
require_read_committed(void)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("streams and monitors can be defined and maintained only at READ COMMITTED"),
				errdetail("An older snapshot would hide rows that others have since committed."));
}

Stream *
stream_lock(const Stream *stream, LOCKMODE mode)
{
	Stream *locked;

	require_read_committed();

	/* The source first, as its writers do. These locks keep rewrites from hiding rows. */
	source_lock(stream->source, AccessShareLock);
	if (OidIsValid(stream->definition_view))
		LockRelationOid(stream->definition_view, mode);
	hold_sketch_tables();
	locked = stream_must_exist(latest_stream(stream->id), stream->name);

	/* It may have been given another source meanwhile. */
	return locked->definition_view == stream->definition_view ? locked : stream_lock(locked, mode);
}

Stream *
stream_lock_latest(const Stream *stream, LOCKMODE mode)
{
	Stream *locked;

	if (OidIsValid(stream->definition_view))
		LockRelationOid(stream->definition_view, mode);
	locked = latest_stream(stream->id);
	return locked == NULL || locked->definition_view == stream->definition_view
			   ? locked
			   : stream_lock_latest(locked, mode);
}

/* Writers lock the source before the definition view. */
Stream *
stream_shut_out_all(const Stream *stream)
{
	List   *relations = list_concat(source_tree(stream->source), monitor_views(stream));
	Stream *latest;

	stream_check_owner(stream);
	if (OidIsValid(stream->definition_view))
		relations = lappend_oid(relations, stream->definition_view);
	lock_without_queue(relations, AccessExclusiveLock);
	stream_hold_ownership(stream, AccessExclusiveLock);
	source_lock(stream->source, AccessExclusiveLock);
	latest = latest_stream(stream->id);
	return latest != NULL && latest->definition_view != stream->definition_view
			   ? stream_shut_out_all(latest)
			   : (Stream *) stream;
}

void
source_lock(Oid source, LOCKMODE mode)
{
	if (OidIsValid(source))
		LockRelationOid(source, mode);
	if (get_rel_name(source) != NULL)
		find_all_inheritors(source, mode, NULL);
}

/* The lock waits out a drop, which the snapshot does not show. */
bool
stream_has_layout(const Stream *stream)
{
	LockRelationOid(stream->definition_view, STREAM_READ_LOCK);
	return get_rel_name(stream->source) != NULL &&
		   (get_rel_name(stream->definition_view) != NULL || stream_is_outdated(stream));
}

Stream *
visible_stream(int64 id)
{
	Stream *stream = stream_by_id(id);

	if (stream == NULL || has_privs_of_role(GetUserId(), stream->owner))
		return stream;
	for (int m = 0; m < stream->arity.measures && stream_has_layout(stream); m++)
		if (reason_to_refuse(stream, 1U << m, 0) == NULL)
			return stream;
	return NULL;
}
