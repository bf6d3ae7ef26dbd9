/*
 * worker/ keeps streams maintained without a scheduler. It holds no state of its own but a row that
 * says that the database wants a worker, so a worker may be killed at any time.
 *
 *   1. sqm_start_worker() stores that row and starts the database's worker: see launch.h.
 *   2. In each round the worker gives every stream each step of upkeep, in a transaction of its
 *      own. An error costs only that stream's turn.
 *   3. Each transaction begins by looking for the row, and the worker exits if it has gone.
 *   4. If sqm is preloaded, a launcher offers each database a worker after a restart, after a
 *      reload and once a minute.
 */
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
