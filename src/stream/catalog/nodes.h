/* A stream's nodes: streams on other servers whose readings count as its own. */
#ifndef SQM_STREAM_CATALOG_NODES_H
#define SQM_STREAM_CATALOG_NODES_H

#include "stream/catalog/stream.h"

typedef struct StreamNode
{
	char *server; /* a foreign server */
	char *remote_stream;
	char *shard; /* nodes of one shard hold the same readings */
} StreamNode;

/* By shard, then by server. */
extern List *stream_nodes(const Stream *stream);

/* False if the server is one already. */
extern bool node_insert(const Stream *stream, const StreamNode *node);

/* Returns those deleted. A NULL server is all of them. */
extern List *nodes_delete(int64 stream_id, const char *server);

/* False if that is no news. */
extern bool node_save_mirror_error(const Stream *stream, const char *server, const char *error);

#endif
