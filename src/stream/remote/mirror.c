/* The coordinator's side of mirroring. It tells each node all that it wants, so any drift heals. */
#include "postgres.h"

#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"

#include "stream/remote/exchange.h"
#include "stream/remote/mirror.h"

/* A new mirror reads the node's source, which takes longer than a question. */
#define BACKFILL_TIMEOUTS 60

typedef struct Mirroring
{
	const Stream *stream;
	List		 *nodes;
	bool		  drop_all;
} Mirroring;

/* A promoted standby takes over the mirrors. A restored dump must leave the original's alone. */
static int64
coordinator_id(const Stream *stream)
{
	uint64 identity[] = {stream->id, MyDatabaseId, GetSystemIdentifier()};

	return (int64) hash_bytes_extended((const unsigned char *) identity, sizeof(identity), 0);
}

static void
send_wanted(const Mirroring *mirroring, List *calls, bool with_definitions)
{
	SqlArgument arguments[] = {
		SQL_INT8(coordinator_id(mirroring->stream)),
		{TEXTOID,
		 mirroring->drop_all ? CStringGetTextDatum("{}")
							 : monitors_as_mirrors(mirroring->stream->id, with_definitions),
		 false},
		SQL_INT4(node_timeout_milliseconds),
	};
	Request request = {
		.function = "_sqm_node_mirror",
		.arguments = arguments,
		.argument_count = lengthof(arguments),
		.result_types = (Oid[]){BOOLOID},
		.result_count = 1,
		.timeout = node_timeout_milliseconds / 1000.0 * (with_definitions ? BACKFILL_TIMEOUTS : 1),
	};

	exchange(&request, calls);
}

/* Each error is reported once, not in every round. */
static void
record_outcome(const Mirroring *mirroring, const Call *call)
{
	const char *server = ((Route *) linitial(call->routes))->node->server;
	const char *error =
		call->answered_by != NULL ? NULL : ((RouteFailure *) linitial(call->failures))->message;
	bool is_new = mirroring->drop_all || node_save_mirror_error(mirroring->stream, server, error);

	if (error != NULL && is_new)
		ereport(WARNING,
				errmsg("could not update the mirrors of stream \"%s\" on node \"%s\": %s",
					   mirroring->stream->name, server, error),
				mirroring->drop_all
					? errhint("Drop them there with sqm_drop_monitor.")
					: errhint("Answers are still true, and maintenance will try again."));
}

/* Regions can be large, so only a node that lacks a mirror is sent them. */
static void
update_mirrors(const void *argument)
{
	const Mirroring *mirroring = argument;
	List			*calls = NIL;
	List			*lacking = NIL;
	ListCell		*cell;

	foreach_ptr (StreamNode, node, mirroring->nodes)
	{
		Call *call = palloc0(sizeof(Call));

		call->routes = list_make1(route_or_dead_end(node, mirroring->stream->owner));
		calls = lappend(calls, call);
	}
	send_wanted(mirroring, calls, false);
	foreach_ptr (Call, call, calls)
		if (call->answered_by != NULL && !DatumGetBool(call->reply.values[0]))
			lacking = lappend(lacking, call);
	if (lacking != NIL)
		send_wanted(mirroring, lacking, true);
	foreach (cell, calls)
		record_outcome(mirroring, lfirst(cell));
}

static void
try_to_update_mirrors(Mirroring mirroring)
{
	ErrorData *error = mirroring.nodes == NIL ? NULL : attempt_afresh(update_mirrors, &mirroring);

	if (error != NULL)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("could not update the mirrors of stream \"%s\": %s", mirroring.stream->name,
					   error->message));
}

void
mirror_monitors(const Stream *stream, List *nodes)
{
	update_mirrors(&(Mirroring){stream, nodes, false});
}

void
try_to_mirror_monitors(const Stream *stream, List *nodes)
{
	try_to_update_mirrors((Mirroring){stream, nodes, false});
}

void
try_to_drop_mirrors(const Stream *stream, List *nodes)
{
	try_to_update_mirrors((Mirroring){stream, nodes, true});
}

void
warn_of_mirrors_left(const Stream *stream)
{
	List	  *nodes = stream_nodes(stream);
	StringInfo servers = makeStringInfo();

	foreach_ptr (StreamNode, node, nodes)
		appendStringInfo(servers, "%s%s", servers->len > 0 ? ", " : "",
						 quote_identifier(node->server));
	if (nodes != NIL && monitor_count(stream) > 0)
		ereport(WARNING,
				errmsg("stream \"%s\" leaves the mirrors of its monitors on its nodes: %s",
					   stream->name, servers->data),
				errhint("Drop them there with sqm_drop_monitor."));
}
