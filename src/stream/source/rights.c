/* Who may read a stream, and who may change it. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "stream/source/layout.h"

Oid
relation_owner(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	Oid		  owner;

	if (tuple == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relation));
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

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

bool
stream_is_readable(const Stream *stream)
{
	return reason_to_refuse(stream) == NULL;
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
