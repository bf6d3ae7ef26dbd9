/* Copying every reading that is played to the user's table. */
#ifndef SQM_WORKER_SIMULATOR_RECORDER_H
#define SQM_WORKER_SIMULATOR_RECORDER_H

#include "core/edge/simulation/readings.h"
#include "stream/catalog/catalog.h"

/* Refuse a table that a worker could not insert into as the current user. */
extern void recorder_check(Oid table);

/* Inserts as the current user, with the readings spaced evenly over the period. */
extern ReportListener *recorder_create(Oid table, Period period);

#endif
