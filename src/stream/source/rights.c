/* Who may read a stream, who may change it, and the locks that keep that so. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"

#include "stream/source/layout.h"
#include "stream/source/rights.h"

static bool
has_column_rights(const Stream *stream)
{
	Bitmapset *columns;

	if (pg_class_aclcheck(stream->source, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	columns = stream_layout(stream)->columns;
	for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
		if (pg_attribute_aclcheck(stream->source, column, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
			return false;
	return true;
}

/* Why the current user may not read the stream, or NULL. */
static const char *
reason_to_refuse(const Stream *stream)
{
	if (get_rel_name(stream->source) == NULL)
		return has_privs_of_role(GetUserId(), stream->owner)
				   ? NULL
				   : "A stream without a source is read by members of its owner.";
	if (!has_column_rights(stream))
		return "Reading a stream needs SELECT on the columns of its source.";
	if (check_enable_rls(stream->source, InvalidOid, true) == RLS_ENABLED)
		return "Row-level security applies to you on its source, and sketches hold all rows.";
	return NULL;
}

void
stream_check_reader(const Stream *stream)
{
	const char *reason = reason_to_refuse(stream);

	if (reason != NULL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for stream \"%s\"", stream->name),
				errdetail_internal("%s", reason));
}

void
stream_check_owner(const Stream *stream)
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
	return get_rel_name(stream->source) != NULL && get_rel_name(stream->definition_view) != NULL;
}

Stream *
visible_stream(int64 id)
{
	Stream *stream = stream_by_id(id);

	if (stream != NULL && (has_privs_of_role(GetUserId(), stream->owner) ||
						   (stream_has_layout(stream) && reason_to_refuse(stream) == NULL)))
		return stream;
	return NULL;
}
