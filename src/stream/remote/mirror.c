/* The coordinator's side of mirroring. It tells each node all that it wants, so any drift heals. */
#include "postgres.h"

#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"

#include "stream/remote/exchange.h"
#include "stream/remote/mirror.h"
#include "stream/remote/mirror_groups.h"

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

/* A node on 0.1.0 has no groups, so it has all the mirrors of groups that it can have. */
static const Request *
nothing_to_mirror(const void *unused)
{
	static const Oid	 types[] = {BOOLOID};
	static const Request request = {
		.statement = "SELECT true FROM @.sqm_streams WHERE name OPERATOR(pg_catalog.=) $1",
		.result_types = types,
		.result_count = 1};

	return &request;
}

static Datum
wanted_mirrors(const Mirroring *mirroring, bool of_groups, bool with_definitions)
{
	if (mirroring->drop_all)
		return CStringGetTextDatum("{}");
	return of_groups ? groups_as_mirrors(mirroring->stream, with_definitions)
					 : monitors_as_mirrors(mirroring->stream->id, with_definitions);
}

static void
send_wanted(const Mirroring *mirroring, List *calls, bool of_groups, bool with_definitions)
{
	SqlArgument arguments[] = {
		SQL_INT8(coordinator_id(mirroring->stream)),
		{TEXTOID, wanted_mirrors(mirroring, of_groups, with_definitions), false},
		SQL_INT4(node_timeout_milliseconds),
	};
	Request request = {
		.function = of_groups ? "_sqm_node_mirror_groups" : "_sqm_node_mirror",
		.arguments = arguments,
		.argument_count = lengthof(arguments),
		.result_types = (Oid[]){BOOLOID},
		.result_count = 1,
		.timeout = node_timeout_milliseconds / 1000.0 * (with_definitions ? BACKFILL_TIMEOUTS : 1),
		.for_old_node = of_groups ? nothing_to_mirror : NULL,
	};

	exchange(&request, calls);
}

/* Regions can be large, so only a node that lacks a mirror is sent them. */
static void
mirror_on(const Mirroring *mirroring, List *calls, bool of_groups)
{
	List *lacking = NIL;

	send_wanted(mirroring, calls, of_groups, false);
	foreach_ptr (Call, call, calls)
		if (call->answered_by != NULL && !DatumGetBool(call->reply.values[0]))
			lacking = lappend(lacking, call);
	if (lacking != NIL)
		send_wanted(mirroring, lacking, of_groups, true);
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

static void
update_mirrors(const void *argument)
{
	const Mirroring *mirroring = argument;
	List			*calls = NIL;
	List			*willing = NIL;
	ListCell		*cell;

	foreach_ptr (StreamNode, node, mirroring->nodes)
	{
		Call *call = palloc0(sizeof(Call));

		call->routes = list_make1(route_or_dead_end(node, mirroring->stream->owner));
		calls = lappend(calls, call);
	}
	mirror_on(mirroring, calls, false);
	foreach_ptr (Call, call, calls)
		if (call->answered_by != NULL)
			willing = lappend(willing, call);
	mirror_on(mirroring, willing, true);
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
