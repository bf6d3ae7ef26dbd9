/* A stream's nodes: streams on other servers whose readings count as its own. */
#ifndef SQM_STREAM_CATALOG_NODES_H
#define SQM_STREAM_CATALOG_NODES_H

#include "stream/catalog/stream.h"

/* A database, as it stays through a failover and not through a dump or pg_upgrade. */
typedef struct Home
{
	int64 system;
	Oid	  database;
} Home;

typedef struct StreamNode
{
	char *server; /* a foreign server */
	char *remote_stream;
	char *shard; /* nodes of one shard hold the same readings */

	/* The number by which the node knows its mirrors' keeper, at first 0, and where that is. */
	int64 keeper;
	Home  home;
} StreamNode;

extern Home this_home(void);

/* By shard, then by server. */
extern List *stream_nodes(const Stream *stream);

extern bool any_stream_has_nodes(void);

/* False if the server is one already. */
extern bool node_insert(const Stream *stream, const StreamNode *node);

/* Returns those deleted. A NULL server is all of them. */
extern List *nodes_delete(int64 stream_id, const char *server);

/* Record that this database keeps the node's mirrors, under that number. */
extern void node_save_keeper(const Stream *stream, StreamNode *node, int64 keeper);

/* False if that is no news. */
extern bool node_save_mirror_error(const Stream *stream, const char *server, const char *error);

#endif
