/* The SqmStreamScan node. */
#ifndef SQM_STREAM_PLANNER_SCAN_H
#define SQM_STREAM_PLANNER_SCAN_H

#include "nodes/extensible.h"

#define STREAM_SCAN_NAME "SqmStreamScan"

extern const CustomScanMethods stream_scan_methods;

#endif
