/* The library's entry point: each layer registers its settings and hooks here. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "api/sketch/datum.h"
#include "api/sketch/shard_aggregates.h"
#include "stream/commands/commands.h"
#include "stream/planner/planner.h"
#include "worker/maintainer.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
PGDLLEXPORT void _PG_init(void);
#endif

void
_PG_init(void)
{
	sketch_define_settings();
	nodes_define_settings();
	brief_lock_define_settings();
	survey_define_settings();
	rescue_register_hook();
	citus_register_hooks();
	shard_aggregates_register_hook();
	stream_scan_register();
	maintainer_define_settings();
	launcher_register();
	MarkGUCPrefixReserved("sqm");
}
