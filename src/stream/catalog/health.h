/* The rows of sqm_health that the catalogs alone can give. */
#ifndef SQM_STREAM_CATALOG_HEALTH_H
#define SQM_STREAM_CATALOG_HEALTH_H

#include "stream/catalog/stream.h"

#define SOURCE_REPLACED "source_replaced"

typedef enum HealthCheck
{
	CHECK_DETACHES,
	CHECK_FORMER_NAMES,
	CHECK_EVENT_TRIGGERS,
	CHECK_RECORDS,
	CHECK_FAILURES,
	CHECK_SNAPSHOTS,
} HealthCheck;

/* A list of SqlRow: the problem, its period, its readings and the remedy. */
extern List *health_findings(const Stream *stream, HealthCheck check);

#endif
