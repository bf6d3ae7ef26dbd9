/* The least error that a cell can have at each latency. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/edge/planning/frontier.h"

/* A smaller volume counts as none, since its latencies would underflow. */
#define LEAST_VOLUME 1e-60

/* Rates break ties so that sums, and with them plans, do not depend on the C library's sort. */
static int
compare_stations(const void *left, const void *right)
{
	const Corner *a = left;
	const Corner *b = right;

	if (a->station_error != b->station_error)
		return a->station_error < b->station_error ? -1 : 1;
	return (a->station_rate > b->station_rate) - (a->station_rate < b->station_rate);
}

/* Give each distinct error a corner, in rising order, and return their number. */
static int
group_by_error(const Stations *stations, Corner *corners)
{
	int count = 1;

	for (int i = 0; i < stations->count; i++)
		corners[i] = (Corner){.station_error = stations->errors[i],
							  .station_rate = 1 / stations->unit_latencies[i]};
	qsort(corners, stations->count, sizeof(Corner), compare_stations);
	for (int i = 1; i < stations->count; i++)
		if (corners[i].station_error == corners[count - 1].station_error)
			corners[count - 1].station_rate += corners[i].station_rate;
		else
			corners[count++] = corners[i];
	return count;
}

Frontier
frontier_build(const Stations *stations, double volume, Corner *corners)
{
	int	   count = group_by_error(stations, corners);
	double rate = corners[0].station_rate;
	double excess_rate = 0;

	if (volume < LEAST_VOLUME)
		return (Frontier){corners, 1};

	corners[0].latency = volume / rate;
	for (int i = 1; i < count; i++)
	{
		const Corner *slower = &corners[i - 1];
		Corner		 *corner = &corners[i];

		corner->slope = slower->slope + rate * (corner->station_error - slower->station_error);
		rate += corner->station_rate;
		corner->latency = volume / rate;
		excess_rate += corner->station_rate * (corner->station_error - corners[0].station_error);

		/* Searches rely on its rising, which rounding alone would not ensure. */
		corner->excess = fmax(slower->excess, excess_rate * corner->latency);
	}
	return (Frontier){corners, count};
}

double
frontier_latency(const Frontier *frontier, double excess)
{
	const Corner *corner = frontier->corners;
	const Corner *end = corner + frontier->count;
	double		  latency;
	double		  nudge;

	if (excess <= 0)
		return corner->latency;
	do
		corner++;
	while (corner < end && corner->excess <= excess);
	if (corner == end)
		return frontier_fastest(frontier);

	latency = corner[-1].latency - (excess - corner[-1].excess) / corner->slope;
	latency = fmax(latency, corner->latency);

	/* Rounding must fall on the side of the bound. */
	nudge = latency * DBL_EPSILON;
	while (corner_excess(corner, latency) > excess)
	{
		latency += nudge;
		nudge *= 2;
	}
	return latency;
}

void
frontier_split(const Frontier *frontier, const Stations *stations, double latency,
			   double *fractions)
{
	const Corner *corner = frontier_corner(frontier, latency);
	double		  full_rate = 0;
	double		  to_full = 0; /* the share of the stations that are full */
	double		  to_worst = 1;

	if (corner > frontier->corners)
	{
		latency = fmax(latency, corner->latency);
		for (const Corner *full = frontier->corners; full < corner; full++)
			full_rate += full->station_rate;
		to_full = latency / corner[-1].latency;
		to_worst = fmin((corner[-1].latency - latency) / corner[-1].latency,
						to_full * corner->station_rate / full_rate);
	}
	for (int i = 0; i < stations->count; i++)
	{
		double rate = 1 / stations->unit_latencies[i];

		if (stations->errors[i] < corner->station_error)
			fractions[i] = to_full * (rate / full_rate);
		else if (stations->errors[i] == corner->station_error)
			fractions[i] = to_worst * (rate / corner->station_rate);
		else
			fractions[i] = 0;
	}
}
