/* The settings for questions to nodes. */
#include "postgres.h"

#include "utils/guc.h"

#include "stream/remote/settings.h"

int node_timeout_milliseconds = 5000;
int on_missing_node = MISSING_NODE_ERROR;

void
nodes_define_settings(void)
{
	static const struct config_enum_entry choices[] = {
		{"error", MISSING_NODE_ERROR, false},
		{"partial", MISSING_NODE_PARTIAL, false},
		{NULL, 0, false},
	};

	DefineCustomIntVariable("sqm.node_timeout",
							"Sets how long a node may take to connect and to answer.", NULL,
							&node_timeout_milliseconds, 5000, 1, PG_INT32_MAX, PGC_USERSET,
							GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomEnumVariable(
		"sqm.on_missing_node", "Selects what a query does when no node of a shard answers.", NULL,
		&on_missing_node, MISSING_NODE_ERROR, choices, PGC_USERSET, 0, NULL, NULL, NULL);
}
