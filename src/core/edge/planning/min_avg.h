/* The least mean latency of queries, as a linear program. */
#ifndef SQM_CORE_PLANNING_MIN_AVG_H
#define SQM_CORE_PLANNING_MIN_AVG_H

#include "core/edge/planning/budget.h"

/* Set the latency of each cell. */
extern void min_avg_solve(const Budgets *budgets, double *latencies);

#endif
