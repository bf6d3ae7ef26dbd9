/*
 * An EBD problem as its methods see it: each cell is a frontier, and each query a
 * budget of excess for its cells to share. A method chooses the cells' latencies.
 */
#ifndef SQM_CORE_PLANNING_BUDGET_H
#define SQM_CORE_PLANNING_BUDGET_H

#include "core/edge/planning/ebd.h"
#include "core/edge/planning/frontier.h"

typedef struct Budgets
{
	const EbdProblem *problem;
	Frontier		 *frontiers; /* for each cell */
	double			 *allowed;	 /* for each query */
	Corner			 *corners;	 /* of all the frontiers */
} Budgets;

extern Budgets budgets_create(const EbdProblem *problem);
extern void	   budgets_free(Budgets *budgets);

/* The least latency, from "earliest" on, by which all of a query's cells can finish. */
extern double budgets_query_latency(const Budgets *budgets, int query, double earliest);

/*
 * Optimal Min-Max. A cell that takes longer makes less error, so under one deadline
 * for all the queries do not compete. The least is what the neediest asks alone.
 */
extern void budgets_meet_one_deadline(const Budgets *budgets, double *latencies);

/* Slow cells down until every budget holds. This undoes a method's rounding errors. */
extern void budgets_enforce(const Budgets *budgets, double *latencies);

#endif
