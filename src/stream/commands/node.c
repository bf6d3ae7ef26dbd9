/* Adding and removing nodes. */
#include "postgres.h"

#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "api/arguments.h"
#include "stream/catalog/sql.h"
#include "stream/source/columns.h"
#include "stream/remote/coordinator.h"
#include "stream/remote/mirror.h"

int node_timeout_milliseconds = 5000;
int on_missing_node = MISSING_NODE_ERROR;

void
nodes_define_settings(void)
{
	static const struct config_enum_entry choices[] = {
		{"error", MISSING_NODE_ERROR, false},
		{"partial", MISSING_NODE_PARTIAL, false},
		{NULL, 0, false},
	};

	DefineCustomIntVariable("sqm.node_timeout",
							"Sets how long a node may take to connect and to answer.", NULL,
							&node_timeout_milliseconds, 5000, 1, PG_INT32_MAX, PGC_USERSET,
							GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomEnumVariable(
		"sqm.on_missing_node", "Selects what a query does when no node of a shard answers.", NULL,
		&on_missing_node, MISSING_NODE_ERROR, choices, PGC_USERSET, 0, NULL, NULL, NULL);
}

static StreamNode *
node_from_row(const SqlRow *row)
{
	StreamNode *node = palloc(sizeof(StreamNode));

	node->server = TextDatumGetCString(row->values[0]);
	node->remote_stream = TextDatumGetCString(row->values[1]);
	node->shard = TextDatumGetCString(row->values[2]);
	return node;
}

List *
stream_nodes(const Stream *stream)
{
	List	 *nodes = CATALOG_SQL("SELECT server::text, remote_stream, shard FROM @._sqm_nodes "
									  "WHERE stream = $1 ORDER BY shard, server",
								  SQL_INT8(stream->id));
	ListCell *cell;

	foreach (cell, nodes)
		lfirst(cell) = node_from_row(lfirst(cell));
	return nodes;
}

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
	StreamNode node;

	stream = lock_own_stream(fcinfo, "stream", STREAM_MAINTAIN_LOCK);
	node.server = server_argument(fcinfo);
	node.remote_stream = name_argument(fcinfo, 2, "a stream's", stream->name);
	node.shard = name_argument(fcinfo, 3, "a shard's", node.server);
	check_server_usage(node.server);

	if (CATALOG_SQL("INSERT INTO @._sqm_nodes VALUES ($1, $2, $3, $4) "
					"ON CONFLICT DO NOTHING RETURNING stream",
					SQL_INT8(stream->id), SQL_TEXT(node.server), SQL_TEXT(node.remote_stream),
					SQL_TEXT(node.shard)) == NIL)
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
	removed = CATALOG_SQL("DELETE FROM @._sqm_nodes WHERE stream = $1 AND server = $2 "
						  "RETURNING server::text, remote_stream, shard",
						  SQL_INT8(stream->id), SQL_TEXT(server_argument(fcinfo)));
	if (removed == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("server \"%s\" is not a node of stream \"%s\"", server_argument(fcinfo),
					   stream->name));
	try_to_drop_mirrors(stream, list_make1(node_from_row(linitial(removed))));
	PopActiveSnapshot();
	PG_RETURN_VOID();
}
