/* Calling one of sqm's functions on many nodes at once. */
#ifndef SQM_STREAM_REMOTE_EXCHANGE_H
#define SQM_STREAM_REMOTE_EXCHANGE_H

#include "stream/catalog/catalog.h"
#include "stream/remote/connection.h"

/* The function returns one row. It takes the node's stream, and then these arguments. */
typedef struct Request
{
	const char		  *function;
	const SqlArgument *arguments;
	int				   argument_count;
	const Oid		  *result_types;
	int				   result_count;
	double			   timeout;	  /* in seconds, for each route that is tried */
	const char		  *statement; /* if set, in place of the function; "@." is sqm's schema, once */
	const char		  *refusal;	  /* if set, why the node fails without being asked */

	/* If set, it makes the request for nodes on 0.1.0, whose timeout is still this one's. */
	const struct Request *(*for_old_node)(const void *context);
	const void *context;
} Request;

typedef struct RouteFailure
{
	const Route *route;
	char		*message;
	int			 sqlstate; /* 0 unless the node raised the error */
} RouteFailure;

/* One call, to be answered by any of its routes. */
typedef struct Call
{
	List		*routes;	  /* in the order to try them; no two calls share a server */
	const Route *answered_by; /* NULL if all failed */
	SqlRow		 reply;
	bool		 is_from_old_node; /* the reply is to the other request */
	double		 seconds;		   /* from sending to the reply */
	List		*failures;
} Call;

/*
 * Make all the calls, and return when each is answered or has run out of routes.
 * A node's failure is no error. A route that fails is closed, as is every one in
 * use when an error or a cancel comes; the rest stay open for the next exchange.
 */
extern void exchange(const Request *request, List *calls);

#endif
