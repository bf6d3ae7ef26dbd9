/*
 * A server with several hosts. When libpq connects without blocking it goes on from a host that
 * refuses, but waits for ever on one that hangs, whatever connect_timeout says.
 */
#ifndef SQM_STREAM_REMOTE_HOSTS_H
#define SQM_STREAM_REMOTE_HOSTS_H

#include "libpq-fe.h"
#include "nodes/pg_list.h"

/* The seconds that one host may take to connect, out of those for all. Infinite if there is one. */
extern double host_patience(PGconn *libpq, double timeout);

/* Options that list the same hosts, with the one that is being tried last. */
extern List *hosts_from_next(PGconn *libpq);

#endif
