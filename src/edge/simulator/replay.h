/* Playing the rows of a stream's source in place of generated readings. */
#ifndef SQM_WORKER_SIMULATOR_REPLAY_H
#define SQM_WORKER_SIMULATOR_REPLAY_H

#include "stream/catalog/catalog.h"
#include "edge/simulator/settings.h"

/* The stream, which must have a source that the current user may read. */
extern Stream *replay_stream(const char *name);

/*
 * Copy the rows to a temporary file, in order of time, and set how many windows
 * they fill. The source is in the current memory context, and outlives the transaction.
 */
extern ReportSource *replay_create(const SimulationSettings *settings, int64 *windows);

#endif
