/* The stations that can share a cell's readings, and what a split among them costs. */
#ifndef SQM_CORE_PLANNING_STATIONS_H
#define SQM_CORE_PLANNING_STATIONS_H

#include "core/host.h"

/* Within these, no product that planning forms can overflow or vanish. */
#define PLANNING_MIN_ERROR 1e-30 /* or else 0 */
#define PLANNING_MIN_UNIT_LATENCY 1e-30
#define PLANNING_MAX_UNIT_LATENCY 1e30
#define PLANNING_MAX_VOLUME 1e30

/* An error this close to a bound, as a share of it, differs only by rounding. */
#define PLANNING_ROUNDING 1e-14

/* Planning trusts its input: callers keep to the ranges that are stated. */
typedef struct Stations
{
	int			  count;		  /* at least 1 */
	const double *errors;		  /* of each station's sketch, in [0, 1] */
	const double *unit_latencies; /* the time that each takes for one reading */
} Stations;

typedef struct SplitCost
{
	double error;	/* the mean of the stations' errors, weighted by their fractions */
	double latency; /* of the station that finishes last */
} SplitCost;

/* The least bound that any split can meet. */
extern double stations_least_error(const Stations *stations);

extern SplitCost stations_cost(const Stations *stations, double volume, const double *fractions);

#endif
