/* The paper's EBD (Algorithm 2): start every cell at its least error, and loosen bottlenecks. */
#ifndef SQM_CORE_PLANNING_RELAXATION_H
#define SQM_CORE_PLANNING_RELAXATION_H

#include "core/edge/planning/budget.h"

/* Set the latency of each cell, by EBD_RELAXATION or EBD_NO_RELAXATION. */
extern void relaxation_solve(const Budgets *budgets, const EbdOptions *options, double *latencies);

#endif
