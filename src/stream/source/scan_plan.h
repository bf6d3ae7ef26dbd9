/* The query behind a scan of the source. */
#ifndef SQM_STREAM_SOURCE_SCAN_PLAN_H
#define SQM_STREAM_SOURCE_SCAN_PLAN_H

#include "nodes/params.h"
#include "nodes/plannodes.h"

#include "stream/source/scan.h"

typedef struct SourcePlan
{
	char		 *sql;
	ParamListInfo parameters;
	PlannedStmt	 *statement;
} SourcePlan;

/* Call as the stream's owner, through role_assume(). */
extern SourcePlan source_plan(const SourceScan *scan, const Layout *layout);

#endif
