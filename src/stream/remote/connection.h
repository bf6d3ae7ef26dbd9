/* This session's connections to nodes, one for each user mapping, and what it saw through them. */
#ifndef SQM_STREAM_REMOTE_CONNECTION_H
#define SQM_STREAM_REMOTE_CONNECTION_H

#include "libpq-fe.h"
#include "nodes/pg_list.h"

#include "stream/remote/settings.h"
#include "stream/read/read.h"
#include "core/edge/allocation/allocation.h"

typedef struct Observation
{
	double at;		/* on the clock of monotonic_seconds(); 0 if there is none */
	double seconds; /* a moving average of the time to answer */
	double load;	/* in [0, 1], as the node reported it */
	char  *error;	/* why the last call failed, or NULL */
} Observation;

/* Lives as long as the session, and owns all that libpq allocates. */
typedef struct Connection
{
	Oid			mapping; /* the hash key */
	Oid			server;
	PGconn	   *libpq;	/* NULL while closed */
	PGresult   *result; /* of the statement at hand */
	char	   *schema; /* sqm's on the node, quoted; NULL until it is known */
	bool		is_old; /* it has only the functions of 0.1.0; known with the schema */
	Observation observed;
} Connection;

/* The way to a node for one role. */
typedef struct Route
{
	const StreamNode *node;
	Connection		 *connection;
	List			 *options; /* of the server and the mapping */
	bool			  needs_password;
	bool			  fails_softly; /* a refusal is a failure of the node, not an error */
	const char		 *refusal;		/* if set, why it cannot be taken */
} Route;

/* An error if the role may not connect. This does no input or output. */
extern Route *route_to(const StreamNode *node, Oid role);

/* The same with no error: a route that the role may not take fails when it is tried. */
extern Route *route_or_dead_end(const StreamNode *node, Oid role);

/*
 * Begin to connect, without waiting. Any further options replace the route's own. Only a lack of
 * local resources is an error.
 */
extern void route_connect(const Route *route, const List *overrides);

/* Once connected: refuse a node that let in, with no password, a role that needs one. False if
 * softly. */
extern bool route_check_password(const Route *route);

/* A message from libpq or the node, on one line and without the mapping's user name. */
extern char *route_message(const Route *route, const char *message);

extern void connection_close(Connection *connection);
extern void connection_forget_result(Connection *connection);

extern void observe_answer(Connection *connection, double seconds, double load);
extern void observe_failure(Connection *connection, const char *error);

/* The routes to a shard's replicas, best first by what this session has seen of them. */
extern List *rank_replicas(List *routes, EdgeQuery query);

#endif
