/* The settings for questions to nodes. */
#ifndef SQM_STREAM_REMOTE_SETTINGS_H
#define SQM_STREAM_REMOTE_SETTINGS_H

typedef enum OnMissingNode
{
	MISSING_NODE_ERROR,
	MISSING_NODE_PARTIAL,
} OnMissingNode;

extern int node_timeout_milliseconds;
extern int on_missing_node;

/* Registers sqm.node_timeout and sqm.on_missing_node. */
extern void nodes_define_settings(void);

#endif
