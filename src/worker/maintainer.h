/* The maintenance worker of a database, and the launcher that brings it back. */
#ifndef SQM_WORKER_MAINTAINER_H
#define SQM_WORKER_MAINTAINER_H

#include "worker/launch.h"

#define MAINTAINER_FUNCTION "sqm_maintainer_main"
#define MAINTAINER_TYPE "sqm maintenance worker"

static inline WorkerIdentity
maintainer_of(Oid database)
{
	return (WorkerIdentity){database, MAINTENANCE_WORKER, 0};
}

/* Registers sqm.worker_interval. */
extern void maintainer_define_settings(void);

/* Does nothing unless the library is being preloaded. */
extern void launcher_register(void);

#endif
