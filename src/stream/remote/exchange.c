/*
 * Each call is a small state machine over a non-blocking connection, and one
 * loop waits on all their sockets and on the latch. So nodes that hang cost one
 * timeout between them, and a cancel is seen at once.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "api/compat.h"
#include "stream/remote/exchange.h"
#include "stream/remote/hosts.h"

#define BINARY_FORMAT 1

/* Find sqm's schema and age. A node is to drop its work soon after we hang up, and allow mirrors.
 */
#define GREETING                                                                                   \
	"SELECT pg_catalog.quote_ident(nspname), "                                                     \
	"       EXISTS (SELECT FROM pg_catalog.pg_proc "                                               \
	"               WHERE proname OPERATOR(pg_catalog.=) '_sqm_node_steps' "                       \
	"                 AND pronamespace OPERATOR(pg_catalog.=) n.oid), "                            \
	"       pg_catalog.set_config('client_connection_check_interval', '500ms', false), "           \
	"       pg_catalog.set_config('default_transaction_isolation', 'read committed', false) "      \
	"FROM pg_catalog.pg_extension JOIN pg_catalog.pg_namespace n "                                 \
	"     ON n.oid OPERATOR(pg_catalog.=) extnamespace "                                           \
	"WHERE extname OPERATOR(pg_catalog.=) 'sqm'"

typedef enum Phase
{
	PHASE_DONE,
	PHASE_CONNECTING,
	PHASE_GREETING,
	PHASE_ASKING,
} Phase;

typedef struct CallState
{
	Call		*call;
	const Route *route;
	Phase		 phase;
	int			 awaited; /* socket events */
	bool   is_reused;	  /* the connection is from an earlier exchange, and may have died since */
	double deadline;
	double host_deadline; /* while connecting: when to try the next of several hosts */
	double sent_at;
} CallState;

/* A request, ready to be sent. */
typedef struct Encoded
{
	const Request *request;
	char		  *placeholders;
	const char	 **values; /* the first is set for each node */
	int			  *lengths;
	int			  *formats;
} Encoded;

typedef struct Exchange
{
	const Request *request;
	Encoded		   encoded[2]; /* each on first use; the second is for old nodes */
	CallState	  *calls_in_flight;
	int			   count;
	WaitEvent	  *events;
	WaitEventSet  *wait_set;
} Exchange;

static void try_next_route(Exchange *state, CallState *flight);

/* Binary forms depend on no setting, except that of text, which follows the client's encoding. */
static void
encode_arguments(Encoded *encoded)
{
	int		   count = encoded->request->argument_count + 1;
	StringInfo placeholders = makeStringInfo();

	encoded->values = palloc0(count * sizeof(char *));
	encoded->lengths = palloc0(count * sizeof(int));
	encoded->formats = palloc0(count * sizeof(int));
	appendStringInfoString(placeholders, "$1");
	for (int i = 1; i < count; i++)
	{
		SqlArgument argument = encoded->request->arguments[i - 1];
		Oid			send;
		bool		is_varlena;
		bytea	   *bytes;

		appendStringInfo(placeholders, ", $%d", i + 1);
		if (argument.is_null)
			continue;
		if (argument.type == TEXTOID)
		{
			encoded->values[i] = TextDatumGetCString(argument.value);
			continue;
		}
		getTypeBinaryOutputInfo(argument.type, &send, &is_varlena);
		bytes = OidSendFunctionCall(send, argument.value);
		encoded->values[i] = VARDATA(bytes);
		encoded->lengths[i] = (int) (VARSIZE(bytes) - VARHDRSZ);
		encoded->formats[i] = BINARY_FORMAT;
	}
	encoded->placeholders = placeholders->data;
}

static bool
takes_old_request(const Exchange *state, const CallState *flight)
{
	return flight->route->connection->is_old && state->request->for_old_node != NULL;
}

static Encoded *
encoded_for(Exchange *state, const CallState *flight)
{
	const Request *request = state->request;
	bool		   is_old = takes_old_request(state, flight);
	Encoded		  *encoded = &state->encoded[is_old];

	if (encoded->request == NULL)
	{
		encoded->request = is_old ? request->for_old_node(request->context) : request;
		encode_arguments(encoded);
	}
	return encoded;
}

static bool
send_request(Encoded *encoded, const Route *route)
{
	const Request *request = encoded->request;
	const char	  *schema = route->connection->schema;
	const char	  *mark = request->statement != NULL ? strchr(request->statement, '@') : NULL;
	char		  *sql = mark != NULL ? psprintf("%.*s%s%s", (int) (mark - request->statement),
												 request->statement, schema, mark + 1)
									  : psprintf("SELECT * FROM %s.%s(%s)", schema, request->function,
												 encoded->placeholders);

	encoded->values[0] = route->node->remote_stream;
	return PQsendQueryParams(route->connection->libpq, sql, request->argument_count + 1, NULL,
							 encoded->values, encoded->lengths, encoded->formats, BINARY_FORMAT);
}

static Datum
decode_field(Oid type, const char *bytes, int length)
{
	StringInfo buffer;
	Oid		   receive;
	Oid		   parameter;

	if (type == TEXTOID)
	{
		pg_verifymbstr(bytes, length, false);
		return PointerGetDatum(cstring_to_text_with_len(bytes, length));
	}
	buffer = makeStringInfo();
	appendBinaryStringInfo(buffer, bytes, length);
	getTypeBinaryInputInfo(type, &receive, &parameter);
	return OidReceiveFunctionCall(receive, buffer, parameter, -1);
}

static bool
reply_is_well_formed(const Request *request, const PGresult *result)
{
	if (PQntuples(result) != 1 || PQnfields(result) != request->result_count)
		return false;
	for (int i = 0; i < request->result_count; i++)
		if (PQftype(result, i) != request->result_types[i] || PQgetisnull(result, 0, i))
			return false;
	return true;
}

static SqlRow
decode_reply(const Request *request, const PGresult *result)
{
	SqlRow reply = {.values = palloc(request->result_count * sizeof(Datum)),
					.nulls = palloc0(request->result_count * sizeof(bool))};

	for (int i = 0; i < request->result_count; i++)
		reply.values[i] = decode_field(request->result_types[i], PQgetvalue(result, 0, i),
									   PQgetlength(result, 0, i));
	return reply;
}

static void
fail(Exchange *state, CallState *flight, const char *message, int sqlstate)
{
	RouteFailure *failure = palloc(sizeof(RouteFailure));

	*failure = (RouteFailure){flight->route, route_message(flight->route, message), sqlstate};
	flight->call->failures = lappend(flight->call->failures, failure);
	observe_failure(flight->route->connection, failure->message);
	connection_close(flight->route->connection);
	try_next_route(state, flight);
}

static void
start_connecting(Exchange *state, CallState *flight, const List *hosts)
{
	Connection *connection = flight->route->connection;

	connection_close(connection);
	flight->phase = PHASE_CONNECTING;
	flight->awaited = WL_SOCKET_WRITEABLE;
	flight->is_reused = false;
	route_connect(flight->route, hosts);
	flight->host_deadline =
		monotonic_seconds() + host_patience(connection->libpq, state->request->timeout);
	if (PQstatus(connection->libpq) == CONNECTION_BAD)
		fail(state, flight, PQerrorMessage(connection->libpq), 0);
}

/* A node that restarted since the last exchange gets a new connection, within the same timeout. */
static void
lose_connection(Exchange *state, CallState *flight)
{
	if (flight->is_reused)
		start_connecting(state, flight, NIL);
	else
		fail(state, flight, PQerrorMessage(flight->route->connection->libpq), 0);
}

static void
flush_output(Exchange *state, CallState *flight)
{
	int unsent = PQflush(flight->route->connection->libpq);

	flight->awaited = WL_SOCKET_READABLE | (unsent > 0 ? WL_SOCKET_WRITEABLE : 0);
	if (unsent < 0)
		lose_connection(state, flight);
}

static void
send_statement(Exchange *state, CallState *flight)
{
	Connection *connection = flight->route->connection;
	int			is_sent;
	const char *refusal;

	flight->phase = connection->schema == NULL ? PHASE_GREETING : PHASE_ASKING;
	flight->sent_at = monotonic_seconds();
	if (!route_check_password(flight->route))
	{
		fail(state, flight, "it did not ask for the password that a non-superuser needs", 0);
		return;
	}
	if (flight->phase == PHASE_GREETING)
		is_sent = PQsetnonblocking(connection->libpq, true) == 0 &&
				  PQsendQuery(connection->libpq, GREETING);
	else if ((refusal = encoded_for(state, flight)->request->refusal) != NULL)
	{
		fail(state, flight, refusal, ERRCODE_FEATURE_NOT_SUPPORTED);
		return;
	}
	else
		is_sent = send_request(encoded_for(state, flight), flight->route);
	if (is_sent)
		flush_output(state, flight);
	else
		lose_connection(state, flight);
}

static void
try_next_route(Exchange *state, CallState *flight)
{
	int tried = list_length(flight->call->failures);

	check_stack_depth();
	flight->phase = PHASE_DONE;
	if (tried == list_length(flight->call->routes))
		return;
	flight->route = list_nth(flight->call->routes, tried);
	flight->deadline = monotonic_seconds() + state->request->timeout;
	flight->is_reused = flight->route->connection->libpq != NULL;
	if (flight->route->refusal != NULL)
		fail(state, flight, flight->route->refusal, 0);
	else if (flight->is_reused)
		send_statement(state, flight);
	else
		start_connecting(state, flight, NIL);
}

static void
continue_connecting(Exchange *state, CallState *flight)
{
	PostgresPollingStatusType status = PQconnectPoll(flight->route->connection->libpq);

	if (status == PGRES_POLLING_OK)
		send_statement(state, flight);
	else if (status == PGRES_POLLING_FAILED)
		lose_connection(state, flight);
	else
		flight->awaited =
			status == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE;
}

static void
take_error(Exchange *state, CallState *flight, const PGresult *result)
{
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
	const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	if (message == NULL || code == NULL || strlen(code) != 5)
		lose_connection(state, flight);
	else
		fail(state, flight, message, MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]));
}

static void
take_result(Exchange *state, CallState *flight)
{
	Connection *connection = flight->route->connection;
	PGresult   *result = connection->result;

	if (PQstatus(connection->libpq) == CONNECTION_BAD)
		lose_connection(state, flight);
	else if (PQresultStatus(result) != PGRES_TUPLES_OK)
		take_error(state, flight, result);
	else if (flight->phase == PHASE_GREETING && (PQntuples(result) != 1 || PQnfields(result) < 2))
		fail(state, flight, "extension \"sqm\" is not installed in its database", 0);
	else if (flight->phase == PHASE_GREETING)
	{
		connection->schema = MemoryContextStrdup(TopMemoryContext, PQgetvalue(result, 0, 0));
		connection->is_old = strcmp(PQgetvalue(result, 0, 1), "t") != 0;
		connection_forget_result(connection);
		send_statement(state, flight);
	}
	else if (!reply_is_well_formed(encoded_for(state, flight)->request, result))
		fail(state, flight, "its reply does not have the expected columns", 0);
	else
	{
		flight->call->seconds = monotonic_seconds() - flight->sent_at;
		flight->call->reply = decode_reply(encoded_for(state, flight)->request, result);
		flight->call->is_from_old_node = takes_old_request(state, flight);
		flight->call->answered_by = flight->route;
		connection_forget_result(connection);
		flight->phase = PHASE_DONE;
	}
}

static void
continue_statement(Exchange *state, CallState *flight)
{
	Connection *connection = flight->route->connection;

	if (!PQconsumeInput(connection->libpq))
	{
		lose_connection(state, flight);
		return;
	}
	while (!PQisBusy(connection->libpq))
	{
		PGresult *result = PQgetResult(connection->libpq);

		if (result == NULL)
		{
			take_result(state, flight);
			return;
		}

		/* A commit can fail after its rows have come, so the last result counts. */
		connection_forget_result(connection);
		connection->result = result;
		if (PQresultStatus(result) != PGRES_TUPLES_OK &&
			PQresultStatus(result) != PGRES_FATAL_ERROR)
		{
			fail(state, flight, "its reply is not a set of rows", 0);
			return;
		}
	}
	flush_output(state, flight);
}

static void
free_wait_set(Exchange *state)
{
	if (state->wait_set != NULL)
		FreeWaitEventSet(state->wait_set);
	state->wait_set = NULL;
}

/* The set is made anew each time, since sockets come and go and it cannot drop one. */
static int
wait_for_events(Exchange *state, double until)
{
	double milliseconds = ceil((until - monotonic_seconds()) * 1000);
	int	   ready;

	state->wait_set = create_wait_event_set(state->count + 2);
	AddWaitEventToSet(state->wait_set, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, NULL);
	if (IsUnderPostmaster)
		AddWaitEventToSet(state->wait_set, WL_EXIT_ON_PM_DEATH, PGINVALID_SOCKET, NULL, NULL);
	for (CallState *flight = state->calls_in_flight; flight < state->calls_in_flight + state->count;
		 flight++)
		if (flight->phase != PHASE_DONE)
			AddWaitEventToSet(state->wait_set, flight->awaited,
							  PQsocket(flight->route->connection->libpq), NULL, flight);
	ready = WaitEventSetWait(state->wait_set, (long) Max(0, Min(milliseconds, PG_INT32_MAX)),
							 state->events, state->count + 2, PG_WAIT_EXTENSION);
	free_wait_set(state);
	return ready;
}

/* Give up on routes past their deadline. Returns the next deadline, or infinity if all are done. */
static double
expire_calls(Exchange *state)
{
	double next = INFINITY;

	for (CallState *flight = state->calls_in_flight; flight < state->calls_in_flight + state->count;
		 flight++)
	{
		if (flight->phase != PHASE_DONE && flight->deadline <= monotonic_seconds())
			fail(state, flight, psprintf("no answer within %g s", state->request->timeout), 0);
		else if (flight->phase == PHASE_CONNECTING && flight->host_deadline <= monotonic_seconds())
			start_connecting(state, flight, hosts_from_next(flight->route->connection->libpq));
		if (flight->phase == PHASE_CONNECTING)
			next = Min(next, flight->host_deadline);
		if (flight->phase != PHASE_DONE)
			next = Min(next, flight->deadline);
	}
	return next;
}

static void
run(Exchange *state)
{
	double until;

	for (int i = 0; i < state->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		try_next_route(state, &state->calls_in_flight[i]);
	}
	while (isfinite(until = expire_calls(state)))
	{
		int ready = wait_for_events(state, until);

		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < ready; i++)
		{
			CallState *flight = state->events[i].user_data;

			if (flight != NULL && flight->phase == PHASE_CONNECTING)
				continue_connecting(state, flight);
			else if (flight != NULL)
				continue_statement(state, flight);
		}
	}
}

void
exchange(const Request *request, List *calls)
{
	Exchange *state = palloc0(sizeof(Exchange));

	state->request = request;
	state->count = list_length(calls);
	state->calls_in_flight = palloc0(state->count * sizeof(CallState));
	state->events = palloc((state->count + 2) * sizeof(WaitEvent));
	for (int i = 0; i < state->count; i++)
	{
		Call *call = list_nth(calls, i);

		*call = (Call){.routes = call->routes};
		state->calls_in_flight[i].call = call;
	}

	PG_TRY();
	{
		run(state);
	}
	PG_FINALLY();
	{
		free_wait_set(state);
		for (int i = 0; i < state->count; i++)
			if (state->calls_in_flight[i].phase != PHASE_DONE)
				connection_close(state->calls_in_flight[i].route->connection);
	}
	PG_END_TRY();
}
