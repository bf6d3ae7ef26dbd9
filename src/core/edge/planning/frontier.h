/*
 * The least error that a cell can have at each latency.
 *
 * To finish by a given time with the least error, fill the stations in order of
 * rising error, each with all that it can take. So the curve is convex and
 * piecewise linear, with a corner wherever the stations up to some error are
 * all full and the rest idle.
 *
 * Error is held as "excess": the ranks of error beyond those that the most
 * accurate station would make. Excess adds over the cells of a query.
 */
#ifndef SQM_CORE_PLANNING_FRONTIER_H
#define SQM_CORE_PLANNING_FRONTIER_H

#include "core/edge/planning/stations.h"

typedef struct Corner
{
	double station_error; /* of the worst stations in use */
	double station_rate;  /* the readings that those take together in a unit of time */
	double latency;
	double excess;
	double slope; /* the excess saved by a unit of time more; 0 at the first corner */
} Corner;

typedef struct Frontier
{
	Corner *corners; /* from the most accurate to the fastest */
	int		count;
} Frontier;

/* "corners" has room for one a station. */
extern Frontier frontier_build(const Stations *stations, double volume, Corner *corners);

/* The least latency whose excess is at most the one given. */
extern double frontier_latency(const Frontier *frontier, double excess);

/* The split with the least error that finishes by "latency", or else as soon as any can. */
extern void frontier_split(const Frontier *frontier, const Stations *stations, double latency,
						   double *fractions);

static inline double
frontier_slowest(const Frontier *frontier)
{
	return frontier->corners[0].latency;
}

static inline double
frontier_fastest(const Frontier *frontier)
{
	return frontier->corners[frontier->count - 1].latency;
}

/* The first corner that finishes by "latency", or else the fastest. */
static inline const Corner *
frontier_corner(const Frontier *frontier, double latency)
{
	const Corner *corner = frontier->corners;

	for (int left = frontier->count; left > 1; left -= left / 2)
		corner += corner[left / 2 - 1].latency > latency ? left / 2 : 0;
	return corner;
}

/* The excess at a latency, given the corner that frontier_corner() finds for it. */
static inline double
corner_excess(const Corner *corner, double latency)
{
	if (corner->excess == 0 || latency <= corner->latency)
		return corner->excess;
	return corner[-1].excess + corner->slope * (corner[-1].latency - latency);
}

static inline double
frontier_excess(const Frontier *frontier, double latency)
{
	return corner_excess(frontier_corner(frontier, latency), latency);
}

#endif
