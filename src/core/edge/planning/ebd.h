/*
 * Error bound determination (EBD): how much error each cell may make, so that
 * queries that share cells finish soonest and each keeps its bound.
 *
 * A query's error is the mean of its cells' errors, weighted by volume, and its
 * latency is that of its slowest cell.
 */
#ifndef SQM_CORE_PLANNING_EBD_H
#define SQM_CORE_PLANNING_EBD_H

#include "core/edge/planning/stations.h"

/* Optimal Min-Avg takes time cubic in the number of queries, and fails past these. */
#define EBD_MAX_MIN_AVG_QUERIES 1000
#define EBD_MAX_MIN_AVG_PAIRS 2000000 /* of a query and one of its cells */

typedef struct EbdCell
{
	double	 volume; /* may be 0 */
	Stations stations;
} EbdCell;

typedef struct EbdQuery
{
	double	   bound;
	int		   cell_count;
	const int *cells; /* distinct positions in the problem's cells */
} EbdQuery;

typedef struct EbdProblem
{
	int				cell_count;
	const EbdCell  *cells;
	int				query_count;
	const EbdQuery *queries;
} EbdProblem;

typedef enum EbdObjective
{
	EBD_MIN_MAX, /* the latency of the slowest query */
	EBD_MIN_AVG, /* the mean latency of the queries */
} EbdObjective;

typedef enum EbdMethod
{
	EBD_OPTIMAL,
	EBD_RELAXATION,	   /* Algorithm 2, over the exact DFE */
	EBD_NO_RELAXATION, /* CB\R: a bottleneck takes all the error that is left, at once */
} EbdMethod;

/* The names in those orders, then NULL. */
extern const char *const ebd_objective_names[];
extern const char *const ebd_method_names[];

#define EBD_DEFAULT_LAMBDA 1.1
#define EBD_UNCAPPED INT64_MAX

typedef struct EbdOptions
{
	EbdObjective objective;
	EbdMethod	 method;
	double		 lambda;		 /* above 1; only EBD_RELAXATION reads it */
	int64_t		 max_iterations; /* EBD_OPTIMAL does not read it */
} EbdOptions;

typedef struct CellPlan
{
	SplitCost cost;
	double	 *fractions; /* one for each of the cell's stations */
} CellPlan;

/* The least bound that a query can meet, whatever the others ask. 0 if it has no volume. */
extern double ebd_least_bound(const EbdProblem *problem, const EbdQuery *query);

/*
 * A plan for each cell, all in one block for host_free(). Every method keeps
 * every bound that can be kept. A query that asks for less is no failure: it gets
 * its least bound. A cell that no query needs runs at its fastest.
 */
extern CellPlan *ebd_plan(const EbdProblem *problem, const EbdOptions *options);

#endif
