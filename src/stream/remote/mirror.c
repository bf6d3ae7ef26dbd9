/* The coordinator's side of mirroring. It tells each node all that it wants, so any drift heals. */
#include "postgres.h"

#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"

#include "stream/catalog/subtransaction.h"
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

/* Keyed by what they watch, so monitors that differ only in span or phis share a mirror. */
static Datum
wanted_mirrors(const Mirroring *mirroring, bool with_definitions)
{
	SqlRow *row = linitial(CATALOG_SQL(
		"SELECT coalesce(jsonb_object_agg(left(encode(sha256(convert_to(watched::text, 'UTF8')), "
		"                                             'hex'), 32), "
		"                                 CASE WHEN $2 THEN watched END), '{}')::text "
		"FROM @._sqm_monitors, jsonb_build_object('region', region::text, 'label', label) watched "
		"WHERE stream = $1 AND NOT $3",
		SQL_INT8(mirroring->stream->id), SQL_BOOL(with_definitions),
		SQL_BOOL(mirroring->drop_all)));

	return row->values[0];
}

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
		{TEXTOID, wanted_mirrors(mirroring, with_definitions), false},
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
	bool is_new =
		mirroring->drop_all ||
		CATALOG_SQL("UPDATE @._sqm_nodes SET mirror_error = $3 WHERE stream = $1 AND server = $2 "
					"AND mirror_error IS DISTINCT FROM $3 RETURNING stream",
					SQL_INT8(mirroring->stream->id), SQL_TEXT(server), SQL_TEXT(error)) != NIL;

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

	foreach (cell, mirroring->nodes)
	{
		Call *call = palloc0(sizeof(Call));

		call->routes = list_make1(route_or_dead_end(lfirst(cell), mirroring->stream->owner));
		calls = lappend(calls, call);
	}
	send_wanted(mirroring, calls, false);
	foreach (cell, calls)
	{
		Call *call = lfirst(cell);

		if (call->answered_by != NULL && !DatumGetBool(call->reply.values[0]))
			lacking = lappend(lacking, call);
	}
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
warn_of_mirrors_left(int64 stream_id)
{
	List *rows = CATALOG_SQL("SELECT s.name, string_agg(quote_ident(server), ', ' ORDER BY server) "
							 "FROM @._sqm_streams s JOIN @._sqm_nodes n ON n.stream = s.id "
							 "WHERE id = $1 AND id IN (SELECT stream FROM @._sqm_monitors) "
							 "GROUP BY s.name",
							 SQL_INT8(stream_id));
	const Datum *values;

	if (rows == NIL)
		return;
	values = ((SqlRow *) linitial(rows))->values;
	ereport(WARNING,
			errmsg("stream \"%s\" leaves the mirrors of its monitors on its nodes: %s",
				   TextDatumGetCString(values[0]), TextDatumGetCString(values[1])),
			errhint("Drop them there with sqm_drop_monitor."));
}
