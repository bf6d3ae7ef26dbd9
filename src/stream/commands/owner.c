/* Taking hold of the stream that a command names. */
#include "postgres.h"

#include "miscadmin.h"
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
