/* Adding and removing nodes. */
#include "postgres.h"

#include "utils/acl.h"

#include "api/arguments.h"
#include "stream/commands/commands.h"

static char *
server_argument(FunctionCallInfo fcinfo)
{
	return NameStr(*DatumGetName(required_argument(fcinfo, 1, "server")));
}

static char *
name_argument(FunctionCallInfo fcinfo, int position, const char *kind, char *otherwise)
{
	char *name =
		PG_ARGISNULL(position) ? otherwise : TextDatumGetCString(PG_GETARG_DATUM(position));

	check_object_name(kind, name);
	return name;
}

static void
check_server_usage(const char *server)
{
	Datum may_use = DirectFunctionCall2(has_server_privilege_name, CStringGetTextDatum(server),
										CStringGetTextDatum("USAGE"));

	if (!DatumGetBool(may_use))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, server);
}

PG_FUNCTION_INFO_V1(sqm_add_node);

Datum
sqm_add_node(PG_FUNCTION_ARGS)
{
	Stream	  *stream;
	StreamNode node = {0};

	stream = lock_own_stream(fcinfo, "stream", STREAM_MAINTAIN_LOCK);
	node.server = server_argument(fcinfo);
	node.remote_stream = name_argument(fcinfo, 2, "a stream's", stream->name);
	node.shard = name_argument(fcinfo, 3, "a shard's", node.server);
	check_server_usage(node.server);

	PushActiveSnapshot(GetLatestSnapshot());
	if (!node_insert(stream, &node))
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
			errmsg("server \"%s\" is already a node of stream \"%s\"", node.server, stream->name));
	check_new_node(stream, &node);
	try_to_mirror_monitors(stream, list_make1(&node));
	PopActiveSnapshot();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_remove_node);

Datum
sqm_remove_node(PG_FUNCTION_ARGS)
{
	Stream *stream;
	List   *removed;

	stream = lock_own_stream(fcinfo, "stream", STREAM_MAINTAIN_LOCK);
	PushActiveSnapshot(GetLatestSnapshot());
	removed = nodes_delete(stream->id, server_argument(fcinfo));
	if (removed == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("server \"%s\" is not a node of stream \"%s\"", server_argument(fcinfo),
					   stream->name));
	try_to_drop_mirrors(stream, removed);
	PopActiveSnapshot();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(sqm_adopt_mirrors);

Datum
sqm_adopt_mirrors(PG_FUNCTION_ARGS)
{
	bool	adopt = DatumGetBool(required_argument(fcinfo, 1, "adopt"));
	Stream *stream = lock_own_stream(fcinfo, "stream", STREAM_MAINTAIN_LOCK);

	PushActiveSnapshot(GetLatestSnapshot());
	settle_inherited_mirrors(stream, adopt);
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
