/* The coordinator's side of mirroring. It tells each node all that it wants, so any drift heals. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "stream/remote/exchange.h"
#include "stream/remote/mirror.h"
#include "stream/remote/mirror_groups.h"

/* A new mirror reads the node's source, which takes longer than a question. */
#define BACKFILL_TIMEOUTS 60

typedef struct Mirroring
{
	const Stream *stream;
	int64		  keeper;
	bool		  drop_all;
} Mirroring;

/* A promoted standby has the same, and so takes over the mirrors. */
static int64
own_keeper(const Stream *stream)
{
	uint64 identity[] = {stream->id, this_home().database, this_home().system};

	return (int64) hash_bytes_extended((const unsigned char *) identity, sizeof(identity), 0);
}

static bool
is_inherited(const StreamNode *node)
{
	return node->keeper != 0 &&
		   (node->home.system != this_home().system || node->home.database != this_home().database);
}

static bool
has_lost_its_home(const StreamNode *node)
{
	return is_inherited(node) && node->home.system == this_home().system &&
		   !SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(node->home.database));
}

static int64
keeper_on(const Stream *stream, const StreamNode *node)
{
	return node->keeper == 0 || is_inherited(node) ? own_keeper(stream) : node->keeper;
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
		SQL_INT8(mirroring->keeper),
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

/* Returns a Call for each route. */
static List *
mirror_all(const Mirroring *mirroring, List *routes)
{
	List *calls = NIL;
	List *willing = NIL;

	if (routes == NIL)
		return NIL;
	foreach_ptr (Route, route, routes)
	{
		Call *call = palloc0(sizeof(Call));

		call->routes = list_make1(route);
		calls = lappend(calls, call);
	}
	mirror_on(mirroring, calls, false);
	foreach_ptr (Call, call, calls)
		if (call->answered_by != NULL)
			willing = lappend(willing, call);
	mirror_on(mirroring, willing, true);
	return calls;
}

/* One exchange for each keeper. There are two only if a node was added after an adoption. */
static void
mirror_by_keeper(const Stream *stream, List *routes, bool drop_all)
{
	while (routes != NIL)
	{
		Mirroring mirroring = {stream, keeper_on(stream, ((Route *) linitial(routes))->node),
							   drop_all};
		List	 *alike = NIL;
		List	 *others = NIL;

		foreach_ptr (Route, route, routes)
		{
			if (keeper_on(stream, route->node) == mirroring.keeper)
				alike = lappend(alike, route);
			else
				others = lappend(others, route);
		}
		foreach_ptr (const Call, call, mirror_all(&mirroring, alike))
			record_outcome(&mirroring, call);
		routes = others;
	}
}

List *
owners_routes(const Stream *stream, List *nodes)
{
	List *routes = NIL;

	foreach_ptr (StreamNode, node, nodes)
		routes = lappend(routes, route_or_dead_end(node, stream->owner));
	return routes;
}

/* The copy's own mirrors must go first, as nothing would remember them. Returns the nodes
 * where they did. */
static List *
drop_own_mirrors(const Stream *stream, List *routes, bool (*adopts)(const StreamNode *node))
{
	List *adopting = NIL;
	List *cleared = NIL;

	foreach_ptr (Route, route, routes)
		if (adopts(route->node))
			adopting = lappend(adopting, route);
	foreach_ptr (const Call, call,
				 mirror_all(&(Mirroring){stream, own_keeper(stream), true}, adopting))
		if (call->answered_by != NULL)
			cleared = lappend(cleared, unconstify(StreamNode *, call->answered_by->node));
	return cleared;
}

static void
adopt_and_mirror(const Stream *stream, List *nodes, bool (*adopts)(const StreamNode *node))
{
	List *routes = owners_routes(stream, nodes);

	foreach_ptr (StreamNode, node, nodes)
		if (node->keeper == 0)
			node_save_keeper(stream, node, own_keeper(stream));
	foreach_ptr (StreamNode, node, drop_own_mirrors(stream, routes, adopts))
		node_save_keeper(stream, node, node->keeper);
	mirror_by_keeper(stream, routes, false);
}

void
mirror_monitors(const Stream *stream, List *nodes)
{
	adopt_and_mirror(stream, nodes, has_lost_its_home);
}

void
settle_inherited_mirrors(const Stream *stream, bool adopt)
{
	List *nodes = stream_nodes(stream);

	foreach_ptr (StreamNode, node, nodes)
		if (!adopt && is_inherited(node))
			node_save_keeper(stream, node, own_keeper(stream));
	adopt_and_mirror(stream, nodes, is_inherited);
}

typedef struct Change
{
	const Stream *stream;
	List		 *nodes;
	List		 *routes; /* for a drop, in place of the nodes */
} Change;

static void
update_mirrors(const void *argument)
{
	const Change *change = argument;

	mirror_monitors(change->stream, change->nodes);
}

static void
drop_mirrors(const void *argument)
{
	const Change *change = argument;

	foreach_ptr (StreamNode, node,
				 drop_own_mirrors(change->stream, change->routes, has_lost_its_home))
		node->home = this_home();
	mirror_by_keeper(change->stream, change->routes, true);
}

static void
try_to_change(void (*make)(const void *change), Change change)
{
	ErrorData *error =
		change.nodes == NIL && change.routes == NIL ? NULL : attempt_afresh(make, &change);

	if (error != NULL)
		ereport(WARNING, errcode(error->sqlerrcode),
				errmsg("could not update the mirrors of stream \"%s\": %s", change.stream->name,
					   error->message));
}

void
try_to_mirror_monitors(const Stream *stream, List *nodes)
{
	try_to_change(update_mirrors, (Change){stream, nodes, NIL});
}

void
try_to_drop_mirrors_by(const Stream *stream, List *routes)
{
	try_to_change(drop_mirrors, (Change){stream, NIL, routes});
}

void
try_to_drop_mirrors(const Stream *stream, List *nodes)
{
	try_to_drop_mirrors_by(stream, owners_routes(stream, nodes));
}
