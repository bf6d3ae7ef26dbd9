/* Connections to nodes: who may open one, with which options, and for how long it is kept. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "stream/remote/connection.h"

/* The weight of the newest time in the moving average. */
#define SMOOTHING 0.3

static HTAB *connections;
static bool	 definitions_changed;

static void
note_changed_definition(Datum unused, int cache, uint32 hash)
{
	definitions_changed = true;
}

static void
create_cache(void)
{
	HASHCTL layout = {.keysize = sizeof(Oid), .entrysize = sizeof(Connection)};

	connections = hash_create("sqm connections", 16, &layout, HASH_ELEM | HASH_BLOBS);
	CacheRegisterSyscacheCallback(FOREIGNSERVEROID, note_changed_definition, 0);
	CacheRegisterSyscacheCallback(USERMAPPINGOID, note_changed_definition, 0);
}

/* Servers and mappings change rarely, so any change closes all connections. None is in use here. */
static void
close_if_definitions_changed(void)
{
	HASH_SEQ_STATUS scan;
	Connection	   *connection;

	if (!definitions_changed)
		return;
	definitions_changed = false;
	hash_seq_init(&scan, connections);
	while ((connection = hash_seq_search(&scan)) != NULL)
		connection_close(connection);
}

static Connection *
connection_for(const UserMapping *mapping)
{
	bool		is_known;
	Connection *connection = hash_search(connections, &mapping->umid, HASH_ENTER, &is_known);

	if (!is_known)
		*connection = (Connection){.mapping = mapping->umid, .server = mapping->serverid};
	return connection;
}

static DefElem *
find_option(List *options, const char *name)
{
	foreach_ptr (DefElem, option, options)
		if (strcmp(option->defname, name) == 0)
			return option;
	return NULL;
}

/* These wrappers' validators keep options such as sslkey and password_required to superusers. */
static void
check_wrapper(const ForeignServer *server)
{
	const char *wrapper = GetForeignDataWrapper(server->fdwid)->fdwname;

	if (strcmp(wrapper, "postgres_fdw") != 0 && strcmp(wrapper, "dblink_fdw") != 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("server \"%s\" must use postgres_fdw or dblink_fdw, not %s",
					   server->servername, wrapper));
}

static void
refuse_without_password(const Route *route, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED),
			errmsg("a password is required for node \"%s\"", route->node->server),
			errdetail_internal("%s", detail));
}

static bool
needs_password(const UserMapping *mapping, Oid role)
{
	DefElem *required = find_option(mapping->options, "password_required");

	return !superuser_arg(role) && (required == NULL || defGetBoolean(required));
}

Route *
route_to(const StreamNode *node, Oid role)
{
	Route		  *route = palloc(sizeof(Route));
	ForeignServer *server;
	UserMapping	  *mapping;
	DefElem		  *password;

	if (connections == NULL)
		create_cache();
	close_if_definitions_changed();
	server = GetForeignServerByName(node->server, false);
	check_wrapper(server);
	mapping = GetUserMapping(role, server->serverid);
	*route = (Route){.node = node,
					 .connection = connection_for(mapping),
					 .options = list_concat_copy(server->options, mapping->options),
					 .needs_password = needs_password(mapping, role)};

	password = find_option(mapping->options, "password");
	if (route->needs_password && (password == NULL || *defGetString(password) == '\0'))
		refuse_without_password(route, "A non-superuser's user mapping must have a password.");
	return route;
}

typedef struct Lookup
{
	Route *route;
	Oid	   role;
} Lookup;

static void
look_up_route(void *argument)
{
	Lookup *lookup = argument;

	lookup->route = route_to(lookup->route->node, lookup->role);
}

Route *
route_or_dead_end(const StreamNode *node, Oid role)
{
	static Connection nowhere;
	Lookup			  lookup = {palloc(sizeof(Route)), role};
	ErrorData		 *error;

	*lookup.route = (Route){.node = node, .connection = &nowhere};
	error = in_subtransaction(look_up_route, &lookup);
	lookup.route->refusal = error != NULL ? error->message : NULL;
	lookup.route->fails_softly = true;
	return lookup.route;
}

/* A wrapper has options of its own beside libpq's. */
static bool
is_libpq_option(const char *name)
{
	static PQconninfoOption *known;

	if (known == NULL && (known = PQconndefaults()) == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("could not list libpq's options"));
	for (const PQconninfoOption *option = known; option->keyword != NULL; option++)
		if (strcmp(option->keyword, name) == 0)
			return true;
	return false;
}

static void
ignore_notice(void *unused, const char *message)
{
}

void
route_connect(const Route *route, const List *overrides)
{
	List		*options = list_concat_copy(route->options, overrides);
	Connection	*connection = route->connection;
	int			 count = 0;
	int			 capacity = list_length(options) + 3;
	const char **keywords = palloc0(capacity * sizeof(char *));
	const char **values = palloc0(capacity * sizeof(char *));

	foreach_ptr (DefElem, option, options)
	{
		if (!is_libpq_option(option->defname))
			continue;
		keywords[count] = option->defname;
		values[count++] = defGetString(option);
	}
	keywords[count] = "fallback_application_name";
	values[count++] = "sqm";
	keywords[count] = "client_encoding";
	values[count] = GetDatabaseEncodingName();

	if (!AcquireExternalFD())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				errmsg("too many open files to connect to node \"%s\"", route->node->server),
				errhint("Raise max_files_per_process and \"ulimit -n\" to over three times the "
						"number of nodes."));
	connection->libpq = PQconnectStartParams(keywords, values, false);
	if (connection->libpq == NULL)
	{
		ReleaseExternalFD();
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	}
	PQsetNoticeProcessor(connection->libpq, ignore_notice, NULL);
}

bool
route_check_password(const Route *route)
{
	if (!route->needs_password || PQconnectionUsedPassword(route->connection->libpq))
		return true;
	if (!route->fails_softly)
		refuse_without_password(route, "A non-superuser may not connect to a server that does not "
									   "ask for a password.");
	return false;
}

char *
route_message(const Route *route, const char *message)
{
	DefElem *user = find_option(route->options, "user");
	int		 length = (int) strcspn(message, "\n");
	Datum	 line;

	/* Messages from before the handshake's end may be in any encoding. */
	length = pg_encoding_verifymbstr(GetDatabaseEncoding(), message, length);
	line = PointerGetDatum(cstring_to_text_with_len(message, length));
	if (user != NULL)
		line = DirectFunctionCall3Coll(replace_text, C_COLLATION_OID, line,
									   CStringGetTextDatum(psprintf("\"%s\"", defGetString(user))),
									   CStringGetTextDatum("(mapped)"));
	return TextDatumGetCString(line);
}

void
connection_forget_result(Connection *connection)
{
	PQclear(connection->result);
	connection->result = NULL;
}

void
connection_close(Connection *connection)
{
	if (connection->libpq == NULL)
		return;
	connection_forget_result(connection);
	PQfinish(connection->libpq);
	ReleaseExternalFD();
	connection->libpq = NULL;
	host_free(connection->schema);
	connection->schema = NULL;
}

void
observe_answer(Connection *connection, double seconds, double load)
{
	Observation *observed = &connection->observed;

	if (observed->seconds > 0)
		seconds = SMOOTHING * seconds + (1 - SMOOTHING) * observed->seconds;
	host_free(observed->error);
	*observed = (Observation){monotonic_seconds(), Max(seconds, 1e-6), load, NULL};
}

void
observe_failure(Connection *connection, const char *error)
{
	char *kept = MemoryContextStrdup(TopMemoryContext, error);

	host_free(connection->observed.error);
	connection->observed = (Observation){.at = monotonic_seconds(), .error = kept};
}

static Observation
latest_observation(Oid server)
{
	Observation		latest = {0};
	HASH_SEQ_STATUS scan;
	Connection	   *connection;

	if (connections == NULL)
		return latest;
	hash_seq_init(&scan, connections);
	while ((connection = hash_seq_search(&scan)) != NULL)
		if (connection->server == server && connection->observed.at > latest.at)
			latest = connection->observed;
	return latest;
}

PG_FUNCTION_INFO_V1(sqm_node_observed);

Datum
sqm_node_observed(PG_FUNCTION_ARGS)
{
	Observation seen =
		latest_observation(get_foreign_server_oid(NameStr(*PG_GETARG_NAME(0)), true));
	bool  nulls[] = {seen.seconds == 0, seen.seconds == 0, seen.error == NULL};
	Datum values[] = {
		Float8GetDatum(seen.load),
		Float8GetDatum(seen.seconds == 0 ? 0 : 1 / seen.seconds),
		seen.error == NULL ? 0 : CStringGetTextDatum(seen.error),
	};
	TupleDesc columns;

	get_call_result_type(fcinfo, NULL, &columns);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls)));
}
