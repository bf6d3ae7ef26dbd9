/* Data fraction estimation (DFE): how one query's readings are split among stations. */
#ifndef SQM_CORE_PLANNING_DFE_H
#define SQM_CORE_PLANNING_DFE_H

#include "core/edge/planning/stations.h"

/* Only DFE_OPTIMAL and DFE_BEST_ONE always keep a bound that can be kept. */
typedef enum DfeMethod
{
	DFE_OPTIMAL,
	DFE_PAPER,		   /* Algorithm 1 */
	DFE_NONE,		   /* NDFE: readings stay where they were received */
	DFE_ERROR_FIRST,   /* EDFE: a station's overflow goes to the most accurate with room */
	DFE_LATENCY_FIRST, /* LDFE: to the fastest */
	DFE_STOCHASTIC,	   /* SDFE: to a random one */
	DFE_BEST_ONE,	   /* BTA: the fastest station within the bound takes all */
} DfeMethod;

/* The methods' names in that order, then NULL. */
extern const char *const dfe_method_names[];

typedef struct DfeProblem
{
	Stations	  stations;
	double		  bound;
	double		  volume;
	const double *received; /* by each station, in any unit, not all zero; NULL: equal shares */
	uint64_t	  seed;
} DfeProblem;

/*
 * Set one fraction for each station, and return what the split really costs. A
 * bound below stations_least_error() is no failure: it is planned as that error.
 */
extern SplitCost dfe_plan(const DfeProblem *problem, DfeMethod method, double *fractions);

#endif
