/* The stations that can share a cell's readings, and what a split among them costs. */
#include "core/edge/planning/stations.h"

double
stations_least_error(const Stations *stations)
{
	double least = stations->errors[0];

	for (int i = 1; i < stations->count; i++)
		if (stations->errors[i] < least)
			least = stations->errors[i];
	return least;
}

SplitCost
stations_cost(const Stations *stations, double volume, const double *fractions)
{
	double least = stations_least_error(stations);
	double excess = 0;
	double slowest = 0;

	/* Summed above the least, so that a split among equal errors gives exactly that error. */
	for (int i = 0; i < stations->count; i++)
	{
		double latency = fractions[i] * stations->unit_latencies[i];

		excess += fractions[i] * (stations->errors[i] - least);
		if (latency > slowest)
			slowest = latency;
	}
	return (SplitCost){least + excess, slowest * volume};
}
