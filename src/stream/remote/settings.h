/* A stream's nodes: streams on other servers whose readings count as its own. */
#ifndef SQM_STREAM_NODE_H
#define SQM_STREAM_NODE_H

#include "stream/catalog/stream.h"

typedef struct StreamNode
{
	char *server; /* a foreign server */
	char *remote_stream;
	char *shard; /* nodes of one shard hold the same readings */
} StreamNode;

typedef enum OnMissingNode
{
	MISSING_NODE_ERROR,
	MISSING_NODE_PARTIAL,
} OnMissingNode;

extern int node_timeout_milliseconds;
extern int on_missing_node;

/* Registers sqm.node_timeout and sqm.on_missing_node. */
extern void nodes_define_settings(void);

/* By shard, then by server. It reads under the active snapshot. */
extern List *stream_nodes(const Stream *stream);

#endif
