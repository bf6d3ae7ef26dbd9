/* Taking hold of the stream that a command names. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

Stream *
hold_own_stream(FunctionCallInfo fcinfo, Stream *stream)
{
	PreventCommandIfReadOnly(psprintf("%s()", get_func_name(fcinfo->flinfo->fn_oid)));
	stream_hold_ownership(stream, AccessShareLock);
	return stream;
}

List *
owned_streams(const List *streams)
{
	List *owned = NIL;

	foreach_ptr (Stream, stream, streams)
		if (has_privs_of_role(GetUserId(), stream->owner))
			owned = lappend(owned, stream);
	return owned;
}

Stream *
stream_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	return stream_by_name(TextDatumGetCString(required_argument(fcinfo, position, name)));
}

Stream *
lock_own_stream(FunctionCallInfo fcinfo, const char *argument, LOCKMODE mode)
{
	return stream_lock(hold_own_stream(fcinfo, stream_argument(fcinfo, 0, argument)), mode);
}
